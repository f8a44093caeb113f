//! The filter flags and the `--by` values, made from the table of keys.

use std::ffi::OsStr;

use chrono::TimeDelta;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

use crate::model::time::now;
use crate::model::{Confidence, Evidence, Kind, Named, Table, Time, Verdict};
use crate::pipeline::{self, Inputs, Loaded};
use crate::privacy::Audience;
use crate::stats::keys::*;
use crate::stats::{Filters, Match, gaps};
use crate::text::{closest, regex, wildcards};
use crate::ui;

/// Loads the inputs, and finds the values that the filters mean in `table`. Without an `audience`,
/// nothing is hidden.
pub fn load_filtered(
    inputs: &Inputs,
    filters: &mut Filters,
    table: Table,
    audience: Option<Audience>,
) -> anyhow::Result<Option<Loaded>> {
    filters.check(table)?;
    let Some(mut loaded) = pipeline::load(inputs)? else { return Ok(None) };
    if let Some(audience) = audience {
        loaded.tables.show_to(audience, None)?;
    }
    if let Some(privacy) = &loaded.tables.privacy {
        filters.show_as(privacy, table);
    }
    for warning in filters.resolve(&loaded.tables, table)? {
        ui::warn(&warning);
    }
    if let Some(last) =
        loaded.manifest.totals.last_message.filter(|last| Some(*last) < filters.since)
    {
        ui::warn(&format!("the newest mail is from {}, before --since", last.date_naive()));
    }
    Ok(Some(loaded))
}

/// Names the weeks within the dates from which mail is missing.
pub fn warn_of_gaps(loaded: &Loaded, filters: &Filters) -> anyhow::Result<()> {
    gaps::notes(&loaded.tables, filters)?.iter().for_each(|gap| ui::warn(gap));
    Ok(())
}

/// Takes a key's values. Where they are a fixed set, it refuses what can match none of them.
#[derive(Clone)]
struct ValueParser(Key);

impl ValueParser {
    fn names(&self) -> Option<PossibleValuesParser> {
        fn of<T: Named>(null: Option<&'static str>) -> Option<PossibleValuesParser> {
            Some(PossibleValuesParser::new(T::ALL.iter().map(|value| value.name()).chain(null)))
        }
        match self.0 {
            KIND => of::<Kind>(None),
            VERDICT => of::<Verdict>(None),
            CONFIDENCE => of::<Confidence>(Some("-")),
            key if key.is_flag() => Some(PossibleValuesParser::new(["yes", "no"])),
            EVIDENCE => of::<Evidence>(Some("-")),
            _ => None,
        }
    }
}

impl TypedValueParser for ValueParser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, Error> {
        let text = clap::builder::StringValueParser::new().parse_ref(command, arg, value)?;
        let is_match = wildcards(&text);
        let could_match = self
            .possible_values()
            .is_none_or(|mut names| names.any(|name| is_match(name.get_name())));
        match self.names() {
            Some(names) if !could_match => names.parse_ref(command, arg, value),
            _ => Ok(text),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.names()?.possible_values()?.collect::<Vec<_>>().into_iter()))
    }
}

fn parse_exclusion(text: &str) -> Result<(Key, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    let names: Vec<String> = KEYS.iter().map(Key::name).collect();
    let key =
        Key::named(name).ok_or_else(|| match closest(name, names.iter().map(String::as_str)) {
            Some(near) => format!("there is no key `{name}`; did you mean `{near}`?"),
            None => format!("there is no key `{name}`; the keys are {}", names.join(", ")),
        })?;
    let known: Vec<PossibleValue> =
        ValueParser(key).possible_values().into_iter().flatten().collect();
    let known: Vec<&str> = known.iter().map(PossibleValue::get_name).collect();
    if !known.is_empty() && !known.iter().copied().any(wildcards(value)) {
        let hint = closest(value, known.iter().copied())
            .map_or(known.join(", "), |near| format!("`{near}`"));
        return Err(format!("there is no {name} `{value}`; did you mean {hint}?"));
    }
    Ok((key, value.to_owned()))
}

/// The filters that `-h` shows.
const COMMON: [Key; 7] = [BUILDER, AUTHOR, TARGET, TEST, KIND, VERDICT, FLAKY];
const COMMON_HEADING: &str = "Filters (any case; * and ? are wildcards; - is null)";

/// Where `--help` lists a filter.
fn heading_of(key: Key) -> &'static str {
    match key {
        _ if COMMON.contains(&key) => COMMON_HEADING,
        _ if key.is_time() => "Filters by period",
        _ if key.source(Table::Failures).is_none() => "Filters on premerge results",
        PROJECT | PR | ORIGIN | NOTIFIED | BOT | SOURCE | STATUS => "Filters by PR and report",
        WORKER | ARCH | OS | STEP => "Filters by machine and step",
        INCIDENT | OUTAGE | CONFIDENCE | EVIDENCE | MAIL_VERDICT | HISTORY_VERDICT => {
            "Filters by verdict"
        }
        _ => "Filters by cause",
    }
}

impl Args for Filters {
    fn augment_args(command: Command) -> Command {
        let flag = |name: String, help: &'static str| {
            Arg::new(&name).long(name).help(help).help_heading(COMMON_HEADING)
        };
        let date = |name: &str, help| {
            flag(name.to_owned(), help).value_name("DATE").value_parser(parse_time)
        };
        let filter = |key: &Key| {
            let flag = flag(key.name(), key.help)
                .value_name("VALUE")
                .action(ArgAction::Append)
                .value_parser(ValueParser(*key))
                .hide_possible_values(*key == VERDICT)
                .help_heading(heading_of(*key))
                .hide_short_help(!COMMON.contains(key));
            if key.is_flag() { flag.num_args(0..=1).default_missing_value("yes") } else { flag }
        };
        let exclusion = flag(
            "not".to_owned(),
            "Leave out rows with this value, such as kind=timeout; --help lists the keys",
        )
        .value_name("KEY=VALUE");
        command
            .arg(date(
                "since",
                "From this time on, in UTC: 2025-03-01, 2025-03, or 7d or 4w before now",
            ))
            .arg(date("until", "Before this time"))
            .arg(exclusion.action(ArgAction::Append).value_parser(parse_exclusion))
            .args(KEYS.iter().map(filter))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Filters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let given = |key: &Key| {
            let wanted = matches.get_many::<String>(&key.name())?.cloned().collect();
            Some(Match::typed(*key, wanted, false))
        };
        let exclusions = matches.get_many::<(Key, String)>("not").into_iter().flatten();
        let exclusions =
            exclusions.map(|(key, value)| Match::typed(*key, vec![value.clone()], true));
        Ok(Filters {
            since: matches.get_one("since").copied(),
            until: matches.get_one("until").copied(),
            is_up_to_now: (matches.get_raw("since").into_iter().flatten())
                .any(|typed| parse_duration(&typed.to_string_lossy()).is_ok()),
            matches: KEYS.iter().filter_map(given).chain(exclusions).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|filters| *self = filters)
    }
}

/// Gives clap the keys as possible values, for help, completions and suggestions.
pub fn key_parser(keys: &[Key]) -> impl TypedValueParser<Value = Key> + use<> {
    let names = keys.iter().map(|key| PossibleValue::new(key.name()).alias(key.column));
    let keys = keys.to_vec();
    PossibleValuesParser::new(names).try_map(move |name| {
        keys.iter().copied().find(|key| key.column == name.replace('-', "_")).ok_or("no such key")
    })
}

/// A month, a day or a time, in UTC unless it names a zone; or so many hours, days or weeks ago.
pub fn parse_time(text: &str) -> Result<Time, &'static str> {
    if let Ok(ago) = parse_duration(text) {
        return Ok(now() - ago);
    }
    let text = text.trim().trim_end_matches(" UTC").replacen(' ', "T", 1);
    let endings = ["-01T00:00:00Z", "T00:00:00Z", ":00Z", "Z", ""];
    let time =
        endings.into_iter().find_map(|ending| format!("{text}{ending}").parse::<Time>().ok());
    match time {
        // Without the test of the year, 01-02-03 would pass for the year 1.
        Some(time) if text.find('-') == Some(4) => Ok(time),
        _ => Err("write it as 2025-01-31, 2025-01, 2025-01-31T12:00:00Z, 7d or 4w"),
    }
}

/// So many hours, days or weeks.
pub fn parse_duration(text: &str) -> Result<TimeDelta, &'static str> {
    let found = regex!(r"^([0-9]{1,5})([hdwHDW])$")
        .captures(text.trim())
        .ok_or("write it as 12h, 2d or 1w")?;
    let hours = match found[2].to_lowercase().as_str() {
        "h" => 1,
        "d" => 24,
        _ => 7 * 24,
    };
    Ok(TimeDelta::hours(hours * found[1].parse::<i64>().unwrap_or_default()))
}
