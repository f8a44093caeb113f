//! Values as people read them.

use crate::model::time::iso;
use crate::model::{Incident, Value};
use crate::stats::{Format, Heading, Line};
use crate::text::thousands;

/// A rate in percent with its interval, a time as its day, a PR with its `#`.
pub fn cell(line: &Line, column: impl Into<Heading>) -> String {
    let heading = column.into();
    match (line.value(heading), heading.format) {
        (Value::Null, _) => "-".to_owned(),
        (Value::Integer(pr), Format::Pr) => format!("#{pr}"),
        (Value::Integer(count), _) => u64::try_from(*count).map_or(count.to_string(), thousands),
        (Value::Float(rate), Format::Rate(..)) => {
            let end = |end: Heading| line.read::<f64>(end);
            let Some([Some(low), Some(high)]) = heading.interval().map(|ends| ends.map(end)) else {
                return percent(*rate);
            };
            let digits = if high - low < 0.005 { 2 } else { usize::from(high - low < 0.05) };
            format!("{} ({:.digits$}-{:.digits$})", percent(*rate), 100.0 * low, 100.0 * high)
        }
        (Value::Float(share), Format::Bound | Format::Share) => percent(*share),
        (Value::Time(time), Format::Day) => time.date_naive().to_string(),
        (Value::Time(time), Format::Minute) => time.format("%Y-%m-%d %H:%M").to_string(),
        (Value::List(items), Format::Length) => items.len().to_string(),
        (other, _) => plain(other),
    }
}

fn plain(value: &Value<'_>) -> String {
    match value {
        Value::Null | Value::Bytes(_) => String::new(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:.1}"),
        Value::Flag(flag) => flag.to_string(),
        Value::Text(text) => text.to_string(),
        Value::Time(time) => iso(*time),
        Value::Day(day) => day.to_string(),
        Value::List(items) => Vec::from_iter(items.iter().map(plain)).join(", "),
    }
}

pub fn short_commit(hash: &str) -> String {
    hash.chars().take(12).collect()
}

/// `#123`, or `commit 0123456789ab` for a direct push. A mailed patch has neither.
pub fn culprit_of(incident: &Incident) -> Option<String> {
    let push = || incident.commit.as_ref().map(|hash| format!("commit {}", short_commit(hash)));
    let patch = incident.is_of_patch().then(|| "a patch".to_owned());
    incident.pr.map(|pr| format!("#{pr}")).or_else(push).or(patch)
}

/// A percentage, with enough digits that it shows 0 or 100 only when that is exact.
pub fn percent(rate: f64) -> String {
    let nearest_end = rate.min(1.0 - rate);
    let digits = if nearest_end > 0.0 {
        (-(100.0 * nearest_end).log10().floor()).clamp(1.0, 6.0) as usize
    } else {
        1
    };
    format!("{:.digits$}%", 100.0 * rate)
}

/// `40 minutes`, `3.5 hours` or `2.1 days`.
pub fn duration(hours: f64) -> String {
    if hours < 1.0 {
        format!("{:.0} min", hours * 60.0)
    } else if hours < 48.0 {
        format!("{hours:.1} hours")
    } else {
        format!("{:.1} days", hours / 24.0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_share_is_not_rounded_to_none() {
        assert_eq!(
            [0.0, 0.0003, 0.25, 0.9998].map(super::percent),
            ["0.0%", "0.03%", "25.0%", "99.98%"]
        );
    }
}
