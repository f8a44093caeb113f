//! Build history as `fetch --builds` saves it: gzipped JSON, with one [`Page`] to a line.
//!
//! Each page names its server, builders and workers, so that any file can be read alone. The
//! format's version has to be the first field, since that is how a file is recognised.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};

use crate::model::{Build, Time};

pub const VERSION: u32 = 1;
pub const NEWER: &str = "a newer buildsift saved this build history; upgrade to read it";
/// The most bytes in a saved page. One of 5,000 builds has about 300 kB.
pub const LINE_LIMIT: u64 = 64 << 20;
/// A saved page nests four deep, and the server's answers little more.
const NESTING_LIMIT: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    pub buildsift_history: u32,
    /// The web root, with no slash at its end.
    pub server: String,
    /// The `--since` that it was fetched for, in Unix seconds.
    pub since: i64,
    /// The first and last id that were asked for, of builds or of changes. A page of builds that
    /// were running before has none.
    pub ids: Option<(u32, u32)>,
    pub builders: BTreeMap<u32, String>,
    pub workers: BTreeMap<u32, String>,
    pub builds: Vec<Build>,
    /// The commit of each build, by build id. It is only fetched for builds around a failure.
    pub revisions: BTreeMap<u32, String>,
    /// What started each of those builds. It is empty where the server was asked and named nothing.
    pub schedulers: BTreeMap<u32, String>,
    /// Those of them that a person started with the Rebuild button.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rebuilds: Vec<u32>,
    /// The ids of builds that had not finished.
    pub running: Vec<u32>,
    /// The ids of builds that an earlier page left open, and that the server no longer has.
    pub gone: Vec<u32>,
    pub changes: Vec<Change>,
    /// A page with a log has no builds and no changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<StepLog>,
}

/// How a log's lines are chosen. Version 0 is the end of the first failed step, and version 1 is
/// the lines around the causes in the steps that failed the build.
pub const LOG_VERSION: u32 = 1;

/// The log of a failed build, as `fetch --builds --logs` saves it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepLog {
    pub build: Build,
    /// False for the last build of a longer red stretch.
    pub turned_red: bool,
    pub revision: Option<String>,
    /// The revision of the builder's last pass.
    pub passed_revision: Option<String>,
    pub step_number: Option<i64>,
    pub step: Option<String>,
    /// Null where the server had already deleted it.
    pub text: Option<String>,
    /// Version 0 is not written, so that its pages stay equal to those that datasets hold.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Named as the API names it.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Change {
    pub changeid: u32,
    pub revision: Option<String>,
    pub author: Option<String>,
    pub comments: Option<String>,
    #[serde(default)]
    pub files: Vec<String>,
    pub branch: Option<String>,
    pub repository: Option<String>,
    pub when_timestamp: Option<i64>,
}

impl Change {
    pub fn time(&self) -> Option<Time> {
        Time::from_timestamp(self.when_timestamp?, 0)
    }
}

impl Page {
    /// Whether a person forced a build, where its scheduler was fetched.
    pub fn is_forced(&self, id: u32) -> Option<bool> {
        if self.rebuilds.contains(&id) {
            return Some(true);
        }
        self.schedulers
            .get(&id)
            .filter(|name| !name.is_empty())
            .map(|name| name.to_lowercase().contains("force"))
    }
}

/// What an earlier release saved for a builder that was missing from the server's list.
pub fn stand_in_name(builder: u32) -> String {
    format!("builder {builder}")
}

/// Reads the line of one page, which is empty at the end of the file. A line that passes a limit is
/// an error, and is not returned.
pub fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> Result<(), String> {
    let read = text.take(LINE_LIMIT + 1).read_until(b'\n', line);
    let within_limits = if line.len() as u64 > LINE_LIMIT {
        Err(format!("a page of build history passes the limit of {} MiB", LINE_LIMIT >> 20))
    } else {
        check_nesting(line)
    };
    within_limits.inspect_err(|_| line.clear())?;
    read.map(drop).map_err(|error| error.to_string())
}

/// serde_json has a limit of its own, but doesn't apply it to the fields that it skips.
pub fn check_nesting(json: &[u8]) -> Result<(), String> {
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > NESTING_LIMIT {
            return Err(format!(
                "a page of build history nests deeper than the limit of {NESTING_LIMIT} levels"
            ));
        }
    }
    Ok(())
}

pub fn parse(line: &str) -> Result<Page, String> {
    let page: Page = serde_json::from_str(line)
        .map_err(|error| format!("a page of build history can't be read: {error}"))?;
    if page.buildsift_history > VERSION {
        return Err(NEWER.to_owned());
    }
    match page.builds.iter().find(|build| !page.builders.contains_key(&build.builderid)) {
        Some(build) => {
            Err(format!("a page of build history has no name for builder {}", build.builderid))
        }
        None => Ok(page),
    }
}
