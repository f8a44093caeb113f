//! Filters on tables that hide something. What a user typed has to be hidden in the same way, both to
//! match and because a page repeats it.

use std::collections::HashMap;

use super::Filters;
use super::keys::AUTHOR;
use crate::model::Table;
use crate::privacy::{People, Privacy};
use crate::text::{regex, wildcards};

impl Filters {
    pub fn show_as(&mut self, privacy: &Privacy, table: Table) {
        for filter in &mut self.matches {
            let Some(column) = filter.key.source(table) else { continue };
            let shown = |typed: &String| match &privacy.people {
                People::Numbered(ordinals) if filter.key == AUTHOR => ordinals_for(typed, ordinals),
                _ => Vec::from_iter(privacy.show(table.holds(column), typed)),
            };
            filter.wanted = filter.wanted.iter().flat_map(shown).collect();
        }
    }
}

/// `--author` takes the login as well as the ordinal.
fn ordinals_for(typed: &str, ordinals: &HashMap<String, String>) -> Vec<String> {
    let is_match = wildcards(typed.trim_start_matches('@'));
    let mut found = match ordinals.get(&typed.to_lowercase()) {
        Some(ordinal) => vec![ordinal.clone()],
        None if regex!(r"^(?:author-[0-9*?]+|-|null)$").is_match(typed) => vec![typed.to_owned()],
        None => ordinals
            .iter()
            .filter(|(login, _)| is_match(login))
            .map(|(_, ordinal)| ordinal.clone())
            .collect(),
    };
    found.sort();
    // The typed value matches nobody here, but may still be a real name, so it is hidden.
    if found.is_empty() { vec!["(name hidden)".to_owned()] } else { found }
}
