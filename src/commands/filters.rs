//! The filter flags and the `--by` values, made from the table of keys.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches};

use crate::model::{Kind, Named, Table, Time, Verdict};
use crate::pipeline::{self, Inputs, Loaded};
use crate::stats::keys::{KEYS, KIND, VERDICT};
use crate::stats::{Filters, Key, Match, use_pseudonyms};
use crate::ui;

/// Loads the inputs, and finds the values that the filters mean in `table`.
pub fn load_filtered(
    inputs: &Inputs,
    filters: &mut Filters,
    table: Table,
    pseudonyms: bool,
) -> anyhow::Result<Option<Loaded>> {
    filters.check(table)?;
    let Some(mut loaded) = pipeline::load(inputs)? else { return Ok(None) };
    if pseudonyms {
        use_pseudonyms(&mut loaded.tables, filters)?;
    }
    for warning in filters.resolve(&loaded.tables, table)? {
        ui::warn(&warning);
    }
    Ok(Some(loaded))
}

fn filter_keys() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().filter(|key| !key.is_time())
}

fn names_of<T: Named>() -> PossibleValuesParser {
    PossibleValuesParser::new(T::ALL.iter().map(|value| value.name()))
}

impl Args for Filters {
    fn augment_args(command: Command) -> Command {
        let flag = |name: String, help: &'static str| {
            Arg::new(&name).long(name).help(help).help_heading("Filters")
        };
        let date = |name: &str, help| {
            flag(name.to_owned(), help).value_name("DATE").value_parser(parse_time)
        };
        let filter = |key: &Key| {
            let flag = flag(key.name(), key.help).value_name("VALUE").action(ArgAction::Append);
            match *key {
                KIND => flag.value_parser(names_of::<Kind>()),
                VERDICT => flag.value_parser(names_of::<Verdict>()).hide_possible_values(true),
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
        let given = |key: &Key| {
            let wanted = matches.get_many::<String>(&key.name())?.cloned().collect();
            Some(Match { key: *key, wanted, values: Vec::new() })
        };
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
pub fn key_parser() -> impl TypedValueParser<Value = Key> {
    let names = KEYS.iter().map(|key| PossibleValue::new(key.name()).alias(key.column));
    PossibleValuesParser::new(names).try_map(|name| Key::named(&name).ok_or("no such key"))
}

/// A day or a time, in UTC unless it names a zone.
pub fn parse_time(text: &str) -> Result<Time, &'static str> {
    let text = text.replacen(' ', "T", 1);
    let endings = ["T00:00:00Z", ":00Z", "Z", ""];
    let time =
        endings.into_iter().find_map(|ending| format!("{text}{ending}").parse::<Time>().ok());
    match time {
        // Without the test of the year, 01-02-03 would pass for the year 1.
        Some(time) if text.find('-') == Some(4) => Ok(time),
        _ => Err("write it as 2025-01-31 or 2025-01-31T12:00:00Z"),
    }
}
