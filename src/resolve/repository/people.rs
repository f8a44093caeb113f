//! Which login a name belongs to, and how each login is spelt.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::changes::AllChanges;

pub struct People<'a> {
    /// By the login in lower case.
    spellings: HashMap<String, &'a str>,
    logins_by_name: HashMap<&'a str, BTreeSet<String>>,
    /// By the name as an archive that turns non-ASCII into `?` has it.
    logins_by_mangled_name: HashMap<String, BTreeSet<String>>,
}

impl<'a> People<'a> {
    pub fn new(changes: &AllChanges<'a>) -> Self {
        let mut people = People {
            spellings: HashMap::default(),
            logins_by_name: HashMap::default(),
            logins_by_mangled_name: HashMap::default(),
        };
        // Most logins open many PRs, so the repeats are dropped before the sort.
        let authors: HashSet<_> =
            changes.authors.iter().map(|author| (author.mail, &author.login)).collect();
        let mut authors = Vec::from_iter(authors);
        authors.sort_unstable();
        for login in authors
            .into_iter()
            .map(|(_, login)| login)
            .chain(changes.people.iter().map(|person| &person.login))
        {
            people.spellings.entry(login.to_lowercase()).or_insert(login);
        }
        for person in &changes.people {
            people
                .logins_by_name
                .entry(&person.name)
                .or_default()
                .insert(person.login.to_lowercase());
            people
                .logins_by_mangled_name
                .entry(mangled(&person.name))
                .or_default()
                .insert(person.login.to_lowercase());
        }
        people
    }

    /// One spelling for a login in any case.
    pub fn spelling(&self, login: &str) -> String {
        self.spellings.get(&login.to_lowercase()).copied().unwrap_or(login).to_owned()
    }

    /// The login, where the input shows exactly one for the name.
    pub fn login_of(&self, name: &str) -> Option<String> {
        let logins = if name.contains('?') {
            // A name that was mangled to nothing but `?` could be anyone's.
            let is_telling =
                name.bytes().filter(u8::is_ascii_alphabetic).count() > name.matches('?').count();
            self.logins_by_mangled_name.get(name).filter(|_| is_telling)?
        } else {
            self.logins_by_name.get(name)?
        };
        logins.first().filter(|_| logins.len() == 1).map(|login| self.spelling(login))
    }
}

fn mangled(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii() { c } else { '?' }).collect()
}
