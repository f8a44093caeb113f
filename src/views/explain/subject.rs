//! What a user asks about, and the PR and reports that it leads to.

use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};
use polars_lazy::prelude::{Expr, col, lit};

use crate::bots::{build_address, is_buildbot, links};
use crate::model::{CommitRow, Failure, Incident, Mention, Outage, PullRequest, Table, row};
use crate::stats::field;
use crate::tables::columns::{cells, to_rows};
use crate::tables::{Tables, is_among};
use crate::text::{incident_id, regex};

/// Digits alone can be a PR or the start of a hash, so more than one of these may be set.
#[derive(Debug, Clone, Default)]
pub struct Subject {
    pub pr: Option<i64>,
    /// The `owner/name` that came with the PR or the commit.
    repository: Option<String>,
    build: Option<String>,
    /// A commit's hash or its start, or the id of a failure, an incident or an outage.
    hash: Option<String>,
}

#[derive(Default)]
pub struct Found {
    pub pull_request: Option<PullRequest>,
    /// A commit that merged no PR.
    pub commit: Option<CommitRow>,
    pub reports: Vec<Failure>,
    /// The outage that was asked about. Its failures are then the `reports`.
    pub outage: Option<Outage>,
    /// The mentions of a build that drew no report.
    pub linked: Vec<Mention>,
    /// Whether the PR may have more reports than these.
    pub is_selection: bool,
}

impl Subject {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let lower = text.trim().to_lowercase();
        let in_repository =
            regex!(r"([\w.-]+/[\w.-]+)(?:(?:/-)?/commit/|@)([0-9a-f]{7,64})(?:[./#?].*)?$")
                .captures(&lower);
        let (of_commit, hash) =
            in_repository.map(|found| found.extract().1).map(|[path, hash]| (path, hash)).unzip();
        let alone = || Some(regex!(r"^([0-9a-f]{7,64})\.?$").captures(&lower)?.get(1)?.as_str());
        let (of_pr, pr) = links::pull_request_named(text).unzip();
        let mut subject = Subject {
            pr,
            repository: of_pr.flatten().or(of_commit.map(str::to_owned)),
            build: links::typed_build_url(text),
            hash: hash.or_else(alone).map(str::to_owned),
        };
        if subject.pr.is_none() && subject.build.is_none() && subject.hash.is_none() {
            subject.build = links::other_build_url(text);
        }
        let is_nothing = subject.pr.is_none() && subject.build.is_none() && subject.hash.is_none();
        // A file that happens to be named like a PR is no reason to refuse that PR.
        if lower.contains('\n')
            || lower.contains("buildbot has detected")
            || (is_nothing && Path::new(text).is_file())
        {
            return Err(
                "that is a comment or a log; `buildsift explain - < FILE` takes a bot's comment, and `buildsift diagnose FILE` a log",
            );
        }
        if is_nothing {
            return Err(
                "give a PR's number or URL, a build's URL, a commit or a failure_id, before the inputs; a shell needs quotes around #",
            );
        }
        Ok(subject)
    }

    pub fn of_build(url: &str) -> Self {
        Subject { build: Some(url.to_owned()), ..Subject::default() }
    }

    /// As a shell takes it.
    pub fn as_argument(&self) -> String {
        let url = self.build.as_ref().map(|url| format!("'{}'", url.replace('\'', "%27")));
        url.or(self.pr.map(|pr| pr.to_string())).or(self.hash.clone()).unwrap_or_default()
    }

    /// `None` if no mail speaks of it.
    pub fn find(&self, tables: &Tables) -> Result<Option<Found>> {
        if let Some((named, home)) = self.repository.as_ref().zip(tables.repository()?) {
            ensure!(
                home.path() == named || self.pr.is_none(),
                "that PR belongs to another repository, {named}; the input has only those of {}",
                home.path()
            );
        }
        if let Some(url) = &self.build {
            let address = own_address(url, tables)?;
            let spellings =
                |table| values(tables, table, "url", |other| build_address(other) == address);
            let (reported, mentioned) = (spellings(Table::Failures)?, spellings(Table::Mentions)?);
            let linked: Vec<Mention> = tables.find("url", |url| is_among(url, &mentioned))?;
            let unreported = (!linked.is_empty()).then(|| Found {
                linked,
                is_selection: true,
                ..Found::default()
            });
            return Ok(of_reports(tables.find("url", |url| is_among(url, &reported))?, tables)?
                .or(unreported));
        }
        if let Some(found) = self.pr.map(|pr| of_pr(pr, tables)).transpose()?.flatten() {
            return Ok(Some(found));
        }
        let Some(hash) = &self.hash else { return Ok(None) };
        let is_it = |id: Expr| id.eq(lit(hash.as_str()));
        if let Some(found) = of_reports(tables.find("failure_id", is_it)?, tables)? {
            return Ok(Some(found));
        }
        if let Some(outage) = tables.find::<Outage>("outage_id", is_it)?.pop() {
            let reports = tables.find("outage_id", is_it)?;
            return Ok(Some(Found { outage: Some(outage), reports, ..Found::default() }));
        }
        if let Some(incident) = tables.find::<Incident>("incident_id", is_it)?.pop() {
            return match (incident.pr, incident.commit) {
                (Some(pr), _) => of_pr(pr, tables),
                (None, Some(hash)) => of_commit(&hash, tables),
                (None, None) => Ok(Some(Found {
                    reports: tables.find("incident_id", is_it)?,
                    linked: tables.find("incident_id", is_it)?,
                    ..Found::default()
                })),
            };
        }
        // An incident that turned out to be part of another is still found through its first failure.
        let began = values(tables, Table::Failures, "failure_id", |id| {
            hash.len() == 10 && incident_id(id) == *hash
        })?;
        if let Some(found) =
            of_reports(tables.find("failure_id", |id| is_among(id, &began))?, tables)?
        {
            return Ok(Some(found));
        }
        of_commit(hash, tables)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.build, self.pr, &self.hash) {
            (Some(url), ..) => write!(out, "the build {url}"),
            (_, Some(pr), _) => write!(out, "PR {pr}"),
            (.., hash) => {
                write!(
                    out,
                    "a commit, failure, incident or outage {}",
                    hash.as_deref().unwrap_or_default()
                )
            }
        }
    }
}

row! {
    pub struct Linked {
        pub url: String,
        pub builder: String,
        pub builder_id: Option<i64>,
    }
}

/// The address that a build has in `failures`, where `url` gives its builder in the other way.
fn own_address(url: &str, tables: &Tables) -> Result<String> {
    let address = build_address(url);
    let numbered = tables.lazy(Table::Failures, &["build", "url", "builder", "builder_id"])?;
    let numbered = numbered.filter(col("build").eq(lit(links::numbers(url).1.unwrap_or(-1))));
    let mut spellings = Vec::from_iter(
        to_rows::<Linked>(&numbered.collect()?)?
            .into_iter()
            .map(|failure| links::addresses(&failure.url, &failure.builder, failure.builder_id)),
    );
    spellings.retain(|all| all.contains(&address));
    let own = spellings.into_iter().map(|all| all[0].clone());
    Ok(own.min_by_key(|own| *own != address).unwrap_or(address))
}

fn values(
    tables: &Tables,
    table: Table,
    column: &'static str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let all = cells::<String>(&tables.frame(table, &[column])?, column)?;
    Ok(all.into_iter().flatten().filter(|value| is_wanted(value)).collect())
}

fn of_pr(pr: i64, tables: &Tables) -> Result<Option<Found>> {
    let is_it = |prs: Expr| prs.eq(lit(pr));
    let Some(pull_request) = tables.find::<PullRequest>("pr", is_it)?.pop() else {
        return Ok(None);
    };
    Ok(Some(Found {
        pull_request: Some(pull_request),
        reports: tables.find("pr", is_it)?,
        ..Found::default()
    }))
}

fn of_reports(reports: Vec<Failure>, tables: &Tables) -> Result<Option<Found>> {
    let Some(first) = reports.first() else { return Ok(None) };
    let pull_request = first
        .pr
        .map(|pr| of_pr(pr, tables))
        .transpose()?
        .flatten()
        .and_then(|found| found.pull_request);
    let bisected = Vec::from_iter(bisected_to(first).cloned());
    let commit = tables.find("hash", |hash| is_among(hash, &bisected))?.pop();
    Ok(Some(Found { pull_request, commit, reports, is_selection: true, ..Found::default() }))
}

/// The commit with no PR that a bot bisected a failure to.
fn bisected_to(failure: &Failure) -> Option<&String> {
    let is_of_other_bot = failure.pr.is_none() && !is_buildbot(failure.bot.as_deref());
    failure.suspects.as_ref()?.first().filter(|_| is_of_other_bot).map(AsRef::as_ref)
}

pub fn with_suspect(hash: &str, tables: &Tables) -> Result<Vec<Failure>> {
    let has_it = |suspects: Expr| suspects.list().contains(lit(hash), false);
    Ok(tables.find(field!(Failure.suspects).name(), has_it)?)
}

/// `hash` may be only the start of one.
fn of_commit(hash: &str, tables: &Tables) -> Result<Option<Found>> {
    let hashes = values(tables, Table::Commits, "hash", |other| other.starts_with(hash))?;
    ensure!(hashes.len() < 2, "{} commits start with {hash}; give more of the hash", hashes.len());
    let Some(commit) = tables.find::<CommitRow>("hash", |hash| is_among(hash, &hashes))?.pop()
    else {
        return Ok(None);
    };
    let merged =
        commit.pr.filter(|_| commit.on_main).map(|pr| of_pr(pr, tables)).transpose()?.flatten();
    if merged.is_some() {
        return Ok(merged);
    }
    let mut reports = with_suspect(&commit.hash, tables)?;
    reports.retain(|failure| bisected_to(failure).is_some());
    Ok(Some(Found { commit: Some(commit), reports, ..Found::default() }))
}
