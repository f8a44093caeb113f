//! The rows of `problems`.

use crate::facts::{Facts, PROBLEM_LIMIT, UnreadFile};
use crate::model::Problem;

/// The problems met in reading, and then those `found` since, up to each input's limit.
pub fn all(facts: &Facts, mut found: Vec<Problem>) -> Vec<Problem> {
    found.sort_unstable_by(|a, b| (&a.input_hash, a.offset).cmp(&(&b.input_hash, b.offset)));
    let mut found = found.into_iter().peekable();
    let mut problems: Vec<Problem> =
        facts.unread.iter().filter_map(UnreadFile::to_problem).collect();
    for input in facts.each_input() {
        let (start, mut unlisted) = (problems.len(), input.unlisted_problems);
        problems.extend(
            input
                .problems
                .iter()
                .map(|problem| input.problem(problem.offset, problem.reason.clone())),
        );
        while let Some(problem) =
            found.next_if(|problem| problem.input_hash.as_ref() == Some(&input.hash))
        {
            if problems.len() - start < PROBLEM_LIMIT {
                problems.push(problem);
            } else {
                unlisted += 1;
            }
        }
        if unlisted > 0 {
            problems.push(input.problem(None, format!("{unlisted} more problems are not listed")));
        }
    }
    problems.sort();
    problems.dedup();
    problems
}
