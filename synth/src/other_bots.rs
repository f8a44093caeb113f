//! Premerge comments and Buildbot's direct mail. Each has its own random numbers, so that adding
//! it changes no other mail.

use chrono::TimeDelta;
use fastrand::Rng;

use crate::fleet::BUILDERS;
use crate::logs::{Cause, test_output};
use crate::mailer::{build_url, failure_of, pr_mail};
use crate::{Config, Failure, INBOX, Mail, Pr, Premerge, World, bodies};

const OWNED_BUILDER: usize = 6;

pub fn add(world: &mut World, config: &Config) {
    if config.premerge {
        let mut rng = Rng::with_seed(config.seed + 1);
        world.prs.clone().iter().for_each(|pr| add_premerge(world, pr, &mut rng));
    }
    if config.direct_mail {
        let mut rng = Rng::with_seed(config.seed + 2);
        add_direct_mail(world, &mut rng);
    }
}

fn add_premerge(world: &mut World, pr: &Pr, rng: &mut Rng) {
    let Some(merged) = pr.merged_at.filter(|_| rng.u8(0..3) == 0) else { return };
    let mut result = Premerge {
        pr: pr.number,
        time: merged - TimeDelta::minutes(5),
        check: "tests",
        failed: true,
        ..Premerge::default()
    };
    let (platform, icon) = if rng.bool() { ("Linux", "penguin") } else { ("Windows", "window") };
    let marker = if rng.bool() {
        format!("<!--PREMERGE ADVISOR COMMENT: {platform}-->\n")
    } else {
        String::new()
    };
    let heading = format!("{marker}# :{icon}: {platform} x64 Test Results\n");
    let block = |name: &str, output: &str| {
        format!("<details>\n<summary>{name}</summary>\n\n```\n{output}\n```\n</details>")
    };
    let breaks_later =
        world.failures.iter().find(|failure| failure.pr == Some(pr.number) && failure.caused_by_pr);
    let text = match (breaks_later.and_then(|failure| failure.test.clone()), rng.u8(0..8)) {
        (test @ Some(_), _) | (test, 0) => {
            let test = test.unwrap_or_else(|| format!("Clang :: Driver/sim-{}.hip", rng.u8(0..4)));
            let name = test.replace(" :: ", ".")
                + if rng.bool() { " (Likely Already Failing)" } else { "" };
            result.failed_tests.push(test);
            let output = test_output("/w/llvm-project/", "Premerge", rng);
            format!(
                "{heading}\n* 900 tests passed\n* 1 test failed\n\n## Failed Tests\n\n### Suite\n{}",
                block(&name, &output)
            )
        }
        (_, 1) => {
            let cause = Cause::Compile { file: pr.files[0].clone(), symbol: "early".into() };
            result.build_errors.push(format!("{}.o", pr.files[0]));
            let output = cause.window(&BUILDERS[0], rng);
            format!(
                "{heading}\nThe build failed before running any tests.\n\n{}",
                block(&result.build_errors[0], &output)
            )
        }
        (_, choice @ (2 | 3)) => {
            let (check, marker) = if choice == 2 {
                ("format", "FORMAT COMMENT: {clang-format}")
            } else {
                ("lint", "LINT COMMENT: clang-tidy")
            };
            result.check = check;
            format!(
                "<!--LLVM CODE {marker}-->\n\n:warning: The checker found issues in your code. :warning:\n\n{}",
                block("Diff", "+x")
            )
        }
        (_, 4) => {
            result.check = "";
            "<!--LLVM NEW CONTRIBUTOR COMMENT-->\nThank you for submitting a Pull Request."
                .to_owned()
        }
        _ => {
            result.failed = false;
            format!(
                "{heading}\n* 901 tests passed\n* 7 tests skipped\n\n:white_check_mark: The build succeeded and all tests passed."
            )
        }
    };
    result.platform =
        (result.check == "tests").then_some(if platform == "Linux" { "linux" } else { "windows" });
    let mail =
        pr_mail(pr, "", result.time, bodies::comment("github-actions[bot]", &text, pr.number));
    world.mails.push(Mail { id: format!("<premerge-{}@sim.example>", pr.number), ..mail });
    if !result.check.is_empty() {
        world.premerge.push(result);
    }
}

/// The owner of one builder is told of each turn to red, and of the next build.
fn add_direct_mail(world: &mut World, rng: &mut Rng) {
    let builds: Vec<_> =
        world.builds.iter().filter(|build| build.builder == OWNED_BUILDER).cloned().collect();
    let blamelist = Some(vec![
        "Simulated Dev 1 <one@example.org>".to_owned(),
        "Simulated Dev 2 <two@example.org>".to_owned(),
    ]);
    for pair in builds.windows(2).filter(|pair| pair[0].failed() && pair[0].follows_green) {
        for build in pair {
            let restored = || Failure {
                time: build.finished,
                builder: build.builder_name().into(),
                build: build.number,
                url: build_url(build),
                status: "restored build",
                ..Failure::default()
            };
            let failure = Failure {
                blamelist: blamelist.clone(),
                ..failure_of(build, &world.workers, rng).unwrap_or_else(restored)
            };
            let report = direct_mail(&failure, rng.usize(..3));
            let reply = Mail {
                sender: "Simulated Dev 1".into(),
                subject: format!("Re: {}", report.subject),
                id: format!("<reply-{}@sim.example>", build.number),
                parent: Some(report.id.clone()),
                body: report
                    .body
                    .replace("/builds/", "/builds/9")
                    .replace(" on builder", "\non builder"),
                ..report.clone()
            };
            world.mails.extend([report, reply]);
            match world.failures.iter_mut().find(|commented| commented.url == failure.url) {
                Some(commented) => commented.blamelist = failure.blamelist,
                None if build.failed() => world.failures.push(failure),
                None => {}
            }
        }
    }
}

fn direct_mail(failure: &Failure, wording: usize) -> Mail {
    let Failure { status, builder, log, .. } = failure;
    let (opening, worker) = match wording {
        0 => (
            format!(
                "The Buildbot has detected a {status} on builder {builder} while building llvm.\n"
            ),
            "Worker",
        ),
        1 => (format!("The Buildbot has detected a {status} of {builder} on llvm."), "Buildslave"),
        _ => (
            format!("A {status} has been detected on builder {builder} while building llvm.\n"),
            "Worker",
        ),
    };
    let body = format!(
        "{opening}\nFull details are available at:\n    {}\n\n{worker} for this Build: {builder}-worker\nBlamelist:\n    {}\n\n\
         BUILD FAILED: failed build\n\n{log}\n\nSincerely,\nLLVM Buildbot\n",
        failure.url.replace("#/", "#"),
        failure.blamelist.clone().unwrap_or_default().join(",\n    ")
    );
    Mail {
        lists: vec![INBOX],
        sender: "Buildbot".into(),
        time: failure.time,
        subject: format!("Buildbot {status} in LLVM on {builder}"),
        id: format!("<build-{}@sim.example>", failure.build),
        body,
        ..Mail::default()
    }
}
