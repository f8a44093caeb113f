//! Text helpers shared by every stage.

use std::borrow::Cow;

/// A regex that is compiled on first use. For constant patterns only.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("a constant pattern is valid")
        });
        &*COMPILED
    }};
}
pub(crate) use regex;

/// A searcher for constant bytes. Preparing one costs more than most searches in a message.
macro_rules! finder {
    ($needle:expr) => {{
        static PREPARED: std::sync::LazyLock<memchr::memmem::Finder<'static>> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($needle));
        &*PREPARED
    }};
}
pub(crate) use finder;

/// Reads UTF-8, taking any other byte as Windows-1252: one archive can hold both.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        let (legacy, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(chunk.invalid());
        text.push_str(&legacy);
    }
    Cow::Owned(text)
}

/// [`decode`], with Unix line ends.
pub fn decode_lines(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    if memchr::memchr(b'\r', bytes).is_none() {
        return text;
    }
    Cow::Owned(regex!(r"\r+\n").replace_all(&text, "\n").into_owned())
}

/// Removes colour and other terminal escape sequences.
pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    // Line by line, so that a sequence that never ends can't swallow the rest of a log.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    Cow::Owned(Vec::from_iter(lines).join("\n"))
}

/// One line that is safe to print: no escapes, control characters or direction overrides.
pub fn printable(text: &str) -> String {
    let is_override = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    strip_escapes(text)
        .chars()
        .map(|c| match c {
            '\n' | '\r' | '\t' => ' ',
            c if c.is_control() || is_override(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        })
        .collect()
}

/// Joins the words with single spaces.
pub fn squeeze(text: &str) -> String {
    let mut squeezed = String::with_capacity(text.len());
    let mut add = |piece: &str| {
        if !squeezed.is_empty() && !piece.is_empty() {
            squeezed.push(' ');
        }
        squeezed.push_str(piece);
    };
    for line in text.split('\n').map(str::trim_ascii) {
        // Most lines need no change, and this test runs at the speed of memory.
        if memchr::memchr3(b'\t', b'\r', b'\x0c', line.as_bytes()).is_none() && !line.contains("  ")
        {
            add(line);
        } else {
            line.split_ascii_whitespace().for_each(&mut add);
        }
    }
    squeezed
}

/// Cuts to `limit` characters, marking the cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten() {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn non_empty(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A key that is equal however an archive mangled the text. It leaves out quotes, spaces, `@` and
/// anything beyond ASCII.
pub fn unmangled_key(text: &str) -> String {
    let text = regex!(r" at |\(a\)|>From ").replace_all(text, |mark: &regex::Captures<'_>| {
        if mark[0].starts_with('>') { "From" } else { "" }
    });
    let survives =
        |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'@' | b'?' | b'\'' | b'"' | b'`');
    text.bytes().filter(survives).map(char::from).collect()
}

/// Among copies of one text, the lowest score is the least mangled.
pub fn mangling(text: &str) -> usize {
    regex!(r" at |\(a\)|\?|\x{fffd}|>From ").find_iter(text).count()
}

/// A stable 16-digit hash of the parts.
pub fn short_hash(parts: &[&str]) -> String {
    format!("{:016x}", twox_hash::XxHash3_64::oneshot(parts.join("\0").as_bytes()))
}

/// `1 report`, `1,204 reports`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A test for a whole text that ignores case, in which `*` is any run of characters and `?` any one.
pub fn wildcards(pattern: &str) -> impl Fn(&str) -> bool + use<> {
    let pattern = wildmatch::WildMatch::new_case_insensitive(pattern);
    move |text| pattern.matches(text)
}

/// The candidate that a misspelt word most likely meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&word, &candidate)
            .max(if candidate.contains(&word) { 0.6 } else { 0.0 })
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// The error names the line.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(0, |before| before.matches('\n').count());
        let is_too_deep = error.message().contains("recursion");
        let reason = if is_too_deep {
            "it nests deeper than the limit of 80 levels"
        } else {
            error.message()
        };
        anyhow::anyhow!("line {}: {reason}", line + 1)
    })
}

/// The id of an incident that began with this failure.
pub fn incident_id(failure_id: &str) -> String {
    short_hash(&[failure_id])[..10].to_owned()
}

/// The id of an outage that began with this failure, or with the build at this URL.
pub fn outage_id(first: &str) -> String {
    short_hash(&["outage", first])[..10].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_and_latin1_mix_in_one_text() {
        assert_eq!(decode(b"J\xf6rg \xe2\x80\x98x\xe2\x80\x99"), "Jörg ‘x’");
    }

    #[test]
    fn nothing_printable_can_drive_a_terminal() {
        let hostile = "a\x1b[31mb\x1b]0;title\x07c\x08d\u{9b}e\nf\u{202e}";
        assert_eq!(printable(hostile), "abcd\u{fffd}e f\u{fffd}");
        assert_eq!(printable("a\x08b"), "a\u{fffd}b");
        assert_eq!(strip_escapes("a\x1b]0;never ends\n\t‘b’"), "a\n\t‘b’");
    }

    #[test]
    fn mangled_copies_share_a_key_and_rank_below_the_original() {
        let original = "‘foo@plt’ is missing";
        for copy in ["?foo at plt? is missing", "‘foo(a)plt’ is missing"] {
            assert_eq!(unmangled_key(copy), unmangled_key(original));
            assert!(mangling(copy) > mangling(original));
        }
    }

    #[test]
    fn counts_are_grouped_and_pluralised() {
        assert_eq!(counted(1, "PR"), "1 PR");
        assert_eq!(counted(1_234_567, "PR"), "1,234,567 PRs");
    }
}
