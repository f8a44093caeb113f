//! Keeps the causes in a message's log with that message, so that adding mail to a dataset doesn't
//! diagnose its old logs again.

use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Cell, Type, Value};

/// It is valid only under the `rules_version` that made it, so its encoding is free to change.
#[derive(Debug, Default, Clone)]
pub struct SavedCauses(OnceLock<Box<[u8]>>);

impl SavedCauses {
    /// What was saved, or else what `diagnose` gives, which is then saved.
    pub fn get_or_save<T: Serialize + DeserializeOwned>(&self, diagnose: impl FnOnce() -> T) -> T {
        if let Some(saved) = self.0.get().and_then(|bytes| postcard::from_bytes(bytes).ok()) {
            return saved;
        }
        let found = diagnose();
        if let Ok(bytes) = postcard::to_extend(&found, Vec::new()) {
            self.0.get_or_init(|| bytes.as_slice().into());
        }
        found
    }
}

impl Cell for SavedCauses {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        self.0.get().map_or(Value::Null, |bytes| Value::Bytes(bytes.as_ref().into()))
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Null => Some(SavedCauses::default()),
            Value::Bytes(bytes) => Some(SavedCauses(OnceLock::from(Box::from(bytes)))),
            _ => None,
        }
    }
}
