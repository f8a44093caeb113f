//! LLVM's backends, and how titles and paths name them.

use std::collections::BTreeSet;

/// The spelling of `llvm/lib/Target/`, and the others that titles and test folders use.
const BACKENDS: &[(&str, &[&str])] = &[
    ("AArch64", &["arm64", "arm64ec", "sme", "sme2", "sve", "sve2"]),
    ("AMDGPU", &["amdgcn", "r600"]),
    ("ARC", &[]),
    ("ARM", &["mve", "thumb", "thumb2"]),
    ("AVR", &[]),
    ("BPF", &[]),
    ("CSKY", &["c-sky"]),
    ("DirectX", &["dxil"]),
    ("Hexagon", &[]),
    ("Lanai", &[]),
    ("LoongArch", &["loongarch64"]),
    ("M68k", &[]),
    ("MSP430", &[]),
    ("Mips", &["mips64"]),
    ("NVPTX", &[]),
    ("PowerPC", &["ppc", "ppc32", "ppc64"]),
    ("RISCV", &["risc-v", "riscv32", "riscv64", "rvv"]),
    ("SPIRV", &["spir-v"]),
    ("Sparc", &[]),
    ("SystemZ", &["s390x"]),
    ("VE", &[]),
    ("WebAssembly", &["wasm"]),
    ("X86", &["x86-64", "x86_64"]),
    ("XCore", &[]),
    ("Xtensa", &[]),
];

/// The backend that a word names, in any case.
pub fn named(word: &str) -> Option<&'static str> {
    let is = |name: &&str| name.eq_ignore_ascii_case(word);
    BACKENDS.iter().find(|(name, others)| is(name) || others.iter().any(is)).map(|(name, _)| *name)
}

/// The backends in a title's leading `[tags]` and `Prefix:`, also behind `Revert "`.
pub fn in_title(title: &str) -> BTreeSet<&'static str> {
    let mut words = Vec::new();
    let mut rest = title;
    loop {
        rest = rest.trim_start_matches([' ', '"', '\'', '`', '“', ':']);
        let verb = rest.split([' ', ':', '"']).next().unwrap_or_default();
        let (tag, after) =
            if let Some(tag) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                tag
            } else if is_revert_verb(verb) {
                ("", &rest[verb.len()..])
            } else if let Some(prefix) =
                rest.split_once(':').filter(|(prefix, after)| is_prefix(prefix, after))
            {
                prefix
            } else {
                break;
            };
        words.extend(tag.split([',', '/', '|', '+', '&', ':', ' ']));
        rest = after;
    }
    // In a title about Objective-C, ARC means automatic reference counting and not the backend.
    let objc = words.iter().any(|word| word.to_ascii_lowercase().starts_with("objc"));
    words
        .into_iter()
        .filter_map(|word| named(word).or_else(|| starting(word)))
        .filter(|backend| !(objc && *backend == "ARC"))
        .collect()
}

/// The backend that starts the name of one of its classes, such as `X86InstrInfo`.
fn starting(word: &str) -> Option<&'static str> {
    // Too many other words start with these.
    let mut names =
        BACKENDS.iter().map(|(name, _)| *name).filter(|name| !["ARC", "VE"].contains(name));
    names.find(|name| {
        word.strip_prefix(name).is_some_and(|rest| rest.starts_with(char::is_uppercase))
    })
}

fn is_revert_verb(word: &str) -> bool {
    ["revert", "reapply", "re-apply", "reland", "re-land", "recommit", "unrevert"]
        .iter()
        .any(|verb| verb.eq_ignore_ascii_case(word))
}

/// `AMDGPU/GlobalISel` or `ARM, X86`, but not a sentence with a colon in it, nor `X86::foo`.
fn is_prefix(prefix: &str, after: &str) -> bool {
    !after.starts_with(':') && prefix.split(", ").all(|word| !word.contains(' '))
}

/// The backends whose `llvm/lib/Target/<X>/` holds one of the files.
pub fn changed_in(files: &[String]) -> BTreeSet<&'static str> {
    let backend = |file: &String| named(file.strip_prefix("llvm/lib/Target/")?.split_once('/')?.0);
    files.iter().filter_map(backend).collect()
}

/// The backend in whose directory a source file or a lit test lies.
pub fn holding(path_or_test: &str) -> Option<&'static str> {
    // MLIR names dialects after targets, and a path that stayed absolute is outside the repository.
    if ["mlir/", "MLIR", "/"].iter().any(|start| path_or_test.starts_with(start))
        || path_or_test.contains("/mlir/")
    {
        return None;
    }
    let path = path_or_test.rsplit(" :: ").next()?;
    let (folders, _) = path.rsplit_once('/')?;
    // Lower-case folders such as `libc/src/math/x86_64` and `lld/wasm` hold ports, not backends.
    folders.split('/').filter(|folder| folder.starts_with(char::is_uppercase)).find_map(named)
}

/// The backends that the title names, or else those whose directories the files lie in.
pub fn of_change(
    title: Option<&str>,
    projects: &[String],
    files: Option<&[String]>,
) -> Option<Vec<String>> {
    let title = title.unwrap_or_default();
    let changes = |project: &str| projects.iter().any(|changed| changed == project);
    let mut named = in_title(title);
    // MLIR's dialects are named after backends, so an MLIR PR has no targets unless it changes
    // llvm/. The tag `llvm` doesn't show that, since the mailer also gives it to Bazel files.
    let is_tagged_mlir = !named.is_empty() && title.to_lowercase().contains("[mlir");
    let may_touch_backends = changes("llvm") && (files.is_some() || !is_tagged_mlir);
    if (changes("mlir") || is_tagged_mlir) && !may_touch_backends {
        return Some(Vec::new());
    }
    if named.is_empty() {
        named = changed_in(files?);
    }
    Some(named.into_iter().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_name_backends_only_in_their_tags() {
        for (title, expected) in [
            ("[AMDGPU] Fix X86 too", "AMDGPU"),
            ("[RISC-V][NFC] x", "RISCV"),
            ("[clang] [x86, PPC] x", "PowerPC X86"),
            ("AMDGPU/GlobalISel: x", "AMDGPU"),
            ("Revert \"Reapply \"[SPIR-V] x (#1)\"\"", "SPIRV"),
            ("Reland: AArch64: x", "AArch64"),
            ("X86InstrInfo: x", "X86"),
            ("[SVE][MVE] x", "AArch64 ARM"),
            ("[VECLIB][ARCMigrate] x", ""),
            ("[ObjC][ARC] x", ""),
            ("Fix [ARM] in a comment", ""),
            ("Teach ARM about this: a thing", ""),
            ("X86::isFoo is unused", ""),
        ] {
            assert_eq!(Vec::from_iter(in_title(title)).join(" "), expected, "{title}");
        }
    }

    #[test]
    fn only_a_backends_own_folder_counts() {
        for (path, expected) in [
            ("llvm/unittests/Target/AArch64/X.cpp", Some("AArch64")),
            ("LLVM :: CodeGen/Thumb2/x.ll", Some("ARM")),
            ("LLVM :: MC/Sparc/x.s", Some("Sparc")),
            ("llvm/lib/TargetParser/AArch64TargetParser.cpp", None),
            ("libc/src/math/x86_64/sin.cpp", None),
            ("tools/mlir/include/mlir/Dialect/AMDGPU/IR/A.inc", None),
            ("MLIR :: Dialect/SPIRV/x.mlir", None),
        ] {
            assert_eq!(holding(path), expected, "{path}");
        }
    }
}
