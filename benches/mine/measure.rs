//! Runs commands, and reports their time and memory.

use std::ffi::OsStr;
use std::io::BufWriter;
use std::process::{ChildStdin, Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 3;
const ROUNDS_FOR_FASTEST: usize = 15;

pub fn command(
    program: impl AsRef<OsStr>,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Command {
    let mut command = Command::new(program);
    command.args(args).stdout(Stdio::null());
    command
}

pub fn run(command: &mut Command) {
    let status =
        command.status().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    assert!(status.success(), "{command:?}: {status}");
}

pub fn once(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The median seconds of each piece of work. They take turns, so that drift hits all alike.
pub fn in_turns<const N: usize>(work: [&dyn Fn(); N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..ROUNDS).map(|_| work.map(once)).collect();
    std::array::from_fn(|index| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[index]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

/// As [`in_turns`], for a small difference. It takes more rounds, and the fastest counts.
pub fn fastest_in_turns<const N: usize>(work: [&dyn Fn(); N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..ROUNDS_FOR_FASTEST).map(|_| work.map(once)).collect();
    std::array::from_fn(|index| {
        rounds.iter().map(|round| round[index]).fold(f64::INFINITY, f64::min)
    })
}

/// The peak resident megabytes, by GNU time. `feed` writes the standard input.
pub fn peak_memory(measured: &Command, feed: impl FnOnce(&mut BufWriter<ChildStdin>)) -> f64 {
    let report = tempfile::NamedTempFile::new().expect("a temporary file");
    let mut timed = command("time", ["-f", "%M", "-o"]);
    timed.arg(report.path()).arg(measured.get_program()).args(measured.get_args());
    let mut child =
        timed.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().expect("GNU time is installed");
    feed(&mut BufWriter::new(child.stdin.take().expect("a pipe")));
    let status = child.wait().expect("the command ends");
    assert!(matches!(status.code(), Some(0..=2)), "{measured:?}: {status}");
    let report = std::fs::read_to_string(report.path()).expect("time's report");
    report.lines().last().and_then(|kilobytes| kilobytes.parse::<f64>().ok()).expect("a size")
        * 1024.0
        / 1e6
}

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// Prints a row of the Markdown table.
pub fn row(work: &str, measured: &str, value: f64, target: Target) {
    let (target, met) = match target {
        Target::AtMost(limit) => (format!("at most {limit}"), value <= limit),
        Target::AtLeast(limit) => (format!("at least {limit}"), value >= limit),
        Target::None => (String::new(), true),
    };
    let digits = if value < 20.0 { 2 } else { 0 };
    println!(
        "| {work} | {measured} | {value:.digits$} | {target}{} |",
        if met { "" } else { ": **missed**" }
    );
}

pub fn ratio(work: &str, seconds: f64, baseline: f64, target: Target) {
    row(work, &format!("{seconds:.2} s / {baseline:.2} s"), seconds / baseline, target);
}
