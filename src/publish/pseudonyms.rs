//! Takes people out of an export: each becomes a keyed hash, and free text is left out.

use std::collections::HashMap;

use polars::prelude::{Column, DataFrame, PolarsResult};

use crate::model::Table;
use crate::tables::Tables;
use crate::tables::columns::{cells, column_of};
use crate::text::{regex, without_home_names};

/// The columns that are left out. They hold free text, or the author under another spelling.
pub const LEFT_OUT: &[&str] = &[
    "title",
    "pr_title",
    "log",
    "command",
    "message",
    "text",
    "correction",
    "reason",
    "message_id",
    "blamelist",
    "author_login",
    "author_source",
];
/// A worker is often named after its owner.
const PEOPLE: &[(&str, &str)] = &[
    ("author", "person"),
    ("pr_author", "person"),
    ("author_name", "person"),
    ("worker", "worker"),
];
/// These columns hold paths within the source or the build. They are kept unless they point into a
/// worker's own folders.
const PLACES: &[&str] = &[
    "file",
    "raised_in",
    "build_target",
    "test",
    "suite",
    "step",
    "substep",
    "failed_tests",
    "build_errors",
    "likely_already_failing",
];

const CONTEXT: &str = "buildsift pseudonyms, version 1";
const HASH_DIGITS: usize = 16;

pub struct Pseudonyms {
    key: [u8; 32],
    /// The author of the PRs under each name, since a commit gives only the name.
    authors: HashMap<String, String>,
}

impl Pseudonyms {
    pub fn new(secret: &str, tables: &Tables) -> PolarsResult<Self> {
        let prs = tables.frame(Table::PullRequests, &["author", "author_name"])?;
        let mut authors: HashMap<String, Option<String>> = HashMap::new();
        for (name, author) in
            cells::<String>(&prs, "author_name")?.into_iter().zip(cells(&prs, "author")?)
        {
            if let Some(name) = name {
                // A name that two authors share is mapped to neither.
                authors
                    .entry(name)
                    .or_insert(author.clone())
                    .take_if(|known| Some(&*known) != author.as_ref());
            }
        }
        Ok(Pseudonyms {
            key: blake3::derive_key(CONTEXT, secret.as_bytes()),
            authors: authors
                .into_iter()
                .filter_map(|(name, author)| Some((name, author?)))
                .collect(),
        })
    }

    pub fn apply(&self, rows: DataFrame) -> PolarsResult<DataFrame> {
        let hidden = |column: &Column| {
            let name = column.name().as_str();
            let texts =
                || Ok::<_, polars::prelude::PolarsError>(cells::<String>(&rows, name)?.into_iter());
            if let Some((_, noun)) = PEOPLE.iter().find(|(other, _)| *other == name) {
                Ok(column_of(
                    name,
                    &Vec::from_iter(texts()?.map(|person| Some(self.of(noun, &person?)))),
                ))
            } else if PLACES.contains(&name) && column.dtype().is_list() {
                let lists = cells::<Vec<String>>(&rows, name)?.into_iter();
                let kept = |places: Vec<String>| {
                    Vec::from_iter(places.into_iter().filter(|place| is_public(place)))
                };
                Ok(column_of(name, &Vec::from_iter(lists.map(|places| places.map(kept)))))
            } else if PLACES.contains(&name) {
                Ok(column_of(
                    name,
                    &Vec::from_iter(texts()?.map(|place| place.filter(|place| is_public(place)))),
                ))
            } else {
                Ok(column.clone())
            }
        };
        DataFrame::new(
            rows.height(),
            rows.columns().iter().map(hidden).collect::<PolarsResult<_>>()?,
        )
    }

    /// Logins are the same in any case.
    fn of(&self, noun: &str, name: &str) -> String {
        let name = self.authors.get(name).map_or(name, String::as_str).to_lowercase();
        let hash = blake3::keyed_hash(&self.key, format!("{noun} {name}").as_bytes());
        format!("{noun}-{}", &hash.to_hex()[..HASH_DIGITS])
    }
}

/// False for text with an absolute path, a home folder or an address in it.
fn is_public(place: &str) -> bool {
    !regex!(r#"(?:^|[\s'"=(\[])(?:[A-Za-z]:[/\\]|[~/\\][^/\s])|\w@\w"#).is_match(place)
        && without_home_names(place) == place
}
