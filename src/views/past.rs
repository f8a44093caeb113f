//! How a test or an error has fared on every builder, for `explain` and `diagnose`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use anyhow::Result;
use polars_lazy::prelude::col;
use serde::Serialize;

use super::page::{first_lines, when};
use crate::llvm::suites::without_platform;
use crate::model::{Cause, Cell, CommitRow, Failure, PullRequest, Table, Time, Verdict};
use crate::stats::{Sheet, Typed, field, headings};
use crate::tables::columns::cells;
use crate::tables::{Tables, is_among};
use crate::text::{counted, thousands};

const BUILDERS_SHOWN: usize = 20;

/// What a failure is looked for by. A test is the same however it fails.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Sought {
    Test(String),
    Signature(String),
}

impl Sought {
    pub fn of(test: Option<&str>, signature: Option<&str>) -> Option<Self> {
        let by_signature = || signature.map(|signature| Sought::Signature(signature.to_owned()));
        test.map(|test| Sought::Test(without_platform(test))).or_else(by_signature)
    }

    /// By the first cause in its log.
    pub fn of_failure(failure: &Failure) -> Option<Self> {
        Sought::of(failure.test.as_deref(), failure.signature.as_deref())
    }
}

/// The failures whose logs show each of `sought`, first or not, in time order.
pub fn find(tables: &Tables, sought: &HashSet<Sought>) -> Result<HashMap<Sought, Vec<Failure>>> {
    let (test, signature) = (field!(Cause.test).name(), field!(Cause.signature).name());
    let columns = headings![field!(Cause.failure_id), field!(Cause.test), field!(Cause.signature)];
    let causes = Sheet::read(tables, Table::Diagnostics, columns)?;
    // There are far fewer names of tests than errors, so each name is compared once.
    let names = cells::<String>(&causes.lazy().select([col(test).unique()]).collect()?, test)?;
    let is_sought = |name: &String| sought.contains(&Sought::Test(without_platform(name)));
    let names = Vec::from_iter(names.into_iter().flatten().filter(is_sought));
    let signatures = Vec::from_iter(sought.iter().filter_map(|own| match own {
        Sought::Signature(signature) => Some(signature.clone()),
        Sought::Test(_) => None,
    }));
    let causes =
        causes.filter(is_among(col(test), &names).or(is_among(col(signature), &signatures)))?;
    let mut shown: HashMap<String, HashSet<Sought>> = HashMap::new();
    for line in causes.lines()? {
        let (test, signature) = (line.get(field!(Cause.test)), line.get(field!(Cause.signature)));
        let own = Sought::of(test.as_deref(), signature.as_deref());
        shown.entry(line.get(field!(Cause.failure_id))).or_default().extend(own);
    }
    let ids = Vec::from_iter(shown.keys().cloned());
    let mut found: HashMap<Sought, Vec<Failure>> = HashMap::new();
    for failure in tables.find::<Failure>("failure_id", |id| is_among(id, &ids))? {
        for own in shown.remove(&failure.failure_id).unwrap_or_default() {
            found.entry(own).or_default().push(failure.clone());
        }
    }
    Ok(found)
}

/// When commits reached main.
pub struct Landings {
    prs: HashMap<i64, Option<Time>>,
    commits: HashMap<String, Option<Time>>,
}

impl Landings {
    /// Of the commits that some failures built, or have as their first suspects.
    pub fn of<'a>(tables: &Tables, failures: impl Iterator<Item = &'a Failure>) -> Result<Self> {
        let (mut prs, mut hashes) = (Vec::new(), Vec::new());
        for failure in failures {
            prs.extend(failure.pr);
            hashes.extend(failure.revision.clone());
            hashes.extend(failure.suspects.iter().flatten().next().map(|hash| hash.to_string()));
        }
        let (pr, merged_at) = (field!(PullRequest.pr), field!(PullRequest.merged_at));
        let (hash, time) = (field!(CommitRow.hash), field!(CommitRow.time));
        Ok(Landings {
            prs: times_of(tables, Table::PullRequests, (pr, &prs), merged_at)?,
            commits: times_of(tables, Table::Commits, (hash, &hashes), time)?,
        })
    }

    /// When the first commit that could have caused a failure landed.
    pub fn of_first_suspect(&self, failure: &Failure) -> Option<Time> {
        match failure.pr {
            Some(pr) => *self.prs.get(&pr)?,
            None => *self.commits.get(failure.suspects.as_ref()?.first()?.as_str())?,
        }
    }

    /// A slow builder can fail long after a commit lands, on source that doesn't have it yet.
    fn is_built_before(&self, failure: &Failure, landed: Time) -> bool {
        let of_revision = || *self.commits.get(failure.revision.as_ref()?)?;
        let built = failure.pr.and_then(|pr| *self.prs.get(&pr)?).or_else(of_revision);
        built.or(failure.time).is_some_and(|time| time < landed)
    }
}

/// The time of each row whose `key` is among the `wanted`.
fn times_of<K: Cell + Default + Eq + Hash>(
    tables: &Tables,
    table: Table,
    (key, wanted): (Typed<K>, &[K]),
    time: Typed<Option<Time>>,
) -> Result<HashMap<K, Option<Time>>> {
    let sheet = Sheet::read(tables, table, vec![key.heading, time.heading])?
        .filter(is_among(col(key.heading), wanted))?;
    Ok(sheet.cells(key)?.into_iter().zip(sheet.cells(time)?).collect())
}

#[derive(Serialize)]
pub struct Past {
    /// Whether it is of a test, and not of an error's signature.
    pub is_of_test: bool,
    #[serde(flatten)]
    pub all: Tally,
    /// Those with the most failures first.
    pub builders: Vec<OnBuilder>,
}

#[derive(Serialize)]
pub struct OnBuilder {
    pub builder: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct Tally {
    pub failures: usize,
    pub flaky: usize,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    /// The failures of source without the commit in question. Null if there is none, or it has no time.
    pub before_commit: Option<usize>,
}

impl Past {
    /// `landed` is when the commit in question reached main.
    pub fn of(sought: &Sought, failures: &[Failure], landed: Option<(Time, &Landings)>) -> Self {
        let tally = |failures: &[&Failure]| {
            let times = || failures.iter().filter_map(|failure| failure.time);
            let before = |(time, landings): (Time, &Landings)| {
                failures.iter().filter(|own| landings.is_built_before(own, time)).count()
            };
            // `flaky` is about a log's first cause, which may be another test.
            let is_flake =
                |own: &&&Failure| own.flaky && Sought::of_failure(own).as_ref() == Some(sought);
            Tally {
                failures: failures.len(),
                flaky: failures.iter().filter(is_flake).count(),
                first_seen: times().min(),
                last_seen: times().max(),
                before_commit: landed.map(before),
            }
        };
        let mut by_builder: BTreeMap<&String, Vec<&Failure>> = BTreeMap::new();
        for failure in failures {
            by_builder.entry(&failure.builder).or_default().push(failure);
        }
        let on_builder = |(builder, own): (&String, Vec<&Failure>)| OnBuilder {
            builder: builder.clone(),
            tally: tally(&own),
        };
        let mut builders = Vec::from_iter(by_builder.into_iter().map(on_builder));
        builders.sort_by_key(|own| Reverse(own.tally.failures));
        Past {
            is_of_test: matches!(sought, Sought::Test(_)),
            all: tally(&Vec::from_iter(failures)),
            builders,
        }
    }

    /// `this test failed 12 times on 2 builders, ...`. `commit` is what to call the commit in question.
    pub fn summary(&self, commit: &str) -> Vec<String> {
        let Tally { failures, flaky, first_seen, before_commit, .. } = self.all;
        if failures == 1 {
            let what = if self.is_of_test { "test" } else { "error" };
            return vec![format!("no other failure in the input has this {what}")];
        }
        let what = if self.is_of_test { "this test failed" } else { "this error came" };
        let flakes =
            if flaky > 0 { format!(" ({} flaky)", thousands(flaky as u64)) } else { String::new() };
        let first = first_seen.map(|time| format!(", first on {}", when(Some(time))));
        let mut lines = vec![format!(
            "{what} {}{flakes} on {}{}",
            times(failures),
            counted(self.builders.len(), "builder"),
            first.unwrap_or_default()
        )];
        lines.extend(before_commit.map(|count| match count {
            0 => format!("never before {commit}, as far as the input shows"),
            count => format!("{} before {commit}", times(count)),
        }));
        lines
    }

    /// A line for each builder, with its columns aligned.
    pub fn by_builder(&self) -> Vec<String> {
        let shown = self.builders.iter().take(BUILDERS_SHOWN);
        let width = shown.map(|own| own.builder.chars().count()).max().unwrap_or(0);
        let line = |OnBuilder { builder, tally }: &OnBuilder| {
            let days = match tally.first_seen.zip(tally.last_seen) {
                Some((first, last)) if first.date_naive() == last.date_naive() => {
                    format!(", on {}", first.date_naive())
                }
                Some((first, last)) => format!(", {} to {}", first.date_naive(), last.date_naive()),
                None => String::new(),
            };
            let before = tally
                .before_commit
                .filter(|count| *count > 0)
                .map(|count| format!(", {count} before"));
            format!(
                "{builder:<width$}  {}{days}{}",
                times(tally.failures),
                before.unwrap_or_default()
            )
        };
        let more =
            |rest| format!("and {}; --format json lists them", counted(rest, "more builder"));
        first_lines(self.builders.iter(), BUILDERS_SHOWN, line, more)
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".to_owned() } else { counted(count, "time") }
}

/// A failure in a list of others.
#[derive(Serialize)]
pub struct Sighting {
    pub failure_id: String,
    pub pr: Option<i64>,
    pub builder: String,
    pub url: Option<String>,
    pub time: Option<Time>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub has_culprit: bool,
    #[serde(skip)]
    pub is_provisional: bool,
}

impl Sighting {
    pub fn of(failure: &Failure) -> Self {
        Sighting {
            failure_id: failure.failure_id.clone(),
            pr: failure.pr,
            builder: failure.builder.clone(),
            url: failure.url.clone(),
            time: failure.time,
            verdict: failure.verdict,
            has_culprit: failure.culprit_commit.is_some() || failure.culprit_pr.is_some(),
            is_provisional: failure.provisional == Some(true),
        }
    }

    /// Its link, or else its id, which `explain` takes too.
    pub fn name(&self) -> &str {
        self.url.as_ref().unwrap_or(&self.failure_id)
    }
}
