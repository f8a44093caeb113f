//! One part of a log: what a failed build command or a test printed, or a run of loose lines.

use crate::model::Kind;
use crate::text::{non_empty, regex};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Build,
    /// A build block whose target does more than run other builds or tests. Only rules use this
    /// scope.
    Command,
    Test,
    #[default]
    Log,
}

/// Who printed a line, where the log says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stream {
    Unknown,
    /// The test runner or the build tool, as in `Exit Code: 1`.
    Runner,
    Stdout,
    Stderr,
    /// The reason that a test runner or a CI service gives, whatever its words.
    Reason,
    /// A command that failed and was piped into FileCheck, which shows the output below its own
    /// error.
    Piped,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub number: i64,
    pub text: &'a str,
    pub stream: Stream,
}

impl<'a> Line<'a> {
    pub fn new(number: i64, text: &'a str) -> Self {
        Line { number, text, stream: Stream::Unknown }
    }

    pub fn with_text(self, text: &'a str) -> Self {
        Line { text, ..self }
    }

    pub fn printed_by(self, stream: Stream) -> Self {
        Line { stream, ..self }
    }
}

/// How much of what a command printed the block holds.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum Extent {
    #[default]
    Unknown,
    Whole,
    /// The output of other commands may be mixed in, as it is under make.
    Mixed,
    /// These are loose lines, and the build or the tests went on after them.
    PassedOver,
}

/// How a command in a test ended.
#[derive(Debug, Clone, Copy)]
pub struct Exit<'a> {
    /// Null where lit gives only the status of the whole test.
    pub command: Option<&'a str>,
    pub status: &'a str,
}

#[derive(Debug, Default)]
pub struct Block<'a> {
    pub scope: Scope,
    pub extent: Extent,
    /// Whether a tool marked the block as failed. If not, only its lines can show a failure.
    pub has_failed: bool,
    /// The line in which a tool names the block.
    pub opening: Option<Line<'a>>,
    /// The progress line just above, or empty.
    pub progress: &'a str,
    pub command: Option<&'a str>,
    /// The outputs that failed to build.
    pub outputs: &'a str,
    /// The kind of failure, where the tool says what it was doing.
    pub kind: Option<Kind>,
    /// Empty where the log starts inside a test.
    pub test: String,
    /// Whether `test` is a whole program of tests, of which the failing one is not shown.
    pub is_shard: bool,
    /// The first command that failed.
    pub exit: Option<Exit<'a>>,
    pub lines: Vec<Line<'a>>,
    /// Source lines that diagnostics quote, each with the position of the line that follows it.
    pub quoted: Vec<(usize, &'a str)>,
    /// The numbers of the other lines by which its tool's reader knows it, such as headings.
    pub frame: Vec<i64>,
}

/// Where a block lies in its log.
#[derive(Debug, Default, Clone)]
pub struct Span {
    pub first: i64,
    pub last: i64,
    pub frame: Vec<i64>,
}

impl<'a> Block<'a> {
    pub fn failed_test(name: &str, opening: Line<'a>) -> Self {
        let test = name.to_owned();
        Block {
            scope: Scope::Test,
            has_failed: true,
            opening: Some(opening),
            test,
            ..Block::default()
        }
    }

    /// Adds a line of output, unless it is quoted source.
    pub fn push(&mut self, line: Line<'a>) {
        let text = line.text;
        let unindented = text.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
        if self.awaits_source() {
            self.quote(text);
        } else if unindented.starts_with('|')
            && let Some(gutter) = regex!(r"^ *[0-9]* \|(?: |$)").find(text)
        {
            self.quote(&text[gutter.end()..]);
        } else if text.bytes().all(|byte| b" \t~^".contains(&byte)) && text.contains('^') {
            if self.source_above(self.lines.len()).is_none()
                && let Some(source) = self.lines.pop_if(|last| last.stream == line.stream)
            {
                self.quote(source.text);
            }
        } else if unindented.starts_with('.')
            && let Some(program) = regex!(r"^[0-9]+\.\s+Program arguments: *[^ ]*").find(text)
        {
            self.keep(line.with_text(program.as_str()));
        } else if !text.starts_with("FileCheck command line:") {
            self.keep(line);
        }
    }

    /// Adds a line as it is.
    pub fn keep(&mut self, line: Line<'a>) {
        self.lines.push(line);
    }

    fn quote(&mut self, source: &'a str) {
        self.quoted.push((self.lines.len(), source));
    }

    /// Whether the last line is one below which FileCheck quotes source. The caret can't be relied
    /// on, since an excerpt can end before it.
    pub fn awaits_source(&self) -> bool {
        let quotes_a_line = regex!(concat!(
            r": note: (?:scanning from here|possible intended match here|found here|.* match (?:was|ended) here)$",
            r"|: (?:expected string not found|excluded string found) in input"
        ));
        self.lines.last().is_some_and(|last| {
            last.text.ends_with(['e', 't', ')'])
                && last.stream != Stream::Piped
                && self.source_above(self.lines.len()).is_none()
                && quotes_a_line.is_match(last.text)
        })
    }

    /// The source that is quoted just above the line at this position.
    pub fn source_above(&self, position: usize) -> Option<&'a str> {
        self.next_source(position).filter(|(at, _)| *at == position).map(|(_, source)| source)
    }

    /// The first source that is quoted above the line at this position or a later one.
    pub fn next_source(&self, position: usize) -> Option<(usize, &'a str)> {
        self.quoted.get(self.quoted.partition_point(|(at, _)| *at < position)).copied()
    }

    /// Takes the lines of `other`, which turned out to be this block's output.
    pub fn adopt(&mut self, other: &Block<'a>) {
        let shift = self.lines.len();
        self.quoted.extend(other.quoted.iter().map(|(at, source)| (at + shift, *source)));
        self.lines.extend(&other.lines);
        self.exit = self.exit.or(other.exit);
        self.command = self.command.or(other.command);
        if other.extent == Extent::Whole {
            self.extent = Extent::Whole;
        }
    }

    /// Takes out the lines that turned out to be another block's.
    pub fn take_lines(&mut self, is_taken: impl Fn(&Line<'a>) -> bool) -> Vec<Line<'a>> {
        let Some(first) = self.lines.iter().position(&is_taken) else { return Vec::new() };
        // The source that is quoted further down no longer has its place.
        self.quoted.retain(|(at, _)| *at <= first);
        self.lines.extract_if(first.., |line| is_taken(line)).collect()
    }

    /// Moves the lines from `position` on into a block of their own.
    pub fn split_off(&mut self, position: usize) -> Self {
        let lines = self.lines.split_off(position.min(self.lines.len()));
        let quoted = self.quoted.split_off(self.quoted.partition_point(|(at, _)| *at <= position));
        let quoted = quoted.into_iter().map(|(at, source)| (at - position, source)).collect();
        Block { lines, quoted, ..Block::default() }
    }

    pub fn first_line(&self) -> i64 {
        let lines = self.lines.first().into_iter().chain(&self.opening);
        lines.map(|line| line.number).min().unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        // Lines that were adopted from another block are out of order.
        let numbers = || self.lines.iter().chain(&self.opening).map(|line| line.number);
        let frame = self.frame.iter().copied().chain(self.opening.map(|line| line.number));
        Span {
            first: numbers().min().unwrap_or_default(),
            last: numbers().max().unwrap_or_default(),
            frame: frame.collect(),
        }
    }

    /// Whether the command or its output holds these words.
    pub fn mentions(&self, words: &str) -> bool {
        self.lines.iter().map(|line| line.text).chain(self.command).any(|text| text.contains(words))
    }

    /// The first output that failed. `check-<x>` is left out, since it only means that lit failed.
    pub fn build_target(&self) -> Option<String> {
        let output = self.outputs.split_whitespace().next()?.replace('\\', "/");
        non_empty(&output)
            .filter(|output| !output.contains("CMakeFiles/check-") || output.contains(".dir/"))
    }

    /// Whether the target fails only because something within it did.
    pub fn is_wrapper(&self) -> bool {
        self.build_target().is_none_or(|target| {
            regex!(r"-stamps/|/stamps?/|-stamp/|(?:^|/)(?:check|stage[0-9])(?:-[^/]*)?$|CMakeFiles/(?:runtimes|builtins)[^/]*$")
                .is_match(&target)
        })
    }

    /// The lines joined, as rules see them.
    pub fn text(&self) -> Text {
        let mut text = Text { joined: String::new(), starts: Vec::with_capacity(self.lines.len()) };
        for line in &self.lines {
            text.starts.push(text.joined.len());
            text.joined.extend([line.text, "\n"]);
        }
        text
    }
}

pub struct Text {
    pub joined: String,
    starts: Vec<usize>,
}

impl Text {
    /// The position of the line that `offset` lies in.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }
}
