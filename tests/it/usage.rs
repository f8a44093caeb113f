//! Errors, help and pipes.

use std::process::Stdio;

use crate::support::*;

#[test]
fn what_cant_be_read_or_written_gets_one_line_naming_the_path() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    sandbox.write("notes/a.txt", "Dear diary");
    for (line, start) in [
        ("mine missing.txt", "error: missing.txt: No such file"),
        ("mine notes/a.txt", "error: notes/a.txt: it is not mail"),
        ("mine notes", "error: notes: no mail is there"),
        ("mine -", "error: -: it is empty"),
        ("mine mail -o mail/out", "error: mail/out: can't write there"),
        ("stats mail --by kind -o mail/a.csv", "error: mail/a.csv: can't write there"),
        ("stats mail --by kind -o mail", "error: mail: this is an archive"),
        ("mine mail --rules none.toml", "error: none.toml: No such file"),
    ] {
        let run = sandbox.run(line).exits(2);
        assert!(
            run.err.starts_with(start) && run.err.lines().count() == 1 && run.out.is_empty(),
            "{run:?}"
        );
    }
    assert_eq!(sandbox.files("").len(), 2, "nothing was written");
    sandbox.run("mine mail missing.txt").exits(1).warns("missing.txt");
    assert_eq!(column(&sandbox.table("buildsift-out/problems"), "input"), ["missing.txt"]);
    sandbox.run("report mail -o buildsift-out/manifest.json").exits(2);
}

#[test]
fn misspellings_get_suggestions_and_wrong_usage_exits_2() {
    let sandbox = Sandbox::new();
    sandbox.run("stats ~/data/real --by bilder").exits(2).warns("similar value exists: 'builder'");
    sandbox
        .run("stats ~/data/real --by os --sort failurs")
        .exits(2)
        .warns("did you mean `failures`");
    sandbox
        .ok("stats ~/data/real --by os --builder clang-arch64-quik")
        .warns("did you mean `clang-aarch64-quick`");
    sandbox
        .ok("stats ~/data/real --by os --since 2025-01-01")
        .warns("leave out 3 failures with no date");
    for flags in [
        "--by os,os",
        "--by os,arch,kind",
        "--by check",
        "--by builder --premerge",
        "--by os --since 01-02-03",
        "--by os --since 2025-02-01 --until 2025-01-01",
    ] {
        sandbox.run(&format!("stats ~/data/real {flags}")).exits(2);
    }
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("--help").out;
    let listed =
        help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands =
        Vec::from_iter(listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(commands.contains(&"export") && commands.len() > 10, "{commands:?}");
    for command in commands.into_iter().filter(|command| *command != "help") {
        sandbox
            .ok(&format!("{command} --help"))
            .prints(&format!("Examples:\n  buildsift {command}"));
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        sandbox.ok(&format!("completions {shell}")).prints("failing-target");
    }
}

#[test]
fn a_closed_pipe_is_success() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = finish(
        Sandbox::new().command("stats ~/data/real --by builder").stdout(Stdio::from(writer)),
    )
    .exits(0);
    assert_eq!(run.err, "");
}

#[test]
fn notes_and_warnings_stay_out_of_piped_csv() {
    let run = Sandbox::new().ok("stats ~/data/synthetic --by week --builder nonesuch --format csv");
    let run = run.warns("probably down").warns("nothing in the input has the builder");
    let commas: Vec<usize> = run.out.lines().map(|line| line.matches(',').count()).collect();
    assert!(commas.len() > 1 && commas.iter().all(|count| *count == commas[0]), "{run:?}");
}
