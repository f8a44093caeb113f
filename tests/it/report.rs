//! The page's text. tests/python drives it in a browser.

use crate::support::*;

fn page(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.ok(&format!("report {arguments} -o page.html"));
    sandbox.read("page.html")
}

#[test]
fn the_page_has_every_section_and_pseudonyms_hide_every_name() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data/synthetic -o out");
    let named = page(&sandbox, "out");
    for section in [
        "incidents",
        "weeks",
        "failing-targets",
        "builders",
        "flaky",
        "kinds",
        "targets",
        "verdicts",
        "authors",
        "premerge",
    ] {
        assert!(named.contains(&format!("<section id=\"{section}\">")), "{section}");
    }
    assert!(
        named.contains("Sim-Dev-0")
            && named.contains("probably down")
            && named.contains("first result")
    );
    let hidden = page(&sandbox, "out --pseudonyms --author Sim-Dev-0 --author Sim-Dev-1");
    assert!(
        hidden.contains("author-") && !hidden.contains("Sim-Dev") && !hidden.contains("Simulated ")
    );
}

#[test]
fn few_failures_or_none_still_make_sense() {
    let sandbox = Sandbox::new();
    assert!(page(&sandbox, "~/data/real").contains("3 undated failures"));
    assert!(page(&sandbox, "~/data/real --kind docs").contains("No failure passes the filters"));
    sandbox.write("mail", "From: a@b\nSubject: hi\n\nHello");
    assert!(page(&sandbox, "mail").contains("No Buildbot failure reports were found"));
}

#[test]
fn mail_text_cant_become_markup() {
    let (sandbox, markup) = (Sandbox::new(), "</script><img src=x onerror=\"alert(1)\">");
    let mail = synth::Mail {
        subject: format!("[llvm] {markup} (PR #1)"),
        ..report(1, markup, &compile_error(markup))
    };
    let mut scripted = report(2, "b", "");
    scripted.body = scripted.body.replace("https://buildbot.example", "javascript:alert(1)//");
    sandbox.write("mail", volume(&[mail, scripted]));
    sandbox.run("report mail -o page.html").exits(1);
    let page = sandbox.read("page.html");
    assert!(page.contains("\\u003cimg") && !page.contains("<img") && !page.contains("onerror=\""));
}

#[test]
fn the_page_says_why_something_is_empty() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data/synthetic -o out");
    assert!(page(&sandbox, "out --verdict related").contains("The filters leave them all out"));
    assert!(
        page(&sandbox, "out --author nobody")
            .contains("nothing in the input has the author nobody")
    );
    let authors = sandbox.stats("out --by author --until 2025-03-05");
    let quiet = authors
        .iter()
        .find(|row| {
            row["failures"] == 0
                && row["merged_prs"] == 1
                && row["author"].as_str().is_some_and(|name| !name.contains(' '))
        })
        .unwrap();
    let arguments =
        format!("out --until 2025-03-05 --author {}", quiet["author"].as_str().unwrap());
    assert!(page(&sandbox, &arguments).contains("1 merged PR, no reports"));
}

#[test]
fn pseudonyms_hide_names_in_paths_and_in_filters() {
    let sandbox = Sandbox::new();
    let log = "FAILED: a.o\ncc\n/Users/jodoe/x/a.c:1:1: error: can't open /home/jodoe/b.h";
    sandbox.write("mail", volume(&[report(1, "b", log)]));
    assert!(page(&sandbox, "mail").contains("jodoe"));
    assert!(!page(&sandbox, "mail --pseudonyms").contains("jodoe"));
    assert!(!page(&sandbox, "mail --pseudonyms --author jodoe").contains("jodoe"));
}
