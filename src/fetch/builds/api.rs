//! Buildbot's REST API. The process that answers also schedules builds, so every request waits its turn.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bots::history::{Change, Page};
use crate::fetch::client::{Client, Fault, Validators};
use crate::text::{non_empty, regex};

const PAUSE: Duration = Duration::from_millis(250);
const ANSWER_LIMIT: u64 = 256 << 20;
const BUILD_FIELDS: &str = "field=buildid&field=builderid&field=number&field=workerid&field=started_at&field=complete_at&field=results";
const CHANGE_FIELDS: &str = "field=changeid&field=revision&field=author&field=comments&field=files&field=branch&field=repository&field=when_timestamp";

pub struct Api<'a> {
    client: &'a Client,
    /// The web root, with no slash at its end.
    pub server: &'a str,
    has_asked: Cell<bool>,
}

#[derive(Debug, Deserialize)]
pub struct ApiBuild {
    pub buildid: i64,
    pub builderid: u32,
    pub number: u32,
    pub workerid: Option<u32>,
    pub started_at: u32,
    pub complete_at: Option<u32>,
    pub results: Option<u8>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "builderid", alias = "workerid")]
    id: u32,
    name: String,
}

#[derive(Deserialize)]
struct WithProperties {
    buildid: i64,
    #[serde(default)]
    properties: Value,
}

impl<'a> Api<'a> {
    pub fn new(client: &'a Client, server: &'a str) -> Self {
        Api { client, server, has_asked: Cell::new(false) }
    }

    /// `what` is `builder` or `worker`. Without `field=`, workers come with their owners' addresses.
    pub fn names(&self, what: &str) -> Result<BTreeMap<u32, String>> {
        let named: Vec<Named> =
            self.get(&format!("{what}s"), &format!("field={what}id&field=name"))?;
        Ok(named.into_iter().map(|Named { id, name }| (id, without_addresses(&name))).collect())
    }

    /// By id.
    pub fn builds(&self, filter: &str, limit: usize) -> Result<Vec<ApiBuild>> {
        let mut builds: Vec<ApiBuild> =
            self.get("builds", &format!("{filter}&order=buildid&limit={limit}&{BUILD_FIELDS}"))?;
        builds.sort_by_key(|build| build.buildid);
        Ok(builds)
    }

    /// Adds the builds' revisions and schedulers. This costs the server a query for each build.
    pub fn add_properties(&self, filter: &str, page: &mut Page) -> Result<()> {
        let fields = "property=revision&property=scheduler&field=buildid&field=properties";
        for build in self.get::<WithProperties>("builds", &format!("{filter}&{fields}"))? {
            let property = |name: &str| {
                let text = build.properties[name][0].as_str().and_then(non_empty)?;
                Some((build.buildid, without_addresses(&text)))
            };
            page.revisions.extend(property("revision"));
            page.schedulers.extend(property("scheduler"));
        }
        Ok(())
    }

    /// By id, although the server sends a page reversed.
    pub fn changes(&self, filter: &str, limit: usize) -> Result<Vec<Change>> {
        let mut changes: Vec<Change> =
            self.get("changes", &format!("{filter}&order=changeid&limit={limit}&{CHANGE_FIELDS}"))?;
        changes.sort_by_key(|change| change.changeid);
        for change in &mut changes {
            for text in [&mut change.author, &mut change.comments, &mut change.repository]
                .into_iter()
                .flatten()
            {
                *text = without_addresses(text);
            }
        }
        Ok(changes)
    }

    fn get<T: DeserializeOwned>(&self, plural: &str, query: &str) -> Result<Vec<T>> {
        if self.has_asked.replace(true) {
            std::thread::sleep(PAUSE);
        }
        let url = format!("{}/api/v2/{plural}", self.server);
        let answer =
            self.client.get(&format!("{url}?{query}"), &Validators::default(), |mut response| {
                let mut bytes = Vec::new();
                response
                    .body_mut()
                    .as_reader()
                    .take(ANSWER_LIMIT)
                    .read_to_end(&mut bytes)
                    .map_err(Fault::broken_off)?;
                rows(&bytes, plural)
            });
        answer.map(Option::unwrap_or_default).map_err(|fault| match fault {
            Fault::NotFound => {
                anyhow!("{url}: {fault}; --base-url has to be a Buildbot's web root")
            }
            fault => anyhow!("{url}: {fault}"),
        })
    }
}

fn rows<T: DeserializeOwned>(answer: &[u8], plural: &str) -> Result<Vec<T>, Fault> {
    if answer.trim_ascii_start().starts_with(b"<") {
        let is_a_page =
            || Fault::Passing("the server answered with an HTML page, and not JSON".to_owned());
        return Err(Fault::of_bot_check(answer).unwrap_or_else(is_a_page));
    }
    let mut answer: Value = serde_json::from_slice(answer).map_err(|error| {
        Fault::Passing(if error.is_eof() {
            "the answer is cut short".to_owned()
        } else {
            format!("the answer is not JSON: {error}")
        })
    })?;
    let rows = answer
        .get_mut(plural)
        .map(Value::take)
        .ok_or_else(|| Fault::Final(format!("the answer holds no {plural}")))?;
    serde_json::from_value(rows)
        .map_err(|error| Fault::Final(format!("the {plural} are not in Buildbot's form: {error}")))
}

fn without_addresses(text: &str) -> String {
    let address = regex!(r"[ \t]*<[^<>\s]+@[^<>\s]+>|[\w.+%\[\]-]+@[\w-]+(?:\.[\w-]+)+");
    address.replace_all(text, "").into_owned()
}
