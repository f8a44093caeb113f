//! The top of the page: what was read, the cautions, and the tiles.

use anyhow::Result;
use serde::Serialize;

use super::Source;
use crate::model::{Named, Problem, Verdict};
use crate::stats::keys::Scope;
use crate::stats::totals::{Totals, totals};
use crate::stats::{dates, gaps, merges};
use crate::text::{counted, printable, shorten, thousands};
use crate::views::cells::percent;

const PROBLEMS_SHOWN: usize = 20;
const PROBLEM_LENGTH: usize = 300;

#[derive(Serialize)]
pub struct Header {
    title: &'static str,
    has_other_bots: bool,
    lacks_prs: bool,
    read: String,
    filters: String,
    /// Set if the filters have dates.
    dates: Option<String>,
    pseudonyms: bool,
    /// Why there are no failures, if there are none.
    nothing: Option<String>,
    cautions: Vec<Caution>,
    tiles: Vec<Tile>,
}

/// What can make the counts too low.
#[derive(Serialize)]
struct Caution {
    gist: String,
    lines: Vec<String>,
}

#[derive(Default, Serialize)]
struct Tile {
    figure: String,
    link: String,
    /// Its words, with one that the page defines between them.
    before: String,
    term: &'static str,
    /// The term as it reads here.
    word: &'static str,
    after: String,
}

pub fn of(source: Source<'_>) -> Result<Header> {
    let Source { tables, manifest, filters, extent, sources } = source;
    let totals = totals(tables, filters)?;
    Ok(Header {
        title: sources.title(),
        has_other_bots: !sources.other_bots.is_empty(),
        lacks_prs: sources.lacks_prs,
        read: printable(&manifest.what_was_read()),
        filters: printable(&filters.in_words()),
        dates: (dates::bounds(filters) != (None, None)).then(|| extent.in_words(filters)),
        pseudonyms: tables.has_pseudonyms(),
        nothing: (totals.failures == 0).then(|| printable(&why_nothing(source, &totals))),
        cautions: cautions(source)?,
        tiles: if totals.failures == 0 { Vec::new() } else { tiles(source, &totals)? },
    })
}

fn cautions(Source { tables, manifest, filters, .. }: Source<'_>) -> Result<Vec<Caution>> {
    let problems: Vec<Problem> = tables.all()?;
    let line = |Problem { input, reason, .. }: &Problem| {
        let line = if input.is_empty() { reason.clone() } else { format!("{input}: {reason}") };
        printable(&shorten(&line, PROBLEM_LENGTH))
    };
    let mut lines = Vec::from_iter(problems.iter().take(PROBLEMS_SHOWN).map(line));
    if problems.len() > lines.len() {
        lines.push(format!(
            "and {} more, in the dataset's problems table",
            problems.len() - lines.len()
        ));
    }
    let missing = manifest.missing_lists().map(|words| words.replace('`', "\""));
    let mut cautions = vec![
        Caution { gist: "some lists were not read".to_owned(), lines: Vec::from_iter(missing) },
        Caution { gist: "some weeks lack mail".to_owned(), lines: gaps::notes(tables, filters)? },
        Caution { gist: format!("the input has {}", counted(problems.len(), "problem")), lines },
    ];
    cautions.retain(|caution| !caution.lines.is_empty());
    Ok(cautions)
}

fn why_nothing(source: Source<'_>, totals: &Totals) -> String {
    let Source { manifest, filters, .. } = source;
    if let Some(filter) =
        filters.matches.iter().find(|filter| !filter.is_negated && filter.finds_nothing())
    {
        return format!(
            "No failure passes the filters: nothing in the input has the {} {}.",
            filter.key.name(),
            filter.wanted.join(" or ")
        );
    }
    if manifest.failures == 0 {
        manifest.what_was_there_instead()
    } else if totals.merged_prs > 0 && filters.on(Scope::Failure).matches.is_empty() {
        format!("{}, no reports.", counted(totals.merged_prs, "merged PR"))
    } else {
        "No failure passes the filters.".to_owned()
    }
}

fn tiles(source: Source<'_>, totals: &Totals) -> Result<Vec<Tile>> {
    let count = |count: i64, term: &'static str, after: String, link: &str| Tile {
        figure: thousands(count as u64),
        link: if count > 0 { link.to_owned() } else { String::new() },
        term,
        word: if count == 1 { term.trim_end_matches('s') } else { term },
        after,
        ..Tile::default()
    };
    let by_culprit = if source.filters.on(Scope::PullRequest).matches.is_empty() {
        ""
    } else if source.sources.other_bots.is_empty() {
        " that these PRs caused"
    } else {
        " that these changes caused"
    };
    // Where other bots report too, not every report is on a PR.
    let on_prs =
        source.sources.other_bots.is_empty().then(|| format!(" on {}", counted(totals.prs, "PR")));
    let mut tiles = vec![
        count(
            totals.failures,
            "failures",
            format!(" on {}", counted(totals.builders, "builder")),
            "all",
        ),
        count(totals.incidents, "incidents", by_culprit.to_owned(), "section=incidents"),
        count(totals.reports, "reports", on_prs.unwrap_or_default(), "notified=yes"),
    ];
    let by_verdict = [
        (Verdict::Related, totals.related_reports),
        (Verdict::Unrelated, totals.innocent_reports),
        (Verdict::Unknown, totals.unknown_reports),
    ];
    for (verdict, part) in by_verdict.into_iter().filter(|_| totals.reports > 0) {
        let share = format!(" ({})", percent(part as f64 / totals.reports as f64));
        let tile = count(part, verdict.name(), share, &format!("notified=yes&verdict={verdict}"));
        let before = if part == 1 { "report is " } else { "reports are " };
        tiles.push(Tile { before: before.to_owned(), ..tile });
    }
    if !source.sources.lacks_prs {
        tiles.push(notified(source, totals)?);
    }
    Ok(tiles)
}

fn notified(source: Source<'_>, totals: &Totals) -> Result<Tile> {
    let unknown = |reason: &str| Tile {
        figure: "–".to_owned(),
        before: format!("The share of PRs that drew a report is unknown: {reason}"),
        ..Tile::default()
    };
    if totals.merged_prs == 0 {
        return Ok(unknown("no commit mail was read for them"));
    }
    if !merges::has_comments(source.tables)? {
        return Ok(unknown("no comment was read"));
    }
    let which = if source.filters.on(Scope::Failure).matches.is_empty() {
        "a report"
    } else {
        "one of these reports"
    };
    Ok(Tile {
        figure: percent(totals.notified_prs as f64 / totals.merged_prs as f64),
        before: format!("of {} drew {which}", counted(totals.merged_prs, "merged PR")),
        ..Tile::default()
    })
}
