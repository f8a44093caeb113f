//! The page's sections: each a title, what that means, and mostly a table.

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::json;

use super::failures::Failures;
use super::table::{Table, VERDICT_BAR};
use super::{Source, incidents, outages};
use crate::model;
use crate::stats::incidents::Choice;
use crate::stats::keys::*;
use crate::stats::statistic::*;
use crate::stats::{
    self, Filters, Heading, Query, Ranking, Sources, flaky_tests, headings, history, merges,
    quiet_days, selections,
};

#[derive(Serialize)]
pub struct Section {
    id: &'static str,
    title: &'static str,
    /// It is shown behind the title.
    meaning: String,
    /// What a reader has to see, in order not to be misled.
    notes: Vec<String>,
    table: Option<Table>,
}

fn section(id: &'static str, title: &'static str, meaning: &str, table: Option<Table>) -> Section {
    Section { id, title, meaning: meaning.to_owned(), notes: Vec::new(), table }
}

impl Section {
    /// All but its table, which the scripts draw.
    pub fn frame(&self) -> Section {
        Section { meaning: self.meaning.clone(), notes: self.notes.clone(), table: None, ..*self }
    }

    pub fn fit(&mut self, sources: &Sources) {
        self.table.iter_mut().for_each(|table| table.fit(sources));
    }

    fn with(mut self, note: Option<String>) -> Self {
        self.notes.extend(note);
        self
    }

    /// A section with no rows is left out, unless it is the filters that emptied it.
    fn unless_empty(
        mut self,
        source: Source<'_>,
        exists_unfiltered: impl FnOnce(&Filters) -> Result<bool>,
    ) -> Result<Option<Self>> {
        if self.table.take_if(|table| table.is_empty()).is_none() {
            return Ok(Some(self));
        }
        self.notes = vec!["The filters leave them all out.".to_owned()];
        let is_filtered = !source.filters.in_words().is_empty();
        Ok((is_filtered && exists_unfiltered(&Filters::default())?).then_some(self))
    }
}

/// The failures, incidents and outages are those that pass the filters.
pub fn all(
    source: Source<'_>,
    failures: &Failures,
    incidents: &DataFrame,
    outages: &DataFrame,
) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    let has_failures = !failures.is_empty();
    let mut sections = Vec::new();
    if has_failures {
        let meaning = "Shaded weeks lack mail, or lie partly outside the data.";
        sections.push(
            section("weeks", "Week by week", meaning, None)
                .with(quiet_days::note(tables, filters)?),
        );
    }
    if has_failures || incidents.height() > 0 {
        let meaning = "An incident is one real breakage, however many builds it failed. Those with the most failures come first.";
        let exist = |all: &Filters| Ok(selections::incidents(tables, all)?.collect()?.height() > 0);
        let table = incidents::table(source, incidents)?;
        sections.extend(
            section("incidents", "Incidents", meaning, Some(table)).unless_empty(source, exist)?,
        );
    }
    let meaning = "An outage is a trouble that no commit caused: a bad worker, or an outside cause. The newest come first.";
    let table = outages::table(source, outages)?;
    sections.extend(
        section("outages", "Outages", meaning, Some(table)).unless_empty(source, |_| Ok(false))?,
    );
    if has_failures {
        sections.extend(noise(source)?);
        sections.extend(flaky(source)?);
    }
    sections.extend(machines(source)?);
    if has_failures {
        sections.extend(causes_and_people(source)?);
    }
    sections.extend(premerge(source)?);
    if source.sources.lacks_buildbot {
        // Many bots name no worker, and only LLVM has backends.
        sections.retain(|section| {
            section.table.as_ref().is_none_or(|own| own.is_empty() || own.names_anything())
        });
    }
    Ok(sections)
}

fn table(
    Source { tables, filters, .. }: Source<'_>,
    by: &[Key],
    columns: &[Heading],
) -> Result<Table> {
    Table::of_statistics(&stats::by(tables, by, filters)?, by, columns, Some(json!({})))
}

fn with_verdicts(others: Vec<Heading>) -> Vec<Heading> {
    [headings![FAILURES, VERDICT_BAR, RELATED, UNRELATED, UNKNOWN], others].concat()
}

fn noise(Source { tables, filters, extent, sources, .. }: Source<'_>) -> Result<Option<Section>> {
    let mut columns = headings![INNOCENT_REPORTS, REPORTS];
    // A key of the PR chooses incidents by their culprits, which are other PRs than the notified.
    let sheet = if filters.on(Scope::PullRequest).matches.is_empty() {
        columns.extend(headings![INCIDENTS, CAUGHT_FIRST, CAUGHT_ALONE]);
        Choice { tables, filters, states: &[] }.by(BUILDER, extent)?
    } else {
        stats::by(tables, &[BUILDER], filters)?
    };
    let sheet = sheet.with_known(BUILDER)?.sorted_by(INNOCENT_REPORTS)?;
    if sheet.cells(REPORTS)?.iter().all(|reports| *reports == 0) {
        return Ok(None);
    }
    let change = if sources.other_bots.is_empty() { "PR" } else { "change" };
    let meaning = &format!(
        "Builders rank by their innocent reports: those on a {change} that didn't cause the failure. Beside them stand the breakages that each caught. Without logs, a builder catches only what it reported."
    );
    let table = Table::of_statistics(&sheet, &[BUILDER], &columns, Some(json!({})))?;
    Ok(Some(section("noise", "Innocent reports and catches", meaning, Some(table))))
}

fn flaky(source: Source<'_>) -> Result<Option<Section>> {
    let by_test = |filters: &Filters| stats::by(source.tables, &[TEST], &filters.flakes());
    let columns = headings![RECENT, FAILURES, SHARE, CUMULATIVE_SHARE, PRS, BUILDERS, LAST_SEEN];
    let table = Table::of_statistics(
        &by_test(source.filters)?,
        &[TEST],
        &columns,
        Some(json!({ "flake": "yes" })),
    )?;
    let meaning = "Tests that fail and pass with no change to explain it. Those that failed most in the last 14 days come first, and the cumulative share says how much fixing them would gain.";
    section("flaky", "Flaky tests", meaning, Some(table))
        .unless_empty(source, |all| Ok(by_test(all)?.height() > 0))
}

/// Whether build history can stand beside the failures that pass the filters.
fn has_history(Source { tables, filters, .. }: Source<'_>) -> Result<bool> {
    Ok(history::is_present(tables)? && history::applies_under(filters))
}

fn worker_columns(source: Source<'_>) -> Result<Vec<Heading>> {
    Ok(if has_history(source)? {
        headings![BUILDS, FAILURE_RATE, FLAKE_RATE, FAILURES, VERDICT_BAR]
    } else {
        with_verdicts(headings![LAST_SEEN])
    })
}

/// A row for each builder and worker, which the page shows where one of them is opened.
pub fn pairs(source: Source<'_>) -> Result<Table> {
    table(source, &[BUILDER, WORKER], &worker_columns(source)?)
}

fn machines(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    let mut columns = with_verdicts(headings![FALSE_ALARMS, PRS, LAST_SEEN]);
    if has_history(source)? {
        columns = headings![BUILDS, FLAKE_RATE, FAILURE_RATE, RED_HOURS, REPORTED_SHARE];
        columns.extend(flaky_tests::has_logs(tables)?.then_some(EXPLAINED_SHARE.heading));
        columns.extend(headings![FAILURES, VERDICT_BAR, FALSE_ALARMS]);
    }
    let builders = table(source, &[BUILDER], &columns)?;
    if builders.is_empty() {
        return Ok(Vec::new());
    }
    let order = Ranking::of(Query { tables, by: &[BUILDER], filters })?.map_or(
        "Builders are ordered by the failures that pass the filters. That order says nothing about their health.".to_owned(),
        Ranking::in_words,
    );
    let timeline = "Each builder's latest days. Open a builder for all of them, or a day for its failures. Passes need build history, and no filter on failures applies to them.";
    let workers = "The machines that ran the builds, with the most failures first. Open one for its builders and its bad spells.";
    let mut sections = vec![section("builders", "Builders", &order, Some(builders))];
    sections
        .extend(source.extent.whole().map(|_| section("timeline", "Day by day", timeline, None)));
    sections.push(section(
        "workers",
        "Workers",
        workers,
        Some(table(source, &[WORKER], &worker_columns(source)?)?),
    ));
    Ok(sections)
}

fn causes_and_people(source: Source<'_>) -> Result<Vec<Section>> {
    let of_merges = headings![
        FAILURES,
        VERDICT_BAR,
        PRS,
        MERGED_PRS,
        NOTIFIED_PRS,
        NOTIFIED_RATE,
        RELATED_PRS,
        REVERTED_PRS
    ];
    let unseen = merges::unseen_note(source.tables, source.filters)?;
    let by = |key: Key, columns: &[Heading]| table(source, &[key], columns).map(Some);
    let failing_targets = section(
        "failing-targets",
        "Where it failed",
        "By the backend that holds the failing file or test. This shows what broke a backend.",
        by(FAILING_TARGET, &with_verdicts(headings![PRS, BUILDERS, TOP_KIND]))?,
    );
    let kinds = section(
        "kinds",
        "Kinds of cause",
        "By the kind of the first cause in each failure's log.",
        by(KIND, &with_verdicts(headings![PRS, BUILDERS]))?,
    );
    if source.sources.lacks_prs {
        let columns = with_verdicts(headings![INCIDENTS_CAUSED, BUILDERS]);
        let targets = "Reports, by the target that the bot was building for.";
        let authors = "Reports, by the author of the change that each names.";
        return Ok(vec![
            failing_targets,
            section("targets", "Targets", targets, by(TARGET, &columns)?),
            kinds,
            section("authors", "Authors", authors, by(AUTHOR, &columns)?).with(Some(
                "Whoever writes most is reported most, and the mail doesn't show how much each wrote.".to_owned(),
            )),
        ]);
    }
    Ok(vec![
        failing_targets,
        section(
            "targets",
            "What the PR changed",
            "Reports, by the backend that the notified PR is about, wherever it failed. A PR with two counts under both.",
            by(TARGET, &of_merges)?,
        )
        .with(unseen.clone()),
        kinds,
        section(
            "verdicts",
            "Verdicts, reverts and fixes",
            "What became of the PRs under each verdict. Repairs are part of the evidence, so this table can't be used to check the verdicts.",
            by(VERDICT, &headings![FAILURES, JUDGED_PRS, REVERTED_RATE, FIXED_RATE])?,
        ),
        section(
            "authors",
            "Authors",
            "Reports, by the author of the notified PR. A dash for merged PRs means that no merge was seen.",
            by(AUTHOR, &of_merges)?,
        )
        .with(Some("Whoever merges most is notified most, so read each count beside its merged PRs.".to_owned()))
        .with(unseen),
    ])
}

fn premerge(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    if tables.frame(model::Table::Premerge, &["pr"])?.height() == 0 {
        return Ok(Vec::new());
    }
    let table = |keys: &[Key], columns: Vec<Heading>| {
        let sheet = stats::premerge::by(tables, keys, filters)?.with_known(keys[0])?;
        Table::of_statistics(&sheet, keys, &columns, None).map(Some)
    };
    let ignored: Vec<String> = (filters.matches.iter())
        .filter(|filter| filter.key.source(model::Table::Premerge).is_none())
        .map(|filter| filter.key.name())
        .collect();
    let meaning = format!(
        "{} They are not Buildbot failures, so they aren't counted above and their rows don't open.",
        stats::premerge::CAVEAT
    );
    let checks = table(&[CHECK, PLATFORM], headings![RESULTS, FAILED_RESULTS, PRS, FAILED_PRS])?;
    let checks = section("premerge", "Premerge checks", &meaning, checks)
        .with(
            (!ignored.is_empty())
                .then(|| format!("These filters don't apply here: {}.", ignored.join(", "))),
        )
        .unless_empty(source, |_| Ok(true))?;
    let tests = table(&[TEST], headings![FAILED_RESULTS, PRS, FIRST_SEEN, LAST_SEEN])?;
    let tests = section("premerge-tests", "Tests that failed before the merge", &meaning, tests)
        .unless_empty(source, |_| Ok(true))?;
    Ok(checks.into_iter().chain(tests).collect())
}
