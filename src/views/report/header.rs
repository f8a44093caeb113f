//! The top of the page: what was read, the warnings, and the tiles.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Source, tidy};
use crate::model::{Problem, Verdict};
use crate::stats::dates::{self, Extent};
use crate::stats::keys::Scope;
use crate::stats::totals::{Totals, totals};
use crate::stats::{gaps, merges};
use crate::text::{counted, thousands};
use crate::views::cells::percent;

const PROBLEMS_SHOWN: usize = 20;

pub fn of(source: Source<'_>) -> Result<Value> {
    let Source { tables, manifest, filters } = source;
    let totals = totals(tables, filters)?;
    let extent = Extent::of(tables, manifest.mail_span())?;
    let problems: Vec<Problem> = tables.all()?;
    let problem_line = |Problem { input, reason, .. }: &Problem| {
        tidy(&if input.is_empty() { reason.clone() } else { format!("{input}: {reason}") })
    };
    Ok(json!({
        "read": manifest.what_was_read(),
        "filters": tidy(&filters.in_words()),
        "missing_lists": manifest.missing_lists().map(|words| words.replace('`', "\"")),
        "pseudonyms": tables.has_pseudonyms(),
        "nothing": (totals.failures == 0).then(|| why_nothing(source, &totals)),
        "dates": (dates::bounds(filters) != (None, None)).then(|| extent.in_words(filters)),
        "gaps": gaps::notes(tables, filters)?,
        "tiles": if totals.failures == 0 { Vec::new() } else { tiles(source, &totals)? },
        "problems": counted(problems.len(), "problem"),
        "problem_lines": problems.iter().take(PROBLEMS_SHOWN).map(problem_line).collect::<Vec<_>>(),
        "more_problems": problems.len().saturating_sub(PROBLEMS_SHOWN),
    }))
}

fn why_nothing(source: Source<'_>, totals: &Totals) -> String {
    let Source { manifest, filters, .. } = source;
    if let Some(filter) =
        filters.matches.iter().find(|filter| !filter.is_negated && filter.finds_nothing())
    {
        return tidy(&format!(
            "No failure passes the filters: nothing in the input has the {} {}.",
            filter.key.name(),
            filter.wanted.join(" or ")
        ));
    }
    if manifest.failures == 0 {
        manifest.what_was_there_instead()
    } else if totals.merged_prs > 0 && filters.on(Scope::Failure).matches.is_empty() {
        format!("{}, no reports.", counted(totals.merged_prs, "merged PR"))
    } else {
        "No failure passes the filters.".to_owned()
    }
}

fn tiles(source: Source<'_>, totals: &Totals) -> Result<Vec<Value>> {
    let tile = |figure: String, words: String, link: &str| json!({ "figure": figure, "words": words, "link": link });
    let share = |part: i64, whole: i64, words: &str, link: &str| {
        tile(
            percent(part as f64 / whole as f64),
            format!("of {words} ({})", thousands(part as u64)),
            link,
        )
    };
    let passing = if source.filters.on(Scope::Failure).matches.is_empty() {
        ""
    } else {
        " that passes the filters"
    };
    let notified = if totals.merged_prs == 0 || !merges::has_comments(source.tables)? {
        let reason = if totals.merged_prs == 0 {
            "no commit mail was read for these PRs"
        } else {
            "no comment on a PR was read"
        };
        tile(
            "–".to_owned(),
            format!("The share of merged PRs that drew a report is unknown: {reason}"),
            "",
        )
    } else {
        let words = format!(
            "of {} drew a report{passing} ({})",
            counted(totals.merged_prs, "merged PR"),
            thousands(totals.notified_prs as u64)
        );
        tile(percent(totals.notified_prs as f64 / totals.merged_prs as f64), words, "")
    };
    let (builders, prs) = (counted(totals.builders, "builder"), counted(totals.prs, "PR"));
    let spread = if totals.reports < totals.failures {
        format!(
            "failures, on {builders}; {} were reported, on {prs}",
            thousands(totals.reports as u64)
        )
    } else {
        format!("failures, on {builders} and {prs}")
    };
    let mut tiles = vec![
        tile(thousands(totals.failures as u64), spread, "all"),
        tile(
            thousands(totals.incidents as u64),
            if source.filters.on(Scope::PullRequest).matches.is_empty() {
                "incidents, or real breakages, lie behind some of them"
            } else {
                "incidents, or real breakages, have one of these PRs as their culprit"
            }
            .to_owned(),
            if totals.incidents > 0 { "section=incidents" } else { "" },
        ),
        notified,
    ];
    // With logs, most failures can be of builds that nobody was told of.
    let (noun, only) = if totals.reports < totals.failures {
        ("reports", "&notified=yes")
    } else {
        ("failures", "")
    };
    let by_verdict = [
        (
            Verdict::Related,
            totals.related_reports,
            "are related: the notified PR probably caused them",
        ),
        (
            Verdict::Unrelated,
            totals.innocent_reports,
            "are unrelated: the notified PR probably didn't",
        ),
        (
            Verdict::Unknown,
            totals.unknown_reports,
            "have the verdict unknown: the evidence is too thin",
        ),
    ];
    for (verdict, part, words) in by_verdict.into_iter().filter(|_| totals.reports > 0) {
        let link = format!("verdict={verdict}{only}");
        tiles.push(share(part, totals.reports, &format!("{noun} {words}"), &link));
    }
    let words = "failures show no cause in their log excerpt";
    tiles.push(share(totals.without_cause, totals.failures, words, "kind=unknown"));
    Ok(tiles)
}
