//! The mail that Buildbot itself sends, from 0.7 to 4.x, in LLVM's wording and the stock ones.

use super::links::build_url;
use super::report::{BUILDBOT, FAILED_BUILD, Report, comma_list};
use crate::diagnose::step_heading;
use crate::mail::Message;
use crate::text::{non_empty, regex, squeeze};

const FAILED: &[&str] = &["new failure", FAILED_BUILD, "failure", "build exception", "exception"];
const NOT_FAILED: &[&str] = &[
    "restored build",
    "passing build",
    "successful build",
    "problem in the build",
    "retry build",
    "cancelled build",
    "skipped build",
    "not finished build",
];
/// What pipermail leaves of a message that is only HTML.
const SCRUBBED: &str = "An HTML attachment was scrubbed";

/// Whether this looks like mail from Buildbot itself, and is not a reply to it. `head` is the start
/// of the body.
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
    let is_scrubbed_failure = head.starts_with(SCRUBBED)
        && regex!(r"(?i)buildbot (?:\(.*)?(?:fail|exception)").is_match(&message.subject);
    let is_near_miss = is_scrubbed_failure || (from_buildbot && head.contains("uilder"));
    if message.has_parent {
        from_buildbot && opens_as_report
    } else {
        opens_as_report || is_near_miss
    }
}

/// `None` for a build that did not fail. The error says what is missing.
pub fn parse(text: &str) -> Result<Option<Report>, &'static str> {
    if text.starts_with(SCRUBBED) {
        return Err("it was HTML, which the archive has removed");
    }
    let signed = regex!(r"(?m)^[Ss]incerely,")
        .find_iter(text)
        .last()
        .map_or(text.len(), |line| line.start());
    let step_block = first_step(&text[..signed]);
    let before_steps = &text[..step_block.map_or(signed, |(at, ..)| at)];
    let result = regex!(
        r"(?m)^(?:BUILD FAILED:?(.*)|Build succeeded!|Build Had Warnings|Build was cancelled)"
    )
    .captures(before_steps);
    let result_end = result.as_ref().map(|line| line.get_match().end());
    let head = &before_steps[..result_end.unwrap_or(before_steps.len())];

    let announced = announcement(head).ok_or("it doesn't announce a build on a builder")?;
    // Old versions announce "a new failure" even for warnings, so the result line decides.
    let summary = result.as_ref().map(|line| line.get(1));
    let status = match (announced.status, summary) {
        (_, Some(None)) => return Ok(None),
        (Some(status), _) if NOT_FAILED.contains(&status.as_str()) => return Ok(None),
        (Some(status), _) if FAILED.contains(&status.as_str()) => status,
        (_, Some(Some(_))) => FAILED_BUILD.to_owned(),
        (_, None) => return Err("its status is unknown"),
    };
    let field = |label: &regex::Regex| non_empty(&label.captures(head)?[1]);
    let state = field(regex!(r"(?m)^\s*(?:BUILD FAILED|Build state):(.*)$"));
    let (step_number, step) =
        match step_block.map(|(_, number, name)| (number, name)).or_else(|| listed_step(head)) {
            Some((number, name)) => (Some(number), non_empty(name)),
            None => (None, state.and_then(|state| named_step(&state))),
        };
    let log_start = step_block.map(|(at, ..)| at).or(result_end).unwrap_or(signed);
    Ok(Some(Report {
        bot: Some(BUILDBOT.to_owned()),
        status,
        builder: announced.builder,
        worker: field(regex!(r"(?m)^[ \t]*(?:Worker|Buildslave)(?: for this Build)?:(.*)$")),
        url: Some(build_url(head).ok_or("it has no link to the build")?),
        projects: announced.projects,
        step_number,
        step,
        pr: None,
        blamelist: blamelist(head),
        log: log_start..log_start + text[log_start..signed].trim_end().len(),
        ..Report::default()
    }))
}

/// What the first sentence says.
struct Announcement {
    /// 0.7 can say only that it has finished a build.
    status: Option<String>,
    builder: String,
    projects: Vec<String>,
}

fn announcement(head: &str) -> Option<Announcement> {
    // A builder's name can hold full stops, so the sentence ends only with one that ends a line.
    let end = regex!(r"\.[ \t]*(?:\n|$|Full details)").find(head)?.start();
    let sentence = squeeze(&regex!(r"<https?://[^>]*>").replace_all(&head[..end], ""));
    let wordings = [
        regex!(
            r"^The Buildbot has detected an? (?<status>[a-z ]+?) on builder (?<builder>.+?)(?: while building ?(?<projects>.*))?$"
        ),
        regex!(
            r"^An? (?<status>[a-z ]+?) has been detected on builder (?<builder>.+?)(?: while building ?(?<projects>.*))?$"
        ),
        regex!(
            r"^The Buildbot has (?:detected an? (?<status>[a-z ]+?)|finished a build) of (?<builder>.+) on (?<projects>.+)$"
        ),
        regex!(
            r"^The Buildbot has (?:detected an? (?<status>[a-z ]+?)|finished a build) of (?<builder>.+)$"
        ),
    ];
    let found = wordings.into_iter().find_map(|wording| wording.captures(&sentence))?;
    let projects = found.name("projects").map_or("", |list| list.as_str());
    Some(Announcement {
        status: found.name("status").map(|status| status.as_str().to_owned()),
        builder: non_empty(&found["builder"])?,
        projects: comma_list(projects.split(". ").next().unwrap_or_default()),
    })
}

/// The first step that failed in the `Steps:` list of 3.5 and later.
fn listed_step(head: &str) -> Option<(i64, &str)> {
    let found = regex!(r"(?m)^[ \t-]*([0-9]+): (.*) \( (?:failure|exception) \)").captures(head)?;
    Some((found[1].parse().ok()?, found.get(2)?.as_str()))
}

/// The first step in `failed compile failed test` or `failed test (failure)`. A quoted command is
/// no step's name.
fn named_step(state: &str) -> Option<String> {
    let found = regex!(r"(?:^| )(?:failed|exception) ([^'\x22(]+?)(?: \(| failed | exception |$)")
        .captures(state)?;
    non_empty(&found[1])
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
    let rest = &head[regex!(r"(?m)^[ \t]*Blamelist:").find(head)?.end()..];
    let (first, others) = rest.split_once('\n').unwrap_or((rest, ""));
    let others = others.lines().take_while(|line| {
        !line.trim().is_empty() && !line.starts_with("BUILD ") && line.trim() != "Steps:"
    });
    let people = squeeze(&std::iter::once(first).chain(others).collect::<Vec<_>>().join(" "));
    // A name may hold a comma, so the list is split after each address where it has them.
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
    fn the_last_line_decides_and_names_the_step() {
        for (ending, step) in [
            ("Build Had Warnings: warnings test", None),
            ("BUILD FAILED: failed make install failed test", Some(Some("make install"))),
            ("BUILD FAILED: exception svn", Some(Some("svn"))),
            ("BUILD FAILED: 3 tests failed (failure)", Some(None)),
            ("BUILD FAILED: failed './run.sh ...' (failure)", Some(None)),
        ] {
            let text =
                format!("The Buildbot has detected a new failure of a v1. b.\n{LINK}{ending}\n");
            let read = parse(&text).unwrap().map(|report| (report.builder, report.step));
            assert_eq!(
                read,
                step.map(|step| ("a v1. b".to_owned(), step.map(str::to_owned))),
                "{ending}"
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
