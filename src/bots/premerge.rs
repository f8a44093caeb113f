//! The test, format, lint and ABI results that `github-actions[bot]` posts on a PR before it merges.

use crate::diagnose::without_exit_code;
use crate::model::Check;
use crate::text::regex;

const GREETINGS: &[&str] =
    &["<!--LLVM NEW CONTRIBUTOR COMMENT", "<!--LLVM BUILDBOT INFORMATION COMMENT"];
const LIKELY_FAILING: &str = " (Likely Already Failing)";

#[derive(Debug, Default, PartialEq)]
pub struct Comment<'a> {
    pub check: Check,
    pub tool: Option<&'a str>,
    pub platform: Option<String>,
    pub arch: Option<&'a str>,
    pub failed: bool,
    pub tests_passed: Option<i64>,
    pub tests_skipped: Option<i64>,
    pub tests_failed: Option<i64>,
    pub items: Vec<Item<'a>>,
}

/// A failed test or ninja target.
#[derive(Debug, PartialEq)]
pub struct Item<'a> {
    /// For a test, as lit names it.
    pub name: String,
    pub is_test: bool,
    pub likely_already_failing: bool,
    pub output: &'a str,
}

/// Whether a comment looks like a premerge result. Only its opening is checked, since a diff
/// further down can contain any marker.
pub fn wrote(login: &str, comment: &str) -> bool {
    login.ends_with("github-actions[bot]")
        && !GREETINGS.iter().any(|greeting| comment.starts_with(greeting))
        && comment.lines().filter(|line| !line.trim().is_empty()).take(3).any(|line| {
            regex!(r"(?i)<!--\s*(?:PREMERGE|LLVM CODE|LLVM IDS)|^#.* Results|found issues|passed the .*(?:formatter|linter|deprecator)").is_match(line)
        })
}

/// The error says what is missing.
pub fn parse(text: &str) -> Result<Comment<'_>, &'static str> {
    let head =
        &text[..text.find("\n<details>").or_else(|| text.find("\n```")).unwrap_or(text.len())];
    if let Some(marker) =
        regex!(r"<!--LLVM (CODE FORMAT|CODE LINT|IDS CHECK) COMMENT:? *\{?([^}>\n]*?)\}? *-->")
            .captures(head)
    {
        let named = marker.get(2).map(|tool| tool.as_str()).filter(|tool| !tool.is_empty());
        let (check, tool) = match &marker[1] {
            "CODE FORMAT" => (Check::Format, named),
            "CODE LINT" => (Check::Lint, named),
            _ => (Check::Abi, named.or(Some("ids-check"))),
        };
        let failed = head.contains("found issues");
        if !failed && !head.contains(":white_check_mark:") {
            return Err("it says neither that the check passed nor that it failed");
        }
        return Ok(Comment { check, tool, failed, ..Comment::default() });
    }
    let heading = regex!(
        r"(?m)^# (?::[a-z_]+: |[^A-Za-z\n]+ )?([A-Za-z]+)(?: ([A-Za-z0-9_]+))? Test Results *$"
    )
    .captures(head)
    .ok_or("it has no known marker or heading")?;
    let count = |what: &str| {
        let mut counts =
            regex!(r"(?m)^\* ([0-9][0-9,]*) tests? (passed|skipped|failed)").captures_iter(head);
        counts.find(|found| &found[2] == what)?[1].replace(',', "").parse::<i64>().ok()
    };
    let counts = ["passed", "skipped", "failed"].map(count);
    let ran_tests = counts.iter().any(Option::is_some);
    // The bot leaves out a count of zero.
    let [tests_passed, tests_skipped, tests_failed] =
        counts.map(|count| count.or(ran_tests.then_some(0)));
    let lists_tests = head.contains("## Failed Tests");
    let failed = tests_failed > Some(0)
        || lists_tests
        || head.contains("build failed")
        || head.contains("**failed**");
    if !failed && !ran_tests && !head.contains("succeeded") {
        return Err("it gives neither test counts nor the build's result");
    }
    Ok(Comment {
        check: Check::Tests,
        tool: None,
        platform: Some(heading[1].to_lowercase()),
        arch: heading.get(2).map(|arch| arch.as_str()),
        failed,
        tests_passed,
        tests_skipped,
        tests_failed,
        items: items(text, lists_tests),
    })
}

fn items(text: &str, are_tests: bool) -> Vec<Item<'_>> {
    let blocks = text.split("<details>\n<summary>").skip(1);
    blocks
        .filter_map(|block| {
            let (summary, rest) = block.split_once("</summary>")?;
            let name = summary.trim_end_matches(LIKELY_FAILING).trim();
            let fenced = rest.split_once("```\n").map_or("", |(_, output)| output);
            Some(Item {
                name: if are_tests { lit_name(name) } else { without_exit_code(name).to_owned() },
                is_test: are_tests,
                likely_already_failing: summary.ends_with(LIKELY_FAILING),
                output: fenced.rsplit_once("\n```").map_or(fenced, |(output, _)| output),
            })
        })
        .collect()
}

/// Undoes the JUnit spelling, `Clang.Driver/x.hip`, as far as that can be done: it has also turned
/// the dots in suites into `-`, and those in folders into `_`.
fn lit_name(junit: &str) -> String {
    let Some((suite, path)) =
        junit.split_once('.').filter(|_| !junit.contains(" :: ") || junit.contains('/'))
    else {
        return junit.to_owned();
    };
    if suite.contains('/') {
        return junit.to_owned();
    }
    // A test at the top of its suite gets the suite as its folder.
    let path = path.strip_prefix(suite).and_then(|path| path.strip_prefix('/')).unwrap_or(path);
    let mut path = format!("/{path}").replacen("/_/", "/./", 1);
    // A unit test is `<folder>/./<Binary>/<Suite>/<Test>`.
    if path.split_once("/./").is_some_and(|(_, unit)| unit.matches('/').count() >= 2)
        && let Some(last) = path.rfind('/')
    {
        path.replace_range(last..=last, ".");
    }
    format!("{} :: {}", suite.replace("-cfg-in", ".cfg.in"), &path[1..])
}

/// Equal for the JUnit and the lit spelling of one test.
pub fn test_key(test: &str) -> String {
    test.replace(['.', '-', '/'], "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn junit_names_become_lits() {
        for (junit, lit) in [
            ("Clang.Driver/x.hip", "Clang :: Driver/x.hip"),
            ("lld.lld/top.s", "lld :: top.s"),
            (
                "LLVM-Unit.ADT/_/ADTTests/APIntTest/Shift",
                "LLVM-Unit :: ADT/./ADTTests/APIntTest.Shift",
            ),
            ("Clangd Unit Tests._/ClangdTests/A/B", "Clangd Unit Tests :: ./ClangdTests/A.B"),
            (
                "llvm-libc++-shared-cfg-in.std/a.pass.cpp",
                "llvm-libc++-shared.cfg.in :: std/a.pass.cpp",
            ),
            ("LLVM :: CodeGen/x.ll", "LLVM :: CodeGen/x.ll"),
        ] {
            assert_eq!(lit_name(junit), lit);
        }
    }

    #[test]
    fn test_results_need_no_marker() {
        let text = "# :window: Windows x64 Test Results\n\n* 1200 tests passed\n* 1 test failed\n\n## Failed Tests\n\n\
            ### Clang\n<details>\n<summary>Clang.Driver/x.hip (Likely Already Failing)</summary>\nwhy\n\n```\nout\n```\n</details>\n";
        let comment = parse(text).unwrap();
        assert_eq!((comment.platform.as_deref(), comment.failed), (Some("windows"), true));
        assert_eq!(
            (comment.tests_passed, comment.tests_skipped, comment.tests_failed),
            (Some(1200), Some(0), Some(1))
        );
        let item = Item {
            name: "Clang :: Driver/x.hip".into(),
            is_test: true,
            likely_already_failing: true,
            output: "out",
        };
        assert_eq!(comment.items, [item]);
    }

    #[test]
    fn a_format_result_names_its_tool_whatever_its_diff_holds() {
        let text = "<!--LLVM CODE FORMAT COMMENT: {undef deprecator}-->\n\n:warning: x found issues in your code. :warning:\n\
            <details>\n# :penguin: Linux x64 Test Results\n";
        let comment = parse(text).unwrap();
        assert_eq!(
            (comment.check, comment.tool, comment.failed),
            (Check::Format, Some("undef deprecator"), true)
        );
    }

    #[test]
    fn greetings_and_people_are_not_results() {
        assert!(!wrote("github-actions[bot]", "<!--LLVM NEW CONTRIBUTOR COMMENT-->\nThank you"));
        assert!(!wrote("someone", "<!--PREMERGE ADVISOR COMMENT: Linux-->"));
        assert!(wrote(
            "github-actions[bot]",
            "<!--PREMERGE ADVISOR COMMENT: Linux-->\nnew wording"
        ));
    }
}
