//! What it costs to look for other bots' mail among LLVM's.

use std::fs::{self, File};
use std::process::Stdio;

use crate::archives::Archives;
use crate::measure::Target::AtMost;
use crate::measure::{fastest_in_turns, ratio, run};
use crate::mine;

const WEEKS: usize = 10;
/// Unlike a built-in entry, a user's is tried on the headers of every message.
const ENTRY: &str = r"[[bot]]
name = 'nightly'
from = 'nightly@example\.org'
subject = '^FAILED: (?<builder>\S+)'
";

pub fn measure(archives: &Archives) {
    let folder = tempfile::tempdir_in(&archives.folder).expect("a temporary folder");
    let rules = folder.path().join("bots.toml");
    fs::write(&rules, ENTRY).expect("the rules can be written");
    let weeks = archives.weeks();
    let write = |week: usize| {
        let path = folder.path().join(format!("{week}.txt"));
        let mut file = File::create(&path).expect("the volume can be written");
        archives.write_volume(&weeks[week], 1, &mut file).expect("a volume");
        path
    };
    let files = Vec::from_iter((0..WEEKS).map(write));
    let [with_entry, without] = fastest_in_turns([
        &|| {
            run(mine(archives, &files, "with-bot").arg("--rules").arg(&rules).stderr(Stdio::null()))
        },
        &|| run(&mut mine(archives, &files, "out")),
    ]);
    ratio("ten plain weeks with a user's bot / without", with_entry, without, AtMost(1.02));
}
