//! The page's sections: each a title, notes and a table.

use anyhow::Result;
use polars::prelude::DataFrame;
use polars_lazy::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::Source;
use super::table::Table;
use crate::model;
use crate::stats::expressions::sorted;
use crate::stats::keys::*;
use crate::stats::{self, Filters, Query, Ranking, merges, quiet_days, selections};

const VERDICTS: &[&str] = &["failures", "verdicts", "related", "unrelated", "unknown"];
const MERGES: &[&str] = &[
    "failures",
    "verdicts",
    "prs",
    "merged_prs",
    "notified_prs",
    "notified_rate",
    "related_prs",
    "reverted_prs",
];

#[derive(Serialize)]
pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    #[serde(skip)]
    pub notes: Vec<String>,
    table: Option<Table>,
}

fn section(id: &'static str, title: &'static str, note: &str, table: Option<Table>) -> Section {
    Section { id, title, notes: Vec::from_iter((!note.is_empty()).then(|| note.to_owned())), table }
}

impl Section {
    fn with(mut self, note: Option<String>) -> Self {
        self.notes.extend(note);
        self
    }

    /// Says why the table is empty, if it is.
    fn or_say(
        mut self,
        source: Source<'_>,
        exists_unfiltered: impl FnOnce() -> Result<bool>,
    ) -> Result<Self> {
        if self.table.take_if(|table| table.is_empty()).is_some() {
            let is_filtered = !source.filters.in_words().is_empty() && exists_unfiltered()?;
            self.notes = vec![
                if is_filtered { "The filters leave them all out." } else { "None in this mail." }
                    .to_owned(),
            ];
        }
        Ok(self)
    }
}

pub fn all(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    let everything = Filters::default();
    let table = |key: Key, columns: &[&[&str]]| {
        let columns = [&[key.column], columns.concat().as_slice()].concat();
        Table::of_statistics(&stats::by(tables, &[key], filters)?, &columns, Some(json!({})))
            .map(Some)
    };
    let ranking = Ranking::of(Query { tables, by: &[BUILDER], filters })?;
    let mut columns = [VERDICTS, &["false_alarms", "prs", "last_seen"]].concat();
    if ranking == Some(Ranking::FlakeRate) {
        columns = vec!["builds", "flake_rate", "failure_rate", "red_hours", "reported_share"];
        columns.extend(stats::flaky_tests::has_logs(tables)?.then_some("explained_share"));
        columns.extend(["failures", "verdicts", "false_alarms"]);
    }
    let note = ranking.map_or(
        "Builders are ordered by the failures that pass the filters. That order says nothing about their health."
            .to_owned(),
        Ranking::in_words,
    );
    let builders = section("builders", "Builders", &note, table(BUILDER, &[&columns])?);
    let incidents =
        sorted(selections::incidents(tables, filters)?, &[("failures", true)]).collect()?;
    if selections::failures(tables, filters, None)?.is_empty() && incidents.height() == 0 {
        let has_rows = builders.table.as_ref().is_some_and(|table| !table.is_empty());
        return Ok(has_rows.then_some(builders).into_iter().chain(premerge(source)?).collect());
    }

    let is_filtered = !filters.in_words().is_empty();
    let flaky = |filters: &Filters| {
        anyhow::Ok(with_known(stats::by(tables, &[TEST], &filters.flakes())?, TEST).collect()?)
    };
    let flaky_columns =
        ["test", "recent", "failures", "prs", "builders", "first_seen", "last_seen"];
    let unseen = merges::unseen_note(tables, filters)?;
    let mut sections = vec![
        section("incidents", "Incidents", "An incident is one real breakage, however many PRs it was reported on. The most reported come first.", Some(Table::of_incidents(&incidents)?))
            .with(is_filtered.then(|| "Each row counts its whole incident, but opens only the failures that pass the filters.".to_owned()))
            .or_say(source, || Ok(selections::incidents(tables, &everything)?.collect()?.height() > 0))?,
        section("weeks", "Week by week", "", None).with(quiet_days::note(tables, filters)?),
        builders,
        section("flaky", "Flaky tests", "Tests that failed with no PR to blame and no incident behind them. Those that failed most in the last 14 days come first.", Some(Table::of_statistics(&flaky(filters)?, &flaky_columns, Some(json!({ "flake": "yes" })))?))
            .or_say(source, || Ok(flaky(&everything)?.height() > 0))?,
        section("failing-targets", "Where it failed", "By the backend that holds the failing file or test. This shows what broke a backend.", table(FAILING_TARGET, &[VERDICTS, &["prs", "builders", "top_kind"]])?),
        section("targets", "What the PR changed", "By the backend that the notified PR is about, wherever it failed. A PR with two counts under both.", table(TARGET, &[MERGES])?).with(unseen.clone()),
        section("kinds", "Kinds of cause", "", table(KIND, &[VERDICTS, &["prs", "builders"]])?),
        section("verdicts", "Verdicts, reverts and fixes", "What became of the PRs under each verdict. Repairs are part of the evidence, so this table can't be used to check the verdicts.", table(VERDICT, &[&["failures", "judged_prs", "reverted_rate", "fixed_rate"]])?),
        section("authors", "Authors", "Whoever merges most is notified most, so read each count beside its merged PRs.", table(AUTHOR, &[MERGES])?).with(unseen),
    ];
    sections.extend(premerge(source)?);
    Ok(sections)
}

pub fn with_known(rows: DataFrame, key: Key) -> LazyFrame {
    rows.lazy().filter(col(key.column).is_not_null())
}

fn premerge(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    if tables.frame(model::Table::Premerge, &["pr"])?.height() == 0 {
        return Ok(Vec::new());
    }
    let table = |keys: &[Key], columns: &[&str]| {
        let rows = with_known(stats::premerge::by(tables, keys, filters)?, keys[0])
            .with_column(col("failures").alias("failed_results"));
        Table::of_statistics(&rows.collect()?, columns, None).map(Some)
    };
    let ignored: Vec<String> = (filters.matches.iter())
        .filter(|filter| filter.key.source(model::Table::Premerge).is_none())
        .map(|filter| filter.key.name())
        .collect();
    let note = format!(
        "{} They are not Buildbot failures, so they aren't counted above and their rows don't open.",
        stats::premerge::CAVEAT
    );
    Ok(vec![
        section(
            "premerge",
            "Premerge checks",
            &note,
            table(
                &[CHECK, PLATFORM],
                &["check", "platform", "results", "failed_results", "prs", "failed_prs"],
            )?,
        )
        .with(
            (!ignored.is_empty())
                .then(|| format!("These filters don't apply here: {}.", ignored.join(", "))),
        )
        .or_say(source, || Ok(true))?,
        section(
            "premerge-tests",
            "Tests that failed before the merge",
            "",
            table(&[TEST], &["test", "failed_results", "prs", "first_seen", "last_seen"])?,
        )
        .or_say(source, || Ok(true))?,
    ])
}
