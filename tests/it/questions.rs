//! The questions of whoever runs the builders, each in one command.

use serde_json::{Value, json};

use crate::support::*;

fn fleet() -> (Sandbox, synth::World) {
    let (sandbox, world) = Sandbox::with(&synth::Config::small(41));
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    sandbox.ok("mine mail saved");
    (sandbox, world)
}

fn sum(rows: &[Value], name: &str) -> i64 {
    assert!(!rows.is_empty(), "no rows have {name}");
    column(rows, name).iter().flat_map(Value::as_i64).sum()
}

#[test]
fn builders_rank_by_their_true_noise_in_every_view() {
    let (sandbox, world) = fleet();
    let true_rate = |name: &Value| {
        let own = world
            .builds
            .iter()
            .filter(|build| *name == build.builder_name() && build.follows_green);
        own.clone().filter(|build| build.failed() && build.breakage.is_none()).count() as f64
            / own.count() as f64
    };
    let rows = sandbox.stats("--by builder");
    for row in &rows {
        let error = row["flake_rate"].as_f64().unwrap() - true_rate(&row["builder"]);
        assert!(error.abs() < 0.03, "{row} is off by {error}");
    }
    assert_ranked_by(&rows, "flake_rate");
    sandbox.ok("stats --by builder").prints("rank by their flake rate");
    let digest = sandbox.json("digest --since 2020-01-01 --until 2030-01-01");
    assert_eq!(digest["noisy_builders"][0]["builder"], rows[0]["builder"]);

    let from_mail = sandbox.stats("mail --by builder");
    assert_ranked_by(&from_mail, "false_alarms");
    sandbox.ok("stats mail --by builder").prints("rank by their false alarms");
    assert!(!sandbox.ok("stats --by builder --target AMDGPU").out.contains("failure_rate"));
}

#[test]
fn totals_periods_and_limits_agree_with_the_rows() {
    let (sandbox, _) = fleet();
    let totals = &sandbox.stats("")[0];
    assert_eq!(totals["failures"], sandbox.table("buildsift-out/failures").len());
    assert_eq!(totals["failures"], sum(&sandbox.stats("--by quarter"), "failures"));
    assert_eq!(sandbox.stats("--builder nobody")[0]["failures"], 0);

    let (now, before) = ("--since 2025-03-17 --until 2025-03-24", "--week 2025-03-10");
    let compared = &sandbox.stats(&format!("{now} --against previous"))[0];
    let earlier = &sandbox.stats(before)[0];
    for name in ["failures", "incidents", "notified_rate", "flake_rate"] {
        assert_eq!(compared[format!("{name}_before")], earlier[name], "{name}");
    }
    let by_test = sandbox.stats(&format!("--by test {now} --against previous"));
    assert_eq!(earlier["failures"], sum(&by_test, "failures_before"));
    assert!(
        field(&sandbox.stats("--since 2025-03-04 --against previous")[0], "failures_before")
            .is_null()
    );
    let digest = sandbox.json(&format!("digest {before}"));
    assert_eq!(pick(&digest, &["first_day", "last_day"]), json!(["2025-03-10", "2025-03-16"]));
    assert_eq!(digest["totals"]["failures"], earlier["failures"]);

    sandbox
        .run("stats --by builder --top 1 --fail-if flake_rate<0.03")
        .exits(3)
        .prints("sim-")
        .warns("below 0.03");
    sandbox.ok("stats --by builder --fail-if flake_rate>50%");
    sandbox.run("incidents --fail-if bystanders>0").exits(3);
    sandbox.run("stats --fail-if flakerate>1").exits(2).warns("did you mean `flake_rate`");
    sandbox.run("digest --fail-if-older 2d").exits(3).prints("## Totals").warns("stale");
    sandbox.ok("digest --fail-if-older 99999w");
}

#[test]
fn incidents_are_counted_by_any_key_with_their_time_to_repair() {
    let (sandbox, _) = fleet();
    let incidents = sandbox.table("buildsift-out/incidents");
    let by = |key: &str| sandbox.json(&format!("incidents --by {key}")).as_array().unwrap().clone();
    assert_eq!(sum(&by("week"), "incidents"), incidents.len() as i64);
    assert_eq!(sum(&by("builder"), "incidents"), sum(&incidents, "builders"));
    let top = &by("author").into_iter().max_by_key(|row| row["timed"].as_i64()).unwrap();
    let own = incidents.iter().filter(|row| row["pr_author"] == top["author"]);
    let mut hours = Vec::from_iter(own.flat_map(|row| row["hours_broken"].as_f64()));
    hours.sort_by(f64::total_cmp);
    let median = (hours[hours.len() / 2] + hours[(hours.len() - 1) / 2]) / 2.0;
    assert!((top["median_hours"].as_f64().unwrap() - median).abs() < 1e-9);
}

#[test]
fn flaky_tests_take_one_flag_and_the_recent_come_first() {
    let (sandbox, _) = fleet();
    let rows = sandbox.stats("--flaky");
    let long_way = sandbox.stats("--by test --verdict unrelated --kind test --incident -");
    assert_eq!(sum(&rows, "failures"), sum(&long_way, "failures"));
    assert_ranked_by(&rows, "recent");
    assert!(sum(&rows, "recent") < sum(&rows, "failures"));
    let digest = sandbox.json("digest --since 2025-03-14 --until 2025-03-24");
    let counts = column(digest["new_flaky_tests"].as_array().unwrap(), "failures");
    assert!(!counts.is_empty() && counts.iter().all(|count| *count != 1), "{counts:?}");
}

#[test]
fn the_digest_ends_with_the_last_whole_day_and_names_what_was_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..61));
    let read = sandbox
        .ok("mine mail")
        .prints("Clang, Flang")
        .prints("fetch --list all --since 2025-01-01");
    assert!(read.out.contains("to 2025-01-03"), "{read:?}");
    assert_eq!(sandbox.json("digest --days 1")["last_day"], "2025-01-02");
    sandbox.ok("digest -o new/folder/week.md");
    assert!(
        std::fs::read_to_string(sandbox.path("new/folder/week.md"))
            .unwrap()
            .contains("Clang, Flang")
    );
    assert_eq!(
        sandbox.ok("list --columns pr,Builder --top 1 --format csv").out,
        "pr,builder\r\n60,b\r\n"
    );
}

#[test]
fn explain_takes_a_pr_however_it_is_written_and_says_how_to_get_the_mail() {
    let sandbox = Sandbox::new();
    let explain = |what: &str| finish(sandbox.command("explain").arg(what));
    explain("7")
        .exits(2)
        .warns("buildsift fetch --list all --since 4w")
        .warns("buildsift explain 7");
    sandbox.write("mail", reports(7..8));
    sandbox.ok("mine mail");
    for what in ["PR #7", "PR 7", "(#7)", "github.com/llvm/llvm-project/pull/7/files"] {
        explain(what).exits(0).prints("PR #7");
    }
    for other in ["https://github.com/rust-lang/rust/pull/7", "llvm/llvm-zorg#7"] {
        explain(other).exits(2).warns("another repository");
    }
    explain(&report(7, "b", "").body).exits(2).warns("buildsift diagnose");
    finish(sandbox.command("list --since").arg("2025-01-01 00:30 UTC")).exits(0).prints("#7");
}
