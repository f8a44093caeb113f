//! The lists of Buildbot's API, and what is asked of each.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bots::history::Change;
use crate::model::Build;
use crate::text::{non_empty, regex};

pub trait Item: DeserializeOwned {
    const PLURAL: &str;
    /// The field that holds its id.
    const KEY: &str;
    const FIELDS: &str;
    /// A page of this many costs the server a second or two at most.
    const PAGE: u32;

    fn id(&self) -> u32;
}

/// An item with a time, which `--since` and `--until` filter on.
pub trait Event: Item {
    /// The field that holds its time.
    const TIME: &str;
    /// It is wanted from this many seconds before `--since`.
    const LEAD: i64;
    /// Whether a server deletes the oldest as a matter of course.
    const IS_PRUNED: bool;

    fn seconds(&self) -> Option<i64>;
    /// Whether two items with one id really are the same. After a database reset, they are not.
    fn is_same(&self, other: &Self) -> bool;
}

impl Item for Build {
    const PLURAL: &str = "builds";
    const KEY: &str = "buildid";
    const FIELDS: &str = "field=buildid&field=builderid&field=number&field=workerid&field=started_at&field=complete_at&field=results";
    const PAGE: u32 = 5000;

    fn id(&self) -> u32 {
        self.buildid
    }
}

impl Event for Build {
    const TIME: &str = "started_at";
    const LEAD: i64 = 0;
    const IS_PRUNED: bool = false;

    fn seconds(&self) -> Option<i64> {
        Some(self.started_at.into())
    }

    fn is_same(&self, other: &Self) -> bool {
        (self.builderid, self.number, self.started_at)
            == (other.builderid, other.number, other.started_at)
    }
}

impl Item for Change {
    const PLURAL: &str = "changes";
    const KEY: &str = "changeid";
    const FIELDS: &str = "field=changeid&field=revision&field=author&field=comments&field=files&field=branch&field=repository&field=when_timestamp";
    const PAGE: u32 = 500;

    fn id(&self) -> u32 {
        self.changeid
    }
}

impl Event for Change {
    const TIME: &str = "when_timestamp";
    /// A build's change can have been committed well before the build started.
    const LEAD: i64 = 86_400;
    /// By `changeHorizon`.
    const IS_PRUNED: bool = true;

    fn seconds(&self) -> Option<i64> {
        self.when_timestamp
    }

    fn is_same(&self, other: &Self) -> bool {
        (&self.revision, self.when_timestamp) == (&other.revision, other.when_timestamp)
    }
}

/// A worker's name, or a builder's.
#[derive(Deserialize)]
pub struct Name<const OF_WORKER: bool> {
    #[serde(alias = "builderid", alias = "workerid")]
    pub id: u32,
    pub name: String,
}

impl<const OF_WORKER: bool> Item for Name<OF_WORKER> {
    const PLURAL: &str = if OF_WORKER { "workers" } else { "builders" };
    const KEY: &str = if OF_WORKER { "workerid" } else { "builderid" };
    /// The fields are named, since a worker's full record includes its owner's address.
    const FIELDS: &str =
        if OF_WORKER { "field=workerid&field=name" } else { "field=builderid&field=name" };
    const PAGE: u32 = 5000;

    fn id(&self) -> u32 {
        self.id
    }
}

/// What is asked only of builds around a failure. Properties cost the server a query for each build.
#[derive(Deserialize)]
pub struct Properties {
    pub buildid: u32,
    pub buildrequestid: Option<u64>,
    pub state_string: Option<String>,
    #[serde(default)]
    properties: Value,
}

impl Item for Properties {
    const PLURAL: &str = "builds";
    const KEY: &str = "buildid";
    const FIELDS: &str = "property=revision&property=scheduler&field=buildid&field=buildrequestid&field=state_string&field=properties";
    const PAGE: u32 = 100;

    fn id(&self) -> u32 {
        self.buildid
    }
}

impl Properties {
    pub fn get(&self, name: &str) -> Option<String> {
        non_empty(&without_addresses(self.properties[name][0].as_str()?))
    }
}

pub fn without_addresses(text: &str) -> String {
    let address = regex!(r"[ \t]*<[^<>\s]+@[^<>\s]+>|[\w.+%\[\]-]+@[\w-]+(?:\.[\w-]+)+");
    address.replace_all(text, "").into_owned()
}
