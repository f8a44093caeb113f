//! Applies a user's corrections to the names of people and builders.

use std::collections::BTreeSet;

use crate::corrections::Corrections;

pub struct Names<'a> {
    corrections: &'a Corrections,
    /// The names that were met, in the form of the corrections' keys.
    met: BTreeSet<&'a String>,
}

impl<'a> Names<'a> {
    pub fn new(corrections: &'a Corrections) -> Self {
        Names { corrections, met: BTreeSet::new() }
    }

    pub fn correct_builder(&mut self, builder: &mut String) {
        if let Some((old, _)) = self.corrections.renames.get_key_value(builder) {
            self.met.insert(old);
            *builder = self.corrections.builder(old).to_owned();
        }
    }

    /// Returns whether the name is that of a corrected person.
    pub fn correct_person(&mut self, name: &mut Option<String>) -> bool {
        let people = &self.corrections.people;
        let name_to_find = name.as_ref().filter(|_| !people.is_empty());
        let found = name_to_find.and_then(|name| people.get_key_value(&name.to_lowercase()));
        let Some((other, entry)) = found else { return false };
        self.met.insert(other);
        *name = Some(entry.value.clone());
        true
    }

    /// The line of each correction that matched nothing, with a sentence about it.
    pub fn unmatched(&self) -> Vec<(usize, String)> {
        let mut notes = Vec::new();
        for (name, entry) in &self.corrections.people {
            if *name != entry.value.to_lowercase() && !self.met.contains(name) {
                notes.push((entry.line, format!("nobody in the input is named `{name}`")));
            }
        }
        for (name, entry) in &self.corrections.renames {
            if !self.met.contains(name) {
                notes.push((entry.line, format!("no builder in the input is named `{name}`")));
            }
        }
        notes
    }
}
