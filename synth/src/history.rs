//! Build history that matches the mail, in the files that `fetch --builds` saves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::World;
use crate::containers::gzip;
use crate::fleet::BUILDERS;
use crate::logs::{Cause, progress};
use crate::machines::own_worker;

const SERVER: &str = "https://buildbot.example";
const PAGE: usize = 5000;
/// One file holds the logs of this many build ids.
const LOGS_FILE: usize = 2000;

struct Saved<'a> {
    builder: usize,
    /// Its id.
    worker: usize,
    number: i64,
    started: i64,
    finished: i64,
    is_forced: bool,
    commit: usize,
    /// Whether history has its revision, as it does for a failure and for the build after it.
    has_revision: bool,
    cause: Option<&'a Cause>,
}

/// In the order of their ids.
fn all_builds(world: &World, silent_builds: usize) -> Vec<Saved<'_>> {
    let follows_forced = |index: usize| index > 0 && world.builds[index - 1].is_forced;
    let mut builds: Vec<Saved> = (world.builds.iter().enumerate())
        .map(|(index, build)| Saved {
            builder: build.builder,
            worker: world.workers[build.worker].id,
            number: build.number,
            started: build.started.timestamp(),
            finished: build.finished.timestamp(),
            cause: build.cause.as_ref(),
            is_forced: build.is_forced,
            commit: build.commit,
            has_revision: build.failed() || !build.follows_green || follows_forced(index),
        })
        .collect();
    add_silent(world, silent_builds, &mut builds);
    builds.sort_by_key(|build| build.started);
    builds
}

/// Adds builders that never report, with `silent_builds` between them, as most of LLVM's are.
pub fn write(world: &World, silent_builds: usize, folder: &Path) -> io::Result<()> {
    let builds = all_builds(world, silent_builds);
    fs::create_dir_all(folder)?;
    let save = |name: String, mut page: Value, first: usize, count: usize| {
        page["ids"] = json!([first, first + count - 1]);
        let text = line_of(&page);
        fs::write(folder.join(format!("{name}-{first:010}.json.gz")), gzip(text.as_bytes()))
    };
    for (builds, first) in builds.chunks(PAGE).zip((1..).step_by(PAGE)) {
        save("builds".into(), builds_page(world, builds, first), first, builds.len())?;
    }
    for (commits, first) in world.commits.chunks(PAGE).zip((1..).step_by(PAGE)) {
        let changes = commits.iter().zip(first..).map(|(commit, id)| {
            json!({
                "changeid": id, "revision": commit.hash, "comments": commit.message, "files": commit.files,
                "author": commit.author, "branch": "main", "when_timestamp": commit.time.timestamp(),
            })
        });
        save(
            "changes".into(),
            json!({ "changes": changes.collect::<Vec<_>>() }),
            first,
            commits.len(),
        )?;
    }
    Ok(())
}

/// The logs that `fetch --builds --logs` would save beside that history. Returns how many there are.
///
/// Each has some 50 lines around its cause, and `more_lines` of other work.
pub fn write_logs(
    world: &World,
    silent_builds: usize,
    more_lines: usize,
    folder: &Path,
) -> io::Result<usize> {
    let mut builds = Vec::from_iter(all_builds(world, silent_builds).into_iter().zip(1..));
    builds.retain(|(build, _)| !build.is_forced);
    builds.sort_by_key(|(build, _)| (build.builder, build.number));
    let (mut rng, mut lines) = (Rng::with_seed(2), BTreeMap::new());
    let revision = |build: &Saved<'_>| &world.commits[build.commit].hash;
    for run in builds.chunk_by(|(a, _), (b, _)| a.builder == b.builder) {
        let passes = |position: Option<usize>| {
            position.and_then(|at| run.get(at)).is_some_and(|(build, _)| build.cause.is_none())
        };
        let mut last_pass = None;
        for (position, (build, id)) in run.iter().enumerate() {
            let turned_red = passes(position.checked_sub(1));
            match build.cause {
                None => last_pass = Some(revision(build)),
                Some(cause) if turned_red || passes(Some(position + 1)) => {
                    let log = cause.log(&BUILDERS[build.builder % BUILDERS.len()], &mut rng);
                    let other_work = progress(more_lines, &mut rng);
                    let text = log.replacen('\n', &format!("\n{other_work}"), 1);
                    let log = json!({
                        "build": row(build, *id), "turned_red": turned_red, "revision": revision(build),
                        "passed_revision": last_pass, "step_number": 6, "step": "build (stage 1)", "text": text,
                    });
                    let (number, builder) = (build.builder.to_string(), name(build.builder));
                    let page = json!({ "workers": { build.worker.to_string(): worker_name(world, build.worker) }, "builders": { number: builder }, "log": log });
                    lines.insert(*id, line_of(&page));
                }
                Some(_) => {}
            }
        }
    }
    fs::create_dir_all(folder)?;
    let lines = Vec::from_iter(lines);
    for file in lines.chunk_by(|(a, _), (b, _)| a / LOGS_FILE == b / LOGS_FILE) {
        let text: String = file.iter().map(|(_, line)| line.as_str()).collect();
        fs::write(folder.join(format!("logs-{:010}.json.gz", file[0].0)), gzip(text.as_bytes()))?;
    }
    Ok(lines.len())
}

/// The version has to come first.
fn line_of(page: &Value) -> String {
    format!("{{\"buildsift_history\":1,\"server\":\"{SERVER}\",{}\n", &page.to_string()[1..])
}

fn name(builder: usize) -> String {
    BUILDERS.get(builder).map_or(format!("sim-silent-{builder}"), |known| known.name.to_owned())
}

fn worker_name(world: &World, id: usize) -> String {
    let known = world.workers.iter().find(|worker| worker.id == id);
    known.map_or_else(|| own_worker(&name(id)), |worker| worker.name.clone())
}

fn row(build: &Saved<'_>, id: usize) -> Value {
    let result = if build.cause.is_some() { 2 } else { 0 };
    json!([id, build.builder, build.number, build.worker, build.started, build.finished, result])
}

fn builds_page(world: &World, builds: &[Saved], first: usize) -> Value {
    let builders: BTreeMap<usize, String> =
        builds.iter().map(|build| (build.builder, name(build.builder))).collect();
    let workers = BTreeSet::from_iter(builds.iter().map(|build| build.worker));
    let workers = BTreeMap::from_iter(workers.into_iter().map(|id| (id, worker_name(world, id))));
    let numbered = || builds.iter().zip(first..);
    let revisions: BTreeMap<usize, &String> = numbered()
        .filter(|(build, _)| build.has_revision)
        .map(|(build, id)| (id, &world.commits[build.commit].hash))
        .collect();
    let schedulers: BTreeMap<usize, &str> = numbered()
        .filter(|(build, _)| build.has_revision)
        .map(|(build, id)| (id, if build.is_forced { "force-build-scheduler" } else { "main" }))
        .collect();
    let rows = numbered().map(|(build, id)| row(build, id));
    json!({ "builders": builders, "workers": workers, "builds": rows.collect::<Vec<_>>(), "revisions": revisions, "schedulers": schedulers })
}

fn add_silent<'a>(world: &'a World, count: usize, builds: &mut Vec<Saved<'a>>) {
    // Each fails as a reporting builder last did.
    let causes = BTreeMap::from_iter(
        world.builds.iter().filter_map(|build| Some((build.commit, build.cause.as_ref()?))),
    );
    const EACH: usize = 10_000;
    let (mut rng, mut failed) = (Rng::with_seed(1), false);
    for index in 0..count {
        let commit = index % EACH * world.commits.len() / EACH;
        let (started, was_red) = (world.commits[commit].time.timestamp() + rng.i64(0..60), failed);
        failed = rng.u8(..100) < if failed { 70 } else { 3 };
        builds.push(Saved {
            builder: BUILDERS.len() + index / EACH,
            worker: BUILDERS.len() + index / EACH,
            number: (index % EACH) as i64 + 1,
            started,
            finished: started + rng.i64(600..3000),
            cause: causes.range(..=commit).next_back().map(|(_, cause)| *cause).filter(|_| failed),
            is_forced: false,
            commit,
            has_revision: failed || was_red,
        });
    }
}
