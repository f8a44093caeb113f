//! One filter: from the values that a user typed to those that the tables hold.

use chrono::NaiveDate;
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::keys::{AUTHOR, KIND, Key, PR, Scope, VERDICT};
use crate::bots::links::pull_request_named;
use crate::model::Repository;
use crate::tables::is_among;
use crate::text::{closest, wildcards};

/// What stands for null, as a table shows it and as JSON does.
const NULL_NAMES: [&str; 3] = ["-", "null", ""];

/// The values that a key may have, or may not.
#[derive(Debug, Clone)]
pub struct Match {
    pub key: Key,
    /// As the user typed them.
    pub wanted: Vec<String>,
    pub is_negated: bool,
    /// As the tables spell them. [`Match::resolve`] finds them.
    values: Vec<String>,
    takes_null: bool,
}

impl Match {
    pub fn typed(key: Key, wanted: Vec<String>, is_negated: bool) -> Self {
        Match { key, wanted, is_negated, values: Vec::new(), takes_null: false }
    }

    pub fn is(key: Key, value: impl ToString) -> Self {
        Match::is_among(key, vec![value.to_string()])
    }

    pub fn is_among(key: Key, values: Vec<String>) -> Self {
        Match { values: values.clone(), ..Match::typed(key, values, false) }
    }

    /// Whether nothing in the input has any of the values.
    pub fn finds_nothing(&self) -> bool {
        self.values.is_empty() && !self.takes_null
    }

    /// Finds the values that are meant. Returns a warning for each that isn't `known`.
    pub fn resolve(&mut self, mut known: Vec<String>, home: Option<&Repository>) -> Vec<String> {
        known.extend(["yes", "no"].map(str::to_owned).into_iter().filter(|_| self.key.is_flag()));
        let mut warnings = Vec::new();
        for typed in &self.wanted {
            let wanted = match self.key {
                PR => match pull_request_named(typed) {
                    Some((named, pr))
                        if named
                            .as_deref()
                            .is_none_or(|named| Some(named) == home.map(Repository::path)) =>
                    {
                        pr.to_string()
                    }
                    _ => typed.clone(),
                },
                AUTHOR if !known.contains(typed) => typed.trim_start_matches('@').to_owned(),
                Key { scope: Scope::Time(period), .. } => {
                    period.named(typed).map_or(typed.clone(), |start| start.to_string())
                }
                _ => typed.clone(),
            };
            // GitHub's logins are the same in any case.
            let is_exact = |value: &&String| {
                **value == wanted
                    || (self.key == AUTHOR && value.to_lowercase() == wanted.to_lowercase())
            };
            let mut found: Vec<&String> = known.iter().filter(is_exact).collect();
            if found.is_empty() && NULL_NAMES.contains(&wanted.as_str()) {
                self.takes_null = true;
                continue;
            }
            if found.is_empty() {
                let is_match = wildcards(&wanted);
                found.extend(known.iter().filter(|value| is_match(value)));
            }
            if found.is_empty() {
                warnings.push(no_such_value(self.key, &wanted, &known));
            }
            self.values.extend(found.into_iter().cloned());
        }
        warnings
    }

    /// Whether a day passes. Only a filter on a period can stop one, and that needs no failure on it.
    pub fn lets_through(&self, day: NaiveDate) -> bool {
        let Scope::Time(period) = self.key.scope else { return true };
        let mut named =
            self.wanted.iter().chain(&self.values).filter_map(|text| period.named(text));
        named.any(|start| Some(start) == period.start(day)) != self.is_negated
    }

    /// Whether the key's column has one of the values. It is never null.
    pub fn test(&self) -> Expr {
        let column = || col(self.key.column);
        let is_wanted = if self.key == PR {
            is_among(
                column(),
                &Vec::<i64>::from_iter(self.values.iter().flat_map(|value| value.parse())),
            )
        } else if self.key.is_time() {
            let days = self.values.iter().flat_map(|value| value.parse::<NaiveDate>());
            is_among(
                column().cast(DataType::Int64),
                &Vec::from_iter(days.map(|day| i64::from(day.to_epoch_days()))),
            )
        } else {
            is_among(column(), &self.values)
        };
        is_wanted.fill_null(lit(self.takes_null))
    }
}

fn no_such_value(key: Key, wanted: &str, known: &[String]) -> String {
    let mut warning = format!("nothing in the input has the {} `{wanted}`", key.name());
    // Kinds and verdicts were checked when the arguments were parsed, and a similar PR number is no
    // help.
    if ![KIND, VERDICT, PR].contains(&key)
        && !key.is_time()
        && let Some(value) = closest(wanted, known.iter().map(String::as_str))
    {
        warning += &format!("; did you mean `{value}`?");
    }
    warning
}
