//! The log of a failed build, as `fetch --builds --logs` saves it in a page of build history.

use serde::{Deserialize, Serialize};

use super::Report;
use super::history::Page;
use crate::model::{Build, Time};

/// The statuses of a failed build that drew no report and is known only from its log.
pub const TURNED_RED: &str = "turned red";
pub const STILL_RED: &str = "still red";

/// How a log's lines are chosen. Version 0 is the end of the first failed step, and version 1 is
/// the lines around the causes in the steps that failed the build.
pub const VERSION: u32 = 1;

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

/// Takes the log out of a page. Returns when its build ended, and the page's line with the log below it.
pub fn take_from(page: &mut Page) -> Option<(Option<Time>, String)> {
    let saved = page.log.as_mut()?;
    let (time, log) = (saved.build.times().nth(1), saved.text.take()?);
    Some((time, format!("{}\n{log}", serde_json::to_string(page).ok()?)))
}

/// The page of what [`take_from`] gave.
pub fn page_of(text: &str) -> Option<Page> {
    serde_json::from_str(text.split_once('\n')?.0).ok()
}

/// Reads what [`take_from`] gave.
pub fn parse(text: &str) -> Result<Report, &'static str> {
    let (_, log) = text.split_once('\n').ok_or("it has no log")?;
    let page = page_of(text).ok_or("its page is damaged")?;
    let saved = page.log.ok_or("it names no build")?;
    let Build { builderid, number, workerid, .. } = saved.build;
    Ok(Report {
        status: if saved.turned_red { TURNED_RED } else { STILL_RED }.to_owned(),
        builder: page.builders.get(&builderid).ok_or("its builder has no name")?.clone(),
        worker: workerid.and_then(|id| page.workers.get(&id)).cloned(),
        url: format!("{}/#/builders/{builderid}/builds/{number}", page.server),
        step_number: saved.step_number,
        step: saved.step,
        revision: saved.revision,
        passed_revision: saved.passed_revision,
        log: text.len() - log.len()..text.len(),
        ..Report::default()
    })
}
