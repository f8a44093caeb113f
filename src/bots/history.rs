//! Build history as `fetch --builds` saves it: pages of JSON, one a line. docs/history.md gives the form.
//!
//! Each page names its server, builders and workers, so that any file can be read alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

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
    pub ids: Option<(i64, i64)>,
    pub builders: BTreeMap<u32, String>,
    pub workers: BTreeMap<u32, String>,
    pub builds: Vec<SavedBuild>,
    /// By build id, and only around failures.
    pub revisions: BTreeMap<i64, String>,
    /// What started each of those builds.
    pub schedulers: BTreeMap<i64, String>,
    /// The ids of builds that had not finished.
    pub running: Vec<i64>,
    pub changes: Vec<Change>,
}

/// Saved as an array, since a year has millions. Times are Unix seconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(from = "BuildFields", into = "BuildFields")]
pub struct SavedBuild {
    pub id: i64,
    pub builder: u32,
    pub number: u32,
    pub worker: Option<u32>,
    pub started: u32,
    pub finished: u32,
    pub result: Option<u8>,
}

type BuildFields = (i64, u32, u32, Option<u32>, u32, u32, Option<u8>);

impl From<BuildFields> for SavedBuild {
    fn from((id, builder, number, worker, started, finished, result): BuildFields) -> Self {
        SavedBuild { id, builder, number, worker, started, finished, result }
    }
}

impl From<SavedBuild> for BuildFields {
    fn from(
        SavedBuild { id, builder, number, worker, started, finished, result }: SavedBuild,
    ) -> Self {
        (id, builder, number, worker, started, finished, result)
    }
}

/// Named as the API names it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub changeid: i64,
    pub revision: Option<String>,
    pub author: Option<String>,
    pub comments: Option<String>,
    #[serde(default)]
    pub files: Vec<String>,
    pub branch: Option<String>,
    pub repository: Option<String>,
    pub when_timestamp: Option<i64>,
}

impl Page {
    /// Whether a person forced a build, where its scheduler was fetched.
    pub fn is_forced(&self, id: i64) -> Option<bool> {
        self.schedulers.get(&id).map(|name| name.to_lowercase().contains("force"))
    }
}

pub fn parse(line: &str) -> Result<Page, String> {
    let page: Page = serde_json::from_str(line)
        .map_err(|error| format!("a page of build history can't be read: {error}"))?;
    if page.buildsift_history > VERSION {
        return Err("a newer buildsift saved this build history; upgrade to read it".to_owned());
    }
    match page.builds.iter().find(|build| !page.builders.contains_key(&build.builder)) {
        Some(build) => {
            Err(format!("a page of build history has no name for builder {}", build.builder))
        }
        None => Ok(page),
    }
}
