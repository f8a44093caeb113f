//! The lines in which make, MSBuild and Bazel say what failed. ninja's are among the markers.

use crate::model::Kind;
use crate::text::regex;

pub struct Failed<'a> {
    pub target: &'a str,
    /// Given where the line says more than the target's name does.
    pub kind: Option<Kind>,
}

/// make and MSBuild name what failed below its output.
pub fn below_output(line: &str) -> Option<Failed<'_>> {
    if line.contains("*** [") {
        make_failure(line)
    } else if line.contains("MSB") {
        msbuild_failure(line)
    } else {
        None
    }
}

fn make_failure(line: &str) -> Option<Failed<'_>> {
    // An indented one belongs to a trial build, which CMake quotes.
    let found =
        regex!(r"^(?:[^ ]*make[^ ]*: )?\*\*\* \[(?:.*:[0-9]+: )?([^\]]+)\] ").captures(line)?;
    let target = found.get(1)?.as_str();
    // Every make above the first repeats the failure, under a name such as `all`.
    let is_repeat = !target.contains(['/', '.']) || regex!(r"\.dir/(?:all|rule)$").is_match(target);
    (!is_repeat && !line.ends_with("(ignored)")).then_some(Failed { target, kind: None })
}

/// The exit status in make's or ninja's line for a failed command. make names a signal in its place.
pub fn exit_status(line: &str) -> Option<&str> {
    let status = regex!(
        r"^FAILED: \[code=([0-9]+)\]|\] Error (-?[0-9]+)$|\] (Aborted|Abort trap|Terminated|Floating point exception)"
    );
    Some(status.captures(line)?.extract::<1>().1[0])
}

fn msbuild_failure(line: &str) -> Option<Failed<'_>> {
    let found = regex!(r#"[Ee]rror\sMSB(?:8066[:\t][^'"“]*['"“](?<rule>[^'"”;]+?)(?:\.rule)?(?:['"”;]|$)|6006[:\t][^"“]*["“](?<tool>[^"”]+)["”])"#)
        .captures(line)?;
    let Some(tool) = found.name("tool").map(|tool| tool.as_str()) else {
        // A rule that makes a file is named after it, in a folder that is only a hash.
        let rule = found.name("rule")?.as_str();
        let file = rule.rsplit(['/', '\\']).next().filter(|name| name.contains('.'));
        return Some(Failed { target: file.unwrap_or(rule), kind: None });
    };
    let links = regex!(r"(?i-u)(?:link|lib)\.exe$").is_match(tool);
    Some(Failed { target: tool, kind: Some(if links { Kind::Link } else { Kind::Compile }) })
}

/// Bazel names a failed action above its output.
pub fn bazel_failure(line: &str) -> Option<Failed<'_>> {
    if !line.contains(": error executing ") {
        return None;
    }
    let found = regex!(r"BUILD[^ ]*: (?:.*?: )??(?<action>[A-Z][^\[]*?) '?(?<target>[^ ']+)'?(?: \[for [a-z]+\])? failed:? \(")
        .captures(line)?;
    let links = found["action"].contains("Linking");
    let kind = Some(if links { Kind::Link } else { Kind::Compile });
    Some(Failed { target: found.name("target")?.as_str(), kind })
}

/// The test in `==================== Test output for //a:b:`.
pub fn bazel_test(line: &str) -> Option<&str> {
    let test = line.strip_prefix("==================== Test output for ")?;
    test.strip_suffix(':')?.split(' ').next()
}

/// Whether the line is Bazel's own, and so ends the output of an action or a test.
pub fn is_bazels(line: &str) -> bool {
    regex!(
        r"^(?:INFO: (?:From|Elapsed|Found) |ERROR: [^ ]*BUILD|Target [@/].* failed to build|={80}$)"
    )
    .is_match(line)
}
