//! The simulated source tree: its projects, the changes made to it, and what they can break.

use fastrand::Rng;

use crate::Pr;
use crate::logs::Cause;

/// Each backend with a way in which titles name it.
const BACKENDS: &[(&str, &str)] = &[
    ("AMDGPU", "[AMDGPU]"),
    ("RISCV", "[RISC-V]"),
    ("AArch64", "[AArch64][SVE]"),
    ("X86", "[x86]"),
    ("AMDGPU", "AMDGPU/GlobalISel:"),
    ("NVPTX", "[NVPTX]"),
    ("SPIRV", "[SPIR-V]"),
    ("PowerPC", "[PPC]"),
];

/// Each project with its lit suite and the projects that it is built on.
const PROJECTS: &[(&str, &str, &[&str])] = &[
    ("llvm", "LLVM", &[]),
    ("clang", "Clang", &["llvm"]),
    ("lld", "lld", &["llvm"]),
    ("mlir", "MLIR", &["llvm"]),
    ("lldb", "lldb-api", &["llvm", "clang"]),
    ("compiler-rt", "ThreadSanitizer-x86_64", &["llvm", "clang", "lld"]),
    ("openmp", "libomp", &["llvm", "clang", "lld"]),
];

/// Small numbers are the likeliest.
pub fn skewed(rng: &mut Rng, count: usize) -> usize {
    (rng.f64().powi(2) * count as f64) as usize
}

pub fn project_of(file: &str) -> &str {
    file.split('/').next().unwrap_or_default()
}

/// Whether a change to `changed` can affect `project`.
pub fn affects(changed: &str, project: &str) -> bool {
    changed == project
        || PROJECTS.iter().any(|(name, _, needs)| *name == project && needs.contains(&changed))
}

/// Files are drawn from a limited set, so that innocent PRs sometimes touch a failing one.
pub fn source(rng: &mut Rng, project: &str, backend: Option<&str>) -> String {
    let folder =
        backend.map_or(format!("Part{}", skewed(rng, 8)), |backend| format!("Target/{backend}"));
    format!("{project}/lib/{folder}/Sim{}.cpp", skewed(rng, 120))
}

/// A test's path within its suite.
pub fn test_path(rng: &mut Rng, backend: Option<&str>) -> String {
    let folder =
        backend.map_or(format!("Part{}", skewed(rng, 8)), |backend| format!("CodeGen/{backend}"));
    format!("{folder}/sim-{}.ll", skewed(rng, 900))
}

pub fn lit_name(project: &str, path: &str) -> String {
    let suite = PROJECTS.iter().find(|(name, ..)| *name == project).map_or("", |project| project.1);
    format!("{suite} :: {path}")
}

pub fn invent_pr(rng: &mut Rng, id: usize) -> Pr {
    let words = [
        "Fold a simulated pattern",
        "Rework the simulated cost model for wide vectors with masks (NFC)",
        "Fix the naïve simulated check",
    ];
    let words = format!("{} {id}", words[if rng.u8(..20) == 0 { 2 } else { rng.usize(..2) }]);
    let (backend, tag) = BACKENDS[skewed(rng, BACKENDS.len())];
    let (tag, projects, targets): (String, Vec<&str>, Vec<&str>) = match rng.u8(0..40) {
        0..=10 => (format!("{tag} "), vec!["llvm"], vec![backend]),
        11 => (String::new(), vec!["llvm"], vec![backend]),
        12 => ("[ARM][Mips] ".into(), vec!["llvm"], vec!["ARM", "Mips"]),
        13..=20 => ("[CodeGen] ".into(), vec!["llvm"], vec![]),
        21 | 22 => ("[IR] ".into(), vec!["clang", "llvm"], vec![]),
        draw => {
            let project = match draw {
                23..=30 => "clang",
                31..=34 => "mlir",
                35 | 36 => "lldb",
                37 => "lld",
                38 => "compiler-rt",
                _ => "openmp",
            };
            (format!("[{project}] "), vec![project], vec![])
        }
    };
    let shape = rng.u8(0..20);
    let mut files = Vec::new();
    for project in &projects {
        let backends: Vec<Option<&str>> = if targets.is_empty() {
            vec![None]
        } else {
            targets.iter().copied().map(Some).collect()
        };
        for backend in backends {
            if shape == 0 && targets.is_empty() {
                files.push(format!("{project}/docs/Sim{}.rst", skewed(rng, 30)));
                continue;
            }
            if shape > 2 || tag.is_empty() {
                files.push(source(rng, project, backend));
            }
            if shape < 15 {
                files.push(format!("{project}/test/{}", test_path(rng, backend)));
            }
        }
    }
    files.sort();
    Pr { title: tag + &words, projects, targets, files, ..Pr::default() }
}

/// The project that a PR breaks, and the ways in which that shows. `None` for one that changes only docs.
pub fn invent_breakage(rng: &mut Rng, pr: &Pr) -> Option<(&'static str, Vec<Cause>)> {
    let symbol = format!("simulated{}", pr.number);
    let own_project = *pr.projects.last()?;
    let test = |project: &str, path: &str| Cause::Test {
        test: lit_name(project, path),
        reason: symbol.clone(),
    };
    let own_test =
        pr.files.iter().find_map(|file| file.strip_prefix(&format!("{own_project}/test/")));
    let own_source = pr.files.iter().rfind(|file| file.contains("/lib/"));
    let Some(own_source) = own_source else {
        return Some((own_project, vec![test(own_project, own_test?)]));
    };
    let users: Vec<&str> = PROJECTS
        .iter()
        .map(|project| project.0)
        .filter(|project| affects(own_project, project))
        .collect();
    let project = if rng.u8(..3) == 0 { users[rng.usize(..users.len())] } else { own_project };
    let backend = match pr.targets.first() {
        _ if project != "llvm" => None,
        None if rng.bool() => Some(BACKENDS[skewed(rng, BACKENDS.len())].0),
        own => own.copied(),
    };
    let compile = |file: String| Cause::Compile { file, symbol: symbol.clone() };
    let count = 1 + skewed(rng, 3);
    Some(match (rng.u8(0..40), own_test) {
        (0..=7, _) => (own_project, vec![compile(own_source.clone())]),
        (8..=14, _) => {
            (project, (0..count).map(|_| compile(source(rng, project, backend))).collect())
        }
        (15..=18, _) => (project, vec![Cause::Link { symbol: symbol.clone() }]),
        (19, _) => (project, vec![Cause::Timeout]),
        (20, _) => (
            own_project,
            vec![Cause::MissingHeader {
                file: own_source.clone(),
                header: format!("{symbol}.inc"),
            }],
        ),
        (21..=29, Some(own)) => (own_project, vec![test(own_project, own)]),
        _ => (project, (0..count).map(|_| test(project, &test_path(rng, backend))).collect()),
    })
}

/// A flaky test of a builder's troubled suite, or now and then of any suite that it runs.
pub fn flaky_test(rng: &mut Rng, troubled: &str, built: &[&str]) -> Cause {
    let (project, path) = match rng.u8(..25) {
        0 => (built[rng.usize(..built.len())], test_path(rng, None)),
        // A few tests flake all the time, and most once or twice.
        _ => {
            let rank = 600_f64.powf(rng.f64()) as usize;
            (troubled, format!("{}/sim-flake-{rank}.ll", ["Threads", "Signals", "Part1"][rank % 3]))
        }
    };
    Cause::Test { test: lit_name(project, &path), reason: format!("Attempts < {}", rng.u8(1..=2)) }
}

/// A build that reads a generated header before it is written.
pub fn race(rng: &mut Rng, project: &str) -> Cause {
    let header = format!("SimGen{}.inc", skewed(rng, 40));
    Cause::MissingHeader { file: source(rng, project, None), header }
}

/// The source file or test in which a cause shows.
pub fn failing_file(cause: &Cause) -> Option<String> {
    match cause {
        Cause::Compile { file, .. } | Cause::MissingHeader { file, .. } => Some(file.clone()),
        Cause::Test { test, .. } => {
            let (suite, path) = test.split_once(" :: ")?;
            let (project, ..) = PROJECTS.iter().find(|project| project.1 == suite)?;
            Some(format!("{project}/test/{path}"))
        }
        _ => None,
    }
}
