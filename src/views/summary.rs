//! What `mine` says that it found.

use anyhow::Result;

use super::{layouts, terminal};
use crate::llvm::REPORTER;
use crate::model::Kind;
use crate::pipeline::Mined;
use crate::stats::{Filters, Query, Ranking, SUMMARY_KEYS, Sheet, merges};
use crate::tables::Tables;
use crate::text::{counted, thousands};
use crate::ui;

const TOP: usize = 5;

/// `summaries` are the statistics for the [`SUMMARY_KEYS`], and `name` is the dataset's.
pub fn render(mined: &Mined, summaries: &[Sheet], name: &str) -> Result<String> {
    let Mined { manifest, resolved, .. } = mined;
    let failures = &resolved.rows.failures;
    let mut lines = vec![format!("Read {}.", manifest.what_was_read())];
    lines.extend(manifest.missing_lists());
    if manifest.skipped_files > 0 {
        lines.push(format!("Skipped {} with no mail.", counted(manifest.skipped_files, "file")));
    }
    if failures.is_empty() {
        lines.push(manifest.what_was_there_instead());
    } else {
        let unknown = failures.iter().filter(|failure| failure.kind == Kind::Unknown).count();
        lines.push(format!(
            "Found {} ({} left out); the cause is unknown for {} ({:.1}%).",
            counted(failures.len(), "failure"),
            counted(manifest.duplicates, "duplicate"),
            thousands(unknown as u64),
            100.0 * unknown as f64 / failures.len() as f64
        ));
    }
    if resolved.other_bot_messages > 0 {
        lines.push(format!(
            "The bots sent no report in {}.",
            counted(resolved.other_bot_messages, "other message")
        ));
    }
    let unreported = failures.iter().filter(|failure| !failure.notified).count();
    if unreported > 0 {
        lines.push(format!(
            "Buildbot's logs gave {} of them, which notified nobody.",
            thousands(unreported as u64)
        ));
    }
    if !resolved.rows.incidents.is_empty() {
        let members = failures.iter().filter(|failure| failure.incident_id.is_some()).count();
        lines.push(format!(
            "Real breakages account for {} of them, in {}.",
            thousands(members as u64),
            counted(resolved.rows.incidents.len(), "incident")
        ));
    }
    if !resolved.rows.outages.is_empty() {
        let members = failures.iter().filter(|failure| failure.outage_id.is_some()).count();
        lines.push(format!(
            "Bad workers and outside causes account for {}, in {}.",
            counted(members, "failure"),
            counted(resolved.rows.outages.len(), "outage")
        ));
    }
    let undated = failures.iter().filter(|failure| failure.time.is_none()).count();
    if undated > 0 {
        lines.push(format!("The date is unknown for {}.", counted(undated, "failure")));
    }
    let (tables, filters) = (&Tables::mined(resolved.rows.clone()), &Filters::default());
    lines.extend(merges::unseen_note(tables, filters)?);
    if !resolved.rows.premerge.is_empty() {
        lines.push(format!(
            "Found {}, probably only each check's first.",
            counted(resolved.rows.premerge.len(), "premerge result")
        ));
    }
    if manifest.problems > 0 {
        let unparsed: u64 = resolved.unparsed_comments.values().sum();
        let unparsed = if unparsed > 0 {
            format!("; {} from {REPORTER} didn't parse", counted(unparsed, "message"))
        } else {
            String::new()
        };
        lines.push(format!(
            "The problems table lists {}{unparsed}.",
            counted(manifest.problems, "problem")
        ));
    }
    lines.push(format!("Wrote {name}."));

    let mut text: String = lines.iter().map(|line| terminal::wrap(line, ui::width())).collect();
    if failures.is_empty() && manifest.builds == 0 {
        return Ok(text);
    }
    for (key, rows) in SUMMARY_KEYS.into_iter().zip(summaries) {
        let query = Query { tables, by: &[key], filters };
        let mut layout = layouts::of_statistics(rows, query, None)?;
        layout.columns.retain(|name| layout.needed.contains(name));
        let named = rows.with_known(key)?;
        if named.height() > 0 {
            let (table, _) =
                terminal::table(&named.head(TOP), named.height(), &layout, ui::width())?;
            text += &format!("\n{}\n{table}", ui::heading(&format!("Top {}s", key.column)));
            text.extend(
                Ranking::of(query)?.map(|ranking| terminal::wrap(&ranking.in_words(), ui::width())),
            );
        }
    }
    Ok(text)
}
