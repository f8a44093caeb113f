//! From a number to its failures: filters, formats, gaps and narrow terminals.

use serde_json::json;

use crate::cases::mined;
use crate::support::*;

fn sample() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data");
    sandbox
}

fn count(sandbox: &Sandbox, filters: &str) -> usize {
    sandbox.json(&format!("list {filters}")).as_array().unwrap().len()
}

#[test]
fn the_values_of_a_row_give_exactly_its_failures() {
    let sandbox = sample();
    for keys in ["target,verdict", "week,builder", "incident", "pr", "suite,month"] {
        let rows = sandbox.stats(&format!("--by {keys}"));
        for row in rows.iter().step_by(rows.len() / 5).chain(rows.last()) {
            let mut command = sandbox.command("list --format json");
            for key in keys.split(',') {
                command.args([
                    format!("--{key}"),
                    row[key].as_str().map_or(row[key].to_string(), str::to_owned),
                ]);
            }
            let listed: Vec<serde_json::Value> =
                serde_json::from_str(&finish(&mut command).out).unwrap();
            assert_eq!(row["failures"], listed.len(), "{row}");
            assert_eq!(
                ["related", "unrelated", "unknown"]
                    .map(|verdict| row[verdict].as_u64().unwrap())
                    .iter()
                    .sum::<u64>(),
                listed.len() as u64
            );
        }
    }
}

#[test]
fn filters_take_any_case_wildcards_and_exclusions_but_an_exact_value_wins() {
    let sandbox = Sandbox::new();
    let builders = ["lldb-a", "LLDB-A", "lldb-*", "clang"];
    sandbox.write(
        "mail",
        volume(
            &builders
                .iter()
                .zip(1..)
                .map(|(builder, number)| report(number, builder, &compile_error(builder)))
                .collect::<Vec<_>>(),
        ),
    );
    sandbox.ok("mine mail");
    for (filters, expected) in [
        ("", json!([4, 3, 2, 1])),
        ("--builder lldb-a", json!([1])),
        ("--builder Lldb-A", json!([2, 1])),
        ("--builder lldb-*", json!([3])),
        ("--builder l?db*", json!([3, 2, 1])),
        ("--not builder=l* --kind COMP*", json!([4])),
        ("--not test=x --not pr=2 --grep LLDB-a", json!([1])),
        ("--grep a.CPP --since 2025-01 --until 7d --top 1", json!([4])),
    ] {
        assert_eq!(
            json!(column(sandbox.json(&format!("list {filters}")).as_array().unwrap(), "pr")),
            expected,
            "{filters}"
        );
    }
    sandbox.run("list --not bilder=x").exits(2).warns("did you mean `builder`");
    sandbox.run("list --not kind=compil").exits(2).warns("did you mean `compile`");
    sandbox.ok("list --since 7d").warns("the newest mail is from 2025-01-01");
    Sandbox::new().run("list").exits(2).warns("run `buildsift mine");

    let sandbox = sample();
    assert_eq!(
        count(&sandbox, "--target ARM") + count(&sandbox, "--not target=ARM"),
        count(&sandbox, "")
    );
    assert!(count(&sandbox, "--target Mips") > count(&sandbox, "--target Mips --not target=ARM"));
}

#[test]
fn a_files_ending_gives_its_format_and_a_spreadsheets_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", volume(&[report(1, "=b", &compile_error("\"a\" b"))]));
    sandbox.ok("list mail -o a.tsv");
    let text = sandbox.read("a.tsv");
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split('\t').collect()).collect();
    assert!(
        lines.len() == 2 && lines[0].len() == lines[1].len() && lines[1].contains(&"'=b"),
        "{text}"
    );
    sandbox.ok("stats mail --by kind -o a.md");
    assert!(sandbox.read("a.md").starts_with("| kind | failures |"));
    sandbox
        .run("stats mail --by kind -o a.XLSX")
        .exits(2)
        .warns("csv, tsv, json, parquet and markdown");
}

#[test]
fn tables_fit_the_width() {
    let sandbox = sample();
    for line in [
        "list",
        "incidents",
        "stats --by builder,test",
        "stats --by author",
        "stats --by signature",
        "stats",
        "stats --flaky",
        "stats --by week",
        "stats --by verdict",
        "stats --by evidence",
        "stats --by builder",
        "stats --by target,month",
        "stats --by author --since 2025-03-25 --against previous",
        "incidents --by builder",
        "mine ~/data",
    ] {
        let run = finish(sandbox.command(line).env("COLUMNS", "80")).exits(0);
        assert!(
            run.out.lines().count() > 1 && run.out.lines().all(|line| line.chars().count() <= 80),
            "{}",
            run.out
        );
    }
    let sorted =
        finish(sandbox.command("stats --by builder,test --sort authors").env("COLUMNS", "80"));
    assert!(sorted.out.lines().next().unwrap().contains("authors"), "{}", sorted.out);
    let csv = |columns| finish(sandbox.command("list --format csv").env("COLUMNS", columns)).out;
    assert_eq!(csv("80"), csv("999"));
}

#[test]
fn a_missing_week_is_named_and_leaves_the_rate_per_build_alone() {
    let sandbox = mined("steady-builder.txt");
    let is_near_ten =
        |row: &serde_json::Value| (row["per_1000_builds"].as_f64().unwrap() - 10.0).abs() < 0.5;
    let weeks = sandbox.stats("out --by builder,week");
    assert!(weeks.len() > 1 && weeks.iter().all(is_near_ten));

    // One report in 100 builds, every 5 hours, but for the week of the 13th.
    let steady =
        (0..200).map(|step| 5 * step).filter(|hour| !(288..456).contains(hour)).map(|hour| {
            let mut mail = report(hour, "b", "");
            mail.body =
                mail.body.replace(&format!("/builds/{hour}"), &format!("/builds/{}", 20 * hour));
            mail
        });
    sandbox.write("mail", volume(&steady.collect::<Vec<_>>()));
    sandbox.ok("mine mail").warns("no mail in the week of 2025-01-13");
    assert_eq!(
        pick(&sandbox.table("buildsift-out/coverage")[2], &["list", "messages"]),
        json!(["llvm-commits", 0])
    );
    assert!(is_near_ten(&sandbox.stats("--by builder")[0]));
    for line in ["stats --by kind", "list", "incidents", "report", "explain 285"] {
        sandbox.ok(line).warns("2025-01-13");
    }
    assert_eq!(sandbox.ok("list --since 2025-01-20").err, "");
}

#[test]
fn a_rate_of_few_sorts_last_and_clipped_columns_say_so() {
    let sandbox = sample();
    let rows = sandbox.stats("--by author --sort notified_rate --until 2025-03-20");
    let is_sound: Vec<bool> =
        rows.iter().map(|row| row["merged_prs"].as_i64() >= Some(10)).collect();
    assert!(is_sound[0] && is_sound.contains(&false) && is_sound.is_sorted_by(|a, b| a >= b));
    sandbox
        .ok("stats --by author --sort notified_rate --kind test")
        .prints("minimum of 10")
        .prints("whatever the filters on failures");
    let row = &sandbox.stats("--by kind --since 2025-03-20")[0];
    assert!(
        row["first_ever"].as_str() < Some("2025-03-20")
            && row["first_seen"].as_str() > Some("2025-03-20")
    );
}
