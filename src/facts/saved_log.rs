//! The log of a failed build, as `fetch --builds --logs` saved it.

use super::SavedCauses;
use crate::bots::history::{Page, stand_in_name};
use crate::model::{Packed, Time, row};

row! {
    #[derive(Debug, Clone)]
    pub struct SavedLog {
        pub offset: i64,
        pub server: String,
        pub builder_id: i64,
        pub builder: String,
        /// The build's number on its builder.
        pub build: i64,
        pub worker: Option<String>,
        pub finished_at: Option<Time>,
        /// False for the last build of a longer red stretch.
        pub turned_red: bool,
        pub revision: Option<String>,
        pub passed_revision: Option<String>,
        pub step_number: Option<i64>,
        pub step: Option<String>,
        /// How its lines were chosen.
        pub version: i64,
        pub text: Packed,
        pub causes: SavedCauses,
    }
}

impl SavedLog {
    /// `None` unless the page is that of a log. `text` is the log's own.
    pub fn of(page: &Page, offset: i64, text: Packed) -> Option<Self> {
        let log = page.log.as_ref()?;
        let builder = log.build.builderid;
        Some(SavedLog {
            offset,
            server: page.server.clone(),
            builder_id: builder.into(),
            builder: page.builders.get(&builder).cloned().unwrap_or_else(|| stand_in_name(builder)),
            build: log.build.number.into(),
            worker: log.build.workerid.and_then(|id| page.workers.get(&id)).cloned(),
            finished_at: log.build.times().nth(1),
            turned_red: log.turned_red,
            revision: log.revision.clone(),
            passed_revision: log.passed_revision.clone(),
            step_number: log.step_number,
            step: log.step.clone(),
            version: log.version.into(),
            text,
            causes: SavedCauses::default(),
        })
    }

    pub fn url(&self) -> String {
        format!("{}/#/builders/{}/builds/{}", self.server, self.builder_id, self.build)
    }

    /// Equal for the logs of one build.
    pub fn of_build(&self) -> (&str, i64, i64, Option<Time>) {
        (&self.server, self.builder_id, self.build, self.finished_at)
    }

    /// Equal for the copies of one log.
    pub fn identity(&self) -> LogIdentity<'_> {
        let revisions = [&self.revision, &self.passed_revision].map(Option::as_deref);
        LogIdentity(self.of_build(), revisions, self.version, self.text.hash)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct LogIdentity<'a>((&'a str, i64, i64, Option<Time>), [Option<&'a str>; 2], i64, [u8; 16]);
