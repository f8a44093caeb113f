//! Sets each count and rate beside its value in the period before.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::join;
use super::heading::{Format, Heading, headings};
use super::keys::{Key, columns};
use super::shares;
use super::sheet::Sheet;
use super::statistic::{CUMULATIVE_SHARE, RECENT};

/// `before` has the same columns as `now`, and is `None` where the input doesn't reach back so far.
pub fn beside(now: &Sheet, before: Option<Sheet>, by: &[Key]) -> PolarsResult<Sheet> {
    let is_compared = |heading: &Heading| {
        !matches!(heading.format, Format::Plain | Format::Day)
            && !headings![RECENT, CUMULATIVE_SHARE].contains(heading)
            && by.iter().all(|key| Heading::from(*key) != *heading)
    };
    let mut earlier = Vec::from_iter(columns(by).into_iter().map(col));
    let mut all = Vec::new();
    for heading in now.headings() {
        all.push(*heading);
        if is_compared(heading) {
            earlier.push(col(*heading).alias(heading.before()));
            all.push(heading.before());
        }
    }
    let is_known = |heading: &&Heading| !heading.is_before || before.is_some();
    let counts = all.iter().filter(is_known).filter(|heading| heading.format == Format::Count);
    let zeros = Vec::from_iter(counts.map(|heading| col(*heading).fill_null(lit(0_i64))));
    let before = before.unwrap_or_else(|| now.head(0)).lazy().select(earlier);
    let rows = join(now.lazy(), before, &columns(by), JoinType::Full).with_columns(zeros);
    let mut sheet = Sheet::new(rows, all)?;
    shares::accumulate(&mut sheet)?;
    Ok(sheet)
}
