//! What people and machines are called: their own names, ordinals or keyed hashes.

use std::collections::HashMap;

const CONTEXT: &str = "buildsift pseudonyms, version 1";
const HASH_DIGITS: usize = 16;

pub enum People {
    Named,
    /// `author-1`, `author-2` and so on, by login in lower case. Nobody else has a name.
    Numbered(HashMap<String, String>),
    Hashed {
        key: [u8; 32],
        /// The author of the PRs under each name, since a commit gives only the name.
        authors: HashMap<String, String>,
    },
}

impl People {
    /// `authors` are those of the PRs, the commits and the failures, in order.
    pub fn numbered(authors: impl Iterator<Item = String>) -> Self {
        let mut ordinals = HashMap::new();
        for author in authors {
            let next = ordinals.len() + 1;
            ordinals.entry(author.to_lowercase()).or_insert_with(|| format!("author-{next}"));
        }
        People::Numbered(ordinals)
    }

    /// `prs` has the author's name and the author of each PR.
    pub fn hashed(secret: &str, prs: impl Iterator<Item = (String, Option<String>)>) -> Self {
        let mut authors: HashMap<String, Option<String>> = HashMap::new();
        for (name, author) in prs {
            // A name that two authors share is mapped to neither.
            let known = authors.entry(name).or_insert(author.clone());
            known.take_if(|known| Some(&*known) != author.as_ref());
        }
        let authors = authors.into_iter().filter_map(|(name, author)| Some((name, author?)));
        let key = blake3::derive_key(CONTEXT, secret.as_bytes());
        People::Hashed { key, authors: authors.collect() }
    }

    pub fn person(&self, name: &str) -> Option<String> {
        match self {
            People::Named => Some(name.to_owned()),
            People::Numbered(ordinals) => ordinals.get(&name.to_lowercase()).cloned(),
            People::Hashed { key, authors } => {
                Some(hash(key, "person", authors.get(name).map_or(name, String::as_str)))
            }
        }
    }

    pub fn machine(&self, name: &str) -> String {
        match self {
            People::Named | People::Numbered(_) => name.to_owned(),
            People::Hashed { key, authors } => {
                hash(key, "worker", authors.get(name).map_or(name, String::as_str))
            }
        }
    }
}

/// Logins are the same in any case.
fn hash(key: &[u8; 32], noun: &str, name: &str) -> String {
    let hash = blake3::keyed_hash(key, format!("{noun} {}", name.to_lowercase()).as_bytes());
    format!("{noun}-{}", &hash.to_hex()[..HASH_DIGITS])
}
