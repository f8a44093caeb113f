//! The three real reports, and the README's command.

use serde_json::json;

use crate::support::*;

#[test]
fn the_real_reports_give_every_field() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data/real -o out --csv --strict");
    let mut rows = sandbox.table("out/failures");
    rows.sort_by_key(|row| row["pr"].as_i64());
    let fields =
        |columns: &[&str]| json!(rows.iter().map(|row| pick(row, columns)).collect::<Vec<_>>());
    let scheduler = "llvm/lib/Target/AMDGPU/GCNSchedStrategy.cpp";
    assert_eq!(
        fields(&["pr", "builder", "build", "file", "line", "failing_target"]),
        json!([
            [93090, "llvm-clang-x86_64-expensive-checks-debian", 6882, scheduler, 238, "AMDGPU"],
            [
                144947,
                "clang-aarch64-quick",
                19017,
                "llvm/unittests/Target/AArch64/AArch64SelectionDAGTest.cpp",
                65,
                "AArch64"
            ],
            [147653, "sanitizer-aarch64-linux-fuzzer", 33233, scheduler, 362, "AMDGPU"],
        ])
    );
    assert_eq!(
        fields(&["kind", "pr_targets", "pr_author", "time"]),
        json!(vec![json!(["compile", ["AMDGPU"], null, null]); 3])
    );
    assert_eq!(
        pick(
            &rows[2],
            &["worker", "builder_id", "step_number", "step", "substep", "arch", "os", "pr_title"]
        ),
        json!([
            "sanitizer-buildbot11",
            159,
            2,
            "annotate",
            "stage1 build all",
            "aarch64",
            "linux",
            "[AMDGPU] Examine instructions in pending queues during scheduling"
        ])
    );
    assert_eq!(sandbox.table("out/diagnostics").len(), 3, "two steps show one error");
}

#[test]
fn the_readmes_command_reads_all_of_data_without_a_problem() {
    let sandbox = Sandbox::new();
    sandbox
        .ok("mine ~/data --csv --strict")
        .prints("Top builders")
        .prints("Top targets")
        .prints("Top authors");
    let expected = synth::generate(&synth::Config::SAMPLE).failures.len() + 3;
    assert_eq!(sandbox.manifest("buildsift-out")["failures"], expected);
}

#[test]
fn the_sample_archive_is_what_the_generator_writes() {
    let (sandbox, _) = Sandbox::with(&synth::Config::SAMPLE);
    let inflated =
        |bytes: Vec<u8>| std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap();
    for (name, bytes) in sandbox.files("mail") {
        let committed = std::fs::read(repository("data/synthetic").join(&name)).unwrap();
        assert!(
            inflated(committed) == inflated(bytes),
            "{name} is stale: cargo run -p synth -- data/synthetic"
        );
    }
}
