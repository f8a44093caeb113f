//! The filter flags and the `--by` values, made from the table of keys.

use std::ffi::OsStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

use crate::diagnose::Kind;
use crate::model::Time;
use crate::resolve::verdict::VERDICTS;
use crate::stats::keys::{KEYS, Scope};
use crate::stats::{Filters, Key};

fn filter_keys() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().filter(|key| key.scope != Scope::Time)
}

impl Args for Filters {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, help: &'static str| {
            Arg::new(name).long(name).help(help).help_heading("Filters")
        };
        let date = |name, help| flag(name, help).value_name("DATE").value_parser(parse_time);
        let filter = |key: &Key| {
            let flag = flag(key.name, key.help).value_name("VALUE").action(ArgAction::Append);
            match key.name {
                "kind" => flag.value_parser(Kind::NAMES),
                "verdict" => flag.value_parser(VERDICTS).hide_possible_values(true),
                _ => flag,
            }
        };
        command
            .arg(date("since", "From this day or time on, in UTC"))
            .arg(date("until", "Before this day or time"))
            .args(filter_keys().map(filter))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let given =
            |key: &Key| Some((*key, matches.get_many::<String>(key.name)?.cloned().collect()));
        Ok(Filters {
            since: matches.get_one("since").copied(),
            until: matches.get_one("until").copied(),
            matches: filter_keys().filter_map(given).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}

/// Gives clap the keys as possible values, for help, completions and suggestions.
#[derive(Clone)]
pub struct KeyParser;

impl TypedValueParser for KeyParser {
    type Value = Key;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<Key, Error> {
        let name = PossibleValuesParser::new(KEYS.iter().map(possible_value))
            .parse_ref(command, arg, value)?;
        Key::named(&name).ok_or_else(|| Error::new(clap::error::ErrorKind::InvalidValue))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(KEYS.iter().map(possible_value)))
    }
}

fn possible_value(key: &Key) -> PossibleValue {
    PossibleValue::new(key.name).alias(key.column)
}

/// A day or a time, in UTC unless it names a zone.
pub fn parse_time(text: &str) -> Result<Time, &'static str> {
    let local =
        |format: &&str| NaiveDateTime::parse_from_str(&text.replacen(' ', "T", 1), format).ok();
    let day =
        NaiveDate::parse_from_str(text, "%Y-%m-%d").ok().map(|day| day.and_time(NaiveTime::MIN));
    (day.or_else(|| ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M"].iter().find_map(local))
        .map(|time| time.and_utc()))
    .or_else(|| Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc()))
    // Otherwise 01-02-03 would pass for the year 1.
    .filter(|_| text.find('-') == Some(4))
    .ok_or("write it as 2025-01-31 or 2025-01-31T12:00:00Z")
}

/// The candidate that a misspelt word most likely meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&word, &candidate)
            .max(if candidate.contains(&word) { 0.6 } else { 0.0 })
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}
