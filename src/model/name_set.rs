//! The names that a patch adds or removes. They are kept as hashes, since they are only looked up.

use std::sync::Arc;

use super::{Cell, Type, Value};

/// Its hashes are sorted.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameSet(Arc<[NameHash]>);

pub type NameHash = u32;

impl NameSet {
    /// A shorter name is likely to mean several things.
    pub const SHORTEST: usize = 4;

    /// Datasets store these, so it can change only with the readers' version.
    pub fn hash(name: &[u8]) -> NameHash {
        twox_hash::XxHash3_64::oneshot(name) as NameHash
    }

    pub fn of(mut hashes: Vec<NameHash>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        NameSet(hashes.into())
    }

    pub fn has(&self, name: &NameHash) -> bool {
        self.0.binary_search(name).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = &NameHash> {
        self.0.iter()
    }
}

impl Cell for NameSet {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        Value::Bytes(self.iter().flat_map(|hash| hash.to_le_bytes()).collect())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            // An older dataset lacks the column.
            Value::Null => Some(NameSet::default()),
            Value::Bytes(bytes) => Some(NameSet::of(
                bytes.as_chunks().0.iter().copied().map(NameHash::from_le_bytes).collect(),
            )),
            _ => None,
        }
    }
}
