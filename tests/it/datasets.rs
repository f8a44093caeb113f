//! Merging datasets, replacing them, and opening released ones.

use std::fs;
use std::process::Stdio;

use serde_json::json;
use synth::Config;

use crate::support::*;

#[test]
fn any_order_any_sharding_and_any_thread_count_give_the_same_bytes() {
    for seed in 0..3 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (sandbox, _) =
            Sandbox::with(&Config { premerge: true, direct_mail: true, ..Config::small(seed) });
        let mut files: Vec<String> =
            sandbox.files("mail").keys().map(|name| format!("mail/{name}")).collect();
        sandbox.ok("mine mail -o whole --csv");

        rng.shuffle(&mut files);
        sandbox.ok(&format!(
            "mine {} -o shuffled --csv --threads {}",
            files.join(" "),
            [1, 3, 8][seed as usize]
        ));
        sandbox.assert_same_bytes("whole", "shuffled");

        // The shards overlap, and the last is given as archives.
        let (one, two) = (rng.usize(1..3), rng.usize(4..files.len()));
        sandbox.ok(&format!("mine {} -o shards/a", files[..one + 1].join(" ")));
        sandbox.ok(&format!("mine {} -o shards/b", files[one..two].join(" ")));
        sandbox.ok(&format!("mine {} shards -o merged --csv", files[two - 1..].join(" ")));
        sandbox.assert_same_bytes("whole", "merged");
    }
}

#[test]
fn adding_a_week_twice_is_adding_it_once_and_a_fuller_copy_adds_what_is_new() {
    let sandbox = Sandbox::new();
    sandbox.write("first", reports(1..4));
    sandbox.write("week", reports(4..6));
    sandbox.ok("mine first week -o expected");
    sandbox.ok("mine first -o out");
    fs::remove_file(sandbox.path("first")).unwrap();
    sandbox.ok("mine out week -o out");
    sandbox.ok("mine out week -o out").warns("added nothing");
    sandbox.assert_same_bytes("expected", "out");

    sandbox.write("week", reports(4..9));
    sandbox.ok("mine out week -o out");
    assert_eq!(pick(&sandbox.manifest("out"), &["failures", "duplicates"]), json!([8, 0]));
}

#[test]
fn tables_of_several_batches_are_written_and_read_back_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..4201));
    sandbox.ok("mine mail -o out --csv");
    assert_eq!(sandbox.read("out/failures.csv").lines().count(), 1 + 4200);
    assert_eq!(column(&sandbox.table("out/by_builder"), "prs"), [4200]);
    sandbox.ok("explain 4200 out").prints("error 4200").prints("cc -c a.cpp");
    sandbox.ok("mine out -o again --csv");
    sandbox.assert_same_bytes("out", "again");
}

#[test]
fn a_dataset_is_replaced_only_where_nothing_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("a", reports(1..4));
    sandbox.write("b", reports(4..5));
    sandbox.ok("mine a -o out");
    sandbox.ok("mine b -o out");
    sandbox.ok("mine a -o out");
    let before = sandbox.files("out");
    for shrunk_or_changed in [reports(1..2), reports(2..5)] {
        sandbox.write("a", shrunk_or_changed);
        sandbox.run("mine b -o out").exits(2).warns("--replace");
    }
    fs::remove_file(sandbox.path("a")).unwrap();
    sandbox.run("mine b -o out").exits(2).warns("such as a;");
    assert!(sandbox.files("out") == before);
    sandbox.ok("mine b -o out --replace");
    assert_eq!(sandbox.manifest("out")["failures"], 1);
}

#[test]
fn the_users_own_files_stay_and_other_folders_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..3));
    sandbox.ok("mine mail -o out");
    for name in ["out/notes/a.txt", "out/facts/mine.txt", "out/failures.csv", "other/manifest.json"]
    {
        sandbox.write(name, "{}");
    }
    sandbox.ok("mine out -o out");
    sandbox.run("mine mail -o out --csv").exits(2).warns("failures.csv is in the way");
    sandbox.run("mine mail -o other --replace").exits(2).warns("other: the folder is not empty");
    sandbox.run("mine mail -o mail").exits(2).warns("mail: this is a file");
    for name in ["out/notes/a.txt", "out/facts/mine.txt", "out/failures.csv", "other/manifest.json"]
    {
        assert_eq!(sandbox.read(name), "{}");
    }
    assert_eq!(
        fs::read_dir(sandbox.path("")).unwrap().count(),
        3,
        "nothing is left beside the dataset"
    );
}

#[cfg(unix)]
#[test]
fn the_folder_keeps_its_identity_and_loses_its_stale_csv() {
    use std::os::unix::fs::MetadataExt;
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..3));
    sandbox.ok("mine mail -o out --csv");
    let inode = || fs::metadata(sandbox.path("out")).unwrap().ino();
    let before = inode();
    finish(sandbox.command("mine . -o .").current_dir(sandbox.path("out")))
        .exits(0)
        .warns("CSV files were out of date");
    assert!(inode() == before && !sandbox.path("out/failures.csv").exists());
}

#[test]
fn a_newer_or_damaged_dataset_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..3));
    sandbox.ok("mine mail -o out");
    sandbox.write("out/failures.parquet", "damaged");
    sandbox.ok("stats out --by builder").warns("failures.parquet is damaged");
    sandbox.write("out/facts/titles.parquet", "damaged");
    sandbox
        .run("mine out mail -o out")
        .exits(2)
        .warns("out: the dataset's facts/titles.parquet is damaged");

    sandbox.write(
        "out/manifest.json",
        sandbox.read("out/manifest.json").replace("\"format_version\": 3", "\"format_version\": 4"),
    );
    let before = sandbox.files("out");
    for line in ["stats out --by builder", "mine out -o new", "mine mail -o out --replace"] {
        sandbox.run(line).exits(2).warns("out: the dataset has the newer format 4");
    }
    assert!(sandbox.files("out") == before);
}

#[test]
fn runs_on_one_output_take_turns_and_all_their_weeks_are_kept() {
    let sandbox = Sandbox::new();
    (0..5).for_each(|week| {
        sandbox.write(&format!("week{week}"), reports(10 * week + 1..10 * week + 4))
    });
    sandbox.ok("mine week0 -o out");
    std::thread::scope(|scope| {
        for week in 1..5 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.ok(&format!("mine out week{week} -o out")));
            scope.spawn(move || sandbox.ok("stats out --by builder"));
        }
    });
    assert_eq!(sandbox.manifest("out")["failures"], 15);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "it kills many runs"]
fn a_kill_at_any_moment_leaves_the_old_dataset_or_the_new() {
    let sandbox = Sandbox::new();
    sandbox.write("a", reports(1..3));
    sandbox.write("b", reports(3..6));
    let whole = [("a", "old"), ("b", "new")].map(|(input, name)| {
        sandbox.ok(&format!("mine {input} -o {name}"));
        sandbox.write(&format!("{name}/notes/mine.txt"), "mine");
        sandbox.files(name)
    });
    let is_writing = || {
        fs::read_dir(sandbox.path(""))
            .unwrap()
            .any(|entry| entry.unwrap().path().extension().is_some_and(|end| end == "new"))
    };
    let mut killed_while_writing = 0;
    for step in 0..30 {
        if sandbox.files("old") != whole[0] || is_writing() {
            sandbox.ok("mine a -o old");
        }
        let mut child = sandbox.command("mine b -o old").stdout(Stdio::null()).spawn().unwrap();
        while !is_writing() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        std::thread::sleep(std::time::Duration::from_micros(60 * step * step));
        child.kill().unwrap();
        child.wait().unwrap();
        killed_while_writing += usize::from(is_writing());
        assert!(whole.contains(&sandbox.files("old")), "step {step}");
    }
    assert!(killed_while_writing > 0);
}

/// A limit on file size fails a write as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_old_dataset_and_no_litter() {
    let sandbox = Sandbox::new();
    sandbox.write("a", reports(1..3));
    sandbox.write("b", reports(3..600));
    sandbox.ok("mine a -o out");
    let before = sandbox.files("");
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 16; exec \"$0\" mine out b -o out",
        env!("CARGO_BIN_EXE_buildsift"),
    ]);
    finish(limited.current_dir(sandbox.path("")))
        .exits(2)
        .warns("out: can't write the dataset: File too large");
    assert!(sandbox.files("") == before);
}

#[test]
fn every_column_keeps_its_name_and_type_and_is_documented() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "no-reports",
        volume(&[synth::Mail {
            time: report(1, "", "").time,
            body: "Hello\n".into(),
            ..Default::default()
        }]),
    );
    sandbox
        .ok("mine no-reports -o empty --csv")
        .prints("No Buildbot failure reports were found")
        .prints("1 other");
    sandbox.ok("mine ~/data/real -o full");
    let docs = ["tables", "statistics"]
        .map(|page| fs::read_to_string(repository(&format!("docs/{page}.md"))).unwrap())
        .concat();
    let pinned = fs::read_to_string(repository("tests/fixtures/columns.txt")).unwrap();
    for (table, columns) in pinned.lines().map(|line| line.split_once(": ").unwrap()) {
        for dataset in ["empty", "full"] {
            let frame = sandbox.frame(&format!("{dataset}/{table}"));
            let actual: Vec<String> = frame
                .columns()
                .iter()
                .map(|column| format!("{} {}", column.name(), column.dtype()))
                .collect();
            // Rust's polars gives Parquet's UTC as an offset.
            assert_eq!(actual.join("; ").replace("+00:00", "UTC"), columns, "{dataset}/{table}");
        }
        let names: Vec<&str> =
            columns.split("; ").map(|column| column.split(' ').next().unwrap()).collect();
        let csv = sandbox.read(&format!("empty/{table}.csv"));
        // Mail with no report still covers a week.
        let rows = if table == "coverage" { "llvm-commits,2024-12-30,1,false\r\n" } else { "" };
        assert_eq!(csv, names.join(",") + "\r\n" + rows);
        names.iter().for_each(|name| {
            assert!(docs.contains(&format!("`{name}`")), "{table}.{name} is not in the docs")
        });
    }
    assert_eq!(
        pinned.lines().count(),
        sandbox.files("empty").keys().filter(|name| name.ends_with(".csv")).count()
    );
}
