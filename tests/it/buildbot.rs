//! `fetch --builds` and `mine` against a real Buildbot on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

struct Server {
    process: Child,
    port: u16,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    fn start(configuration: &str, folder: &Path, port: u16) -> Self {
        let venv = PathBuf::from(
            std::env::var_os("BUILDSIFT_BUILDBOT").expect("BUILDSIFT_BUILDBOT is set"),
        );
        let buildbot = |arguments: &[&str]| {
            let mut command = Command::new(venv.join("bin/buildbot"));
            command
                .args(arguments)
                .arg(folder)
                .current_dir(folder.parent().unwrap())
                .env("BUILDSIFT_PORT", port.to_string())
                .stdout(Stdio::null());
            command
        };
        assert!(buildbot(&["create-master", "-q"]).status().unwrap().success());
        std::fs::copy(
            repository(&format!("tests/buildbot/{configuration}.cfg")),
            folder.join("master.cfg"),
        )
        .unwrap();
        let server = Server { process: buildbot(&["start", "--nodaemon"]).spawn().unwrap(), port };
        server.wait_for("builders", 1);
        server.wait_for("schedulers", 2);
        server
    }

    fn ask(&self, path: &str) -> Option<String> {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", self.port)).ok()?, String::new());
        write!(stream, "GET {path} HTTP/1.0\r\nAccept: application/json\r\n\r\n").ok()?;
        stream.read_to_string(&mut answer).ok()?;
        Some(answer.split_once("\r\n\r\n")?.1.to_owned())
    }

    fn wait_for(&self, query: &str, count: usize) {
        let (start, plural) = (Instant::now(), query.split('?').next().unwrap());
        let rows = || {
            serde_json::from_str::<Value>(&self.ask(&format!("/api/v2/{query}"))?).ok()?[plural]
                .as_array()
                .map(Vec::len)
        };
        while rows() != Some(count) {
            assert!(
                start.elapsed() < Duration::from_secs(180),
                "the server never had {count} {query}"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// Merges PR `number`, whose build has that number too.
    fn merge(&self, number: usize, properties: Value) {
        self.add_change(&[
            ("author", format!("Dev {number} <dev{number}@example.org>")),
            ("branch", "main".to_owned()),
            ("revision", number.to_string().repeat(40)),
            (
                "comments",
                format!("A change (#{number})\n\nCo-authored-by: Other <other@example.org>"),
            ),
            ("files", format!("[\"llvm/lib/{number}.cpp\"]")),
            ("properties", properties.to_string()),
        ]);
        self.wait_for("builds", number);
    }

    fn add_change(&self, fields: &[(&str, String)]) {
        let encode =
            |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
        let query =
            Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}={}", encode(value))));
        self.post(&format!("/change_hook/base?{}", query.join("&")), "");
    }

    fn force(&self, revision: &str) {
        let params = json!({ "builderid": "1", "revision": revision });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "force", "params": params });
        self.post("/api/v2/forceschedulers/force-build-scheduler", &call.to_string());
    }

    fn post(&self, path: &str, body: &str) {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let kind = if body.is_empty() { "" } else { "Content-Type: application/json\r\n" };
        write!(
            stream,
            "POST {path} HTTP/1.0\r\n{kind}Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
#[ignore = "needs a Buildbot; docs/development.md says how to run it"]
fn both_lives_of_a_server_are_kept_when_its_database_is_reset() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let fetch = format!("fetch --builds --since 1d --base-url http://127.0.0.1:{port}");
    for (life, codes) in [("first", &[0, 0, 0][..]), ("second", &[1, 1, 1, 0])] {
        let server = Server::start("master", &sandbox.path(life), port);
        for (number, code) in (1..).zip(codes) {
            server.merge(number, json!({ "rc": code }));
            server.wait_for("builds?complete=true", number);
        }
        let run = sandbox.ok(&fetch).warns("later than --since");
        assert_eq!(run.err.contains("was reset"), life == "second");
    }
    sandbox.ok("mine archives --strict");
    assert_eq!(
        pick(&sandbox.stats("--by builder")[0], &["builds", "failed_builds"]),
        json!([7, 3])
    );
}

#[test]
#[ignore = "needs a Buildbot; docs/development.md says how to run it"]
fn changes_go_in_builds_run_and_fetch_and_mine_give_the_known_answer() {
    let sandbox = Sandbox::new();
    let server = Server::start("master", &sandbox.path("master"), free_port());
    for (number, code) in (1..).zip([0, 1, 0, 1, 1]) {
        server.merge(number, json!({ "rc": code }));
        server.wait_for("builds?complete=true", number);
    }
    sandbox.write("hold", "");
    server.merge(6, json!({ "hold": sandbox.path("hold") }));
    let root = format!("http://127.0.0.1:{}", server.port);
    let fetch = format!("fetch --builds --since 1d --base-url {root}/");
    sandbox.ok(&fetch).prints("5 new builds and 6 new changes; 1 still running");
    std::fs::remove_file(sandbox.path("hold")).unwrap();
    server.wait_for("builds?complete=true", 6);
    sandbox.ok(&fetch).prints("1 new build and 0 new changes; 0 still running");
    sandbox.ok(&fetch).prints("0 new builds");
    for bytes in sandbox.files("archives").values() {
        assert!(
            !std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..]))
                .unwrap()
                .contains('@')
        );
    }

    let mut comment = report(2, "b", "FAIL: LLVM :: a.ll (1 of 1)");
    comment.body = comment.body.replace("https://buildbot.example", &root);
    comment.time = std::time::SystemTime::now().into();
    sandbox.write("mail", volume(&[comment]));
    sandbox.ok("mine archives mail --strict");
    let builds = sandbox.table("buildsift-out/builds");
    assert_eq!(
        column(&builds, "result"),
        ["success", "failure", "success", "failure", "failure", "success"]
    );
    assert_eq!(
        pick(&builds[1], &["builder", "worker", "revision"]),
        json!(["b", "box", "2".repeat(40)])
    );
    assert!(field(&builds[0], "revision").is_null());
    let failure = &sandbox.table("buildsift-out/failures")[0];
    assert_eq!(builds[1]["failure_id"], failure["failure_id"]);
    assert_eq!(
        pick(failure, &["mail_verdict", "verdict", "evidence", "pr_author"]),
        json!(["unknown", "unrelated", ["passed-next-build"], "Dev 2"])
    );
    let columns = ["builds", "failed_builds", "failure_rate", "turned_red"];
    assert_eq!(pick(&sandbox.stats("--by builder")[0], &columns), json!([6, 3, 0.5, 2]));

    // The pass of a forced build between two failures is no turn to green.
    server.merge(7, json!({ "rc": 1 }));
    server.wait_for("builds?complete=true", 7);
    server.force("an-older-tag");
    server.wait_for("builds?complete=true", 8);
    server.merge(9, json!({ "rc": 1 }));
    server.wait_for("builds?complete=true", 9);
    sandbox.ok(&fetch).prints("3 new builds");
    sandbox.ok("mine archives mail --strict");
    assert_eq!(column(&sandbox.table("buildsift-out/builds"), "forced")[6..], [false, true, false]);
    assert_eq!(sandbox.stats("--by builder")[0]["turned_red"], 3);
}

/// A small C project in git, whose commits are each a PR by another author.
struct Project<'a> {
    sandbox: &'a Sandbox,
    server: Server,
    commits: u64,
    builds: usize,
}

const ADD: &str = "int add(int a, int b) { return a + b; }\n";

impl Project<'_> {
    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.org"]).args(arguments);
        let output = git.current_dir(self.sandbox.path("repository")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits a file. The last commit of a batch is built.
    fn push(&mut self, title: &str, file: &str, text: &str, is_built: bool) -> String {
        self.commits += 1;
        self.sandbox.write(&format!("repository/{file}"), text);
        let message = format!("{title} (#{})", self.commits);
        self.git(&["add", "."]);
        self.git(&["commit", "-m", &message]);
        let hash = self.git(&["rev-parse", "HEAD"]);
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        self.server.add_change(&[
            ("author", format!("Dev {}", self.commits)),
            ("branch", "main".to_owned()),
            ("revision", hash.clone()),
            ("comments", message),
            ("files", json!([file]).to_string()),
            ("when", (now - 100 + 2 * self.commits).to_string()),
            ("category", if is_built { "build" } else { "wait" }.to_owned()),
        ]);
        if is_built {
            self.builds += 1;
            self.server.wait_for("builds?complete=true", self.builds);
        }
        hash
    }

    /// Builds an innocent commit while a file on the worker makes something go wrong.
    fn push_with_fault(&mut self, fault: &str) {
        self.sandbox.write(fault, "");
        self.push("Describe it", &format!("llvm/docs/{fault}.md"), "", true);
        std::fs::remove_file(self.sandbox.path(fault)).unwrap();
        self.push("Say more", &format!("llvm/docs/after-{fault}.md"), "", true);
    }
}

#[test]
#[ignore = "needs a Buildbot; docs/development.md says how to run it"]
fn a_real_projects_logs_give_each_cause_the_culprits_the_flake_and_the_ends() {
    let sandbox = Sandbox::new();
    for (file, text) in [
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.13)\nproject(pond C)\nadd_executable(pond lib/add.c lib/main.c)\n",
        ),
        ("lib/main.c", "int add(int, int);\nint main(void) { return add(2, 2) != 4; }\n"),
        (
            "test/lit.cfg.py",
            "import os, lit.formats\nconfig.name = 'LLVM'\nconfig.suffixes = ['.test']\nconfig.test_format = lit.formats.ShTest()\n\
          config.substitutions = [('%built', os.getcwd()), ('%outside', os.environ['SANDBOX'])]\n",
        ),
        ("test/adds.test", "RUN: %built/pond\n"),
        ("test/moody.test", "RUN: test ! -e %outside/flake\n"),
    ] {
        sandbox.write(&format!("repository/llvm/{file}"), text);
    }
    let server = Server::start("project", &sandbox.path("master"), free_port());
    let root = format!("http://127.0.0.1:{}", server.port);
    let mut project = Project { sandbox: &sandbox, server, commits: 0, builds: 0 };
    project.git(&["init", "-b", "main"]);
    project.push("Start", "llvm/lib/add.c", ADD, true);
    project.push("Add notes", "llvm/docs/a.md", "", false);
    project.push("Use lanes", "llvm/lib/add.c", &ADD.replace("+ b", "+ lanes"), false);
    project.push("Add more notes", "llvm/docs/b.md", "", true);
    // Failures that end in the same second are ordered by their ids, which depend on the port.
    std::thread::sleep(Duration::from_secs(1));
    project.push("Add the last notes", "llvm/docs/c.md", "", true);
    let revert = project.push("Revert \"Use lanes (#3)\"", "llvm/lib/add.c", ADD, true);
    project.push("Subtract", "llvm/lib/add.c", &ADD.replace('+', "-"), false);
    project.push("Add a header", "llvm/lib/add.h", "", true);
    project.push("Revert \"Subtract (#7)\"", "llvm/lib/add.c", ADD, true);
    project.push_with_fault("flake");
    project.push_with_fault("hang");

    let fetch = format!("fetch --builds --logs --since 1d --base-url {root}");
    sandbox.ok(&fetch).prints("5 new logs; 0 already gone");
    sandbox.ok(&fetch).prints("0 new logs");
    for bytes in sandbox.files("archives").values() {
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap();
        assert!(!text.contains("planted-secret"));
    }
    sandbox.ok("mine archives --strict");
    let columns = ["build", "kind", "file", "test", "verdict", "culprit_pr"];
    let failures = sandbox.table("buildsift-out/failures");
    assert_eq!(
        failures.iter().map(|row| pick(row, &columns)).collect::<Value>(),
        json!([
            [2, "compile", "llvm/lib/add.c", null, "related", 3],
            [3, "compile", "llvm/lib/add.c", null, "related", 3],
            [5, "test", null, "LLVM :: adds.test", "related", 7],
            [7, "test", null, "LLVM :: moody.test", "unrelated", null],
            [9, "timeout", null, null, "unrelated", null],
        ])
    );
    assert_eq!(failures[0]["suspects"].as_array().unwrap().len(), 3);
    let incidents = sandbox.table("buildsift-out/incidents");
    assert_eq!(column(&incidents, "pr"), [3, 7]);
    assert_eq!(
        pick(&incidents[0], &["failures", "state", "end_commit", "bystanders"]),
        json!([2, "repaired", revert, []])
    );
    let moody = &sandbox.stats("--by test --verdict unrelated --kind test")[0];
    assert_eq!(pick(moody, &["flakes", "flakes_per_build"]), json!([1, 0.1]));
    let second = format!("{root}/#/builders/1/builds/2");
    sandbox.ok(&format!("explain {second}")).prints("Use lanes (#3)").prints("Add notes (#2)");
    sandbox.ok("explain 3").prints("Broke too").prints(&second);
    sandbox.ok("digest").prints("PR 3");
    sandbox.ok("report -o page.html");
}

/// Builds for real with `ninja -k 0`, and then runs on for 30,000 lines, as annotated builders do.
const ANNOTATED_SCRIPT: &str = r#"
echo @@@BUILD_STEP setup@@@
env
set -x
export NOTE='planted
over lines'
true "$DEPLOY_TOKEN"
set +x
echo @@@BUILD_STEP stage 1@@@
mkdir -p llvm-project/llvm/lib
echo 'int a(void) { return lanes; }' > llvm-project/llvm/lib/a.c
echo 'int b(void) { return reeds; }' > llvm-project/llvm/lib/b.c
printf 'rule cc\n command = CCACHE_CPP2=yes cc -c $in\n' > build.ninja
printf 'build %s.o: cc llvm-project/llvm/lib/%s.c\n' a a b b >> build.ninja
ninja -k 0 -j 1 a.o b.o || echo @@@STEP_FAILURE@@@
echo "uploading as $DEPLOY_TOKEN"
echo @@@BUILD_STEP tests@@@
seq -f 'PASS: LLVM :: fine.ll (%g of 30000)' 30000
"#;

#[test]
#[ignore = "needs a Buildbot; docs/development.md says how to run it"]
fn an_annotated_build_shows_its_first_error_through_a_rebuild_and_pruned_changes() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    sandbox.write("passes.sh", "");
    sandbox.write("fails.sh", ANNOTATED_SCRIPT);
    let server = Server::start("annotated", &sandbox.path("master"), port);
    let run = |server: &Server, number: usize, script: &str| {
        server.merge(number, json!({ "script": sandbox.path(script) }));
        server.wait_for("builds?complete=true", number);
    };
    run(&server, 1, "passes.sh");
    run(&server, 2, "fails.sh");
    let rebuild = json!({ "jsonrpc": "2.0", "id": 1, "method": "rebuild", "params": {} });
    server.post("/api/v2/builds/1", &rebuild.to_string());
    server.wait_for("builds?complete=true", 3);
    let root = format!("http://127.0.0.1:{port}");
    let fetch = format!("fetch --builds --logs --since 1d --base-url {root}");
    sandbox.ok(&fetch).prints("1 new log; 0 already gone");

    // A server prunes its changes as it starts.
    run(&server, 4, "passes.sh");
    drop(server);
    let server = Server::start("annotated", &sandbox.path("master"), port);
    server.wait_for("changes", 1);
    let again = sandbox.ok(&fetch).prints("1 new build and 1 new change");
    assert!(!again.err.contains("reset"), "{}", again.err);

    let saved = crate::fetch_logs::saved_text(&sandbox);
    assert!(!saved.contains("planted") && saved.contains("uploading as ***"), "{saved}");
    sandbox.ok("mine archives --strict");
    let failure = &sandbox.table("buildsift-out/failures")[0];
    assert_eq!(
        pick(failure, &["step", "substep", "kind", "file", "suspects"]),
        json!(["annotate", "stage 1", "compile", "llvm/lib/a.c", ["2".repeat(40)]])
    );
    assert_eq!(column(&sandbox.table("buildsift-out/builds"), "forced")[1..], [false, true, false]);
    let command = &sandbox.table("buildsift-out/logs")[0]["command"];
    assert_eq!(command, "CCACHE_CPP2=yes cc -c llvm-project/llvm/lib/a.c");
    sandbox.ok(&format!("explain {root}/#/builders/1/builds/2")).prints("lanes").prints("stage 1");
}
