//! Statistics against a naive calculation, and `stats`' formats.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Weekday;
use serde_json::{Value, json};
use synth::{Config, Failure, Pr, Time, World};

use crate::support::*;

fn mined() -> (Sandbox, World) {
    let (sandbox, world) = Sandbox::with(&Config { prs_a_week: 150, ..Config::small(3) });
    sandbox.ok("mine mail -o out");
    (sandbox, world)
}

fn pr_of<'a>(world: &'a World, failure: &Failure) -> &'a Pr {
    world.prs.iter().find(|pr| Some(pr.number) == failure.pr).unwrap()
}

/// The values of a key for a PR at a time, or for a failure.
fn key_values(key: &str, pr: &Pr, time: Time, failure: Option<&Failure>) -> Vec<Option<String>> {
    let listed = |items: &[&str]| {
        if items.is_empty() {
            vec![None]
        } else {
            items.iter().map(|item| Some(item.to_string())).collect()
        }
    };
    match key {
        "author" => vec![pr.author.clone().map(|author| author.0)],
        "target" => listed(&pr.targets),
        "project" => listed(&pr.projects),
        "day" => vec![Some(time.date_naive().to_string())],
        "week" => vec![Some(time.date_naive().week(Weekday::Mon).first_day().to_string())],
        "month" => vec![Some(time.format("%Y-%m-01").to_string())],
        "builder" => vec![Some(failure.unwrap().builder.clone())],
        "kind" => vec![Some(failure.unwrap().kind.into())],
        "test" => vec![failure.unwrap().test.clone()],
        _ => unreachable!(),
    }
}

fn combinations(
    keys: &[&str],
    pr: &Pr,
    time: Time,
    failure: Option<&Failure>,
) -> Vec<Vec<Option<String>>> {
    keys.iter().fold(vec![vec![]], |so_far, key| {
        let values = key_values(key, pr, time, failure);
        so_far
            .iter()
            .flat_map(|start| {
                values.iter().map(move |value| [start.clone(), vec![value.clone()]].concat())
            })
            .collect()
    })
}

#[derive(Clone, Copy)]
struct Filter {
    flags: &'static str,
    time: fn(Time) -> bool,
    pr: fn(&Pr) -> bool,
    failure: fn(&Failure) -> bool,
}

const NONE: Filter = Filter { flags: "", time: |_| true, pr: |_| true, failure: |_| true };

fn assert_equals_naive(sandbox: &Sandbox, world: &World, keys: &[&str], filter: Filter) {
    let mut groups: BTreeMap<Vec<_>, (Vec<&Failure>, Vec<&Pr>)> = BTreeMap::new();
    for failure in world
        .failures
        .iter()
        .filter(|failure| (filter.failure)(failure) && (filter.time)(failure.time))
    {
        for key in combinations(keys, pr_of(world, failure), failure.time, Some(failure))
            .into_iter()
            .filter(|_| (filter.pr)(pr_of(world, failure)))
        {
            groups.entry(key).or_default().0.push(failure);
        }
    }
    let has_rates = !keys.iter().any(|key| ["builder", "kind", "test"].contains(key));
    for pr in world
        .prs
        .iter()
        .filter(|pr| has_rates && (filter.pr)(pr) && pr.merged_at.is_some_and(filter.time))
    {
        combinations(keys, pr, pr.merged_at.unwrap(), None)
            .into_iter()
            .for_each(|key| groups.entry(key).or_default().1.push(pr));
    }

    let rows = sandbox.stats(&format!("out --by {} {}", keys.join(","), filter.flags));
    assert!(rows.len() == groups.len() && !rows.is_empty(), "{keys:?} {}", filter.flags);
    for row in &rows {
        let (failures, merged) = &groups
            [&keys.iter().map(|key| row[key].as_str().map(str::to_owned)).collect::<Vec<_>>()];
        let distinct = |of: &dyn Fn(&Failure) -> Option<String>| {
            failures.iter().filter_map(|failure| of(failure)).collect::<BTreeSet<_>>().len()
        };
        let times = || failures.iter().map(|failure| failure.time);
        let kinds = failures.iter().map(|failure| failure.kind);
        let top_kind = kinds.clone().min_by_key(|kind| {
            (usize::MAX - kinds.clone().filter(|other| other == kind).count(), *kind)
        });
        assert_eq!(
            pick(
                row,
                &["failures", "prs", "builders", "authors", "first_seen", "last_seen", "top_kind"]
            ),
            json!([
                failures.len(),
                distinct(&|f| f.pr.map(|pr| pr.to_string())),
                distinct(&|f| Some(f.builder.clone())),
                distinct(&|f| pr_of(world, f).author.clone().map(|author| author.0)),
                iso(times().min()),
                iso(times().max()),
                top_kind
            ])
        );
        assert_eq!(row.get("merged_prs").is_some(), has_rates);
        if has_rates {
            let notified = merged
                .iter()
                .filter(|pr| {
                    world.failures.iter().any(|f| f.pr == Some(pr.number) && (filter.failure)(f))
                })
                .count();
            let reverted = merged.iter().filter(|pr| pr.reverted_at.is_some()).count();
            assert_eq!(
                pick(row, &["merged_prs", "notified_prs", "reverted_prs"]),
                json!([merged.len(), notified, reverted])
            );
            let (hits, total, z) = (notified as f64, merged.len() as f64, 1.959964_f64);
            let bound = |sign: f64| {
                (hits
                    + z * z / 2.0
                    + sign * z * (hits * (total - hits) / total + z * z / 4.0).sqrt())
                    / (total + z * z)
            };
            for (name, expected) in [
                ("notified_rate", hits / total),
                ("rate_low", bound(-1.0)),
                ("rate_high", bound(1.0)),
            ] {
                assert!(
                    row[name]
                        .as_f64()
                        .map_or(merged.is_empty(), |actual| (actual - expected).abs() < 1e-6),
                    "{name} in {row}"
                );
            }
        }
    }
}

#[test]
fn keys_pairs_and_filters_equal_a_naive_calculation() {
    let (sandbox, world) = mined();
    for keys in [
        "builder",
        "target",
        "author",
        "project",
        "day",
        "week",
        "month",
        "kind",
        "test",
        "target,kind",
        "week,author",
        "project,target",
    ] {
        assert_equals_naive(&sandbox, &world, &keys.split(',').collect::<Vec<_>>(), NONE);
    }
    for filter in [
        Filter {
            flags: "--since 2025-03-06 --until 2025-03-17",
            time: |time| (1_741_219_200..1_742_169_600).contains(&time.timestamp()),
            ..NONE
        },
        Filter {
            flags: "--kind compile --kind link",
            failure: |failure| ["compile", "link"].contains(&failure.kind),
            ..NONE
        },
        Filter {
            flags: "--target AMDGPU --target ARM --target Mips",
            pr: |pr| pr.targets.iter().any(|t| ["AMDGPU", "ARM"].contains(t)),
            ..NONE
        },
        Filter {
            flags: "--author sim-dev-0 --kind test",
            pr: |pr| pr.author.as_ref().is_some_and(|author| author.0 == "Sim-Dev-0"),
            failure: |failure| failure.kind == "test",
            ..NONE
        },
    ] {
        for key in ["builder", "author", "week"] {
            assert_equals_naive(&sandbox, &world, &[key], filter);
        }
    }
}

#[test]
fn every_key_accounts_for_every_failure_and_the_stored_tables_agree() {
    let (sandbox, world) = mined();
    for key in [
        "worker",
        "arch",
        "os",
        "source",
        "status",
        "step",
        "rule",
        "failing-target",
        "origin",
        "build-target",
        "file",
        "signature",
        "verdict",
    ] {
        let rows = sandbox.stats(&format!("out --by {key}"));
        let counts: Vec<u64> = rows.iter().map(|row| row["failures"].as_u64().unwrap()).collect();
        assert_eq!(counts.iter().sum::<u64>(), world.failures.len() as u64, "{key}");
        assert!(counts.is_sorted_by(|a, b| a >= b) && rows[0].get(key.replace('-', "_")).is_some());
    }
    for key in ["builder", "target", "author"] {
        sandbox.ok(&format!("stats mail --by {key} -o stats.parquet"));
        assert_eq!(sandbox.table("stats"), sandbox.table(&format!("out/by_{key}")));
    }
}

#[test]
fn the_reverted_rate_is_null_without_commit_mail() {
    let rows = Sandbox::new().stats("~/data/real --by verdict");
    let rates: Vec<_> =
        rows.iter().map(|row| pick(row, &["judged_prs", "reverted_rate"])).collect();
    assert_eq!(rates, [json!([3, null])]);
}

#[test]
fn verdicts_are_counted_and_each_pr_falls_under_its_strongest() {
    let (sandbox, world) = mined();
    let failures = sandbox.table("out/failures");
    let strongest = |pr: &Pr| {
        ["related", "unknown", "unrelated"].into_iter().find(|verdict| {
            failures.iter().any(|row| row["pr"] == pr.number && row["verdict"] == *verdict)
        })
    };
    for row in sandbox.stats("out --by verdict") {
        let prs: Vec<&Pr> =
            world.prs.iter().filter(|pr| strongest(pr) == row["verdict"].as_str()).collect();
        assert_eq!(
            pick(&row, &["judged_prs", "reverted_prs"]),
            json!([prs.len(), prs.iter().filter(|pr| pr.reverted_at.is_some()).count()])
        );
    }
    let total = |name: &str| {
        sandbox.stats("out --by author").iter().map(|row| row[name].as_u64().unwrap()).sum::<u64>()
            as usize
    };
    assert_eq!(
        total("unrelated"),
        failures.iter().filter(|row| row["verdict"] == "unrelated").count()
    );
    assert_eq!(total("related"), failures.iter().filter(|row| row["verdict"] == "related").count());
    assert_eq!(
        total("related_prs"),
        world
            .prs
            .iter()
            .filter(|pr| pr.merged_at.is_some() && strongest(pr) == Some("related"))
            .count()
    );
}

#[test]
fn a_builders_rate_counts_reports_after_its_first_over_the_span_of_them_all() {
    let sandbox = Sandbox::new();
    let log = |number| if number == 300 { String::new() } else { compile_error("x") };
    let busy = [100, 200, 300, 400, 600].map(|number| report(number, "busy", &log(number)));
    sandbox
        .write("mail", volume(busy.iter().chain(&[report(1, "rare", ""), report(9, "rare", "")])));
    let rates = |flags| {
        sandbox
            .stats(&format!("mail --by builder {flags}"))
            .iter()
            .map(|row| pick(row, &["build_span", "per_1000_builds"]))
            .collect::<Value>()
    };
    assert_eq!(rates(""), json!([[500, 8.0], [null, null]]));
    assert!(!sandbox.ok("stats mail --by builder").out.contains("per_1000_builds"));
    sandbox.ok("stats mail --by builder --columns builder,per_1000_builds").prints("8.0");
    assert_eq!(rates("--kind compile"), json!([[500, 6.0]]));
    assert_eq!(rates("--builder busy --kind unknown"), json!([[500, 2.0]]));
}

#[test]
fn a_day_with_many_merges_and_no_reports_is_pointed_out() {
    let (sandbox, world) = mined();
    sandbox.ok("stats out --by week").prints(&format!("probably down: {} (", world.outage));
    let days = sandbox.stats("out --by day");
    let quiet: Vec<_> =
        days.iter().filter(|row| row["quiet_days"] == 1).map(|row| row["day"].clone()).collect();
    assert_eq!(quiet, [json!(world.outage.to_string())]);
}

#[test]
fn rates_are_null_without_reports_and_merges_before_the_bot_are_left_out() {
    let (sandbox, world) = (Sandbox::new(), synth::generate(&Config::small(1)));
    let commits: Vec<_> = world
        .on("llvm-commits")
        .filter(|mail| mail.body.contains("New Revision"))
        .cloned()
        .collect();
    sandbox.write("recent", volume(&commits));
    let rows = sandbox.stats("recent --by month");
    assert!(rows[0]["merged_prs"].as_u64() > Some(0) && field(&rows[0], "notified_rate").is_null());
    sandbox.write(
        "old",
        volume(
            &commits
                .into_iter()
                .map(|mail| synth::Mail { time: mail.time - chrono::TimeDelta::days(365), ..mail })
                .collect::<Vec<_>>(),
        ),
    );
    assert_eq!(sandbox.stats("old --by month"), Vec::<Value>::new());
}

#[test]
fn only_a_table_is_cut_unasked_and_pseudonyms_hide_every_name() {
    let (sandbox, _) = mined();
    let rows = sandbox.stats("out --by signature").len();
    sandbox.ok("stats out --by signature").prints(&format!("(the top 20 of {rows} rows)"));
    assert_eq!(
        sandbox.ok("stats out --by signature --format csv").out.split("\r\n").count(),
        rows + 2
    );
    assert_eq!(sandbox.stats("out --by signature --top 3").len(), 3);
    assert!(
        column(&sandbox.stats("out --by target --sort merged_prs"), "merged_prs")
            .is_sorted_by(|a, b| a.as_u64() >= b.as_u64())
    );

    let hidden =
        sandbox.ok("stats out --by author --pseudonyms --format csv").prints("author-1,").out;
    assert!(!hidden.contains("Sim"));
    let counts = |flags| column(&sandbox.stats(&format!("out --by author {flags}")), "failures");
    assert_eq!(counts("--pseudonyms"), counts(""));
    assert_eq!(counts("--pseudonyms --author sim-dev-1"), counts("--author sim-dev-1"));
}
