//! Derives every table from the facts alone. Each stage takes what those before it give:
//! `coverage`, then `repository` and `builds`, then `blame`, and last the public `rows`.

mod blame;
mod builds;
mod coverage;
mod memory;
mod names;
mod repository;
mod rows;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use blame::{Blame, Corrected, Setting};
pub use blame::{Class, FRESH};
use builds::{FailedBuild, History, Spellings};
use coverage::Census;
use names::Names;
use repository::Main;

use crate::bots::entries::Entries;
use crate::bots::is_buildbot;
use crate::corrections::Corrections;
use crate::diagnose::Rules;
use crate::facts::{Facts, Link, Tally};
use crate::model::{Rows, Time, Verdict};

#[derive(Debug)]
pub struct Resolved {
    pub rows: Arc<Rows>,
    /// Of all the mail, with each message once.
    pub tally: Tally,
    pub unmatched_corrections: Vec<String>,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    /// The bots' messages that tell of no failure and no pass.
    pub other_bot_messages: u64,
    /// How many of the bot's comments didn't parse, by input hash.
    pub unparsed_comments: BTreeMap<String, u64>,
}

/// The facts are as large as the tables, so their rows are dropped once they are read. `save` sees
/// them last, with the causes of their logs.
pub fn resolve(
    facts: &mut Facts,
    entries: &Entries,
    rules: &Rules,
    corrections: &Corrections,
    save: impl FnOnce(&Facts) -> Result<()>,
) -> Result<Resolved> {
    let odd_dates = &coverage::odd_dates(facts);
    let mut names = Names::new(corrections);
    let (main, (parsed, census)) = rayon::join(
        || Main::of(facts, odd_dates, &mut names),
        || (builds::parse_all(facts, entries, rules, odd_dates), Census::of(facts, odd_dates)),
    );
    let (mut main, mut parsed) = (main?, parsed?);
    save(facts)?;
    let coverage = coverage::weeks_of(&census);
    let Census { tally, problems: census_problems, .. } = census;
    facts.drop_rows();
    memory::release();

    for build in &mut parsed.failed {
        names.correct_builder(&mut build.report.builder);
        if let Some(details) = &mut build.report.details {
            names.correct_person(&mut details.author);
        }
    }
    parsed.passes.iter_mut().for_each(|(pass, _)| names.correct_builder(&mut pass.builder));
    builds::passes::join(&mut parsed.failed, &parsed.passes);
    let told = main.commits.add_reported(parsed.failed.iter().map(|build| &build.report));
    parsed.failed.iter_mut().zip(told).for_each(|(build, told)| build.told = told);
    let mut history = builds::load_history(facts, &mut names)?;
    history.join(&mut parsed.failed);
    history.infer_forced(&main.commits);
    let failed = Vec::from_iter(parsed.failed.iter().map(Box::as_ref));
    let corrected =
        Corrected::find(corrections, &failed, &mut main.commits).context("the rules")?;

    let in_commits = main.references.values().flat_map(|said| &said.urls);
    let spellings =
        Spellings::of(&failed, main.links.iter().map(|link| &link.url).chain(in_commits));
    let last_build = history.builds.iter().filter_map(|build| build.finished_at()).max();
    let last_failure = failed.iter().filter_map(|build| build.time).max();
    let now = last_build.max(last_failure).max(tally.last_message);
    let setting = Setting { main: &main, corrected: &corrected, spellings: &spellings, rules, now };
    let (blame, mail_verdicts) = judge(&failed, &history, setting, tally.last_message);

    let has_reports =
        failed.iter().any(|build| build.was_reported() && is_buildbot(build.report.bot.as_deref()));
    let mail = tally.first_message.zip(tally.last_message).filter(|_| has_reports);
    let incidents =
        Vec::from_iter(blame.incidents.iter().map(|own| rows::incidents::row(own, now)));
    let outages = Vec::from_iter(blame.outages.iter().map(|own| rows::outages::row(own, now)));
    let pull_requests = rows::commits::pull_requests(&main, &blame, &failed, tally.last_message);
    let commits = rows::commits::all(&main, &blame);
    let (builder_days, worker_days) =
        builds::days(&history, mail, &coverage, |build| blame.is_flake(build));
    let respelt = |link: &Link| Link { url: spellings.usual(&link.url).to_owned(), ..link.clone() };
    let links = main.links.iter().map(respelt).collect();
    let findings = rows::failures::findings(&blame, mail_verdicts, &main.commits);
    // The failed builds move into their rows, since a year of them is too large to copy.
    drop(blame);
    let (failures, logs, diagnostics) =
        rows::failures::all(parsed.failed, findings, &main.commits, &corrected, now);
    let rows = Rows {
        mentions: rows::mentions::all(links, &main, &failures, &incidents, &history, odd_dates),
        premerge: rows::premerge::all(parsed.premerge, &main.commits, &diagnostics),
        problems: rows::problems::all(
            facts,
            [parsed.problems, census_problems, history.problems, main.problems].concat(),
        ),
        builds: history.builds,
        failures,
        incidents,
        outages,
        logs,
        diagnostics,
        pull_requests,
        commits,
        builder_days,
        worker_days,
        coverage,
    };
    let mut notes = [names.unmatched(), corrected.notes].concat();
    notes.sort();
    Ok(Resolved {
        rows: Arc::new(rows),
        tally,
        unmatched_corrections: notes
            .iter()
            .map(|(line, note)| format!("line {line}: {note}"))
            .collect(),
        duplicates: parsed.duplicates,
        other_bot_messages: parsed.other_messages,
        unparsed_comments: parsed.unparsed_comments,
    })
}

/// Also gives the verdict of each failed build by the mail alone, which build history can check.
fn judge<'a>(
    failed: &[&'a FailedBuild],
    history: &'a History,
    setting: Setting<'a>,
    last_message: Option<Time>,
) -> (Blame<'a>, Vec<Verdict>) {
    let verdicts =
        |blame: &Blame<'_>| Vec::from_iter(blame.judgements.iter().map(|own| own.verdict));
    if history.builds.is_empty() && !history.has_logs {
        let blame = blame::judge(failed, None, setting);
        let verdicts = verdicts(&blame);
        return (blame, verdicts);
    }
    let reported = Vec::from_iter(failed.iter().copied().filter(|build| build.was_reported()));
    let (blame, by_mail) = rayon::join(
        || blame::judge(failed, Some(history), setting),
        || verdicts(&blame::judge(&reported, None, Setting { now: last_message, ..setting })),
    );
    let mut by_mail = by_mail.into_iter();
    let of_build = |build: &&FailedBuild| if build.was_reported() { by_mail.next() } else { None };
    (blame, failed.iter().map(of_build).map(Option::unwrap_or_default).collect())
}
