//! The digest as Markdown.

use super::{Count, Digest, IncidentLine};
use crate::llvm::pull_request_url;
use crate::model::{Ending, State};
use crate::stats::RATE_MINIMUM;
use crate::stats::totals::Totals;
use crate::tables::export::JsonRow;
use crate::text::{counted, shorten, thousands};
use crate::views::cells::{cell, duration};
use crate::views::markdown::{link, text};
use crate::views::page::when;

const SIZE_LIMIT: usize = 20_000;
const SAID_SHOWN: usize = 2;
const LINES: usize = 8;
const TEXT_LENGTH: usize = 110;

impl Digest {
    /// Shows fewer lines in each section if the post would be too long.
    pub fn markdown(&self) -> String {
        let mut posts = (1..=LINES).rev().map(|lines| self.post(lines));
        posts.find(|post| post.len() < SIZE_LIMIT).unwrap_or_else(|| self.post(0))
    }

    fn post(&self, lines: usize) -> String {
        let mut post = format!("# Buildbot failures, {} to {}\n\n", self.first_day, self.last_day);
        post += &format!(
            "This covers {}, in UTC, from the reports that Buildbot sent{}. Verdicts are a heuristic.",
            counted(self.days, "day"),
            if self.has_logs { " and from its logs" } else { "" }
        );
        if !self.filters.is_empty() {
            post += &format!(" Only failures with {} are counted.", quote(&self.filters));
        }
        post.extend(
            self.warnings
                .iter()
                .take(5)
                .map(|warning| format!("\n\n**Warning:** {}", text(&shorten(warning, 400)))),
        );
        post += &self.totals_table();

        let mut section = |title: &str, lead: &str, all: Vec<String>| {
            post += &format!("\n## {title}\n\n");
            if all.is_empty() {
                post += "None.\n";
                return;
            }
            let shown = if all.len() > lines {
                format!(" These are the first {lines} of {}.", all.len())
            } else {
                String::new()
            };
            post += &format!("{lead}{shown}\n\n");
            post.extend(all.iter().take(lines).map(|line| format!("- {line}\n")));
        };
        let incidents = |all: &[IncidentLine]| all.iter().map(incident_line).collect();
        section(
            "Worst incidents",
            "An incident is one real breakage. Bystanders are the innocent PRs that it was reported on.",
            incidents(&self.worst_incidents),
        );
        section(
            "Incidents still open",
            "No revert or fix names these, from this period or the one before, but an end may be unseen.",
            incidents(&self.open_incidents),
        );
        if self.previous_totals.is_some() {
            let tests = |all: &[Count]| all.iter().map(test_line).collect();
            section(
                "New flaky tests",
                "These had not flaked before.",
                tests(&self.new_flaky_tests),
            );
            section(
                "Flaky tests that got worse",
                "These flaked at least twice as often as in the period before.",
                tests(&self.worse_flaky_tests),
            );
            section(
                "Flaky tests that are gone",
                "These flaked often in the period before, and not since.",
                tests(&self.gone_flaky_tests),
            );
        }
        if !self.failing_builders.is_empty() {
            let lead =
                format!("From build history. Those with under {RATE_MINIMUM} builds come last.");
            section(
                "Builders with the highest failure rate",
                &lead,
                self.failing_builders.iter().map(rate_line).collect(),
            );
        }
        let builder_line = |builder: &Count| {
            format!(
                "{}: {}, in {} ({})",
                quote(&builder.name),
                counted(builder.prs, "PR"),
                counted(builder.failures, "failure"),
                link("latest build", &builder.url)
            )
        };
        section(
            "Builders that notified the most innocent PRs",
            "Fast builders send the most reports, so this doesn't rank their health.",
            self.builders.iter().map(builder_line).collect(),
        );
        post
    }

    fn totals_table(&self) -> String {
        let rows = |totals: &Totals| {
            [
                ("Failures reported", Some(totals.failures)),
                ("Related to their PR", Some(totals.related)),
                ("Unrelated to their PR", Some(totals.unrelated)),
                ("With an unknown verdict", Some(totals.unknown)),
                ("Incidents", Some(totals.incidents)),
                ("PRs notified", Some(totals.prs)),
                // With no commit mail, the number of merges is unknown.
                ("PRs merged", Some(totals.merged_prs).filter(|merged| *merged > 0)),
            ]
        };
        let before = self.previous_totals.as_ref().map(rows);
        let shown = |count: Option<u64>| count.map_or("-".to_owned(), thousands);
        let mut table =
            "\n\n## Totals\n\n| | This period | The period before |\n|---|--:|--:|\n".to_owned();
        for (index, (label, count)) in rows(&self.totals).into_iter().enumerate() {
            table += &format!(
                "| {label} | {} | {} |\n",
                shown(count),
                shown(before.and_then(|before| before[index].1))
            );
        }
        if before.is_none() {
            table += "\nThe mail doesn't reach back over the period before, so nothing is compared with it, and no flaky test can be called new, worse or gone.\n";
        }
        table
    }
}

fn quote(words: &str) -> String {
    text(&shorten(words, TEXT_LENGTH))
}

fn incident_line(incident: &IncidentLine) -> String {
    let culprit = incident.pr.map_or("Unknown culprit".to_owned(), |pr| {
        link(&format!("PR {pr}"), &pull_request_url(pr))
    });
    let cause: Vec<String> = [&incident.place, &incident.message]
        .into_iter()
        .flatten()
        .map(|words| quote(words))
        .collect();
    let length = incident
        .hours_broken
        .map(|hours| format!(" after {}", duration(hours)))
        .unwrap_or_default();
    let end = match incident.ended_by {
        Some(Ending::Revert) => format!("Reverted{length}"),
        Some(Ending::Fix) => format!("Fixed{length}"),
        None if incident.state == State::Recovered => "Its builders went green".to_owned(),
        None => "No known end".to_owned(),
    };
    let said = incident.said.iter().take(SAID_SHOWN).map(|said| {
        format!(
            "\n  - {}, of {}: {}",
            link(&when(said.time), &said.source),
            link("a build", &said.url),
            text(&said.text)
        )
    });
    let said = String::from_iter(said);
    format!(
        "{culprit}, {}: {} {}. {} on {}, {}. {end}.{said}",
        incident.first_seen.map_or("undated".to_owned(), |time| time.date_naive().to_string()),
        link(&format!("{} failure", incident.kind), &incident.url),
        cause.join(": "),
        counted(incident.failures, "failure"),
        counted(incident.builders, "builder"),
        counted(incident.bystanders, "bystander")
    )
}

fn rate_line(row: &JsonRow) -> String {
    let [builder, rate, builds, hours, url] =
        ["builder", "failure_rate", "rated_builds", "red_hours", "last_failure_url"]
            .map(|column| cell(row, column));
    format!(
        "{}: {rate} of {builds} builds failed, red for {hours} hours ({})",
        quote(&builder),
        link("latest failure", &url)
    )
}

fn test_line(test: &Count) -> String {
    let before =
        test.previous_failures.map(|count| format!(", against {count} before")).unwrap_or_default();
    format!(
        "{}: {}{before} ({})",
        quote(&test.name),
        counted(test.failures, "failure"),
        link("latest build", &test.url)
    )
}
