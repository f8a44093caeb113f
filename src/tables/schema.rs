//! The public tables' columns, in order. Scripts depend on these: add, but never rename or remove.

use super::record;
use crate::facts::Problem;
use crate::resolve::rows::{CommitRow, Diagnostic, Failure, Log, PremergeResult, PullRequest};

record!(Failure, "failures", {
    failure_id, time, source, status, builder, builder_id, build, worker, url, projects, step_number,
    step, arch, os, pr, pr_title, pr_author, author_source, author_login, author_name, pr_targets,
    pr_projects, blamelist, kind, rule, message, file, line, test, raised_in, substep, build_target,
    failing_target, origin, signature, verdict, evidence, input, offset, message_id,
});

record!(Diagnostic, "diagnostics", {
    failure_id, position, kind, rule, message, file, line, test, raised_in, build_target,
    failing_target, signature,
});

record!(Log, "logs", { failure_id, log, command });

record!(PullRequest, "pull_requests", {
    pr, title, author, author_source, author_login, author_name, projects, targets, files, commit,
    merged_at, reverted_at, hours_to_revert, revert_commit, reverted_by, relanded_at, reland_commit,
    relanded_by, reverts, relands,
});

record!(CommitRow, "commits", {
    hash, time, author_name, title, pr, on_main, projects, files, reverts, relands,
});

record!(PremergeResult, "premerge", {
    pr, pr_author, pr_targets, time, check, tool, platform, arch, outcome, tests_passed, tests_skipped,
    tests_failed, failed_tests, build_errors, likely_already_failing, kind, rule, message, file, line,
    signature, input, offset, message_id,
});

record!(Problem, "problems", { input, offset, reason, input_hash });
