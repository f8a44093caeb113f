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
    fn start(folder: &Path, port: u16) -> Self {
        let venv = PathBuf::from(
            std::env::var_os("BUILDSIFT_BUILDBOT").expect("BUILDSIFT_BUILDBOT is set"),
        );
        let buildbot = |arguments: &[&str]| {
            let mut command = Command::new(venv.join("bin/buildbot"));
            command
                .args(arguments)
                .arg(folder)
                .env("BUILDSIFT_PORT", port.to_string())
                .stdout(Stdio::null());
            command
        };
        assert!(buildbot(&["create-master", "-q"]).status().unwrap().success());
        std::fs::copy(repository("tests/buildbot/master.cfg"), folder.join("master.cfg")).unwrap();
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
        let encode =
            |text: String| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
        let fields = [
            ("author", format!("Dev {number} <dev{number}@example.org>")),
            ("branch", "main".to_owned()),
            ("revision", number.to_string().repeat(40)),
            (
                "comments",
                format!("A change (#{number})\n\nCo-authored-by: Other <other@example.org>"),
            ),
            ("files", format!("[\"llvm/lib/{number}.cpp\"]")),
            ("properties", properties.to_string()),
        ];
        let query = fields.map(|(name, value)| format!("{name}={}", encode(value))).join("&");
        self.post(&format!("/change_hook/base?{query}"), "");
        self.wait_for("builds", number);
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
        let server = Server::start(&sandbox.path(life), port);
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
    let server = Server::start(&sandbox.path("master"), free_port());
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
    assert_eq!(builds[0]["revision"], Value::Null);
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
