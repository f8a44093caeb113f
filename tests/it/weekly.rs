//! The weekly job of examples/weekly, against a list and a Buildbot on loopback.

use std::path::Path;
use std::process::Command;

use synth::containers::gzip;

use crate::mock_buildbot::{MockBuildbot, START, builds};
use crate::site::{Answer, WEEKS, gz};
use crate::support::*;

/// Puts the first weeks on the servers. The newest is served as plain text, as pipermail does.
fn publish(server: &MockBuildbot, weeks: usize) {
    let links = WEEKS[1..=weeks].iter().map(|name| format!("<a href=\"{name}.txt.gz\">x</a>"));
    server.site.set("/llvm-commits/", [Answer::File(String::from_iter(links).into())]);
    for (week, first) in (1..=weeks).zip([2, 170]) {
        let mail = reports(first..first + 3);
        server.site.set(&gz(week), [Answer::File(gzip(&mail))]);
        server.site.set(gz(week).trim_end_matches(".gz"), [Answer::File(mail)]);
    }
    server.set("builds", builds(START, &[0, 0, 0, 0, 0, 0, 2, 0][..4 * weeks]));
}

fn run(sandbox: &Sandbox, server: &MockBuildbot, settings: &[(&str, &str)]) -> Run {
    let programs = Path::new(env!("CARGO_BIN_EXE_buildsift")).parent().unwrap();
    let mut job = Command::new(repository("examples/weekly/weekly.sh"));
    job.arg("2025-01-01").current_dir(sandbox.path("")).env_clear();
    job.env("PATH", programs).env("BUILDSIFT_TEST_HASTE", "100").env("LISTS", "llvm-commits");
    job.env("MAIL_URL", &server.address).env("BUILDBOT_URL", &server.address);
    job.env("STALE_AFTER", "9999w").env("NOISY_SINCE", "2025-01-01").env("NOISY_ABOVE", "0.5");
    finish(job.envs(settings.iter().copied()))
}

#[test]
fn three_weeks_in_a_row_equal_one_run_and_stale_mail_or_noise_fails_the_job() {
    let (weekly, once, server) = (Sandbox::new(), Sandbox::new(), MockBuildbot::start(Vec::new()));
    for weeks in [1, 1, 2] {
        publish(&server, weeks);
        run(&weekly, &server, &[]).exits(0);
    }
    let settings = [("STALE_AFTER", "3d"), ("NOISY_ABOVE", "0.1")];
    run(&once, &server, &settings)
        .exits(3)
        .warns("the mail is stale")
        .warns("flake_rate is above 0.1");
    assert_eq!(weekly.read("digest.md"), once.read("digest.md"));
    assert!(weekly.read("report.html").contains("6 messages"));
    let tables = |sandbox: &Sandbox| {
        sandbox.ok("export dataset -o export");
        let mut files = sandbox.files("export");
        // It lists the files that were read, and history came in other pages.
        files.retain(|name, _| !name.ends_with("datapackage.json"));
        files
    };
    assert!(tables(&weekly) == tables(&once));
}

/// Stands in for GitHub's `gh`, with a folder for the release. It fails while the file `down` exists.
const GH: &str = r#"#!/bin/sh
[ ! -e "$GITHUB/down" ] || exit 1
case $2 in
list) [ ! -d "$GITHUB/release" ] || echo buildsift-data ;;
create) mkdir "$GITHUB/release" ;;
view) ls "$GITHUB/release" ;;
download) cp "$GITHUB/release/$5" "$7" ;;
upload) cp "$4" "$GITHUB/release" ;;
delete-asset) rm "$GITHUB/release/$4" ;;
esac
"#;

/// Stands in for `date`, since the copies are named by the second and two jobs here can share one.
const DATE: &str = "#!/bin/sh\ncat \"$GITHUB/today\"\n";

#[cfg(unix)]
#[test]
fn a_job_on_a_fresh_machine_keeps_the_logs_that_the_server_has_deleted() {
    let (github, server) = (Sandbox::new(), MockBuildbot::start(Vec::new()));
    for (name, script) in [("gh", GH), ("date", DATE)] {
        github.write(name, script);
        github.set_mode(name, 0o755);
    }
    let keep = |machine: &Sandbox, action: &str| {
        let mut script = Command::new(repository("examples/weekly/keep.sh"));
        script.env("PATH", format!("{}:/usr/bin:/bin", github.path("").display()));
        finish(script.env("GITHUB", github.path("")).current_dir(machine.path("")).arg(action))
    };
    publish(&server, 2);
    for (today, kind) in [("20250106", "s"), ("20250113", "d"), ("20250120", "d")] {
        github.write("today", today);
        server.set_stdio(7, kind, "oa.c:3:1: error: no lanes\n");
        let machine = Sandbox::new();
        keep(&machine, "restore").exits(0);
        run(&machine, &server, &[]).exits(0);
        keep(&machine, "save").exits(0);
        assert!(column(&machine.table("dataset/failures"), "message").contains(&"no lanes".into()));
    }
    let copies = Vec::from_iter(github.files("release").into_keys());
    assert_eq!(copies, ["data-20250113.tar", "data-20250120.tar"]);
    github.write("down", "");
    keep(&Sandbox::new(), "restore").exits(1);
}
