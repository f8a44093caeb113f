use serde_json::json;
use synth::{Config, Failure, Pr, World};

use crate::support::*;

fn breakages(world: &World, pr: i64) -> impl Iterator<Item = &Failure> {
    let is_breakage = move |failure: &&Failure| {
        failure.pr == Some(pr) && failure.caused_by_pr && failure.file.is_some()
    };
    world.failures.iter().filter(is_breakage)
}

/// A PR that broke its own file on several builders, and was reverted and relanded.
fn eventful_pr(world: &World) -> Option<&Pr> {
    world.prs.iter().filter(|pr| pr.relanded_at.is_some()).find(|pr| {
        breakages(world, pr.number).filter(|f| f.file.as_ref() == pr.files.first()).count() > 2
    })
}

#[test]
fn reports_fold_into_causes_with_builders_evidence_command_and_history() {
    let mut configs = (0..50).map(|seed| Config { prs_a_week: 200, ..Config::small(seed) });
    let config = configs.find(|config| eventful_pr(&synth::generate(config)).is_some()).unwrap();
    let (sandbox, world) = Sandbox::with(&config);
    sandbox.ok("mine mail -o out");
    let pr = eventful_pr(&world).unwrap();

    let explanation = sandbox.json(&format!("explain {} out", pr.number));
    assert_eq!(explanation, sandbox.json(&format!("explain {} mail", pr.number)));
    assert_eq!(
        pick(&explanation, &["reverted_at", "relanded_at"]),
        json!([iso(pr.reverted_at), iso(pr.relanded_at)])
    );
    let cause = explanation["causes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cause| cause["file"] == pr.files[0])
        .unwrap();
    let reports = |cause: &serde_json::Value| cause["reports"].as_array().unwrap().len();
    let causes = explanation["causes"].as_array().unwrap();
    let on_pr = world.failures.iter().filter(|failure| failure.pr == Some(pr.number)).count();
    assert!(causes.iter().map(reports).sum::<usize>() == on_pr && causes.len() < on_pr);
    assert!(cause["command"].as_str().unwrap().ends_with(&format!("-o {}.o", pr.files[0])));

    for name in [
        format!("#{}", pr.number),
        format!("https://github.com/llvm/llvm-project/pull/{}/files#r1", pr.number),
    ] {
        let run = sandbox
            .ok(&format!("explain {name} out"))
            .prints("probably caused by this PR")
            .prints("the PR changed the file that fails");
        run.prints("hours after the merge")
            .prints("relanded 2025")
            .prints(&breakages(&world, pr.number).next().unwrap().url);
    }
}

#[test]
fn sightings_on_other_prs_are_split_into_earlier_and_later() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mail",
        volume(&[100, 200, 300, 400].map(|number| report(number, "b", &compile_error("x")))),
    );
    let cause = &sandbox.json("explain 300 mail")["causes"][0];
    let prs = |name: &str| column(cause[name].as_array().unwrap(), "pr");
    assert_eq!(
        json!([prs("earlier_sightings"), prs("later_sightings")]),
        json!([[100, 200], [400]])
    );
    sandbox
        .ok("explain 300 mail")
        .prints("probably not caused by this PR")
        .prints("Earlier   #200");
}

#[test]
fn a_missing_pr_gets_the_span_and_lists_and_a_quiet_one_is_no_error() {
    let (sandbox, world) = Sandbox::with(&Config::small(2));
    let last = world.mails.last().unwrap().time.date_naive();
    sandbox
        .run("explain 7 mail")
        .exits(1)
        .warns("PR 7 is not in the input")
        .warns("cfe-commits")
        .warns(&format!("to {last}"));
    let quiet = world
        .prs
        .iter()
        .find(|pr| world.failures.iter().all(|failure| failure.pr != Some(pr.number)))
        .unwrap();
    sandbox.ok(&format!("explain {} mail", quiet.number)).prints("none in the input");
    sandbox.run("explain seven mail").exits(2);
}
