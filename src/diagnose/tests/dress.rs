//! A log gives the same causes however it was saved.

use fastrand::Rng;

use super::{ALL_FILES, cases, rules};
use crate::diagnose::diagnose;

const SEEDS: u64 = 4;

type Dress = fn(&mut Rng, Vec<String>) -> Vec<String>;

/// In the order in which they can happen to one log.
const DRESSES: [Dress; 5] = [unindented_cmake, colours, timestamps, branch, timestamps];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn unindented_cmake(_: &mut Rng, mut lines: Vec<String>) -> Vec<String> {
    let mut is_in_message = false;
    for line in &mut lines {
        if line.starts_with(' ') && is_in_message {
            *line = line.trim_start().to_owned();
        } else if !line.is_empty() && !line.starts_with("Call Stack") {
            is_in_message = line.starts_with("CMake ") && line.ends_with(':');
        }
    }
    lines
}

fn colours(rng: &mut Rng, lines: Vec<String>) -> Vec<String> {
    let escape = pick(rng, &["^[", "\x1b", "␛", "\\033", "ESC"]);
    let mut colour = |word: &str| match rng.u8(..3) {
        0 if !word.contains('\x1b') => {
            let code = pick(rng, &["1m", "0;1;31m", "01;35m", "38;5;9m"]);
            format!("{escape}[{code}{word}{escape}[m{escape}[K")
        }
        _ => word.to_owned(),
    };
    lines.iter().map(|line| line.split_inclusive(' ').map(&mut colour).collect()).collect()
}

fn branch(rng: &mut Rng, lines: Vec<String>) -> Vec<String> {
    let name = pick(rng, &["linux-release", "Windows x64", "test/py3.12", "gcc_13 (debug)"]);
    lines.iter().map(|line| format!("[{name}] {line}")).collect()
}

fn timestamps(rng: &mut Rng, lines: Vec<String>) -> Vec<String> {
    let form = pick(rng, &["2025-03-01T@.1083203Z", "[2025-03-01T@.108Z]", "@", "[@]", "Mar  1 @"]);
    let time = |second: usize| format!("08:{:02}:{:02}", second / 60 % 60, second % 60);
    let stamp = |(second, line)| format!("{} {line}", form.replace('@', &time(second)));
    lines.iter().enumerate().map(stamp).collect()
}

#[test]
fn every_known_log_gives_its_causes_in_any_dress() {
    let rules = rules();
    let causes = |log: &str| {
        Vec::from_iter(diagnose(log, &rules).causes.iter().map(|cause| format!("{cause:?}")))
    };
    let mut changed = Vec::new();
    for (position, (_, log)) in cases(&ALL_FILES).iter().enumerate() {
        let clean = causes(log);
        for seed in (0..SEEDS).map(|round| position as u64 * SEEDS + round) {
            let rng = &mut Rng::with_seed(seed);
            let mut lines = Vec::from_iter(log.lines().map(str::to_owned));
            for dress in DRESSES {
                if rng.bool() {
                    lines = dress(rng, lines);
                }
            }
            let dressed = lines.join("\n");
            let found = causes(&dressed);
            if found != clean {
                changed.push(format!("seed {seed}: {clean:?}\nbecame {found:?} in:\n{dressed}"));
            }
        }
    }
    assert!(changed.is_empty(), "{} changed:\n{}", changed.len(), changed.join("\n\n"));
}
