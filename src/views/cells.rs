//! Values as people read them.

use serde_json::Value;

use crate::model::Incident;
use crate::stats::statistic::{BEFORE, Format, Statistic};
use crate::tables::export::{JsonRow, as_text};
use crate::text::thousands;

/// A rate in percent with its interval, a time as its day, a PR with its `#`.
pub fn cell(row: &JsonRow, column: &str) -> String {
    let number = |name: &str| row.get(name).and_then(Value::as_f64);
    let text = |name: &str| row.get(name).and_then(Value::as_str);
    if column == "cause" {
        let parts: Vec<&str> =
            [text("test").or(text("file")), text("message")].into_iter().flatten().collect();
        return if parts.is_empty() {
            let is_unreported = number("failures") == Some(0.0);
            match (is_unreported, row.contains_key("scope")) {
                (true, true) => "(only build history shows it)",
                (true, false) => "(only a person linked it)",
                (false, _) => "(the excerpt shows none)",
            }
            .to_owned()
        } else {
            parts.join(": ")
        };
    }
    if column == "culprit" {
        let pr = row.get("pr").and_then(Value::as_i64).map(|pr| format!("#{pr}"));
        return pr.or(text("commit").map(short_commit)).unwrap_or_else(|| "-".to_owned());
    }
    let format = Statistic::named(column).map(|statistic| statistic.format);
    match (row.get(column).unwrap_or(&Value::Null), format) {
        (Value::Null, _) => "-".to_owned(),
        (Value::Number(pr), _) if column == "pr" || column == "culprit_pr" => format!("#{pr}"),
        (Value::Number(rate), Some(Format::Rate(_, interval))) => {
            let period = if column.ends_with(BEFORE) { BEFORE } else { "" };
            let ends = interval.map(|ends| ends.map(|end| number(&format!("{end}{period}"))));
            let rate = percent(rate.as_f64().unwrap_or_default());
            let Some([Some(low), Some(high)]) = ends else { return rate };
            let digits = if high - low < 0.005 { 2 } else { usize::from(high - low < 0.05) };
            format!("{rate} ({:.digits$}-{:.digits$})", 100.0 * low, 100.0 * high)
        }
        (Value::Number(end), Some(Format::Bound)) => percent(end.as_f64().unwrap_or_default()),
        (Value::Number(value), _) if value.is_f64() => {
            format!("{:.1}", value.as_f64().unwrap_or_default())
        }
        (Value::Number(count), _) => count.as_u64().map_or_else(|| count.to_string(), thousands),
        (Value::String(time), _) if column == "time" => {
            time.replace('T', " ").chars().take(16).collect()
        }
        (Value::String(time), Some(Format::Day)) => time.chars().take(10).collect(),
        (Value::Array(items), Some(Format::Count)) => items.len().to_string(),
        (other, _) => as_text(other, ", "),
    }
}

pub fn short_commit(hash: &str) -> String {
    hash.chars().take(12).collect()
}

/// `#123`, or `commit 0123456789ab` for a direct push.
pub fn culprit_of(incident: &Incident) -> Option<String> {
    let push = || incident.commit.as_ref().map(|hash| format!("commit {}", short_commit(hash)));
    incident.pr.map(|pr| format!("#{pr}")).or_else(push)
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
