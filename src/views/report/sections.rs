//! The page's sections: each a title, notes and a table.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::Source;
use super::table::{Table, VERDICT_BAR};
use crate::model;
use crate::stats::expressions::sorted;
use crate::stats::keys::*;
use crate::stats::statistic::*;
use crate::stats::{
    self, Filters, Heading, Query, Ranking, headings, merges, quiet_days, selections,
};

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

    /// A section with no rows is left out, unless it is the filters that emptied it.
    fn unless_empty(
        mut self,
        source: Source<'_>,
        exists_unfiltered: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<Self>> {
        if self.table.take_if(|table| table.is_empty()).is_none() {
            return Ok(Some(self));
        }
        self.notes = vec!["The filters leave them all out.".to_owned()];
        Ok((!source.filters.in_words().is_empty() && exists_unfiltered()?).then_some(self))
    }
}

pub fn all(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    let everything = Filters::default();
    let table = |key: Key, columns: &[Heading]| {
        let columns = [&[key.into()], columns].concat();
        Table::of_statistics(&stats::by(tables, &[key], filters)?, &columns, Some(json!({})))
            .map(Some)
    };
    let with_verdicts = |others: Vec<Heading>| {
        [headings![FAILURES, VERDICT_BAR, RELATED, UNRELATED, UNKNOWN], others].concat()
    };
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
    let ranking = Ranking::of(Query { tables, by: &[BUILDER], filters })?;
    let mut columns = with_verdicts(headings![FALSE_ALARMS, PRS, LAST_SEEN]);
    if ranking == Some(Ranking::FlakeRate) {
        columns = headings![BUILDS, FLAKE_RATE, FAILURE_RATE, RED_HOURS, REPORTED_SHARE];
        columns.extend(stats::flaky_tests::has_logs(tables)?.then_some(EXPLAINED_SHARE.heading));
        columns.extend(headings![FAILURES, VERDICT_BAR, INNOCENT_REPORTS, FALSE_ALARMS]);
    }
    let note = ranking.map_or(
        "Builders are ordered by the failures that pass the filters. That order says nothing about their health."
            .to_owned(),
        Ranking::in_words,
    );
    let builders = section("builders", "Builders", &note, table(BUILDER, &columns)?);
    let incidents =
        sorted(selections::incidents(tables, filters)?, &[(FAILURES.name(), true)]).collect()?;
    if selections::failures(tables, filters, None)?.is_empty() && incidents.height() == 0 {
        let has_rows = builders.table.as_ref().is_some_and(|table| !table.is_empty());
        return Ok(has_rows.then_some(builders).into_iter().chain(premerge(source)?).collect());
    }

    let is_filtered = !filters.in_words().is_empty();
    let flaky = |filters: &Filters| stats::by(tables, &[TEST], &filters.flakes())?.with_known(TEST);
    let flaky_columns = headings![TEST, RECENT, FAILURES, PRS, BUILDERS, FIRST_SEEN, LAST_SEEN];
    let unseen = merges::unseen_note(tables, filters)?;
    let mut sections = Vec::new();
    sections.extend(
        section("incidents", "Incidents", "An incident is one real breakage, however many PRs it was reported on. Those with the most failures come first.", Some(Table::of_incidents(&incidents)?))
            .with(is_filtered.then(|| "Each row counts its whole incident, but opens only the failures that pass the filters.".to_owned()))
            .unless_empty(source, || Ok(selections::incidents(tables, &everything)?.collect()?.height() > 0))?,
    );
    sections
        .push(section("weeks", "Week by week", "", None).with(quiet_days::note(tables, filters)?));
    sections.push(builders);
    sections.extend(
        section("flaky", "Flaky tests", "Tests that fail and pass with no change to explain it. Those that failed most in the last 14 days come first.", Some(Table::of_statistics(&flaky(filters)?, &flaky_columns, Some(json!({ "flake": "yes" })))?))
            .unless_empty(source, || Ok(flaky(&everything)?.height() > 0))?,
    );
    sections.extend([
        section("failing-targets", "Where it failed", "By the backend that holds the failing file or test. This shows what broke a backend.", table(FAILING_TARGET, &with_verdicts(headings![PRS, BUILDERS, TOP_KIND]))?),
        section("targets", "What the PR changed", "By the backend that the notified PR is about, wherever it failed. A PR with two counts under both.", table(TARGET, &of_merges)?).with(unseen.clone()),
        section("kinds", "Kinds of cause", "", table(KIND, &with_verdicts(headings![PRS, BUILDERS]))?),
        section("verdicts", "Verdicts, reverts and fixes", "What became of the PRs under each verdict. Repairs are part of the evidence, so this table can't be used to check the verdicts.", table(VERDICT, &headings![FAILURES, JUDGED_PRS, REVERTED_RATE, FIXED_RATE])?),
        section("authors", "Authors", "Whoever merges most is notified most, so read each count beside its merged PRs. A dash there means that no merge was seen.", table(AUTHOR, &of_merges)?).with(unseen),
    ]);
    sections.extend(premerge(source)?);
    Ok(sections)
}

fn premerge(source: Source<'_>) -> Result<Vec<Section>> {
    let Source { tables, filters, .. } = source;
    if tables.frame(model::Table::Premerge, &["pr"])?.height() == 0 {
        return Ok(Vec::new());
    }
    let table = |keys: &[Key], columns: Vec<Heading>| {
        let sheet = stats::premerge::by(tables, keys, filters)?.with_known(keys[0])?;
        Table::of_statistics(&sheet, &columns, None).map(Some)
    };
    let ignored: Vec<String> = (filters.matches.iter())
        .filter(|filter| filter.key.source(model::Table::Premerge).is_none())
        .map(|filter| filter.key.name())
        .collect();
    let note = format!(
        "{} They are not Buildbot failures, so they aren't counted above and their rows don't open.",
        stats::premerge::CAVEAT
    );
    let checks = table(
        &[CHECK, PLATFORM],
        headings![CHECK, PLATFORM, RESULTS, FAILED_RESULTS, PRS, FAILED_PRS],
    )?;
    let checks = section("premerge", "Premerge checks", &note, checks)
        .with(
            (!ignored.is_empty())
                .then(|| format!("These filters don't apply here: {}.", ignored.join(", "))),
        )
        .unless_empty(source, || Ok(true))?;
    let tests = table(&[TEST], headings![TEST, FAILED_RESULTS, PRS, FIRST_SEEN, LAST_SEEN])?;
    let tests = section("premerge-tests", "Tests that failed before the merge", "", tests)
        .unless_empty(source, || Ok(true))?;
    Ok(checks.into_iter().chain(tests).collect())
}
