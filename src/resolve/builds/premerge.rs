//! Premerge comments to rows, through the same log rules as Buildbot's reports.

use crate::bots::links::own_pull_request;
use crate::bots::premerge::{self, Item};
use crate::diagnose::{Rules, diagnose, diagnose_test};
use crate::facts::SavedCauses;
use crate::model::{Cause, Check, Kind, Outcome, PremergeResult};
use crate::text::{short_hash, unmangled_key};

/// The row, and what identifies it among the copies that lists carry.
pub fn result(
    text: &str,
    pr: Option<i64>,
    saved: &SavedCauses,
    rules: &Rules,
) -> Result<(String, PremergeResult), &'static str> {
    let comment = premerge::parse(text)?;
    let pr = own_pull_request(pr, text)?.ok_or("it is on a PR of another repository")?;
    // A list's footer may follow the PR's link.
    let own_text = &text[..text.rfind("\nhttps://github.com/").unwrap_or(text.len())];
    let identity = short_hash(&[&pr.to_string(), &unmangled_key(own_text)]);

    let names = |wanted: fn(&Item<'_>) -> bool| {
        comment.items.iter().filter(|item| wanted(item)).map(|item| item.name.clone()).collect()
    };
    let cause = saved.get_or_save(|| comment.items.iter().find_map(|item| cause_of(item, rules)));
    let kind = cause
        .as_ref()
        .map(|cause| cause.kind)
        .or((comment.failed && comment.check == Check::Tests).then_some(Kind::Unknown));
    let mut result = PremergeResult {
        pr,
        check: comment.check,
        tool: comment.tool.map(str::to_owned),
        platform: comment.platform.clone(),
        arch: comment.arch.and_then(|arch| crate::llvm::platforms::of(arch, None, &[], &[]).arch),
        outcome: if comment.failed { Outcome::Failure } else { Outcome::Success },
        tests_passed: comment.tests_passed,
        tests_skipped: comment.tests_skipped,
        tests_failed: comment.tests_failed,
        failed_tests: names(|item| item.is_test),
        build_errors: names(|item| !item.is_test),
        likely_already_failing: names(|item| item.likely_already_failing),
        kind,
        ..PremergeResult::default()
    };
    if let Some(cause) = cause {
        (result.rule, result.message, result.signature) =
            (Some(cause.rule), cause.message, cause.signature);
        (result.file, result.line) = (cause.file, cause.line);
    }
    Ok((identity, result))
}

fn cause_of(item: &Item<'_>, rules: &Rules) -> Option<Cause> {
    if item.is_test {
        diagnose_test(&item.name, item.output, rules)
    } else {
        diagnose(item.output, rules).causes.into_iter().next()
    }
}
