//! The comment that `llvm-ci` posts on a PR when a builder turns red.

use std::ops::Range;

use super::links::{build_url, own_pull_request};
use super::report::{NEW_FAILURE, Report, comma_list};
use crate::llvm::{REPORTER, REPORTER_NAME};
use crate::text::{non_empty, regex, squeeze};

pub const OPENING: &str = "LLVM Buildbot has detected";
const FENCE: &str = "\n```";

/// Whether a comment is the bot's, even if its login or its wording has changed.
pub fn wrote(login: &str, sender: &str, comment: &str) -> bool {
    login.trim_end_matches("[bot]").eq_ignore_ascii_case(REPORTER)
        || is_sender(sender)
        || (login.ends_with("[bot]") && comment.starts_with(OPENING))
}

pub fn is_sender(sender: &str) -> bool {
    sender == REPORTER_NAME
}

/// `text` is the whole body; the error says what is missing from it.
pub fn parse(text: &str, subject_pr: Option<i64>) -> Result<Report, &'static str> {
    let fence = text.find(FENCE);
    let head = &text[..fence.unwrap_or(text.len())];
    // Mail programs re-wrap lines, and text copied from a browser has no-break spaces.
    let sentence = squeeze(&head.replace('\u{a0}', " "));
    let (_, rest) = sentence
        .split_once("LLVM Buildbot has detected a new failure on builder `")
        .ok_or("it doesn't announce a new failure on a builder")?;
    let (builder, rest) = rest.split_once("` running on `").ok_or("it names no worker")?;
    let (worker, rest) = rest.split_once("` while building `").ok_or("it names no projects")?;
    let (projects, rest) = rest.split_once("` at step ").ok_or("it names no step")?;
    let (step, rest) = rest.split_once("Full details").ok_or("it has no link to the build")?;
    let (step_number, step) = parse_step(step).ok_or("its step is in an unknown form")?;
    let log = match fence {
        Some(fence) => fenced(text, fence).ok_or("its log is cut short")?,
        None if head.contains("build log") => return Err("its log is missing or not fenced"),
        None => text.len()..text.len(),
    };
    Ok(Report {
        bot: Some(REPORTER.to_owned()),
        status: NEW_FAILURE.to_owned(),
        builder: non_empty(builder).ok_or("it names no builder")?,
        worker: non_empty(worker),
        url: Some(build_url(rest).ok_or("it has no link to the build")?),
        projects: comma_list(projects),
        step_number,
        step,
        pr: own_pull_request(subject_pr, &text[log.end..])?,
        blamelist: None,
        log,
        ..Report::default()
    })
}

/// `5 "build".`, or `?.` where no step failed. More may follow the full stop.
fn parse_step(text: &str) -> Option<(Option<i64>, Option<String>)> {
    let found = regex!(r#"^(?:"?\?"?|([0-9]+) "(.*?)")(?:\.|$)"#).captures(text.trim())?;
    let [number, name] = [1, 2].map(|group| found.get(group).map_or("", |part| part.as_str()));
    Some((number.parse().ok(), non_empty(name)))
}

/// The bot doesn't escape code fences within the log, so the log runs to the last fence.
fn fenced(text: &str, opening: usize) -> Option<Range<usize>> {
    let line_end = opening + 1 + text[opening + 1..].find('\n')?;
    let closing = line_end + text[line_end..].rfind(FENCE)?;
    let log = text.get(line_end + 1..closing).unwrap_or_default().trim_end();
    Some(line_end + 1..line_end + 1 + log.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comment(step: &str, lead_in: &str, log: &str) -> String {
        format!(
            "llvm-ci wrote:\n\nLLVM Buildbot has detected a new failure on builder `b` running on `w` \
             while building `clang,llvm` at step {step}.\n\nFull details are available at: \
             https://lab.llvm.org/buildbot/#/builders/3/builds/44\n\n{lead_in}\n\n```\n{log}\n\n```\n\n\
             https://github.com/llvm/llvm-project/pull/9\n"
        )
    }

    #[test]
    fn both_layouts_give_every_field() {
        for lead_in in ["<details>\n<summary>the build log</summary>", "Here is the build log:"] {
            let text = comment("5 \"test (stage 2)\"", lead_in, "Step 5\n```\ninner");
            let report = parse(&text, None).unwrap();
            assert_eq!((report.builder.as_str(), report.worker.as_deref()), ("b", Some("w")));
            assert_eq!(
                crate::bots::links::numbers(report.url.as_ref().unwrap()),
                (Some(3), Some(44))
            );
            assert_eq!(report.pr, Some(9));
            assert_eq!(
                (report.step_number, report.step.as_deref()),
                (Some(5), Some("test (stage 2)"))
            );
            assert_eq!(report.projects, ["clang", "llvm"]);
            assert_eq!(&text[report.log], "Step 5\n```\ninner");
        }
    }

    #[test]
    fn a_build_may_have_no_failed_step_and_no_log() {
        let report = parse(&comment("?", "", ""), Some(1)).unwrap();
        assert_eq!((report.step_number, report.step), (None, None));
        assert!(report.log.is_empty());
    }

    #[test]
    fn no_break_spaces_and_an_added_sentence_change_nothing() {
        let text = comment("5 \"x\". It may be \"flaky\"", "", "log").replace(' ', "\u{a0}");
        let report = parse(&text, None).unwrap();
        assert_eq!((report.step_number, report.step.as_deref()), (Some(5), Some("x")));
    }

    #[test]
    fn a_cut_or_reworded_comment_says_what_is_missing() {
        let text = comment("5 \"x\"", "", "log line");
        assert_eq!(
            parse(&text[..text.find("line").unwrap()], Some(1)),
            Err("its log is cut short")
        );
        assert_eq!(parse(&text.replace("running on", "on"), Some(1)), Err("it names no worker"));
    }
}
