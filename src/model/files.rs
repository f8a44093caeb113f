//! A list of changed files. A PR's mails, its commit and their rows share one.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Cell, Type, Value};

#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Files(Arc<[String]>);

impl From<Vec<String>> for Files {
    fn from(mut files: Vec<String>) -> Self {
        files.sort_unstable();
        files.dedup();
        Files(files.into())
    }
}

impl Files {
    /// Every list of files is sorted, so this is a search.
    pub fn has(&self, file: &str) -> bool {
        self.0.binary_search_by(|own| own.as_str().cmp(file)).is_ok()
    }

    pub fn overlaps(&self, other: &Files) -> bool {
        let (fewer, more) = if self.len() < other.len() { (self, other) } else { (other, self) };
        fewer.iter().any(|file| more.has(file))
    }
}

impl std::ops::Deref for Files {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl Serialize for Files {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl Cell for Files {
    const TYPE: Type = Type::List(&Type::Text);

    fn value(&self) -> Value<'_> {
        Value::List(self.iter().map(String::value).collect())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        Vec::from_value(value).map(Files::from)
    }
}
