//! What `-o` may replace, and what the replacement keeps.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

#[test]
fn no_input_is_overwritten_however_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    sandbox.write("rules.toml", "# None yet.");
    sandbox.write("notes", "No mail.");
    sandbox.write("folder/cut.gz", &synth::containers::gzip(&reports(1..2))[..12]);
    symlink("rules.toml", sandbox.path("link")).unwrap();
    let before = sandbox.files("");
    for line in [
        "stats mail --by kind --rules rules.toml -o rules.toml",
        "report mail --rules rules.toml -o ./link",
        "report mail notes -o notes",
        "report mail folder -o folder/cut.gz",
        "mine mail --rules rules.toml -o rules.toml",
    ] {
        sandbox.run(line).exits(2);
        assert!(sandbox.files("") == before, "{line}");
    }
}

#[test]
fn what_is_write_protected_is_refused_before_anything_moves() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    sandbox.ok("mine mail -o out");
    sandbox.write("mail", reports(1..3));
    sandbox.write("kept.csv", "mine");
    sandbox.set_mode("kept.csv", 0o444);
    let before = sandbox.files("");
    sandbox.run("stats mail --by kind -o kept.csv").exits(2).warns("write-protected");
    for name in ["out", "out/facts", "out/failures.parquet"] {
        sandbox.set_mode(name, 0o555);
        sandbox.run("mine mail -o out --replace").exits(2).warns("out: it is write-protected");
        assert!(
            sandbox.files("") == before && fs::read_dir(sandbox.path("")).unwrap().count() == 3
        );
        sandbox.set_mode(name, 0o755);
    }
    sandbox.ok("mine mail -o out");
}

#[test]
fn what_is_replaced_keeps_its_permissions() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    let write = |flags: &str| {
        sandbox.ok(&format!("mine mail -o out {flags}"));
        sandbox.ok("report mail -o page.html");
    };
    write("");
    let mut modes = vec![
        ("page.html", 0o600),
        ("out", 0o700),
        ("out/facts", 0o750),
        ("out/manifest.json", 0o600),
        ("out/logs.parquet", 0o640),
    ];
    modes.iter().for_each(|(name, mode)| sandbox.set_mode(name, *mode));
    write("--csv");
    modes.push(("out/logs.csv", 0o600));
    for (name, mode) in modes {
        assert_eq!(
            sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }
}
