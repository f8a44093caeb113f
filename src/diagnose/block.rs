//! One part of a log: what a failed build command or a test printed, or a run of loose lines.

use crate::model::Kind;
use crate::text::{non_empty, regex};

/// Rules see this much of a line.
pub const LINE_LIMIT: usize = 4096;
/// A wrapped message goes on for at most this many lines.
const WRAPPED_LINES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Build,
    Test,
    Log,
}

/// Who printed a line, where the log says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stream {
    Unknown,
    /// lit or the build tool, as in `Exit Code: 1`.
    Runner,
    Stdout,
    Stderr,
    /// A command that failed, into FileCheck, which shows it after its own error.
    Piped,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Where it starts in the block's text.
    pub start: usize,
    /// A slice of the log.
    pub text: &'a str,
    pub stream: Stream,
}

/// How a command in a test ended.
#[derive(Debug, Clone, Copy)]
pub struct Exit<'a> {
    /// Null where lit gives only the status of the whole test.
    pub command: Option<&'a str>,
    pub status: &'a str,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub scope: Scope,
    /// The line that opened the block.
    pub opening: Option<&'a str>,
    /// The progress line just above, or empty.
    pub progress: &'a str,
    /// The lines that rules see.
    pub text: String,
    pub lines: Vec<Line<'a>>,
    /// Who prints the next line.
    pub stream: Stream,
    pub command: Option<&'a str>,
    /// The program that a stack dump names.
    pub crashed: Option<&'a str>,
    /// The outputs that failed to build.
    pub outputs: &'a str,
    /// The kind of failure, where the build tool says what it was doing.
    pub kind: Option<Kind>,
    /// Whether the output of other commands may be mixed in, as it is under make.
    pub is_mixed: bool,
    /// Whether the build or the tests went on after these lines.
    pub is_passed_over: bool,
    /// Empty where the excerpt starts inside a test.
    pub test: String,
    /// False for a gtest shard whose failing test is not shown.
    pub names_one_test: bool,
    /// A gtest that started and was not seen to end. It failed only if its output says so.
    pub is_tentative: bool,
    /// Whether the output is known to be all that the failed command printed.
    pub is_whole: bool,
    /// Whether lines were cut out below a test's last command.
    pub has_gap: bool,
    /// The first command that failed.
    pub exit: Option<Exit<'a>>,
    /// Source lines that diagnostics quote, each with the place in `text` that it was taken from.
    quoted: Vec<(usize, &'a str)>,
    /// Whether a caret may yet show the last line to be source.
    caret_may_follow: bool,
    source_follows: bool,
}

impl<'a> Block<'a> {
    pub fn new(scope: Scope) -> Self {
        Block {
            scope,
            opening: None,
            progress: "",
            text: String::new(),
            lines: Vec::new(),
            stream: Stream::Unknown,
            command: None,
            crashed: None,
            outputs: "",
            kind: None,
            is_mixed: false,
            is_passed_over: false,
            test: String::new(),
            names_one_test: true,
            is_tentative: false,
            is_whole: false,
            has_gap: false,
            exit: None,
            quoted: Vec::new(),
            caret_may_follow: false,
            source_follows: false,
        }
    }

    /// Adds a line of output, unless it is quoted source.
    pub fn push(&mut self, line: &'a str) {
        let caret_may_follow = std::mem::take(&mut self.caret_may_follow);
        if std::mem::take(&mut self.source_follows) {
            self.quoted.push((self.text.len(), line));
        } else if line.contains('^') && line.bytes().all(|byte| b" \t~^".contains(&byte)) {
            if caret_may_follow && let Some(source) = self.lines.pop() {
                self.text.truncate(source.start);
                self.quoted.push((source.start, source.text));
            }
        } else if let Some(label) = regex!(r"^[0-9]+\.\s+Program arguments: *").find(line) {
            self.crashed = self.crashed.or(line[label.end()..].split(' ').next());
        } else if let Some(gutter) = regex!(r"^ *[0-9]* \|(?: |$)").find(line) {
            self.quoted.push((self.text.len(), &line[gutter.end()..]));
        } else if !line.starts_with("FileCheck command line:") {
            // FileCheck always quotes a line, and the window can end before the caret.
            self.source_follows = regex!(concat!(
                r": note: (?:scanning from here|possible intended match here|found here|.* match (?:was|ended) here)$",
                r"|: (?:expected string not found|excluded string found) in input"
            ))
            .is_match(line);
            self.caret_may_follow = true;
            self.keep(line, self.stream);
        }
    }

    /// Adds a line as it is.
    pub fn keep(&mut self, line: &'a str, stream: Stream) {
        let text = &line[..line.floor_char_boundary(LINE_LIMIT)];
        self.lines.push(Line { start: self.text.len(), text, stream });
        self.text.push_str(text);
        self.text.push('\n');
    }

    /// Takes the lines of `other`, which turned out to be this block's output.
    pub fn adopt(&mut self, other: &Block<'a>) {
        let shift = self.text.len();
        self.quoted.extend(other.quoted.iter().map(|(at, source)| (at + shift, *source)));
        other.lines.iter().for_each(|line| self.keep(line.text, line.stream));
        self.exit = self.exit.or(other.exit);
        self.command = self.command.or(other.command);
        self.is_whole |= other.is_whole;
        self.has_gap |= other.has_gap;
    }

    /// Forgets the text from `length` on.
    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.lines.truncate(self.lines.partition_point(|line| line.start < length));
        self.quoted.truncate(self.quoted.partition_point(|(at, _)| *at <= length));
        self.interrupt();
    }

    /// Marks that the next line doesn't follow from the last.
    pub fn interrupt(&mut self) {
        (self.caret_may_follow, self.source_follows) = (false, false);
    }

    /// Whether the command or its output holds these words.
    pub fn mentions(&self, words: &str) -> bool {
        self.text.contains(words) || self.command.is_some_and(|command| command.contains(words))
    }

    pub fn quotes_source(&self) -> bool {
        !self.quoted.is_empty()
    }

    pub fn awaits_quoted_line(&self) -> bool {
        self.source_follows
    }

    /// The line of the log that `offset` in the text lies in.
    pub fn line_at(&self, offset: usize) -> Option<&'a str> {
        Some(self.lines[self.line_index(offset)?].text)
    }

    /// The place of that line in `lines`.
    pub fn line_index(&self, offset: usize) -> Option<usize> {
        self.lines.partition_point(|line| line.start <= offset).checked_sub(1)
    }

    /// The source line quoted under the line that `offset` lies in.
    pub fn source_after(&self, offset: usize) -> Option<&'a str> {
        let next_line = offset + self.text.get(offset..)?.find('\n')? + 1;
        let (at, source) =
            self.quoted.get(self.quoted.partition_point(|(at, _)| *at < next_line))?;
        (*at == next_line).then_some(source)
    }

    /// The rest of a diagnostic whose first line ends at `end`. A compiler quotes the source right
    /// below its message, so any lines between them are that message, wrapped.
    pub fn wrapped_after(&self, end: usize) -> Option<&str> {
        let (source, _) = self.quoted.get(self.quoted.partition_point(|(at, _)| *at <= end))?;
        let rest = self.text.get(end..*source)?.strip_prefix('\n')?;
        let is_words = |line: &str| {
            !line.is_empty() && !regex!(r"(?:error|warning|note): |:[0-9]+[:,]").is_match(line)
        };
        (rest.lines().nth(WRAPPED_LINES).is_none() && rest.lines().all(is_words)).then_some(rest)
    }

    /// The first failed output. `check-<x>` only says that lit failed.
    pub fn build_target(&self) -> Option<String> {
        let output = self.outputs.split_whitespace().next()?.replace('\\', "/");
        non_empty(&output)
            .filter(|output| !output.contains("CMakeFiles/check-") || output.contains(".dir/"))
    }
}
