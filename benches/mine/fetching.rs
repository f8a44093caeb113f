//! How the work of `fetch --logs` grows with the number of logs in one file.

use crate::measure::Target::AtMost;
use crate::measure::{command, row};
use crate::mock_buildbot::{MockBuildbot, START, builds};

/// About one build in twenty has its log saved, and a file covers 2,000 builds.
const USUAL_LOGS: usize = 100;

pub fn measure() {
    // Most of a run is its pauses between requests, so the two can run side by side.
    let [usual, many] = std::thread::scope(|scope| {
        let runs = [USUAL_LOGS, 10 * USUAL_LOGS].map(|logs| scope.spawn(move || fetch(logs)));
        runs.map(|run| run.join().expect("fetch ends"))
    });
    let measures = [("time", "s"), ("processor time", "s"), ("bytes written", "MB")];
    for (((what, unit), usual), many) in measures.into_iter().zip(usual).zip(many) {
        let measured = format!("{many:.1} {unit} / {usual:.1} {unit}");
        row(&format!("fetching 1,000 logs / 100, {what}"), &measured, many / usual, AtMost(11.0));
    }
}

/// The seconds that pass, the seconds of processor time, and the megabytes written.
fn fetch(logs: usize) -> [f64; 3] {
    let server = MockBuildbot::start(builds(START, &[0, 2].repeat(logs)));
    let mut random = fastrand::Rng::with_seed(1);
    for build in (1..=logs as i64).map(|log| 2 * log) {
        let line = |_| format!("o[1/9] Building CXX object lib/{:x}.cpp.o\n", random.u64(..));
        let progress: String = (0..1000).map(line).collect();
        let log = format!("oFAILED: a.o\nocc a.c\noa.c:3:1: error: no lanes\n{progress}");
        server.set_stdio(build, "s", &log);
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a temporary folder");
    let mut timed = command("time", ["-f", "%e %U %S %O", "-o", "time", crate::BUILDSIFT]);
    timed.args(server.fetch.split(' ')).arg("--logs").current_dir(&folder);
    crate::measure::run(&mut timed);
    let report = std::fs::read_to_string(folder.path().join("time")).expect("time's report");
    let numbers = Vec::from_iter(report.split_whitespace().flat_map(str::parse::<f64>));
    let [seconds, user, system, blocks] = numbers[..] else { panic!("time said {report}") };
    [seconds, user + system, blocks * 512.0 / 1e6]
}
