//! What it costs to take the names out of patches.

use std::fs;
use std::path::PathBuf;

use crate::archives::Archives;
use crate::measure::Target::AtMost;
use crate::measure::{fastest_in_turns, ratio, run};
use crate::mine;

const WEEKS: usize = 10;

/// Mines some weeks as they are, and with each patch's source files renamed so that none is read.
pub fn measure(archives: &Archives) {
    let folder = tempfile::tempdir_in(&archives.folder).expect("a temporary folder");
    let heading = regex::bytes::Regex::new(r"(?m)^((?:---|\+\+\+) \S+)\.cpp$").expect("a pattern");
    let weeks = archives.weeks();
    let copy = |week: usize, ending: &str| -> [PathBuf; 2] {
        let mut text = Vec::new();
        archives.write_volume(&weeks[week], 1, &mut text).expect("a volume");
        let text = heading.replace_all(&text, format!("$1.{ending}").as_bytes());
        let name = format!("{week}-{ending}");
        let paths =
            ["txt", "gz"].map(|extension| folder.path().join(&name).with_extension(extension));
        fs::write(&paths[0], &text).expect("the copy can be written");
        fs::write(&paths[1], synth::containers::gzip(&text)).expect("the copy can be written");
        paths
    };
    let copies =
        ["cpp", "txt"].map(|ending| Vec::from_iter((0..WEEKS).map(|week| copy(week, ending))));
    for (form, name) in ["plain", "gzip"].into_iter().enumerate() {
        let [named, unnamed] = copies
            .each_ref()
            .map(|own| Vec::from_iter(own.iter().map(|paths| paths[form].clone())));
        let fastest = fastest_in_turns([&|| run(&mut mine(archives, &named, "out")), &|| {
            run(&mut mine(archives, &unnamed, "out"))
        }]);
        let work = format!("ten {name} weeks / the same with no source in their patches");
        ratio(&work, fastest[0], fastest[1], AtMost(1.03));
    }
}
