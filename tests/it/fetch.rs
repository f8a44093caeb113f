//! `fetch` against a server on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use synth::containers::gzip;

use crate::support::*;

#[derive(Clone)]
enum Answer {
    File(Vec<u8>),
    /// A status line and headers.
    Status(&'static str),
    /// Half the file, and then the connection closes.
    Drop(Vec<u8>),
    /// Half the file, and then silence.
    Stall(Vec<u8>),
}

#[derive(Default)]
struct Site {
    /// Each path's answers in turn; the last repeats.
    answers: Mutex<HashMap<String, Vec<Answer>>>,
    /// Each request's time, path and headers.
    requests: Mutex<Vec<(Instant, String, String)>>,
    files_sent: AtomicUsize,
    busy: AtomicUsize,
    most_busy: AtomicUsize,
}

const WEEKS: [&str; 4] = [
    "Week-of-Mon-20241223",
    "Week-of-Mon-20241230",
    "Week-of-Mon-20250106",
    "Week-of-Mon-20250113",
];

fn week(index: usize) -> Vec<u8> {
    reports(10 * index as i64 + 1..10 * index as i64 + 4)
}

fn gz(index: usize) -> String {
    format!("/llvm-commits/{}.txt.gz", WEEKS[index])
}

impl Site {
    /// Serves four weeks, of which the last has a stale `.gz`. Returns its address too.
    fn start() -> (Arc<Site>, String) {
        let site = Arc::new(Site::default());
        let rows: String = WEEKS
            .iter()
            .rev()
            .map(|name| format!("<tr><td><A href=\"{name}.txt.gz\">gzip</a></td></tr>"))
            .collect();
        site.set(
            "/llvm-commits/",
            [Answer::File(format!("<table>{rows}<a href=\"../../2025.txt\">").into())],
        );
        (0..4).for_each(|index| site.set(&gz(index), [Answer::File(gzip(&week(index.min(2))))]));
        site.set(gz(3).trim_end_matches(".gz"), [Answer::File(week(3))]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let served = site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let site = served.clone();
                std::thread::spawn(move || site.serve(stream));
            }
        });
        (site, address)
    }

    fn set(&self, path: &str, answers: impl IntoIterator<Item = Answer>) {
        self.answers.lock().unwrap().insert(path.into(), answers.into_iter().collect());
    }

    fn serve(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        let path = head.split(' ').nth(1).unwrap_or_default().to_owned();
        self.requests.lock().unwrap().push((Instant::now(), path.clone(), head.clone()));
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return self.serve(stream);
        }
        self.most_busy.fetch_max(self.busy.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(30));
        self.busy.fetch_sub(1, SeqCst);
        let path = path.find("/llvm-commits").map_or(path.as_str(), |start| &path[start..]);
        let answer =
            self.answers.lock().unwrap().get_mut(path).map(|answers| {
                if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() }
            });
        let file_head = |bytes: &[u8]| {
            format!("HTTP/1.1 200 OK\r\nContent-Length: {0}\r\nETag: \"{0}\"\r\n\r\n", bytes.len())
        };
        match &answer.unwrap_or(Answer::Status("404 Not Found")) {
            Answer::Status(status) => {
                write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 4\r\n\r\nOops")
            }
            Answer::File(bytes) if head.contains(&format!("\"{}\"", bytes.len())) => {
                write!(stream, "HTTP/1.1 304 Not Modified\r\n\r\n")
            }
            Answer::File(bytes) => {
                self.files_sent.fetch_add(usize::from(!path.ends_with('/')), SeqCst);
                stream.write_all(&[file_head(bytes).as_bytes(), bytes].concat())
            }
            answer @ (Answer::Drop(bytes) | Answer::Stall(bytes)) => {
                stream.write_all(
                    &[file_head(bytes).as_bytes(), &bytes[..bytes.len() / 2]].concat(),
                )?;
                if matches!(answer, Answer::Stall(_)) {
                    stream.read(&mut [0]).map(drop)
                } else {
                    Ok(())
                }
            }
        }
    }
}

fn volumes(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .files("archives")
        .into_keys()
        .filter(|name| !name.ends_with("fetch.json"))
        .map(|name| format!("/{name}"))
        .collect()
}

#[test]
fn it_gets_the_volumes_in_the_dates_and_then_only_what_changed() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-01 --base-url {address}/");
    sandbox.ok(&format!("{fetch} --until 2025-01-06"));
    assert_eq!(volumes(&sandbox), [gz(1)]);
    sandbox.ok(&fetch).says("2 downloaded, 1 unchanged");
    assert_eq!(volumes(&sandbox), [gz(1), gz(2), gz(3).replace(".gz", "")]);
    sandbox.ok(&fetch).says("0 downloaded, 3 unchanged");
    assert_eq!(site.files_sent.load(SeqCst), 3);
    sandbox.ok("mine archives --strict").says("Found 9 failures");

    site.set(gz(3).trim_end_matches(".gz"), [Answer::File([week(3), week(4)].concat())]);
    sandbox.ok(&fetch.replace("2025-01-01", "2020-01-01")).says("2 downloaded, 2 unchanged");
    sandbox.ok("mine archives --strict").says("Found 15 failures");
    assert!(site.most_busy.load(SeqCst) <= 2);
    assert!(
        site.requests
            .lock()
            .unwrap()
            .iter()
            .all(|(.., head)| head.contains("user-agent: buildsift/"))
    );
}

#[test]
fn it_rides_out_drops_stalls_redirects_and_overload() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let file = |index| gzip(&week(index));
    site.set(
        &gz(0),
        [Answer::Status("429 Too Many Requests\r\nRetry-After: 3"), Answer::File(file(0))],
    );
    site.set(&gz(1), [Answer::Drop(file(1)), Answer::Stall(file(1)), Answer::File(file(1))]);
    site.set(
        &gz(2),
        [
            Answer::Status("503 Service Unavailable"),
            Answer::Status("302 Found\r\nLocation: /llvm-commits/moved"),
        ],
    );
    site.set("/llvm-commits/moved", [Answer::File(file(2))]);
    site.set(gz(3).trim_end_matches(".gz"), [Answer::Status("404 Not Found")]);
    sandbox.ok(&format!("fetch --since 2024-01-01 --base-url {address} --timeout 2"));
    assert_eq!(volumes(&sandbox), [0, 1, 2, 3].map(gz));
    assert_eq!(sandbox.files("archives")[&gz(1)[1..]], file(1));
    let times: Vec<Instant> = site
        .requests
        .lock()
        .unwrap()
        .iter()
        .filter(|(_, path, _)| *path == gz(0))
        .map(|(time, ..)| *time)
        .collect();
    assert!(times[1] - times[0] >= Duration::from_secs(3), "Retry-After is heeded");
}

#[test]
fn a_volume_that_fails_leaves_no_file_and_spares_an_earlier_copy() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --base-url {address} --retries 0 --since");
    sandbox.ok(&format!("{fetch} 2025-01-13"));
    let before = sandbox.files("archives");
    site.set(&gz(0), [Answer::Status("404 Not Found")]);
    site.set(&gz(1), [Answer::File(b"<html>Prove that you are human</html>".into())]);
    site.set(&gz(2), [Answer::File(gzip(&week(2))[..200].into())]);
    site.set(gz(3).trim_end_matches(".gz"), [Answer::Drop(week(9))]);
    let run = sandbox.run(&format!("{fetch} 2024-01-01")).exits(1).says("4 failed");
    run.says(&format!("{}: the server answered 404", gz(0)))
        .says("not a mail archive")
        .says("cut short")
        .says("broke off");
    assert!(sandbox.files("archives") == before);
}

#[test]
fn lists_are_fetched_one_by_one_and_cant_name_other_folders() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-13 --base-url {address} --list");
    sandbox
        .run(&format!("{fetch} all"))
        .exits(1)
        .says("/cfe-commits/: the server answered 404")
        .says("1 downloaded");
    assert_eq!(
        site.requests.lock().unwrap().iter().filter(|(_, path, _)| path.ends_with('/')).count(),
        8
    );
    sandbox.run(&format!("{fetch} nonesuch")).exits(2);
    sandbox.run(&format!("{fetch} ../up")).exits(2).says("a list's name");
}

#[test]
fn proxy_variables_are_honoured() {
    let (sandbox, (origin, address), (proxy, proxy_address)) =
        (Sandbox::new(), Site::start(), Site::start());
    let fetch = || sandbox.command(&format!("fetch --since 2025-01-13 --base-url {address}"));
    let asked = |site: &Site| site.requests.lock().unwrap().drain(..).count() > 0;
    finish(fetch().env("http_proxy", &proxy_address)).exits(0);
    assert_eq!((asked(&proxy), asked(&origin)), (true, false));
    finish(fetch().env("http_proxy", &proxy_address).env("no_proxy", "127.0.0.1")).exits(0);
    assert_eq!((asked(&proxy), asked(&origin)), (false, true));
}
