//! The one ranking of builders by their noise, which the terminal, the digest and the page share.

use polars::prelude::*;

use super::keys::BUILDER;
use super::statistic::{FALSE_ALARMS, FLAKE_RATE};
use super::{Query, RATE_MINIMUM, Sheet, Sources, history};

pub const BY_FALSE_ALARMS: &str =
    "Builders rank by their false alarms: the unrelated reports outside incidents.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ranking {
    FlakeRate,
    FalseAlarms,
}

impl Ranking {
    /// `None` unless the rows are of builders, with all their failures, and some are Buildbot's.
    pub fn of(Query { tables, by, filters }: Query<'_>) -> PolarsResult<Option<Self>> {
        if by != [BUILDER] || !history::applies_under(filters) {
            return Ok(None);
        }
        if history::is_present(tables)? {
            return Ok(Some(Ranking::FlakeRate));
        }
        // Other bots' reports are seldom judged unrelated, so their false alarms rank nothing.
        Ok((!Sources::of(tables)?.lacks_buildbot).then_some(Ranking::FalseAlarms))
    }

    pub fn apply(self, sheet: &Sheet) -> PolarsResult<Sheet> {
        match self {
            Ranking::FlakeRate => sheet.sorted_by(FLAKE_RATE),
            Ranking::FalseAlarms => sheet.sorted_by(FALSE_ALARMS),
        }
    }

    pub fn in_words(self) -> String {
        match self {
            Ranking::FlakeRate => format!(
                "Builders rank by their flake rate: the failures between two passes with no possible fix between. Those with under {RATE_MINIMUM} builds after a pass come last."
            ),
            Ranking::FalseAlarms => format!(
                "{BY_FALSE_ALARMS} Fast builders send the most reports, so fetch build history for true rates."
            ),
        }
    }
}
