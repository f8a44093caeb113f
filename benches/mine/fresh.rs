//! What is said of a guilty PR when its first comment arrives, an hour later, and in hindsight. Each
//! takes a whole run on the data as it then stood.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rayon::prelude::*;
use synth::containers::Container;
use synth::{Config, LISTS, Time, World};

use crate::support::Sandbox;

/// No rule is tuned on these.
const SEEDS: std::ops::Range<u64> = 391..397;
const INPUTS: [(&str, &str); 2] =
    [("mail alone", "mail"), ("with history and logs", "mail saved logs")];

/// How many PRs were blamed, and how many cleared.
#[derive(Default, Clone, Copy)]
struct Counts {
    blamed: usize,
    cleared: usize,
}

pub fn measure() {
    let mut counts = [[Counts::default(); 3]; INPUTS.len()];
    let mut guilty = 0;
    for seed in SEEDS {
        let mut world = synth::generate(&Config::varied(seed));
        // Reviews and updates bear on no verdict, and are most of the mail.
        world.mails.retain(|mail| {
            ["\nllvm-ci wrote", "\nAuthor:"].iter().any(|start| mail.body.starts_with(start))
                || mail.body.contains(" created ")
        });
        let arrivals = arrivals(&world);
        guilty += arrivals.len();
        let hindsight = mine(&world);
        let judge = |(pr, arrival): (&i64, &Time)| {
            let [at_once, later] =
                [0, 1].map(|hours| mine(&world.until(*arrival + TimeDelta::hours(hours))));
            [&at_once, &later, &hindsight]
                .map(|sandbox| [0, 1].map(|input| verdicts(sandbox, input, *pr)))
        };
        for times in arrivals.par_iter().map(judge).collect::<Vec<_>>() {
            for (time, inputs) in times.iter().enumerate() {
                for (input, verdicts) in inputs.iter().enumerate() {
                    let own = &mut counts[input][time];
                    own.blamed += usize::from(verdicts.iter().any(|verdict| verdict == "related"));
                    own.cleared +=
                        usize::from(verdicts.iter().all(|verdict| verdict == "unrelated"));
                }
            }
        }
    }
    println!(
        "\n| of {guilty} guilty PRs | on arrival | an hour later | in hindsight |\n|---|---|---|---|"
    );
    for ((name, _), counts) in INPUTS.iter().zip(counts) {
        let row = |count: fn(Counts) -> usize| {
            counts
                .map(|own| format!("{:.1}%", 100.0 * count(own) as f64 / guilty as f64))
                .join(" | ")
        };
        println!("| blamed, {name} | {} |", row(|own| own.blamed));
        println!("| cleared, {name} | {} |", row(|own| own.cleared));
    }
}

/// When each PR first drew a comment about what it broke.
fn arrivals(world: &World) -> BTreeMap<i64, Time> {
    let own = world.failures.iter().rev().filter(|failure| failure.caused_by_pr);
    own.filter_map(|failure| Some((failure.pr?, failure.time))).collect()
}

/// Gives a dataset for each of the `INPUTS`, named by its position.
fn mine(world: &World) -> Sandbox {
    let sandbox = Sandbox::new();
    for list in LISTS {
        sandbox
            .write(&format!("mail/{list}"), Container::Pipermail.write_all(world.on(list), list));
    }
    synth::history::write(world, 0, &sandbox.path("saved")).expect("history can be written");
    synth::history::write_logs(world, 0, 0, &sandbox.path("logs")).expect("logs can be written");
    for (position, (_, inputs)) in INPUTS.iter().enumerate() {
        sandbox.ok(&format!("mine {inputs} -o {position} --threads 1"));
    }
    sandbox
}

/// Of the comments on a PR.
fn verdicts(sandbox: &Sandbox, input: usize, pr: i64) -> Vec<String> {
    let rows = sandbox.json(&format!("list {input} --pr {pr} --columns verdict"));
    let verdict = |row: &serde_json::Value| row["verdict"].as_str().unwrap_or_default().to_owned();
    rows.as_array().into_iter().flatten().map(verdict).collect()
}
