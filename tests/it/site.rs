//! A pipermail site on loopback, with whatever faults a test gives it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use synth::containers::gzip;

use crate::support::*;

#[derive(Clone)]
pub enum Answer {
    File(Vec<u8>),
    /// A status line and headers.
    Status(&'static str),
    /// Half the file, and then the connection closes.
    Drop(Vec<u8>),
    /// Half the file, and then silence.
    Stall(Vec<u8>),
    /// A status and a body with no Content-Length, which ends when the connection closes.
    Unsized(&'static str, Vec<u8>),
    /// Whatever a function makes of the path with its query.
    Computed(Arc<dyn Fn(&str) -> Answer + Send + Sync>),
}

#[derive(Default)]
pub struct Site {
    /// Each path's answers in turn; the last repeats.
    answers: Mutex<HashMap<String, Vec<Answer>>>,
    /// Each request's time, path and headers.
    pub requests: Mutex<Vec<(Instant, String, String)>>,
    pub files_sent: AtomicUsize,
    busy: AtomicUsize,
    pub most_busy: AtomicUsize,
}

pub const WEEKS: [&str; 4] = [
    "Week-of-Mon-20241223",
    "Week-of-Mon-20241230",
    "Week-of-Mon-20250106",
    "Week-of-Mon-20250113",
];

pub fn week(index: usize) -> Vec<u8> {
    reports(10 * index as i64 + 1..10 * index as i64 + 4)
}

pub fn gz(index: usize) -> String {
    format!("/llvm-commits/{}.txt.gz", WEEKS[index])
}

impl Site {
    /// Serves four weeks, of which the last has a stale `.gz`. Returns its address too.
    pub fn start() -> (Arc<Site>, String) {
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

    pub fn set(&self, path: &str, answers: impl IntoIterator<Item = Answer>) {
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
        // All of a Buildbot's API has one answer.
        let whole = path.clone();
        let path = if path.starts_with("/api/") { "/api".to_owned() } else { path };
        let path = path.find("/llvm-commits").map_or(path.as_str(), |start| &path[start..]);
        let answer =
            self.answers.lock().unwrap().get_mut(path).map(|answers| {
                if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() }
            });
        let file_head = |bytes: &[u8]| {
            format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {0}\r\nETag: \"{0}\"\r\n\r\n",
                bytes.len()
            )
        };
        let answer = match answer {
            Some(Answer::Computed(compute)) => compute(&whole),
            answer => answer.unwrap_or(Answer::Status("404 Not Found")),
        };
        match &answer {
            Answer::Computed(_) => unreachable!("a function gives a plain answer"),
            Answer::Status(status) => {
                write!(
                    stream,
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 4\r\n\r\nOops"
                )
            }
            Answer::Unsized(status, bytes) => stream.write_all(
                &[format!("HTTP/1.1 {status}\r\nETag: \"same\"\r\n\r\n").as_bytes(), bytes]
                    .concat(),
            ),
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
