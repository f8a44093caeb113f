//! The built-in entries: the kernel test robot and Jenkins, on made-up mail.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const ROBOT: &str = "tests/fixtures/bots/kernel-test-robot.mbox";
const JENKINS: &str = "tests/fixtures/bots/jenkins.mbox";

fn mined(fixture: &str) -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("mine ~/{fixture} --strict"));
    let failures = sandbox.table("buildsift-out/failures");
    (sandbox, failures)
}

fn picked(rows: &[Value], columns: &[&str]) -> Value {
    rows.iter().map(|row| pick(row, columns)).collect()
}

fn id(row: &Value, column: &str) -> String {
    field(row, column).as_str().unwrap().to_owned()
}

#[test]
fn each_wording_of_the_robot_gives_its_builder_target_author_and_change() {
    let (_, failures) = mined(ROBOT);
    assert_eq!(
        picked(&failures, &["builder", "pr_targets", "pr_author", "pr_title"]),
        json!([
            ["x86_64-randconfig", ["x86_64"], "Dev, Sim Zero", "pond: count the ducks"],
            ["arm64-defconfig", ["arm64"], "Sim Dev2", "[PATCH v2 1/2] pond: feed the ducks"],
            ["arm-randconfig", ["arm"], "Sim Dev3", "pond: drain it"],
            ["x86_64-allmodconfig", ["x86_64"], "dev4", "[media] reeds: grow"],
            ["i386-buildonly-randconfig", ["i386"], "Sim Dev5", "[PATCH 2/2] pond: link the frogs"],
            ["includecheck", null, "Sim Dev6", "pond: tick"],
            ["x86_64-randconfig", ["x86_64"], null, "pond: newts"],
            ["x86_64-randconfig", ["x86_64"], "Sim Dev7", "pond: count the ducks"],
        ])
    );
    for failure in &failures {
        assert_eq!(
            pick(failure, &["bot", "source", "notified", "url", "build", "pr", "arch"]),
            json!(["kernel-test-robot", "mail", true, null, null, null, null])
        );
    }
}

#[test]
fn the_first_marked_line_is_the_cause() {
    let (sandbox, failures) = mined(ROBOT);
    assert_eq!(
        picked(&failures[..7], &["kind", "file", "line", "message"]),
        json!([
            ["compile", "drivers/pond/ducks.c", 12, "use of undeclared identifier 'DUCK_LIMIT'"],
            [
                "compile",
                "drivers/pond/feed.c",
                40,
                "no previous prototype for 'feed' [-Wmissing-prototypes]"
            ],
            [
                "infrastructure",
                null,
                null,
                "ld.lld: error: failed to open pond.o: Cannot allocate memory"
            ],
            ["compile", "drivers/pond/reeds.c", 45, "Using plain integer as NULL pointer"],
            ["link", null, null, "undefined reference to `lily_pad'"],
            ["compile", "drivers/pond/pond.c", null, "linux/clk.h is included more than once."],
            ["compile", "drivers/pond/newts.c", 59, "swim() warn: inconsistent indenting"],
        ])
    );
    let causes = sandbox.table("buildsift-out/diagnostics");
    assert_eq!(picked(&causes[..3], &["position", "log_line"]), json!([[1, 3], [2, 7], [1, 2]]));
    let log = id(&sandbox.table("buildsift-out/logs")[0], "log");
    assert!(log.starts_with("drivers/pond/old.c") && log.ends_with("'goose_t'"), "{log}");
}

#[test]
fn a_bisection_names_the_culprit_unless_the_machine_failed_or_the_bot_doubts_it() {
    let (sandbox, failures) = mined(ROBOT);
    let bisected = |hash: Option<&str>| {
        json!(["related", ["bot-bisected"], hash.map(|digit| digit.repeat(40))])
    };
    assert_eq!(
        picked(&failures, &["verdict", "evidence", "culprit_commit"]),
        json!([
            bisected(Some("a")),
            bisected(None),
            ["unrelated", ["machine-fault"], null],
            bisected(Some("c")),
            bisected(None),
            ["unknown", [], null],
            bisected(Some("e")),
            // The same error on another commit is that commit's too.
            bisected(Some("1")),
        ])
    );
    assert_ne!(failures[0]["incident_id"], failures[7]["incident_id"]);
    let of_patch = sandbox.json("incidents --target arm64");
    assert_eq!(
        picked(of_patch.as_array().unwrap(), &["author", "commit", "culprit_source"]),
        json!([["Sim Dev2", null, "bisected"]])
    );
    let by_target = sandbox.stats("--by target --top 1");
    assert_eq!(
        picked(&by_target, &["target", "failures", "incidents_caused"]),
        json!([["x86_64", 4, 4]])
    );
}

#[test]
fn a_report_on_two_lists_counts_once_and_a_repeated_one_twice() {
    let (sandbox, failures) = mined(ROBOT);
    let mail = fs::read_to_string(repository(ROBOT)).unwrap();
    let footer = "Test Service\n\n-- \nYou received this message because you subscribed.";
    let other = mail.replace("pond-devel.lists", "frogs.lists").replace("Test Service", footer);
    sandbox.write("other.mbox", other.replace('\n', "\r\n"));
    sandbox.ok(&format!("mine ~/{ROBOT} other.mbox -o both --strict")).prints("(8 duplicates");
    let ids = column(&sandbox.table("both/failures"), "failure_id");
    assert_eq!(ids, column(&failures, "failure_id"));

    sandbox.write("twice.mbox", mail.clone() + &mail.replace("-made-up@", "-again@"));
    sandbox.ok("mine twice.mbox -o twice").prints("Found 16 failures");
}

#[test]
fn spaces_that_an_editor_adds_change_nothing() {
    for fixture in [ROBOT, JENKINS] {
        let (sandbox, failures) = mined(fixture);
        let mail = fs::read_to_string(repository(fixture)).unwrap();
        let mail = mail.replace("in Jenkins", "in\u{a0}Jenkins").replace(">> ", ">>\u{a0}");
        let padded = |line: &str| format!("{line}{}\n", if line.is_empty() { "" } else { "  " });
        sandbox.write("mail", String::from_iter(mail.lines().map(padded)));
        sandbox.ok("mine mail -o out");
        let columns = ["failure_id", "pr_author", "message", "recovered_at"];
        assert_eq!(picked(&sandbox.table("out/failures"), &columns), picked(&failures, &columns));
    }
}

#[test]
fn the_views_of_a_project_with_no_prs_speak_of_none() {
    let (sandbox, failures) = mined(ROBOT);
    let mut texts = vec![sandbox.ok("digest --since 2025-03-03").prints("A patch,").out];
    for (failure, answer) in [
        (0, "Yes: this commit probably broke drivers/pond/ducks.c"),
        (1, "Change: [PATCH v2 1/2] pond: feed the ducks"),
        (2, "No, probably not: the log shows a fault of the machine"),
        (5, "Can't tell whether this change broke"),
    ] {
        let explain = format!("explain {}", id(&failures[failure], "failure_id"));
        texts.push(sandbox.ok(&explain).prints(answer).out);
    }
    texts.push(sandbox.ok("explain aaaaaaaaaa").prints("Dev, Sim Zero").prints("Yes: ").out);
    let incident = id(&failures[1], "incident_id");
    texts.push(sandbox.ok(&format!("explain {incident}")).prints("Yes: this change").out);
    for command in ["stats --by author", "stats --by builder", "list", "incidents", "outages"] {
        texts.push(sandbox.ok(command).out);
    }
    let false_words =
        regex::Regex::new(r"(?i)\bprs?\b|_prs|llvm|buildbot|bystander|git revert|fetch|\bmain\b")
            .unwrap();
    for text in texts {
        assert_eq!(false_words.find(&text), None, "{text}");
    }
    sandbox.ok("export -o public --format csv --pseudonyms");
    sandbox.ok("report -o public/page.html --pseudonyms");
    assert!(sandbox.read("public/failures.csv").contains(",person-"));
    assert!(sandbox.read("public/page.html").contains("author-7"));
    for (name, bytes) in sandbox.files("public") {
        let text = String::from_utf8(bytes).unwrap();
        for word in ["Sim ", "dev4", "example.org", "llvm-project", "pond: "] {
            assert!(!text.contains(word), "{name} has `{word}`");
        }
    }
}

#[test]
fn beside_llvms_mail_another_projects_commits_are_not_linked_to_it() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("mine ~/{ROBOT} ~/{JENKINS} ~/data/real"));
    assert_eq!(
        picked(&sandbox.stats("--by bot"), &["bot", "failures", "prs"]),
        json!([["kernel-test-robot", 8, 0], ["jenkins", 4, 0], ["llvm-ci", 3, 3]])
    );
    assert_eq!(sandbox.json("list --bot jenkins").as_array().unwrap().len(), 4);
    let digest = sandbox.ok("digest --since 2025-03-03").prints("- Commit cccccccccccc,");
    assert!(!digest.out.contains("/commit/"));
    assert_eq!(field(&sandbox.json("explain aaaaaaaaaa"), "url"), &Value::Null);
}

#[test]
fn jenkins_gives_its_builds_with_their_changes_and_logs() {
    let (sandbox, failures) = mined(JENKINS);
    let job = "pond » Nightly build";
    assert_eq!(
        picked(
            &failures,
            &["builder", "build", "status", "worker", "pr_author", "pr_title", "blamelist"]
        ),
        json!([
            [job, 7, "failed", "box-1", "dev0", "Count the ducks", ["dev0"]],
            [job, 8, "failed", "box-1", null, null, ["dev1", "dev2"]],
            [job, 10, "failed", "box-1", null, null, null],
            ["frogs", 3, "unstable", null, null, null, null],
        ])
    );
    for failure in &failures[..3] {
        assert_eq!(
            pick(failure, &["bot", "file", "line", "verdict"]),
            json!(["jenkins", "src/ducks.c", 12, "unknown"])
        );
    }
    let url = "https://ci.example.org/job/pond/job/Nightly%20build/7/";
    assert_eq!(failures[0]["url"], url);
    sandbox.ok(&format!("explain {url}display/redirect?page=changes")).prints("Count the ducks");
    assert!(id(&sandbox.table("buildsift-out/logs")[0], "log").ends_with("build as failure"));
}

#[test]
fn back_to_normal_ends_an_incident_however_long_the_job_was_red() {
    let (sandbox, failures) = mined(JENKINS);
    let (normal, stable) = ("2025-03-18T13:00:00Z", "2025-03-20T16:00:00Z");
    assert_eq!(json!(column(&failures, "recovered_at")), json!([normal, normal, null, stable]));
    assert_eq!(
        picked(&sandbox.table("buildsift-out/incidents"), &["failures", "state", "green_at"]),
        json!([[2, "recovered", normal], [1, "open", null]])
    );
    let unstable = id(&failures[3], "failure_id");
    sandbox.ok(&format!("explain {unstable}")).prints("Nothing: frogs passed again");
}
