//! Matches a user's corrections to the rows, and notes those that match nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::main_branch::Main;
use super::spellings;
use crate::corrections::{Corrections, Entry, Ruled};
use crate::model::{Failure, PullRequest, Verdict};

pub struct Corrector<'a> {
    corrections: &'a Corrections,
    /// The names of people and builders that were met, in the form of the corrections' keys.
    met: BTreeSet<&'a String>,
    notes: Vec<(usize, String)>,
}

impl<'a> Corrector<'a> {
    pub fn new(corrections: &'a Corrections) -> Self {
        Corrector { corrections, met: BTreeSet::new(), notes: Vec::new() }
    }

    pub fn rename(&mut self, builder: &mut String) {
        if let Some((old, _)) = self.corrections.renames.get_key_value(builder) {
            self.met.insert(old);
            *builder = self.corrections.builder(old).to_owned();
        }
    }

    /// Returns whether the name is that of a corrected person.
    fn name(&mut self, name: &mut Option<String>) -> bool {
        let found = name
            .as_ref()
            .and_then(|name| self.corrections.people.get_key_value(&name.to_lowercase()));
        let Some((other, entry)) = found else { return false };
        self.met.insert(other);
        *name = Some(entry.value.clone());
        true
    }

    pub fn join_people(&mut self, main: &mut Main) {
        if self.corrections.people.is_empty() {
            return;
        }
        // Two people can share a name, so a name that comes with a different login is left alone.
        for row in main.pull_requests.values_mut() {
            if self.name(&mut row.author) {
                self.name(&mut row.author_login);
                self.name(&mut row.author_name);
            }
        }
        let of_links = main.links.iter_mut().map(|link| &mut link.author);
        for name in main.commits.iter_mut().map(|commit| &mut commit.author_name).chain(of_links) {
            self.name(name);
        }
    }

    /// The correction of each failure that has one, by its position. A culprit gets a row if it has none.
    pub fn verdicts(
        &mut self,
        failures: &mut [Failure],
        main: &mut Main,
    ) -> Result<HashMap<usize, &'a Ruled>> {
        let mut positions: HashMap<String, usize> = HashMap::default();
        for (position, failure) in
            failures.iter().enumerate().filter(|_| !self.corrections.verdicts.is_empty())
        {
            positions.insert(failure.failure_id.clone(), position);
            // If two builds have the same URL, the correction applies to the earlier one.
            for address in spellings::addresses(failure) {
                positions.entry(address).or_insert(position);
            }
        }
        let mut matched: HashMap<usize, &'a Entry<Ruled>> = HashMap::default();
        for (key, entry @ Entry { line, value }) in &self.corrections.verdicts {
            let Some(&position) = positions.get(key) else {
                self.notes.push((*line, format!("no failure in the input is `{key}`")));
                continue;
            };
            let failure = &mut failures[position];
            if let Some(other) =
                matched.insert(position, entry).filter(|other| other.value != *value)
            {
                bail!(
                    "line {line}: this conflicts with what line {} says of {}",
                    other.line,
                    failure.url
                );
            }
            if let Some((culprit, notified)) = value.culprit.zip(failure.pr)
                && (culprit == notified) != (value.verdict == Verdict::Related)
            {
                bail!(
                    "line {line}: the failure was reported on #{notified}, so it can't be {} and have the culprit #{culprit}",
                    value.verdict
                );
            }
            if let Some(pr) = value.culprit.filter(|pr| !main.pull_requests.contains_key(pr)) {
                self.notes.push((
                    *line,
                    format!(
                        "the culprit #{pr} is not in the input, but the correction still applies"
                    ),
                ));
                main.pull_requests.insert(pr, PullRequest { pr, ..PullRequest::default() });
            }
            failure.correction = crate::text::non_empty(&value.reason);
        }
        Ok(matched.into_iter().map(|(position, entry)| (position, &entry.value)).collect())
    }

    /// A sentence for each correction that matched nothing, in the order of their lines.
    pub fn notes(mut self) -> Vec<String> {
        let others = self
            .corrections
            .people
            .iter()
            .filter(|(name, entry)| **name != entry.value.to_lowercase());
        for (name, entry) in others.filter(|(name, _)| !self.met.contains(name)) {
            self.notes.push((entry.line, format!("nobody in the input is named `{name}`")));
        }
        for (name, entry) in
            self.corrections.renames.iter().filter(|(name, _)| !self.met.contains(name))
        {
            self.notes.push((entry.line, format!("no builder in the input is named `{name}`")));
        }
        self.notes.sort();
        self.notes.into_iter().map(|(line, note)| format!("line {line}: {note}")).collect()
    }
}
