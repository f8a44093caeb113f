//! Bad workers and outside causes, in small stories.

use serde_json::{Value, json};

use crate::saved_history::Saved;
use crate::story::{Story, TIMEOUT, judged, test_failure};
use crate::support::*;

const LLVM: &str = "https://github.com/llvm/llvm-project";
const DISK_FULL: &str =
    "FAILED: a.o\ncc -c a.cpp\nfatal error: error closing a.s: No space left on device";
const NO_HOST: &str =
    "fatal: unable to access 'https://git.example/': Could not resolve host: git.example";

/// So many unconnected commits, an hour apart. `special` replaces some of them.
fn commits(count: i64, special: &[(i64, &str, &str)]) -> Saved {
    let commit = |number| match special.iter().find(|(own, ..)| *own == number) {
        Some((_, message, file)) => (message.to_string(), file.to_string()),
        None => (format!("Change {number} (#{number})"), format!("llvm/lib/Part/{number}.cpp")),
    };
    let all = Vec::from_iter((1..=count).map(commit));
    Saved::of(LLVM, &Vec::from_iter(all.iter().map(|(message, file)| (&**message, &**file))))
}

trait Fleet {
    /// A build of each commit up to `last`, whose log `log` gives.
    fn runs(
        self,
        builder: &str,
        workers: &[&str],
        last: i64,
        log: impl Fn(i64) -> Option<String>,
    ) -> Self;
}

impl Fleet for Saved {
    fn runs(
        self,
        builder: &str,
        workers: &[&str],
        last: i64,
        log: impl Fn(i64) -> Option<String>,
    ) -> Self {
        let logs = Vec::from_iter((1..=last).map(|commit| log(commit).unwrap_or_default()));
        self.builds_on(
            builder,
            workers,
            &Vec::from_iter((1..).zip(logs.iter().map(String::as_str))),
        )
    }
}

fn failed_test(name: impl std::fmt::Display) -> String {
    test_failure(&format!("LLVM :: Part/{name}.ll"), &format!("words of {name}"))
}

/// The second of two workers fails another test in each of its builds from 20 to 30.
fn bad_memory(last: i64) -> Saved {
    let log =
        |commit: i64| ((20..=30).contains(&commit) && commit % 2 == 0).then(|| failed_test(commit));
    commits(last, &[]).runs("pool", &["w1", "w2"], last, log)
}

fn outages(sandbox: &Sandbox, arguments: &str, columns: &[&str]) -> Value {
    sandbox
        .json(&format!("outages {arguments}"))
        .as_array()
        .unwrap()
        .iter()
        .map(|row| pick(row, columns))
        .collect()
}

fn bases(sandbox: &Sandbox) -> Value {
    outages(sandbox, "", &["worker", "basis", "failures"])
}

#[test]
fn a_worker_whose_sibling_passes_is_bad_and_makes_no_test_flaky() {
    let sandbox = bad_memory(60).mine();
    let columns = [
        "scope",
        "worker",
        "failures",
        "builders",
        "state",
        "failed_builds",
        "builds",
        "sibling_failed_builds",
    ];
    assert_eq!(
        outages(&sandbox, "", &columns),
        json!([["worker", "w2", 6, 1, "recovered", 6, 6, 0]])
    );
    let id = outages(&sandbox, "", &["outage_id"])[0][0].as_str().unwrap().to_owned();
    let failures =
        sandbox.json(&format!("list --outage {id} --evidence bad-worker --verdict unrelated"));
    assert_eq!(failures.as_array().unwrap().len(), 6);
    assert_eq!(sandbox.stats("--flaky"), [] as [Value; 0]);
    assert_eq!(sandbox.table("buildsift-out/incidents"), [] as [Value; 0]);

    sandbox
        .ok(&format!("explain {id}"))
        .prints(&format!("Outage {id}: the bad worker w2"))
        .prints("it failed 6 of 6 builds, and the other workers 0 of 5");
    assert_eq!(sandbox.json(&format!("explain {id}"))["outage"]["worker"], "w2");
    sandbox
        .ok(&format!("explain {}", failures[0]["failure_id"].as_str().unwrap()))
        .prints("the bad worker w2");
    sandbox
        .ok("digest --since 2025-01-01 --until 2025-01-04")
        .prints("## Outages")
        .prints("Worker w2");
}

#[test]
fn history_alone_shows_a_bad_worker_and_the_filters_find_it() {
    let sandbox = bad_memory(60).without_logs().mine();
    assert_eq!(bases(&sandbox), json!([["w2", "siblings-pass", 0]]));
    sandbox.ok("outages").prints("only build history shows it");
    for (filters, count) in [
        ("--worker w2 --builder pool", 1),
        ("--worker w1", 0),
        ("--not builder=pool", 0),
        ("--kind test", 0),
        ("--not kind=test", 1),
        ("--since 2025-01-02", 1),
        ("--since 2025-01-03", 0),
        ("--until 2025-01-01T12:00", 0),
    ] {
        assert_eq!(outages(&sandbox, filters, &[]).as_array().unwrap().len(), count, "{filters}");
    }
}

#[test]
fn only_an_open_outage_sets_off_the_alert() {
    let alert = "outages --open --fail-if builders>0";
    bad_memory(31).mine().run(alert).exits(3).prints("w2");
    bad_memory(60).mine().ok(alert).prints("No open outage was found.");
}

#[test]
fn statistics_by_worker_have_the_builders_rates_and_add_up_to_them() {
    let sandbox = bad_memory(60).mine();
    let columns = ["builds", "failed_builds", "failure_rate", "turned_red", "red_hours", "flakes"];
    let rows = |arguments| {
        Value::from_iter(sandbox.stats(arguments).iter().map(|row| pick(row, &columns)))
    };
    assert_eq!(rows("--by worker"), json!([[30, 6, 0.2, 6, 6.0, 6], [30, 0, 0.0, 0, 0.0, 0]]));
    assert_eq!(rows("--by builder,worker"), rows("--by worker"));
    assert_eq!(rows("--by builder"), json!([[60, 6, 0.1, 6, 6.0, 6]]));
    assert_eq!(rows("--by builder --worker w1"), json!([[30, 0, 0.0, 0, 0.0, 0]]));
}

#[test]
fn a_commit_that_breaks_the_build_on_a_bad_worker_is_still_blamed() {
    let log = |commit: i64| match commit {
        26 => Some(compile_error("no lanes")),
        20..=34 if commit % 2 == 0 => Some(failed_test("device")),
        _ => None,
    };
    let special = [
        (26, "Widen the lanes (#26)", "llvm/lib/a.cpp"),
        (27, "Add a guard (#27)", "llvm/lib/a.cpp"),
    ];
    let sandbox = commits(60, &special).runs("pool", &["w1", "w2"], 60, log).mine();
    assert_eq!(bases(&sandbox), json!([["w2", "siblings-pass", 7]]));
    assert_eq!(column(&sandbox.table("buildsift-out/incidents"), "pr"), [26]);
}

#[test]
fn a_bad_workers_timeout_is_no_agreement_with_another_builders() {
    let pool =
        |commit: i64| ((20..=30).contains(&commit) && commit % 2 == 0).then(|| TIMEOUT.to_owned());
    let sandbox = commits(60, &[])
        .runs("pool", &["w1", "w2"], 60, pool)
        .runs("other", &["w3"], 60, |commit| (commit == 24).then(|| TIMEOUT.to_owned()))
        .mine();
    assert_eq!(bases(&sandbox), json!([["w2", "siblings-pass", 6]]));
    assert_eq!(sandbox.table("buildsift-out/incidents"), [] as [Value; 0]);
}

#[test]
fn workers_that_flake_alike_are_not_bad() {
    let log =
        |commit: i64| ((20..=50).contains(&commit) && commit % 3 == 0).then(|| failed_test(commit));
    let sandbox = commits(200, &[]).runs("pool", &["w1", "w2"], 200, log).mine();
    assert_eq!(bases(&sandbox), json!([]));
    assert_eq!(sandbox.stats("--flaky --by builder")[0]["failures"], 10);
}

#[test]
fn unrelated_builders_that_fail_together_show_a_bad_worker_unless_a_commit_is_repaired() {
    let mine = |special: &[(i64, &str, &str)]| {
        let log = |name: &'static str| {
            move |commit: i64| (10..15).contains(&commit).then(|| failed_test(name))
        };
        commits(30, special)
            .runs("clang-arm", &["shared"], 30, log("one"))
            .runs("lldb-arm", &["shared"], 30, log("other"))
            .runs("clang-x86", &["sound"], 30, |_| None)
            .mine()
    };
    assert_eq!(bases(&mine(&[])), json!([["shared", "builders-together", 10]]));
    let reverted = mine(&[(15, "Revert \"Change 10 (#10)\"", "llvm/lib/Part/10.cpp")]);
    assert_eq!(bases(&reverted), json!([]));
    assert_eq!(column(&reverted.table("buildsift-out/incidents"), "pr"), [10]);
}

#[test]
fn a_spell_that_runs_into_a_breakage_is_found_but_two_flakes_just_before_one_are_none() {
    let mine = |start: i64| {
        let log = |name: Option<&'static str>| {
            move |commit: i64| match commit {
                20..25 => Some(compile_error("no lanes")),
                _ => name.filter(|_| (start..20).contains(&commit)).map(failed_test),
            }
        };
        commits(30, &[(20, "Widen the lanes (#20)", "llvm/lib/a.cpp")])
            .runs("clang-arm", &["shared"], 30, log(Some("one")))
            .runs("lldb-arm", &["shared"], 30, log(Some("other")))
            .runs("clang-x86", &["sound"], 30, log(None))
            .mine()
    };
    assert_eq!(bases(&mine(10)), json!([["shared", "builders-together", 2]]));
    assert_eq!(bases(&mine(19)), json!([]));
}

#[test]
fn a_fault_of_the_machine_is_an_outage_once_it_repeats() {
    let once = Story::default().merge(1, "llvm/lib/1.cpp").report(1, "lone@w", DISK_FULL);
    assert_eq!(bases(&once.mine()), json!([]));
    let sandbox = once.merge(3, "llvm/lib/3.cpp").report(3, "lone@w", DISK_FULL).mine();
    assert_eq!(
        outages(&sandbox, "", &["worker", "basis", "notified_prs"]),
        json!([["w", "repeated-fault", 2]])
    );
    assert_eq!(judged(&sandbox, 1), ["unrelated likely bad-worker disk-full"]);
}

/// Each builder fails from its own commit on, and all pass again with commit 20.
fn fleet(starts: [i64; 3], special: &[(i64, &str, &str)]) -> Sandbox {
    let mut saved = commits(30, special);
    for (start, builder) in starts.into_iter().zip(["alpha", "beta", "gamma"]) {
        saved = saved.runs(builder, &[builder], 30, |commit| {
            (start..20).contains(&commit).then(|| failed_test("date"))
        });
    }
    saved.mine()
}

#[test]
fn builders_that_begin_to_fail_alike_on_different_revisions_met_an_outside_cause() {
    let sandbox = fleet([10, 11, 12], &[]);
    let columns = ["scope", "worker", "basis", "failures", "builders", "test", "state"];
    assert_eq!(
        outages(&sandbox, "", &columns),
        json!([["fleet", null, "different-revisions", 27, 3, "LLVM :: Part/date.ll", "recovered"]])
    );
    assert_eq!(
        sandbox.stats("--evidence outside-cause --verdict unrelated --flaky no")[0]["failures"],
        27
    );
    assert_eq!(sandbox.table("buildsift-out/incidents"), [] as [Value; 0]);
}

#[test]
fn late_builders_dont_make_a_repaired_breakage_an_outside_cause() {
    let sandbox =
        fleet([10, 11, 12], &[(20, "Revert \"Change 10 (#10)\"", "llvm/lib/Part/10.cpp")]);
    assert_eq!(bases(&sandbox), json!([]));
    assert_eq!(column(&sandbox.table("buildsift-out/incidents"), "pr"), [10]);
}

#[test]
fn comments_on_several_prs_are_no_outside_cause_before_a_fix_has_had_time() {
    let report = |story: Story, pr: i64| {
        story.merge(pr, &format!("llvm/lib/{pr}.cpp")).report(
            pr,
            &format!("b{pr}"),
            &compile_error("no lanes"),
        )
    };
    let story = (1..=6).fold(Story::default(), report);
    assert_eq!(bases(&story.mine()), json!([]));
    assert_eq!(
        bases(&story.merge(40, "lld/a.cpp").mine()),
        json!([[null, "different-revisions", 6]])
    );
}

#[test]
fn agreement_is_no_proof_where_nothing_could_have_repaired_the_commit() {
    let culprits = |sandbox: &Sandbox| column(&sandbox.table("buildsift-out/incidents"), "pr");
    let healed = fleet([10; 3], &[]);
    assert_eq!((bases(&healed), culprits(&healed)), (json!([]), vec![Value::Null]));
    assert_eq!(healed.stats("--evidence never-repaired --verdict unknown")[0]["failures"], 30);
    assert_eq!(
        culprits(&fleet([10; 3], &[(20, "Add a guard (#20)", "llvm/lib/Part/10.cpp")])),
        [10]
    );
    assert_eq!(
        bases(&fleet([10; 3], &[(10, "Reword (#10)", "llvm/docs/a.rst")])),
        json!([[null, "no-repair", 30]])
    );
}

#[test]
fn a_server_that_is_down_is_an_outage_from_mail_alone_unless_a_correction_says_otherwise() {
    let story = Story::default()
        .merge(1, "llvm/lib/1.cpp")
        .report(1, "alpha@a", NO_HOST)
        .report(1, "beta@b", NO_HOST);
    let sandbox = story.mine();
    assert_eq!(
        outages(&sandbox, "--open", &["scope", "basis", "notified_prs"]),
        json!([["fleet", "shared-service", 1]])
    );
    sandbox.ok("explain 1").prints("an outside cause").prints("couldn't reach or trust a server");

    let id = &sandbox.table("buildsift-out/failures")[0]["failure_id"];
    sandbox.write("rules.toml", format!("[[verdict]]\nfailure = {id}\nverdict = \"related\"\n"));
    sandbox.ok("mine in --rules rules.toml --replace");
    assert_eq!(bases(&sandbox), json!([]));
}

#[test]
fn each_tools_words_for_a_server_that_is_down_make_one_outage_and_a_wrong_url_makes_none() {
    let cmake = |status: &str| {
        format!(
            "CMake Error at fetch.cmake:170 (message):\n  Each download failed!\n\n    status_string: \"{status}\"\n"
        )
    };
    let python = "Traceback (most recent call last):\n  File \"a.py\", line 1\nurllib.error.HTTPError: HTTP Error 503: Service Unavailable";
    let mine = |logs: &[&str]| {
        let report = |story: Story, (number, log): (usize, &&str)| {
            story.report(1, &format!("b{number}"), log)
        };
        logs.iter().enumerate().fold(Story::default().merge(1, "llvm/lib/1.cpp"), report).mine()
    };
    let down = mine(&[NO_HOST, python, &cmake("Couldn't resolve host name")]);
    assert_eq!(bases(&down), json!([[null, "shared-service", 3]]));
    let cut_off = (2..6).fold(Story::default().report(1, "beta@b", NO_HOST), |story, pr| {
        story.report(pr, "alpha@a", NO_HOST)
    });
    assert_eq!(bases(&cut_off.mine()), json!([["a", "repeated-fault", 4]]));
    let not_found = cmake("HTTP response code said error");
    assert_eq!(bases(&mine(&[&not_found, &not_found])), json!([]));
}

#[test]
fn an_error_of_no_known_kind_makes_a_wave_by_its_message() {
    let log = "ERROR: Could not find a version that satisfies the requirement ladders (from versions: none)";
    let report = |story: Story, pr: i64| {
        story.merge(pr, &format!("llvm/lib/{pr}.cpp")).report(pr, &format!("b{pr}"), log)
    };
    let story = (1..=4).fold(Story::default(), report).merge(40, "lld/a.cpp");
    assert_eq!(bases(&story.mine()), json!([[null, "different-revisions", 4]]));
    assert_eq!(bases(&story.revert(6, 1).mine()), json!([]));
}

#[test]
fn agreement_on_a_test_that_has_just_become_flaky_is_no_proof() {
    let log = failed_test("racy");
    let agreed = Story::with_quiet_weeks().merge(1, "llvm/lib/1.cpp").merge(2, "llvm/lib/1.cpp");
    let agreed = agreed.report(1, "alpha", &log).report(1, "beta", &log);
    assert!(agreed.judged(1).starts_with("related"), "{}", agreed.judged(1));
    let sandbox = agreed.merge(5, "llvm/lib/5.cpp").report(5, "alpha", &log).mine();
    assert_eq!(judged(&sandbox, 1)[0], "unknown several-builders new-test-failure newly-flaky");
    assert_eq!(bases(&sandbox), json!([]));
}
