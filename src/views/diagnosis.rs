//! The cause in one log, and where it was seen before.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::page::{Page, first_lines, log_line, place, when};
use super::past::{self, Past, Sighting, Sought};
use crate::diagnose::Diagnosis;
use crate::model::{Kind, Named, Verdict};
use crate::tables::Tables;
use crate::text::{counted, shorten};

const SIGHTINGS_SHOWN: usize = 10;
const LINE_WIDTH: usize = 300;

#[derive(Default, Serialize)]
pub struct Answer {
    found: bool,
    kind: Kind,
    rule: Option<String>,
    message: Option<String>,
    file: Option<String>,
    line: Option<i64>,
    test: Option<String>,
    raised_in: Option<String>,
    substep: Option<String>,
    build_target: Option<String>,
    failing_target: Option<String>,
    signature: Option<String>,
    command: Option<String>,
    log_line: Option<i64>,
    context: Vec<ContextLine>,
    /// Newest first. Null without a dataset to look in, or a test or a signature to look for.
    sightings: Option<Vec<Sighting>>,
    /// Those sightings, summed for each builder.
    history: Option<Past>,
    #[serde(skip)]
    has_dataset: bool,
}

#[derive(Serialize)]
struct ContextLine {
    number: i64,
    text: String,
}

impl Answer {
    pub fn new(diagnosis: Diagnosis, tables: Option<&Tables>) -> Result<Self> {
        let log_line = diagnosis.log_line;
        let context = diagnosis
            .context
            .into_iter()
            .map(|(number, text)| ContextLine { number, text })
            .collect();
        let Some(cause) = diagnosis.causes.into_iter().next() else {
            return Ok(Answer { log_line, context, ..Answer::default() });
        };
        let (mut sightings, mut history) = (None, None);
        if let Some((tables, sought)) =
            tables.zip(Sought::of(cause.test.as_deref(), cause.signature.as_deref()))
        {
            let same = past::find(tables, &HashSet::from([sought.clone()]))?
                .remove(&sought)
                .unwrap_or_default();
            history = Some(Past::of(&sought, &same, None));
            let same = sightings.insert(Vec::from_iter(same.iter().map(Sighting::of)));
            same.sort_by_key(|sighting| std::cmp::Reverse(sighting.time));
        }
        Ok(Answer {
            found: true,
            kind: cause.kind,
            rule: Some(cause.rule),
            message: cause.message,
            file: cause.file,
            line: cause.line,
            test: cause.test,
            raised_in: cause.raised_in,
            substep: diagnosis.substep,
            build_target: diagnosis.build_target,
            failing_target: cause.failing_target,
            signature: cause.signature,
            command: diagnosis.command,
            log_line,
            context,
            sightings,
            history,
            has_dataset: tables.is_some(),
        })
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        match (self.found, self.log_line) {
            (true, _) => page.heading(&format!("{} failure", self.kind)),
            (false, Some(number)) => {
                page.0 += &format!(
                    "No cause was found, though line {number} says that something failed.\n"
                )
            }
            (false, None) => return "No failure was found in this log.\n".to_owned(),
        }
        page.field("Test", self.test.clone());
        page.field("File", place(self.file.as_ref(), self.line));
        page.field("Error", self.message.clone());
        page.field("Raised in", self.raised_in.clone());
        page.field("Building", self.build_target.clone());
        page.field("Step", self.substep.clone());
        page.field("Rule", self.rule.clone());
        page.field("Signature", self.signature.clone());
        if !self.context.is_empty() {
            page.heading("In the log");
            for ContextLine { number, text } in &self.context {
                page.0 +=
                    &log_line(*number, &shorten(text, LINE_WIDTH), Some(*number) == self.log_line);
            }
        }
        if self.has_dataset {
            page.heading("Seen before");
            match self.sightings.as_deref().zip(self.history.as_ref()) {
                None => page.line("  The log shows nothing specific enough to look for."),
                Some(([], history)) if history.is_of_test => {
                    page.line("  This test has not failed in the input.")
                }
                Some(([], _)) => page.line("  No failure in the input has this signature."),
                Some((sightings, history)) => describe(&mut page, sightings, history),
            }
        }
        page.0
    }
}

fn describe(page: &mut Page, sightings: &[Sighting], history: &Past) {
    let prs: BTreeSet<i64> = sightings.iter().filter_map(|seen| seen.pr).collect();
    let builders = counted(history.builders.len(), "builder");
    let prs =
        if prs.is_empty() { String::new() } else { format!(" and {}", counted(prs.len(), "PR")) };
    page.field("Failures", [format!("{}, on {builders}{prs}", sightings.len())]);
    let count = |verdict: &Verdict| {
        format!("{} {verdict}", sightings.iter().filter(|seen| seen.verdict == *verdict).count())
    };
    page.field("Verdicts", [Verdict::ALL.iter().map(count).collect::<Vec<_>>().join(", ")]);
    page.field("Flaky", (history.all.flaky > 0).then(|| history.all.flaky.to_string()));
    page.field("First", history.all.first_seen.map(|time| when(Some(time))));
    page.field("Builders", history.by_builder());
    let line = |seen: &Sighting| {
        let pr = seen.pr.map_or("no PR".to_owned(), |pr| format!("#{pr}"));
        format!("{}  {pr}  {}  {}  {}", when(seen.time), seen.verdict, seen.builder, seen.name())
    };
    let more = |rest| format!("and {rest} more; --format json lists them");
    page.field("Latest", first_lines(sightings.iter(), SIGHTINGS_SHOWN, line, more));
}
