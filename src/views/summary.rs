//! What `mine` says that it found.

use anyhow::Result;
use polars::prelude::DataFrame;
use polars_lazy::prelude::{IntoLazy, col};

use super::terminal;
use crate::model::{Kind, Source};
use crate::pipeline::Mined;
use crate::stats::keys::BUILDER;
use crate::stats::{Filters, SUMMARY_KEYS, merges};
use crate::tables::Tables;
use crate::text::{counted, thousands};
use crate::ui;

const TOP: usize = 5;

/// `summaries` are the statistics for the [`SUMMARY_KEYS`], and `name` is the dataset's.
pub fn render(mined: &Mined, summaries: &[DataFrame], name: &str) -> Result<String> {
    let Mined { manifest, resolved, .. } = mined;
    let failures = &resolved.rows.failures;
    let mut lines = vec![format!("Read {}.", manifest.what_was_read())];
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
    let unreported = failures.iter().filter(|failure| failure.source == Source::Build).count();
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
    let undated = failures.iter().filter(|failure| failure.time.is_none()).count();
    if undated > 0 {
        lines.push(format!("The date is unknown for {}.", counted(undated, "failure")));
    }
    lines.extend(merges::unseen_note(&Tables::mined(resolved.rows.clone()), &Filters::default())?);
    if !resolved.rows.premerge.is_empty() {
        lines.push(format!(
            "Found {}, probably only each check's first.",
            counted(resolved.rows.premerge.len(), "premerge result")
        ));
    }
    if manifest.problems > 0 {
        let unparsed: u64 = resolved.unparsed_comments.values().sum();
        let unparsed = if unparsed > 0 {
            format!("; {} from llvm-ci didn't parse", counted(unparsed, "message"))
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
        let rates: &[&str] = if key == BUILDER && manifest.builds > 0 {
            &["builds", "failure_rate"]
        } else if key == BUILDER {
            &["top_kind"]
        } else {
            &["merged_prs", "notified_prs", "notified_rate"]
        };
        let columns =
            [&[key.column, "failures", "related", "unrelated", "unknown"], rates].concat();
        let named = rows.clone().lazy().filter(col(key.column).is_not_null()).collect()?;
        if named.height() > 0 {
            text += &format!(
                "\n{}\n{}",
                ui::heading(&format!("Top {}s", key.column)),
                terminal::table(
                    &named.head(Some(TOP)),
                    named.height(),
                    &columns,
                    None,
                    ui::width()
                )?
            );
        }
    }
    Ok(text)
}
