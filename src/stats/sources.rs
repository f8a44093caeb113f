//! Which bots the failures come from, so that a view says only what is true of them.

use polars::prelude::PolarsResult;
use polars_lazy::prelude::col;

use super::statistic::*;
use super::{Heading, headings};
use crate::bots::is_buildbot;
use crate::model::Table;
use crate::tables::Tables;
use crate::tables::columns::cells;

#[derive(Debug, Default, Clone)]
pub struct Sources {
    /// The bots other than Buildbot, by name.
    pub other_bots: Vec<String>,
    /// Whether all the failures are theirs, so that there is no build history to fetch.
    pub lacks_buildbot: bool,
    /// Whether there are such bots, and the input tells of no PR.
    pub lacks_prs: bool,
}

impl Sources {
    pub fn of(tables: &Tables) -> PolarsResult<Self> {
        let bots =
            tables.lazy(Table::Failures, &["bot"])?.select([col("bot").unique()]).collect()?;
        let others = cells::<String>(&bots, "bot")?.into_iter().flatten();
        let mut other_bots = Vec::from_iter(others.filter(|bot| !is_buildbot(Some(bot))));
        if other_bots.is_empty() {
            return Ok(Sources::default());
        }
        other_bots.sort();
        Ok(Sources {
            lacks_buildbot: other_bots.len() == bots.height(),
            lacks_prs: tables.frame(Table::PullRequests, &["pr"])?.height() == 0,
            other_bots,
        })
    }

    /// What a page or a post about the failures is called.
    pub fn title(&self) -> &'static str {
        if self.other_bots.is_empty() { "Buildbot failures" } else { "Build failures" }
    }

    /// Whether a column has anything to say. One that counts PRs would be all zeros without them.
    pub fn fills(&self, heading: Heading) -> bool {
        let of_prs = headings![
            PRS,
            MERGED_PRS,
            NOTIFIED_PRS,
            NOTIFIED_RATE,
            RELATED_PRS,
            JUDGED_PRS,
            REVERTED_PRS,
            REVERTED_RATE,
            FIXED_PRS,
            FIXED_RATE,
            UNSEEN_MERGES,
            QUIET_DAYS,
            BYSTANDERS,
        ];
        !self.lacks_prs || of_prs.iter().all(|own| own.stem != heading.stem)
    }
}
