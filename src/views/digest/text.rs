//! The digest as Markdown. Text from mail gets into it only through `text` and `quote`.

use super::counts::Count;
use super::incidents::IncidentLine;
use super::{Digest, NoisyBuilder};
use crate::model::{Ending, Outage, OutageState, State};
use crate::stats::totals::Totals;
use crate::text::{counted, shorten, thousands};
use crate::views::cells::{duration, percent, short_commit};
use crate::views::markdown::{link, text};
use crate::views::page::when;

const SIZE_LIMIT: usize = 20_000;
const LINES: usize = 8;
/// News is told only once, so more of it is shown.
const LINES_OF_NEWS: usize = 100;
const TEXT_LENGTH: usize = 110;
const WARNINGS: usize = 5;
const WARNING_LENGTH: usize = 400;
const QUOTES: usize = 2;

struct Section<'a> {
    title: &'static str,
    lead: &'a str,
    items: Vec<String>,
}

impl Digest {
    /// Shows fewer lines in each section if the post would be too long.
    pub fn markdown(&self) -> String {
        let (opening, sections, closing) = (self.opening(), self.sections(), self.what_was_read());
        let post = |lines: usize| {
            let sections = String::from_iter(sections.iter().map(|own| own.markdown(lines)));
            let is_quiet = self.only_new && sections.is_empty();
            let quiet = if is_quiet { "\nNothing is new since the last digest.\n" } else { "" };
            format!("{opening}{sections}{quiet}{closing}")
        };
        let most = if self.only_new { LINES_OF_NEWS } else { LINES };
        (1..=most).rev().map(post).find(|post| post.len() < SIZE_LIMIT).unwrap_or_else(|| post(0))
    }

    fn opening(&self) -> String {
        let (sources, new) = (&self.sources, if self.only_new { "New " } else { "" });
        let buildbot = (!sources.lacks_buildbot).then(|| "Buildbot".to_owned());
        let bots = Vec::from_iter(
            buildbot.into_iter().chain(sources.other_bots.iter().map(|bot| quote(bot))),
        );
        let mut post = format!(
            "# {new}{}, {} to {}\n\nThis covers {}, in UTC, from the reports that {} sent{}. Verdicts are a heuristic.",
            sources.title(),
            self.first_day,
            self.last_day,
            counted(self.days, "day"),
            listed(&bots),
            if self.has_logs { " and from its logs" } else { "" },
        );
        if !self.filters.is_empty() {
            post += &format!(" Only failures with {} are counted.", quote(&self.filters));
        }
        if self.only_new {
            post += " What earlier digests told is left out.";
        }
        post += "\n";
        for warning in self.warnings.iter().take(WARNINGS) {
            post += &format!("\n**Warning:** {}\n", text(&shorten(warning, WARNING_LENGTH)));
        }
        if !self.only_new {
            post += &self.table_of_totals();
        }
        post
    }

    fn table_of_totals(&self) -> String {
        let mut table =
            "\n## Totals\n\n| | This period | The period before |\n|---|--:|--:|\n".to_owned();
        let mut add = |label: &str, cell: &dyn Fn(&Totals) -> Option<String>| {
            let Some(now) = cell(&self.totals) else { return };
            let before = self.previous_totals.as_ref().and_then(cell).unwrap_or("-".to_owned());
            table += &format!("| {label} | {now} | {before} |\n");
        };
        let count = |count: i64| Some(thousands(count as u64));
        if self.has_logs {
            add("Failures, reported or not", &|totals| count(totals.failures));
        }
        add("Failures reported", &|totals| count(totals.reports));
        let change = if self.sources.other_bots.is_empty() { "PR" } else { "change" };
        add(&format!("Related to their {change}"), &|totals| count(totals.related_reports));
        add(&format!("Unrelated to their {change}"), &|totals| count(totals.innocent_reports));
        add("With an unknown verdict", &|totals| count(totals.unknown_reports));
        add("Incidents", &|totals| count(totals.incidents));
        add("PRs notified", &|totals| count(totals.prs).filter(|_| !self.sources.lacks_prs));
        add("PRs merged", &|totals| count(totals.merged_prs).filter(|_| totals.merged_prs > 0));
        add("Merged PRs that drew a report", &|totals| totals.notified_rate.map(percent));
        add("Flake rate", &|totals| totals.flake_rate.map(percent));
        if self.previous_totals.is_none() {
            table += "\nThe mail doesn't reach back over the period before, so nothing is compared with it, and no flaky test can be called new, worse or gone.\n";
        }
        table
    }

    /// Those that have any item.
    fn sections(&self) -> Vec<Section<'_>> {
        let has_prs = !self.sources.lacks_prs;
        let of_incidents = |title, lead, all: &[IncidentLine]| Section {
            title,
            lead,
            items: all.iter().map(|own| incident(own, has_prs)).collect(),
        };
        let of_tests = |title, lead, all: &[Count]| Section {
            title,
            lead,
            items: all.iter().map(test).collect(),
        };
        let mut sections = vec![
            of_incidents(
                if self.only_new { "New incidents" } else { "Worst incidents" },
                if has_prs {
                    "An incident is one real breakage. Bystanders are the innocent PRs that it was reported on."
                } else {
                    "An incident is one real breakage."
                },
                &self.worst_incidents,
            ),
            of_incidents(
                "Incidents still open",
                if has_prs {
                    "No revert or fix names these, from this period or the one before, but an end may be unseen."
                } else {
                    "These were reported in the last week, and no bot has told of their end. A fix can't be seen in this mail."
                },
                &self.open_incidents,
            ),
            of_incidents(
                "Incidents that have ended",
                "An earlier digest knew no end for these.",
                &self.ended_incidents,
            ),
            Section {
                title: "Outages",
                lead: "No commit caused these. A bad worker is for its owner to look at.",
                items: self.outages.iter().map(|own| outage(own, has_prs)).collect(),
            },
            of_tests(
                "New flaky tests",
                "These flaked more than once, and had not flaked before.",
                &self.flaky.new_flaky_tests,
            ),
            of_tests(
                "Flaky tests that got worse",
                "These flaked at least twice as often as in the period before.",
                &self.flaky.worse_flaky_tests,
            ),
            of_tests(
                "Flaky tests that are gone",
                "These flaked often in the period before, and not since.",
                &self.flaky.gone_flaky_tests,
            ),
            Section {
                title: if self.only_new { "Newly noisy builders" } else { "Noisiest builders" },
                lead: &self.ranking,
                items: self.noisy_builders.iter().map(builder).collect(),
            },
        ];
        sections.retain(|section| !section.items.is_empty());
        sections
    }

    fn what_was_read(&self) -> String {
        if self.lists.is_empty() {
            return String::new();
        }
        let missing =
            self.missing_lists.as_ref().map(|words| format!(" {words}")).unwrap_or_default();
        format!("\n## What was read\n\n{}.{missing}\n", text(&self.lists.join(", ")))
    }
}

impl Section<'_> {
    fn markdown(&self, lines: usize) -> String {
        let mut post = format!("\n## {}\n\n{}", self.title, self.lead);
        if self.items.len() > lines {
            post += &format!(" These are the first {lines} of {}.", self.items.len());
        }
        post += "\n\n";
        post.extend(self.items.iter().take(lines).map(|item| format!("- {item}\n")));
        post
    }
}

/// `a, b and c`.
fn listed(names: &[String]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

fn quote(words: &str) -> String {
    text(&shorten(words, TEXT_LENGTH))
}

/// ` place: message`, with the parts that are known.
fn cause(place: Option<&String>, message: Option<&String>) -> String {
    let parts = Vec::from_iter(place.into_iter().chain(message).map(|part| quote(part)));
    if parts.is_empty() { String::new() } else { format!(" {}", parts.join(": ")) }
}

fn incident(incident: &IncidentLine, has_prs: bool) -> String {
    let name = match (incident.pr, &incident.commit) {
        (Some(pr), _) => format!("PR {pr}"),
        (None, Some(hash)) => format!("Commit {}", text(&short_commit(hash))),
        (None, None) if incident.is_patch => "A patch".to_owned(),
        (None, None) => "Unknown culprit".to_owned(),
    };
    let passing = incident.passing.as_ref().map(|own| {
        format!(
            " ({} under these filters)",
            link(&thousands(own.failures as u64), own.url.as_deref())
        )
    });
    let end = match (incident.ended_by, incident.state) {
        (Some(Ending::Revert), _) => "Reverted",
        (Some(Ending::Fix), _) => "Fixed",
        (None, State::Recovered) => "Its builders went green",
        (None, _) => "No known end",
    };
    let length = incident.hours_broken.map(|hours| format!(" after {}", duration(hours)));
    let bystanders = has_prs.then(|| format!(", {}", counted(incident.bystanders, "bystander")));
    let mut item = format!(
        "{}, {}: {}{}. {}{} on {}{}. {end}{}.",
        link(&name, incident.culprit_url.as_deref()),
        incident.first_seen.map_or("undated".to_owned(), |time| time.date_naive().to_string()),
        link(&format!("{} failure", incident.kind), incident.url.as_deref()),
        cause(incident.place.as_ref(), incident.message.as_ref()),
        counted(incident.failures, "failure"),
        passing.unwrap_or_default(),
        counted(incident.builders, "builder"),
        bystanders.unwrap_or_default(),
        length.unwrap_or_default(),
    );
    for said in incident.said.iter().take(QUOTES) {
        let source = link(&when(said.time), said.source.as_deref());
        item += &format!(
            "\n  - {source}, of {}: {}",
            link("a build", Some(&said.url)),
            text(&said.text)
        );
    }
    item
}

fn outage(outage: &Outage, has_prs: bool) -> String {
    let name = outage.worker.as_ref().map(|worker| format!("Worker {}", quote(worker)));
    let builds = match outage.message {
        Some(_) => format!("{} failure", outage.kind),
        None => "failed builds".to_owned(),
    };
    let failures = match outage.failures {
        0 => "On".to_owned(),
        failures => format!("{} on", counted(failures, "failure")),
    };
    let state = match outage.state {
        OutageState::Open => "Still open",
        OutageState::Recovered => "Recovered",
        OutageState::Unknown => "No known end",
    };
    let notified = has_prs.then(|| format!(", {} notified", counted(outage.notified_prs, "PR")));
    format!(
        "{}, {} to {}: {}{}. {failures} {}{}. {state}.",
        name.unwrap_or("An outside cause".to_owned()),
        when(Some(outage.first_seen)),
        when(Some(outage.last_seen)),
        link(&builds, outage.url.as_deref()),
        cause(outage.test.as_ref(), outage.message.as_ref()),
        counted(outage.builders, "builder"),
        notified.unwrap_or_default(),
    )
}

fn test(test: &Count) -> String {
    let before = test.previous_failures.map(|count| format!(", against {count} before"));
    let latest = test.url.as_deref().map(|url| format!(" ({})", link("latest build", Some(url))));
    format!(
        "{}: {}{}{}",
        quote(&test.name),
        counted(test.failures, "failure"),
        before.unwrap_or_default(),
        latest.unwrap_or_default()
    )
}

fn builder(noisy: &NoisyBuilder) -> String {
    let flakes = noisy.flake_rate.zip(noisy.builds_after_pass).map(|(rate, builds)| {
        format!("{} of {} flaked, and it sent ", percent(rate), counted(builds, "build"))
    });
    let latest = noisy.url.as_ref().map(|url| format!(" ({})", link("latest failure", Some(url))));
    format!(
        "{}: {}{} in {}{}",
        quote(&noisy.builder),
        flakes.unwrap_or_default(),
        counted(noisy.false_alarms, "false alarm"),
        counted(noisy.reports, "report"),
        latest.unwrap_or_default()
    )
}
