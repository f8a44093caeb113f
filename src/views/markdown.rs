//! Markdown in which text from mail stays text.

use polars::prelude::PolarsResult;

use super::cells::cell;
use crate::stats::{Format, Heading, Sheet};
use crate::text::{printable, regex};

/// Anything but plain words goes in a code span, where no forum finds markup, links or mentions.
pub fn text(text: &str) -> String {
    if regex!(r"^(?:-|[A-Za-z0-9][A-Za-z0-9 ,%()-]*|[0-9][0-9 ,%().:-]*)?$").is_match(text) {
        return text.to_owned();
    }
    // An invisible character follows each `@`, since chat bridges that show the source would notify
    // someone.
    let text = printable(text).replace('@', "@\u{200b}");
    let longest_ticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_ticks + 1), if longest_ticks > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A link, where `label` is trusted Markdown. An address that is missing, unsafe or not on the web
/// gives only the label.
pub fn link(label: &str, url: Option<&str>) -> String {
    let url = url.unwrap_or_default();
    if regex!(r"^https?://[A-Za-z0-9._~:/?#=&%+-]{1,300}$").is_match(url) {
        format!("[{label}]({url})")
    } else {
        label.to_owned()
    }
}

pub fn table(sheet: &Sheet, columns: &[Heading]) -> PolarsResult<String> {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let is_number = |heading: &Heading| sheet.is_number(*heading);
    let mut table = line(columns.iter().map(|heading| heading.name()).collect());
    table += &line(
        columns
            .iter()
            .map(|heading| if is_number(heading) { "--:" } else { "---" }.to_owned())
            .collect(),
    );
    for row in sheet.lines()? {
        let shown = |heading: &Heading| match cell(&row, *heading) {
            url if heading.format == Format::Link && url != "-" => link("build", Some(&url)),
            number if is_number(heading) => number,
            // A backslash in the text would cancel the escape of a following bar, so they are kept
            // apart.
            words => text(&words).replace("\\|", "\\\u{200b}|").replace('|', "\\|"),
        };
        table += &line(columns.iter().map(shown).collect());
    }
    Ok(table)
}
