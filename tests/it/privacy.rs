//! What an export, a page and a digest must not give away.

use std::path::Path;
use std::process::{Child, Stdio};

use synth::Mail;

use crate::support::*;

const RELEASED: &str = "~/tests/fixtures/format-2-logs";

fn text_of(sandbox: &Sandbox, folder: &str) -> String {
    let files = sandbox.files(folder);
    files.values().map(|bytes| String::from_utf8_lossy(bytes)).collect()
}

#[test]
fn a_secret_that_a_release_saved_or_a_bot_mailed_is_in_no_export_or_page() {
    let sandbox = Sandbox::new();
    let log = "Step 5 (build) failure: 'UPLOAD=made-up-secret make ...' (failure)\nFAILED: a.o\n\
        CCACHE_CPP2=yes /usr/bin/g++ -DTOKEN=made-up-secret -c a.cpp\n\
        a.cpp:3:1: error: can't reach https://ci:made-up-secret@example.org/a";
    sandbox.write("mail", volume(&[report(1, "b", log)]));
    sandbox.ok(&format!("mine {RELEASED} mail -o out --csv"));
    assert!(sandbox.read("out/logs.csv").matches("made-up-secret").count() > 3);
    sandbox.ok("export out -o export --format csv");
    sandbox.ok("report out -o export/page.html");
    let published = text_of(&sandbox, "export");
    assert!(!published.contains("made-up-secret"));
    assert!(published.contains("CCACHE_CPP2=yes /usr/bin/g++ -DTOKEN=*** -c a.cpp"));
    let description: serde_json::Value =
        serde_json::from_str(&sandbox.read("export/datapackage.json")).unwrap();
    assert_eq!(description["$schema"], "https://datapackage.org/profiles/2.0/datapackage.json");
}

#[test]
fn a_digest_quotes_a_revert_without_who_signed_it() {
    let digest = Sandbox::new().ok(&format!("digest {RELEASED} --since 2025-03-03 --format json"));
    let digest = digest.prints("This broke [link]").out;
    for hidden in ["Signed-off-by", "Dev 1", "dev1"] {
        assert!(!digest.contains(hidden), "{hidden}");
    }
}

/// Failures whose every field is in someone's home folder, and a comment that names them.
fn mail_from_home() -> Vec<u8> {
    let homes =
        ["/home/quillon", "/Users/Ann Quillon", r"C:\Users\quillon", "/home2/quillon", "~quillon"];
    let mut mails = Vec::new();
    for (home, number) in homes.into_iter().zip((1..).step_by(4)) {
        let logs = [
            format!("FAILED: {home}/b/a.o\ncc a.c\n{home}/b/a.c:3:1: error: no file {home}/c.h"),
            format!(
                "FAILED: a\ncc a.o\nld: error: cannot open {home}/x: No such file or directory"
            ),
            format!("FAIL: Suite :: {home}/t/a.ll (1 of 1)\nLLVM ERROR: mail quillon@example.org"),
            format!(
                "CMake Error at {home}/src/CMakeLists.txt:3 (message):\n  see {home}/log/a/b.txt"
            ),
        ];
        mails.extend(logs.iter().zip(number..).map(|(log, number)| report(number, "b", log)));
    }
    let words = "ann wrote:\n\nQuillon broke https://buildbot.example/#/builders/1/builds/1\n";
    mails.push(Mail {
        sender: "Ann".into(),
        body: words.into(),
        id: "<a@b>".into(),
        ..report(1, "", "")
    });
    volume(&mails)
}

#[test]
fn pseudonyms_leave_no_name_in_a_home_folder_or_a_comment() {
    let sandbox = Sandbox::new();
    sandbox.write("quillon/mail", mail_from_home());
    sandbox.write("key", "a long random text");
    sandbox.ok("mine quillon/mail -o out");
    sandbox.ok("export out -o named --format csv");
    assert!(text_of(&sandbox, "named").to_lowercase().matches("quillon").count() > 20);

    sandbox.ok("export out -o shown --format csv --pseudonym-key key");
    sandbox.ok("report out --pseudonyms -o shown/page.html");
    sandbox.ok("report out --pseudonyms --test */home/quillon/* -o shown/filtered.html");
    sandbox.ok("digest out --pseudonyms -o shown/digest.json");
    for key in ["test", "file", "signature", "build-target", "incident"] {
        sandbox.ok(&format!("stats out --pseudonyms --by {key} -o shown/{key}.json"));
    }
    for (name, bytes) in sandbox.files("shown") {
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        let place = text.find("quillon").map(|at| &text[text.floor_char_boundary(at - 40)..at + 7]);
        assert_eq!(place, None, "{name}");
    }
    assert!(sandbox.read("shown/filtered.html").contains("/home/…/t/a.ll"));
}

/// Starts an export into `site/tables`, and waits until it has begun to write.
fn exporting(sandbox: &Sandbox, options: &str) -> Child {
    let staged = || {
        let paths = walkdir::WalkDir::new(sandbox.path("site")).into_iter().flatten();
        let paths = paths.map(walkdir::DirEntry::into_path);
        Vec::from_iter(paths.filter(|path| path.ends_with("new/builds.csv")))
    };
    let before = staged();
    let mut command = sandbox.command(&format!("export out -o site/tables --format csv {options}"));
    let mut export = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while staged().iter().all(|path| before.contains(path)) {
        assert!(export.try_wait().unwrap().is_none(), "it ended before it could be stopped");
    }
    export
}

#[cfg(unix)]
#[test]
fn an_export_that_is_stopped_leaves_no_names_behind() {
    let sandbox = Sandbox::new();
    sandbox.write("key", "a long random text");
    sandbox.ok("mine ~/data/synthetic -o out");
    let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().count();

    let mut export = exporting(&sandbox, "");
    let interrupt = format!("kill -INT {}", export.id());
    std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap();
    assert_eq!(export.wait().unwrap().code(), Some(130));
    assert_eq!(entries(&sandbox.path("site")), 0);

    sandbox.ok("export out -o site/tables --format csv");
    let mut export = exporting(&sandbox, "");
    export.kill().and_then(|()| export.wait()).unwrap();
    assert!(text_of(&sandbox, "site/tables").contains("Sim-Dev"));
    assert_eq!(entries(&sandbox.path("site")), 2);
    let mut export = exporting(&sandbox, "--pseudonym-key key");
    export.kill().and_then(|()| export.wait()).unwrap();
    assert!(!text_of(&sandbox, "site").contains("Sim-Dev"));
}
