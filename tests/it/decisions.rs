//! The tables that people decide by, and the dates that each output states.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::counts::fleet_with_logs;
use crate::story::*;
use crate::support::*;

fn rows(sandbox: &Sandbox, line: &str, columns: &[&str]) -> Value {
    sandbox.json(line).as_array().unwrap().iter().map(|row| pick(row, columns)).collect()
}

/// A PR that breaks the file that it changes, and is reverted.
fn breakage(story: Story, pr: i64, reverted: i64, builders: &[&str]) -> Story {
    let log = compile_error(&format!("error {pr}")).replace("a.cpp", &format!("{pr}.cpp"));
    let story = story.merge(pr, &format!("llvm/lib/{pr}.cpp")).revert(reverted, pr);
    builders.iter().fold(story, |story, builder| story.report(pr, builder, &log))
}

/// Main is broken in the hours 30 to 42, by two PRs, and from 66 to 102.
fn three_breakages() -> Sandbox {
    let story = breakage(Story::with_quiet_weeks(), 30, 39, &["a"]);
    let story = breakage(breakage(story, 36, 42, &["b"]), 66, 102, &["a"]);
    let late = compile_error("error 66").replace("a.cpp", "66.cpp");
    let story = story.merge(68, "llvm/lib/other.cpp").report(68, "b", &late);
    story
        .merge(200, "llvm/docs/a.rst")
        .report(200, "noisy", &test_failure("LLVM :: a.ll", "x"))
        .mine()
}

#[test]
fn broken_time_counts_overlaps_once_and_reaches_into_days_with_no_report() {
    let sandbox = three_breakages();
    assert_eq!(
        rows(
            &sandbox,
            "incidents --by day --until 2025-01-07",
            &["day", "incidents", "broken_share"]
        ),
        json!([
            ["2025-01-02", 2, 0.5],
            ["2025-01-03", 1, 0.25],
            ["2025-01-04", 0, 1.0],
            ["2025-01-05", 0, 0.25],
            ["2025-01-06", 0, 0.0],
        ])
    );
    let chosen = "incidents --by day --day 2025-01-02 --day 2025-01-04 --day 2025-01-05 --not day=2025-01-05";
    assert_eq!(
        rows(&sandbox, chosen, &["day", "broken_share"]),
        json!([["2025-01-02", 0.5], ["2025-01-04", 1.0]])
    );
    let against = "incidents --since 2025-01-04 --until 2025-01-06 --against previous";
    assert_eq!(
        rows(
            &sandbox,
            against,
            &["incidents", "incidents_before", "broken_share", "broken_share_before"]
        ),
        json!([[0, 3, 0.625, 0.375]])
    );
    sandbox.ok(against).prints("62.5%").prints("The period before runs from 2025-01-02");
    assert_eq!(
        rows(&sandbox, &format!("{against} --by state"), &["state", "incidents_before"]),
        json!([["repaired", 3]])
    );
    let of_one = "incidents --by month --builder b --since 2025-01-02 --until 2025-01-03";
    assert_eq!(rows(&sandbox, of_one, &["broken_share"]), json!([[0.25]]));
    sandbox.run(&format!("{against} --by week")).exits(2).warns("already compares");

    // Without commit mail no repair can be seen, so the share is unknown.
    sandbox.write("reports", reports(1..40));
    let shares = rows(&sandbox, "incidents reports --by day", &["broken_share"]);
    assert_eq!(shares, json!([[null], [null]]));
}

#[test]
fn time_that_only_build_history_covers_is_not_counted_as_healthy() {
    let story = breakage(Story::default().merge(24, "llvm/lib/a.cpp"), 30, 36, &["a"]);
    let sandbox = story.merge(48, "llvm/lib/a.cpp").builds("a", 100, &[0; 100]).mine();
    assert_eq!(rows(&sandbox, "incidents --by month", &["broken_share"]), json!([[0.25]]));
}

#[test]
fn a_builder_has_what_it_caught_beside_whom_it_bothered() {
    let sandbox = three_breakages();
    let columns =
        ["builder", "incidents", "caught_first", "caught_alone", "reports", "innocent_reports"];
    assert_eq!(
        rows(&sandbox, "incidents --by builder", &columns),
        json!([["a", 2, 2, 1, 2, 0], ["b", 2, 1, 1, 2, 1], ["noisy", 0, 0, 0, 1, 1]])
    );
    // A filter doesn't make a builder the first, or the only one.
    assert_eq!(
        rows(&sandbox, "incidents --by builder --builder b", &columns),
        json!([["b", 2, 1, 1, 2, 1]])
    );
    sandbox.ok("incidents --by builder").prints("caught_alone").prints("Without logs");
}

#[test]
fn shares_and_states_add_up_on_a_fleet() {
    let sandbox = fleet_with_logs();
    let flakes = sandbox.json("list --flaky").as_array().unwrap().len() as f64;
    for order in ["", "--sort failures", "--sort prs --top 5", "--by builder"] {
        let (rows, mut so_far) = (sandbox.stats(&format!("--flaky {order}")), 0.0);
        for row in &rows {
            let failures = row["failures"].as_f64().unwrap();
            so_far += failures;
            let near =
                |name: &str, part: f64| (row[name].as_f64().unwrap() - part / flakes).abs() < 1e-9;
            assert!(near("share", failures) && near("cumulative_share", so_far), "{order}: {row}");
        }
        assert!(rows.len() >= 5 && (so_far == flakes) != order.contains("--top"));
    }
    // A failure has several kinds of evidence, so their shares can't be added.
    let overlapping = &sandbox.stats("--flaky --by evidence")[0];
    assert!(overlapping["share"].is_f64() && overlapping.get("cumulative_share").is_none());

    let incidents = sandbox.table("buildsift-out/incidents");
    let by_state = sandbox.json("incidents --by state");
    assert!(by_state.as_array().unwrap().len() > 1);
    for row in by_state.as_array().unwrap() {
        let listed = sandbox.json(&format!("incidents --state {}", row["state"].as_str().unwrap()));
        let stored = incidents.iter().filter(|own| own["state"] == row["state"]).count();
        assert!(row["incidents"] == stored && listed.as_array().unwrap().len() == stored, "{row}");
    }
    let by_builder = sandbox.json("incidents --by builder");
    let sum = |name: &str| {
        column(by_builder.as_array().unwrap(), name).iter().flat_map(Value::as_u64).sum::<u64>()
    };
    let with_failures = || incidents.iter().filter(|own| own["failures"] != 0);
    assert_eq!(sum("caught_first") as usize, with_failures().count());
    assert_eq!(
        sum("caught_alone") as usize,
        with_failures().filter(|own| own["builders"] == 1).count()
    );
    assert_eq!(sandbox.stats("")[0]["innocent_reports"], sum("innocent_reports"));
}

#[test]
fn each_output_states_its_dates_and_whether_they_reach_past_the_data() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..240));
    sandbox.ok("mine mail");
    let past = "reaches past the data, which runs from 2025-01-01 to 2025-01-10";
    for command in ["stats", "stats --by builder", "list", "incidents", "outages"] {
        sandbox.ok(command).prints("This covers 2025-01-01 to 2025-01-10, in UTC.");
        let within = format!("{command} --since 2025-01-03 --until 2025-01-05");
        sandbox.ok(&within).prints("This covers 2025-01-03 to 2025-01-04, in UTC.");
        sandbox.ok(&format!("{command} --since 7d")).prints(past);
        sandbox
            .ok(&format!("{command} --month 2025-01 --format csv"))
            .warns("to 2025-01-31")
            .warns(past);
        assert!(!sandbox.ok(&format!("{command} --format csv")).err.contains("This covers"));
    }
    sandbox.ok("stats --since 2030-01-01").prints("the time from 2030-01-01 on").prints(past);
    sandbox.ok("stats --until 2020-01-01").prints("the time up to 2019-12-31").prints(past);
    sandbox.ok("report --since 2024-12-01 -o page.html");
    assert!(sandbox.read("page.html").contains(past));
    assert!(!sandbox.ok("digest").prints("2025-01-04 to 2025-01-10").out.contains("reaches past"));
    sandbox.ok("digest --until 2025-01-15").prints(past);
    sandbox.run("digest --since 7d").exits(2).warns("which is from 2025-01-10");

    // The mail stops three days ago, so `7d` covers only four, and a digest's own week covers seven.
    let now = synth::Time::from(std::time::SystemTime::now());
    let recent =
        |days: i64| synth::Mail { time: now - TimeDelta::days(days), ..report(days, "b", "") };
    sandbox.write("recent", volume(&Vec::from_iter((3..20).rev().map(recent))));
    for command in ["stats", "digest"] {
        sandbox.ok(&format!("{command} recent --since 7d")).prints("reaches past the data");
    }
    assert!(!sandbox.ok("digest recent").prints("covers 7 days").out.contains("reaches past"));
}

#[test]
fn an_owners_digest_tells_each_thing_once_and_then_its_end() {
    let sandbox = Sandbox::new();
    let broken = |story: Story, pr: i64, builder: &str| {
        let log = compile_error(&format!("error {pr}")).replace("a.cpp", &format!("{pr}.cpp"));
        story.merge(pr, &format!("llvm/lib/{pr}.cpp")).report(pr, builder, &log)
    };
    let news = |story: &Story| {
        sandbox.write("mail", volume(&story.mails));
        sandbox.ok("digest mail --builder mine --only-new told.json").out
    };
    let story = broken(broken(Story::default(), 30, "mine"), 32, "theirs");
    let first = news(&story);
    assert!(
        first.contains("[PR 30]") && !first.contains("PR 32") && !first.contains("None."),
        "{first}"
    );
    assert!(news(&story).contains("Nothing is new"));

    // The next digest comes after more than a week, and misses nothing between.
    let story = broken(story.revert(100, 30), 60, "mine").merge(600, "llvm/lib/z.cpp");
    let later = news(&story);
    let (new, ended) = later.split_once("## Incidents that have ended").unwrap();
    assert!(new.contains("[PR 60]") && !new.contains("PR 30"), "{later}");
    assert!(ended.contains("[PR 30]") && ended.contains("Reverted after 2.9 days"), "{later}");
    assert!(news(&story).contains("Nothing is new"));

    // Users keep these files, so the first form has to stay readable.
    let id = &sandbox.json("incidents mail --pr 60")[0]["incident_id"];
    let first_form = json!({
        "buildsift_digest": 1, "until": "2025-01-02T00:00:00Z", "incidents": { id.as_str().unwrap(): false },
        "outages": {}, "listed": { "noisy_builders": [] },
    });
    sandbox.write("told.json", first_form.to_string());
    let again = news(&story);
    assert!(again.contains("[PR 30]") && !again.contains("PR 60"), "{again}");

    let told = sandbox.read("told.json");
    sandbox.write("notes.json", "{}");
    sandbox
        .run("digest mail --only-new notes.json")
        .exits(2)
        .warns("notes.json")
        .warns("left alone");
    sandbox
        .run("digest mail --only-new told.json -o told.json")
        .exits(2)
        .warns("a file of its own");
    // What couldn't be written doesn't count as told.
    sandbox.run("digest mail --only-new told.json -o notes.json/week.md").exits(2);
    assert_eq!([sandbox.read("notes.json"), sandbox.read("told.json")], ["{}".to_owned(), told]);
}

#[test]
fn the_short_help_has_the_common_options_and_the_long_one_has_headings() {
    let sandbox = Sandbox::new();
    let options =
        |help: &str| help.lines().filter(|line| line.trim_start().starts_with('-')).count();
    let (short, long) =
        (sandbox.ok("stats -h").prints("--builder").out, sandbox.ok("stats --help").out);
    assert!(options(&short) <= 20 && options(&long) > 50, "{short}");
    let groups =
        Vec::from_iter(regex::Regex::new(r"(?m)^\w.*:$").unwrap().split(&long).map(options));
    assert!(groups.iter().all(|count| *count <= 10), "{groups:?}");
}
