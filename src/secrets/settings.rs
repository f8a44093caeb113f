//! Finds the values of the variables that one line sets, as in `env NAME=value make`.

use std::ops::Range;

use crate::text::regex;

/// How far before a name the word that introduces it can start.
const KEYWORD_REACH: usize = 24;

pub struct Setting<'a> {
    pub name: &'a str,
    pub value: Range<usize>,
    pub rest: Rest,
}

/// Whether a value goes on in the next line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rest {
    Ended,
    /// It has no quotes and fills its line, so only the lines below can tell.
    Unknown,
    /// It ends at this quote.
    Quoted(char),
}

/// Whether the value of a variable, an option or a key with this name is likely a secret.
pub fn is_secret(name: &str) -> bool {
    let secret = regex!(concat!(
        r"(?i-u:token|secret|passw(?:or)?d|passphrase|credentials?|authorization)(?:$|_)",
        r"|(?i-u:(?:access|api|auth|private|secret)[_-]?key)$|^KEY$|_(?:KEY|AUTH|PASS|PAT|PWD)$"
    ));
    secret.is_match(name) && !regex!("CACHE_KEY$|_(?:DIR|FILE|PATH)$").is_match(name)
}

/// A switch or a small number hides nothing, and helps to read a command.
pub fn is_harmless(value: &str) -> bool {
    regex!(r#"(?i-u)^['"]?(?:[a-z]?|yes|no|none|on|off|true|false|-?[0-9]{1,3})['"]?[,;:.)\]]*$"#)
        .is_match(value)
}

/// The line without the times and marks that wrappers put before it.
pub fn without_margin(line: &str) -> &str {
    let margin = regex!(r"^(?:[ \t|#>]|\[[^\]]{1,40}\] |\(?[0-9][0-9TZ:.,/+-]*s?\)?:? )*");
    &line[margin.find(line).map_or(0, |found| found.end())..]
}

pub fn find(line: &str) -> Vec<Setting<'_>> {
    let assignment = regex!(r"[A-Za-z_][A-Za-z0-9_.-]*(?::[A-Z]+)?=");
    // A trace or a prompt can come first, and then the shell's word for a setting.
    let opening = regex!(concat!(
        r"^(?:\++ |\$ |[A-Za-z]:\\[^>]*>)?",
        r"(?:(?:export|(?:declare|typeset) -[A-Za-z]+|readonly|local|(?i-u:set)|ENV|ARG) )?"
    ));
    let text = without_margin(line);
    let first_word = line.len() - text.len() + opening.find(text).map_or(0, |found| found.end());
    let (mut settings, mut position) = (Vec::<Setting<'_>>::new(), 0);
    while let Some(found) = assignment.find_at(line, position) {
        position = found.end();
        let name = found.as_str().split([':', '=']).next().unwrap_or_default();
        let quote = line[..found.start()].chars().next_back().filter(|c| matches!(c, '\'' | '"'));
        let before = &line[..found.start() - usize::from(quote.is_some())];
        // An indented word in lower case is more likely an argument in quoted source.
        let is_source = before.ends_with("  ") && name.contains(|c: char| c.is_ascii_lowercase());
        let opens_line = before.len() == first_word && !is_source && !name.contains(['-', '.']);
        let follows_setting = !before.ends_with(", ")
            && settings.last().is_some_and(|last| last.value.end + 1 == before.len());
        let is_variable = opens_line || follows_setting || is_named_as_variable(before, name);
        // CMake's and the compiler's `-DKEY=` name the variable `KEY`.
        let name = name.strip_prefix('D').filter(|_| before.ends_with('-')).unwrap_or(name);
        if line[position..].starts_with('=') || !(is_variable || is_secret(name)) {
            continue;
        }
        let (length, rest) = value_in(&line[position..], name, quote, opens_line);
        // Within a sentence, a quote that isn't closed is more likely a stray one.
        let rest = if opens_line || is_secret(name) { rest } else { Rest::Ended };
        settings.push(Setting { name, value: position..position + length, rest });
        position += length;
    }
    settings
}

/// The variables for proxies are the common ones in lower case.
pub fn is_spelt_as_variable(name: &str) -> bool {
    regex!("^[A-Z_][A-Z0-9_]+$|_proxy$").is_match(name)
}

/// Whether a word in capitals starts here, or the word before it says that a variable follows.
fn is_named_as_variable(before: &str, name: &str) -> bool {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(KEYWORD_REACH))..];
    let keyword =
        regex!(r#"(?:^|[ '"(;/])(?:export|env(?: -i)?|-e|--env|--build-arg)(?:[ =]|', b?)$"#);
    // Python prints the words of a command as `b'word'`.
    let starts_word = regex!(r#"(?:^|[ \t'"(\[{;,]b?)$"#).is_match(near);
    (starts_word && is_spelt_as_variable(name)) || keyword.is_match(near)
}

/// The length of the value that `text` starts with. `outer` is a quote that opened before its name.
fn value_in(text: &str, name: &str, outer: Option<char>, opens_line: bool) -> (usize, Rest) {
    let inner = text.trim_start_matches(['$', '\\']).chars().next();
    if let Some(quote) = inner.filter(|c| matches!(c, '\'' | '"') && Some(*c) != outer) {
        let start = text.find(quote).unwrap_or_default() + 1;
        return match closing_quote(&text[start..], quote) {
            Some(end) => (start + end + 1, Rest::Ended),
            None => (text.len(), Rest::Quoted(quote)),
        };
    }
    let word = regex!(r#"^(?:\\ |[^ \t'"])*"#).find(text).map_or(0, |word| word.end());
    // A switch is a whole value, so what follows it is a command, however it is named.
    let is_switch =
        !is_secret(name) && regex!("^(?i-u:yes|no|on|off|true|false|0|1) +[^ ]").is_match(text);
    if is_switch || starts_command(text, word) {
        return (word, Rest::Ended);
    }
    match outer {
        Some(quote) => match closing_quote(text, quote) {
            Some(end) => (end, Rest::Ended),
            None => (text.len(), Rest::Quoted(quote)),
        },
        // `env` and some shells print a value with spaces as it is.
        None if opens_line => (text.trim_end().len(), Rest::Unknown),
        None => (word, Rest::Ended),
    }
}

/// Where a quoted text ends. A shell writes a single quote within one as `'\''`.
pub fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let inside =
        if quote == '"' { regex!(r#"^(?:[^"\\]|\\.)*"#) } else { regex!(r"^(?:'\\''|[^'])*") };
    let end = inside.find(text)?.end();
    text[end..].starts_with(quote).then_some(end)
}

/// Whether a command follows the word of this length, with only other settings between.
fn starts_command(text: &str, word: usize) -> bool {
    let command = regex!(concat!(
        r#"^(?: +[A-Za-z_][A-Za-z0-9_]*=(?:'[^']*'|"[^"]*"|[^ ])*){0,40} +"#,
        r#"(?:&&|\|\||"?(?:\.{0,2}/|[A-Za-z]:[/\\])|[A-Za-z][A-Za-z0-9_.+/-]* +--?[A-Za-z]"#,
        r"|(?:(?:ba)?sh|g?cc|[cg]\+\+|clang[+0-9-]*|s?ccache|[cg]?make|ninja|python[0-9.]*|lit|git)(?: |$))"
    ));
    !text.starts_with('-') && (text[..word].ends_with(';') || command.is_match(&text[word..]))
}
