//! Dates as mail spells them. A date without a known zone is unknown.

use chrono::{DateTime, Datelike, NaiveDate, TimeDelta};

use crate::model::Time;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Hours east of UTC. Abbreviations that several countries share are left out, but for RFC 5322's.
#[rustfmt::skip]
const ZONES: &[(&str, i64)] = &[
    ("UT", 0), ("UTC", 0), ("GMT", 0), ("Z", 0), ("WET", 0), ("WEST", 1), ("CET", 1), ("CEST", 2),
    ("EET", 2), ("EEST", 3), ("JST", 9), ("EST", -5), ("EDT", -4), ("CST", -6), ("CDT", -5),
    ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7),
];

/// No place is more minutes from UTC than this.
const FURTHEST_ZONE: i64 = 14 * 60;

pub fn parse(text: &str) -> Option<Time> {
    let text = text.trim();
    let strict = DateTime::parse_from_rfc2822(text)
        .or_else(|_| DateTime::parse_from_rfc3339(text))
        .or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S %z"));
    let time = match strict {
        Ok(time) if i64::from(time.offset().local_minus_utc()).abs() > 60 * FURTHEST_ZONE => {
            return None;
        }
        Ok(time) => time.to_utc(),
        Err(_) => parse_any_order(text)?,
    };
    // An unset clock gives 1970, which is rejected. Fractions of a second are dropped, since copies
    // of a mail don't keep them.
    (1971..=2200).contains(&time.year()).then(|| Time::from_timestamp(time.timestamp(), 0))?
}

/// Takes the words in any order, as in `Thu Dec  3 19:11:07 MST 2020`, and ignores the weekday.
fn parse_any_order(text: &str) -> Option<Time> {
    let (mut day, mut month, mut year, mut clock) = (None, None, None, None);
    let (mut numeric_zone, mut named_zone, mut afternoon) = (None, None, None);
    for word in text.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()) {
        let lower = word.to_ascii_lowercase();
        let bare = lower.trim_start_matches("gmt").trim_start_matches("utc");
        if let Some(index) = MONTHS.iter().position(|name| lower.starts_with(name)) {
            month = Some(index as u32 + 1);
        } else if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == word) {
            named_zone = Some(hours * 60);
        } else if bare.starts_with(['+', '-']) {
            let digits = bare.replace(':', "");
            let offset = i64::from(digits.parse::<i16>().ok()?);
            if offset.abs() % 100 >= 60 {
                return None;
            }
            let hours_only = digits.len() <= 3;
            numeric_zone =
                Some(if hours_only { offset * 60 } else { offset / 100 * 60 + offset % 100 });
        } else if lower == "am" || lower == "pm" {
            afternoon = Some(lower == "pm");
        } else if word.contains(':') {
            let mut parts = word.split(':').map(str::parse::<u32>);
            clock = Some((
                parts.next()?.ok()?,
                parts.next()?.ok()?,
                parts.next().unwrap_or(Ok(0)).ok()?,
            ));
        } else if let Ok(number) = word.parse::<u16>() {
            *(if word.len() == 4 { &mut year } else { &mut day }) = Some(number);
        }
    }
    let (hour, minute, second) = clock?;
    let hour = afternoon.map_or(hour, |afternoon| hour % 12 + 12 * u32::from(afternoon));
    let local = NaiveDate::from_ymd_opt(year?.into(), month?, day?.into())?
        .and_hms_opt(hour, minute, second)?;
    Some(
        local
            .checked_sub_signed(TimeDelta::minutes(
                numeric_zone.or(named_zone).filter(|zone| zone.abs() <= FURTHEST_ZONE)?,
            ))?
            .and_utc(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::iso;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "Thu, 18 Dec 2025 03:47:34 -0800 (PST)",
            "Mon, 18 Dec 2025 03:47:34 -0800",
            "18 Dec 2025 11:47:34 GMT",
            "18 Dec 25 11:47:34 +0000",
            "Thu Dec 18 03:47:34 PST 2025",
            "Thursday, December 18, 2025 12:47:34 PM GMT+1",
            "2025-12-18T03:47:34-08:00",
            "2025-12-18 17:17:34 +0530",
        ] {
            assert_eq!(parse(text).map(iso).as_deref(), Some("2025-12-18T11:47:34Z"), "{text}");
        }
    }

    #[test]
    fn what_names_no_instant_is_unknown() {
        for text in [
            "",
            "soon",
            "Mon, 3 Mar 2025 10:00:00 +2500",
            "Mon, 3 Mar 2025 10:00:00 -1900",
            "Mon, 3 Mar 2025 10:00:00 +0190",
            "Thu Dec 18 03:47:34 2025",
            "31 Feb 2025 10:00 GMT",
            "Thu, 1 Jan 1970 00:00:00 +0000",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
