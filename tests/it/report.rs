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
    for section in
        ["weeks", "builders", "flaky", "kinds", "targets", "verdicts", "authors", "premerge"]
    {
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
    assert!(page(&sandbox, "~/data/real").contains("These reports have no dates"));
    assert!(page(&sandbox, "~/data/real --kind docs").contains("No report passes the filters"));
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
    assert!(
        page.contains("&lt;img")
            && !page.contains("<img")
            && !page.contains("onerror=\"")
            && !page.contains("javascript:")
    );
}
