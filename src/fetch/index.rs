//! A pipermail index page, and the dates that its volumes cover.

use std::collections::BTreeMap;

use chrono::{Days, Months, NaiveDate, NaiveTime};

use crate::model::Time;
use crate::text::regex;

#[derive(Debug, PartialEq)]
pub struct Volume {
    /// Always one of pipermail's few forms, so it is safe as a file's name.
    pub name: String,
    pub start: Time,
    pub end: Time,
    pub has_gzip: bool,
}

/// The volumes that the page lists, oldest first. A row with no download still has its `.txt`.
pub fn volumes(page: &str) -> Vec<Volume> {
    let link = regex!(
        r#"(?i)href\s*=\s*["']?(?:\./)?([A-Za-z0-9-]+)(\.txt\.gz|\.txt|/[a-z]+\.html)["'\s>]"#
    );
    let mut has_gzip: BTreeMap<&str, bool> = BTreeMap::new();
    for (_, [name, suffix]) in link.captures_iter(page).map(|found| found.extract()) {
        *has_gzip.entry(name).or_default() |= suffix.ends_with(".gz");
    }
    let volume = |(name, has_gzip): (&str, bool)| {
        let [start, end] = days_of(name)?.map(|day| day.and_time(NaiveTime::MIN).and_utc());
        Some(Volume { name: name.to_owned(), start, end, has_gzip })
    };
    let mut volumes: Vec<Volume> = has_gzip.into_iter().filter_map(volume).collect();
    volumes.sort_by_key(|volume| volume.start);
    volumes
}

/// The volume's first day, and the first day after it.
fn days_of(name: &str) -> Option<[NaiveDate; 2]> {
    let date = |text: &str, format: &str| NaiveDate::parse_from_str(text, format).ok();
    let days = |start: NaiveDate, days| Some([start, start.checked_add_days(Days::new(days))?]);
    let months =
        |start: NaiveDate, months| Some([start, start.checked_add_months(Months::new(months))?]);
    if let Some(monday) = name.strip_prefix("Week-of-Mon-") {
        return days(date(monday, "%Y%m%d")?, 7);
    }
    let (year, rest) = name.split_at_checked(4)?;
    let year = year.parse().ok()?;
    match rest.as_bytes() {
        [] => months(NaiveDate::from_ymd_opt(year, 1, 1)?, 12),
        [b'q', quarter @ b'1'..=b'4'] => {
            months(NaiveDate::from_ymd_opt(year, u32::from(quarter - b'1') * 3 + 1, 1)?, 3)
        }
        [b'-', ..] => months(date(&format!("{name}-1"), "%Y-%B-%d")?, 1),
        _ => days(date(name, "%Y%m%d")?, 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_naming_scheme_gives_its_dates() {
        for (name, expected) in [
            ("Week-of-Mon-20241230", "2024-12-30 2025-01-06"),
            ("2025-February", "2025-02-01 2025-03-01"),
            ("2025q4", "2025-10-01 2026-01-01"),
            ("2025", "2025-01-01 2026-01-01"),
            ("20250131", "2025-01-31 2025-02-01"),
        ] {
            assert_eq!(days_of(name).unwrap().map(|day| day.to_string()).join(" "), expected);
        }
    }

    #[test]
    fn only_links_to_volumes_beside_the_index_count() {
        let page = r#"<A href="2025-May.txt.gz"> <a HREF='2025-June.txt'> <a href="2025-July/date.html">
            <a href="../2025-March.txt.gz"> <a href="/etc/2025.txt"> <a href="http://x/2024.txt"> <a href="notes.txt">"#;
        let found: Vec<_> =
            volumes(page).into_iter().map(|volume| (volume.name, volume.has_gzip)).collect();
        assert_eq!(
            found,
            [("2025-May".into(), true), ("2025-June".into(), false), ("2025-July".into(), false)]
        );
    }
}
