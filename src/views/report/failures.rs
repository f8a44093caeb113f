//! Each failure once, as compact data. `scripts/data.js` unpacks it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::Source;
use super::commits::Commits;
use crate::bots::is_buildbot;
use crate::model::time::monday;
use crate::model::{Failure, Named, PullRequest};
use crate::stats::{Query, field, merges, selections};
use crate::tables::columns::{cells, to_rows};
use crate::text::{printable, thousands};
use crate::views::page::place;

/// Over two years of LLVM's failures, with logs. A browser takes too long to open more.
const FAILURE_LIMIT: usize = 300_000;
/// Failures are unpacked this many at a time, so that they are never all in memory twice.
const STRETCH: usize = 16_384;

/// The minute, the PR, the end of the link, whether it is flaky and whether it was notified, the runs
/// of suspects, and the places of its texts.
type Packed =
    (Option<i64>, Option<i64>, String, u8, u8, Option<Vec<(usize, usize)>>, [Option<usize>; 14]);
/// The place of the author, the title and the targets.
type PackedPr = (Option<usize>, Option<String>, Option<Vec<String>>);

#[derive(Default, Serialize)]
pub struct Failures {
    /// Every text once. The rows hold places in this.
    texts: Vec<String>,
    /// Newest first, and the undated last.
    rows: Vec<Packed>,
    /// Each notified PR.
    pub prs: BTreeMap<i64, PackedPr>,
    /// What a bot says of a change that is no PR, by the place of its failure.
    changes: BTreeMap<usize, PackedPr>,
    /// The merged PRs that pass the filters, each as the step from the one before.
    merged_steps: Vec<i64>,
    pub left_out: Option<String>,
    /// The ids of their incidents and outages.
    #[serde(skip)]
    pub troubles: BTreeSet<String>,
    #[serde(skip)]
    places: HashMap<String, usize>,
}

impl Failures {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn of(Source { tables, filters, .. }: Source<'_>, commits: &mut Commits) -> Result<Self> {
        let positions = selections::failures(tables, filters, None)?;
        let (mut all, kept) = (Failures::default(), FAILURE_LIMIT.min(positions.len()));
        for start in (0..kept).step_by(STRETCH) {
            let stretch = positions.slice(start as i64, STRETCH.min(kept - start));
            for failure in to_rows::<Failure>(&tables.take::<Failure>(&stretch)?)? {
                all.add(&failure, commits);
            }
        }
        let merged = merges::merged(Query { tables, by: &[], filters })?.collect()?;
        let mut before = 0;
        for pr in cells::<i64>(&merged, field!(PullRequest.pr).name())?.into_iter().flatten() {
            all.merged_steps.push(pr - before);
            before = pr;
        }
        all.left_out = (positions.len() > kept).then(|| {
            format!(
                "The figures count all {} failures, but only the newest {} can be opened or found here; `buildsift list` shows all.",
                thousands(positions.len() as u64),
                thousands(kept as u64)
            )
        });
        Ok(all)
    }

    fn text(&mut self, text: Option<&str>) -> Option<usize> {
        let text = text?;
        if !self.places.contains_key(text) {
            self.places.insert(text.to_owned(), self.texts.len());
            self.texts.push(printable(text));
        }
        self.places.get(text).copied()
    }

    fn add(&mut self, failure: &Failure, commits: &mut Commits) {
        let mut reasons =
            Vec::from_iter(failure.evidence.iter().map(|own| own.in_words(failure.pr)));
        reasons.extend(failure.correction.clone());
        let reason = if reasons.is_empty() {
            "there is no evidence either way".to_owned()
        } else {
            reasons.join("; ")
        };
        let url = failure.url.as_deref().unwrap_or_default();
        let (link_start, link_end) =
            url.split_at(url.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1));
        let day = failure.time.map(|time| time.date_naive());
        let [day, week] = [day, day.and_then(monday)].map(|day| day.map(|day| day.to_string()));
        let file = place(failure.file.as_ref(), failure.line);
        let texts = [
            day.as_deref(),
            week.as_deref(),
            Some(&failure.builder),
            failure.worker.as_deref(),
            Some(failure.verdict.name()),
            Some(&reason),
            Some(failure.kind.name()),
            failure.test.as_deref(),
            file.as_deref(),
            failure.message.as_deref(),
            failure.failing_target.as_deref(),
            failure.incident_id.as_deref(),
            failure.outage_id.as_deref(),
            Some(link_start),
        ];
        let texts = texts.map(|text| self.text(text));
        // A comment's only suspect is its PR.
        let suspects = failure.suspects.as_ref().filter(|_| failure.pr.is_none());
        self.rows.push((
            failure.time.map(|time| time.timestamp().div_euclid(60)),
            failure.pr,
            link_end.to_owned(),
            failure.flaky.into(),
            failure.notified.into(),
            suspects.map(|hashes| commits.name_all(hashes)),
            texts,
        ));
        self.troubles.extend(failure.incident_id.iter().chain(&failure.outage_id).cloned());
        let title = failure.pr_title.as_deref().map(printable);
        let about = (self.text(failure.pr_author.as_deref()), title, failure.pr_targets.clone());
        if !is_buildbot(failure.bot.as_deref()) {
            self.changes.insert(self.rows.len() - 1, about.clone());
        }
        if let Some(pr) = failure.pr {
            self.prs.entry(pr).or_insert(about);
        }
    }
}
