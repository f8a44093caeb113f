//! The mail that Buildbot sends to builder owners and blamed authors, in LLVM's and the stock wordings.

use super::{Report, build_url, comma_list};
use crate::diagnose::step_heading;
use crate::mail::Message;
use crate::text::{non_empty, regex, squeeze};

const FAILED: &[&str] = &["new failure", "failed build", "failure", "build exception", "exception"];
const NOT_FAILED: &[&str] = &[
    "restored build",
    "passing build",
    "successful build",
    "problem in the build",
    "retry build",
    "cancelled build",
    "skipped build",
];

/// Whether this is Buildbot's own mail or a near miss, and no reply to one. `head` opens the body.
pub fn wrote(message: &Message<'_>, head: &str) -> bool {
    if message.subject_marks_reply() {
        return false;
    }
    let from_buildbot = [&message.sender, &message.address]
        .into_iter()
        .any(|from| regex!(r"(?i-u)build(?:bot|master)").is_match(from));
    let opens_as_report = regex!(
        r"^(?:The\s+Buildbot\s+has\s|An?\s[a-z ]{1,30}\shas\s+been\s+detected\s+on\s+builder\s)"
    )
    .is_match(head);
    if from_buildbot {
        opens_as_report || (!message.has_parent && head.contains("uilder"))
    } else {
        opens_as_report && !message.has_parent
    }
}

/// `None` for a build that did not fail. The error says what is missing.
pub fn parse(text: &str) -> Result<Option<Report>, &'static str> {
    let signed = text.rfind("\nSincerely,").unwrap_or(text.len());
    let first_step = first_step(&text[..signed]);
    let log_start = first_step.map_or(signed, |(at, ..)| at);
    let head = &text[..log_start];
    let sentence = squeeze(head);
    let found = [
        regex!(r"The Buildbot has detected an? (?<status>[a-z ]+?) on builder (?<builder>.+?)(?: while building (?<projects>.*?))?\.(?: |$)"),
        regex!(r"The Buildbot has detected an? (?<status>[a-z ]+?) of (?<builder>.+?) on (?<projects>.*?)\.(?: |$)"),
        regex!(r"An? (?<status>[a-z ]+?) has been detected on builder (?<builder>.+?)(?: while building (?<projects>.*?))?\.(?: |$)"),
    ]
    .into_iter()
    .find_map(|wording| wording.captures(&sentence))
    .ok_or("it doesn't announce a build on a builder")?;
    let status = &found["status"];
    if NOT_FAILED.contains(&status) {
        return Ok(None);
    }
    if !FAILED.contains(&status) {
        return Err("its status is unknown");
    }
    let worker = regex!(r"(?m)^(?:Worker|Buildslave) for this Build:(.*)$").captures(head);
    Ok(Some(Report {
        status: status.to_owned(),
        builder: found["builder"].to_owned(),
        worker: worker.and_then(|found| non_empty(&found[1])),
        url: build_url(head).ok_or("it has no link to the build")?,
        projects: found.name("projects").map(|list| comma_list(list.as_str())).unwrap_or_default(),
        step_number: first_step.map(|(_, number, _)| number),
        step: first_step.and_then(|(.., name)| non_empty(name)),
        pr: None,
        blamelist: blamelist(head),
        log: log_start..log_start + text[log_start..signed].trim_end().len(),
    }))
}

/// The offset, number and name of the first step block.
fn first_step(text: &str) -> Option<(usize, i64, &str)> {
    let mut at = 0;
    text.split_inclusive('\n').find_map(|line| {
        at += line.len();
        step_heading(line.trim_end()).map(|(number, name)| (at - line.len(), number, name))
    })
}

fn blamelist(head: &str) -> Option<Vec<String>> {
    let (_, rest) = head.split_once("\nBlamelist:")?;
    let (first, others) = rest.split_once('\n').unwrap_or((rest, ""));
    let others =
        others.lines().take_while(|line| !line.trim().is_empty() && !line.starts_with("BUILD "));
    let people = squeeze(&std::iter::once(first).chain(others).collect::<Vec<_>>().join(" "));
    // A name may hold a comma; an address ends its person.
    if people.ends_with(['>', ',']) && people.contains('>') {
        Some(
            people
                .split_inclusive('>')
                .filter_map(|person| non_empty(person.trim_matches([',', ' '])))
                .collect(),
        )
    } else {
        Some(comma_list(&people))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINK: &str =
        "Full details are available at:\n    https://ci.example/#builders/3/builds/44\n\n";

    #[test]
    fn llvms_wording_gives_every_field() {
        let text = format!(
            "The Buildbot has detected a failed build on builder b-9.4 while building clang,llvm.\n\n{LINK}\
             Worker for this Build: w\nBlamelist:\n    Doe, Jo <j@x>,\n    Al <a@x>\n\nBUILD FAILED: x\n\n\
             Step 6 (test (2)) failure: test (failure)\nlog\n\nSincerely,\nLLVM Buildbot\n"
        );
        let report = parse(&text).unwrap().unwrap();
        assert_eq!((report.status.as_str(), report.builder.as_str()), ("failed build", "b-9.4"));
        assert_eq!((report.step_number, report.step.as_deref()), (Some(6), Some("test (2)")));
        assert_eq!(report.blamelist.unwrap(), ["Doe, Jo <j@x>", "Al <a@x>"]);
        assert_eq!(&text[report.log], "Step 6 (test (2)) failure: test (failure)\nlog");
    }

    #[test]
    fn the_stock_wordings_are_read() {
        for opening in [
            "The Buildbot has detected a new failure of AMD64 Debian 3.x on Python.",
            "The Buildbot has detected a new failure on builder AMD64 Debian\n3.x while building Python.",
            "A new failure has been detected on builder AMD64 Debian 3.x while building Python.",
        ] {
            let text = format!(
                "{opening}\n{LINK}Buildslave for this Build: w\n\nBlamelist: al,jo\n\nBUILD FAILED"
            );
            let report = parse(&text).unwrap().unwrap();
            assert_eq!(
                (report.builder.as_str(), report.worker.as_deref()),
                ("AMD64 Debian 3.x", Some("w"))
            );
            assert_eq!(
                (report.projects, report.blamelist.unwrap()),
                (vec!["Python".into()], vec!["al".into(), "jo".into()])
            );
        }
    }

    #[test]
    fn a_restored_build_is_no_failure_and_a_new_status_is_a_near_miss() {
        let mail = |status| {
            parse(&format!(
                "The Buildbot has detected a {status} on builder b while building p.\n{LINK}"
            ))
        };
        assert_eq!(mail("restored build"), Ok(None));
        assert_eq!(mail("wobbly build"), Err("its status is unknown"));
    }
}
