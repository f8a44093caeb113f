//! Text for a terminal, as headings with labelled lines under them.

use crate::model::Time;
use crate::text::printable;
use crate::ui::heading;

/// A longer label moves its own lines to the right.
const LABEL_WIDTH: usize = 9;

#[derive(Default)]
pub struct Page(pub String);

impl Page {
    pub fn heading(&mut self, text: &str) {
        self.0 += &format!("{}{}\n", if self.0.is_empty() { "" } else { "\n" }, heading(text));
    }

    pub fn line(&mut self, text: &str) {
        self.0 += &format!("{}\n", printable(text));
    }

    /// The label, with the lines aligned beside it.
    pub fn field(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        let width = LABEL_WIDTH.max(label.len());
        for (index, line) in lines.into_iter().enumerate() {
            self.0 += &format!(
                "  {:<width$} {}\n",
                if index == 0 { label } else { "" },
                printable(&line)
            );
        }
    }
}

/// A line for each of the first items, and one that counts the rest in the words of `more`.
pub fn first_lines<T>(
    items: impl ExactSizeIterator<Item = T>,
    limit: usize,
    line: impl Fn(T) -> String,
    more: impl Fn(usize) -> String,
) -> Vec<String> {
    let rest = items.len().saturating_sub(limit);
    items.take(limit).map(line).chain((rest > 0).then(|| more(rest))).collect()
}

pub fn when(time: Option<Time>) -> String {
    time.map_or("(date unknown)".to_owned(), |time| time.format("%Y-%m-%d %H:%M UTC").to_string())
}

/// `file:line`, or the file alone.
pub fn place(file: Option<&String>, line: Option<i64>) -> Option<String> {
    file.map(|file| line.map_or(file.clone(), |line| format!("{file}:{line}")))
}

/// A line of a log, with an arrow if it shows the cause.
pub fn log_line(number: i64, text: &str, is_cause: bool) -> String {
    format!("{} {number:>5}  {}\n", if is_cause { "=>" } else { "  " }, printable(text))
        .replace(" \n", "\n")
}
