//! Build history that matches the mail, in the files that `fetch --builds` saves.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::World;
use crate::containers::gzip;
use crate::fleet::{BUILDERS, worker_of};

const SERVER: &str = "https://buildbot.example";
const PAGE: usize = 5000;

struct Saved {
    builder: usize,
    number: i64,
    started: i64,
    finished: i64,
    failed: bool,
    is_forced: bool,
    /// Known for a failure and for the build after it.
    commit: Option<usize>,
}

/// Adds builders that never report, with `silent_builds` between them, as most of LLVM's are.
pub fn write(world: &World, silent_builds: usize, folder: &Path) -> io::Result<()> {
    let follows_forced = |index: usize| index > 0 && world.builds[index - 1].is_forced;
    let mut builds: Vec<Saved> = (world.builds.iter().enumerate())
        .map(|(index, build)| Saved {
            builder: build.builder,
            number: build.number,
            started: build.started.timestamp(),
            finished: build.finished.timestamp(),
            failed: build.failed(),
            is_forced: build.is_forced,
            commit: (build.failed() || !build.follows_green || follows_forced(index))
                .then_some(build.commit),
        })
        .collect();
    add_silent(world, silent_builds, &mut builds);
    builds.sort_by_key(|build| build.started);
    fs::create_dir_all(folder)?;
    let save = |name: String, mut page: Value, first: usize, count: usize| {
        page["ids"] = json!([first, first + count - 1]);
        // The version has to come first.
        let text = format!(
            "{{\"buildsift_history\":1,\"server\":\"{SERVER}\",{}\n",
            &page.to_string()[1..]
        );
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

fn builds_page(world: &World, builds: &[Saved], first: usize) -> Value {
    let name = |id: usize| {
        BUILDERS.get(id).map_or(format!("sim-silent-{id}"), |builder| builder.name.to_owned())
    };
    let builders: BTreeMap<usize, String> =
        builds.iter().map(|build| (build.builder, name(build.builder))).collect();
    let workers: BTreeMap<usize, String> =
        builders.iter().map(|(id, name)| (*id, worker_of(name))).collect();
    let numbered = || builds.iter().zip(first..);
    let revisions: BTreeMap<usize, &String> = numbered()
        .filter_map(|(build, id)| Some((id, &world.commits[build.commit?].hash)))
        .collect();
    let schedulers: BTreeMap<usize, &str> = numbered()
        .filter(|(build, _)| build.commit.is_some())
        .map(|(build, id)| (id, if build.is_forced { "force-build-scheduler" } else { "main" }))
        .collect();
    let rows = numbered().map(|(build, id)| {
        json!([
            id,
            build.builder,
            build.number,
            build.builder,
            build.started,
            build.finished,
            if build.failed { 2 } else { 0 }
        ])
    });
    json!({ "builders": builders, "workers": workers, "builds": rows.collect::<Vec<_>>(), "revisions": revisions, "schedulers": schedulers })
}

fn add_silent(world: &World, count: usize, builds: &mut Vec<Saved>) {
    const EACH: usize = 10_000;
    let (mut rng, mut failed) = (Rng::with_seed(1), false);
    for index in 0..count {
        let commit = index % EACH * world.commits.len() / EACH;
        let (started, was_red) = (world.commits[commit].time.timestamp() + rng.i64(0..60), failed);
        failed = rng.u8(..100) < if failed { 70 } else { 3 };
        builds.push(Saved {
            builder: BUILDERS.len() + index / EACH,
            number: (index % EACH) as i64 + 1,
            started,
            finished: started + rng.i64(600..3000),
            failed,
            is_forced: false,
            commit: (failed || was_red).then_some(commit),
        });
    }
}
