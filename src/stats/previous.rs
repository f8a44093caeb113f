//! Sets each count and rate beside its value in the period before.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Key;
use super::expressions::join;
use super::keys::columns;
use super::statistic::{BEFORE, Format, Statistic};

/// `before` has the same columns as `rows`, and is `None` where the input doesn't reach back so far.
pub fn beside(rows: DataFrame, before: Option<DataFrame>, by: &[Key]) -> PolarsResult<DataFrame> {
    let (mut earlier, mut all) = (Vec::from_iter(columns(by).into_iter().map(col)), Vec::new());
    for name in rows.get_column_names_owned() {
        let format = Statistic::named(&name).map_or(Format::Text, |statistic| statistic.format);
        let filled = |name: &str, is_known: bool| {
            if format == Format::Count && is_known {
                col(name).fill_null(lit(0_i64))
            } else {
                col(name)
            }
        };
        all.push(filled(&name, true));
        if !matches!(format, Format::Text | Format::Day) && name != "recent" {
            let other = format!("{name}{BEFORE}");
            earlier.push(col(name).alias(&other));
            all.push(filled(&other, before.is_some()));
        }
    }
    let before = before.unwrap_or_else(|| rows.clear()).lazy().select(earlier);
    join(rows.lazy(), before, &columns(by), JoinType::Full).select(all).collect()
}
