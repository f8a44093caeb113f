"""Faults to plant in small sources, each with the answer that it must give.

In a source, HERE marks the line of the expected error and PAD the place for blank lines,
which differ between workers. In a command, {src} is the checkout and {file} the first source.
"""

from dataclasses import dataclass, field


@dataclass
class Fault:
    cause: str
    kind: str
    says: str | None
    sources: dict[str, str]
    command: str = ""
    runner: str = "ninja"
    test: str | None = None
    # Commands that run first, unseen, in the build folder.
    setup: list[str] = field(default_factory=list)


CLANG = "clang++-16 -Werror=date-time -Wall -I{src}/llvm/include -c {file} -o x.o"
GCC = CLANG.replace("clang++-16", "g++")
CLANG_CL = "clang-16 --driver-mode=cl /nologo /WX /W4 /c -- {file}"
SPHINX = "sphinx-build -q -W -b html {src}/llvm/docs html"
CMAKE = "cmake -G Ninja {src}/llvm"
PROJECT = "cmake_minimum_required(VERSION 3.20)\nproject(LLVM NONE)\n"
GTEST = "#include <gtest/gtest.h>\n#include <cassert>\nPAD\nTEST(Fine, One) {}\n"
MAIN = "int main() { return 0; }\n"


def build(cause: str, says: str | None, path: str, text: str, command: str) -> Fault:
    return Fault(cause, "compile", says, {path: "PAD\n" + text}, command)


def link(cause: str, says: str, text: str, flags: str, dwarf: int = 4) -> Fault:
    setup = [f"clang++-16 -gdwarf-{dwarf} -c {{file}} -o a.o", "cp a.o b.o"]
    sources = {"llvm/tools/llc/llc.cpp": "PAD\n" + text}
    return Fault(cause, "link", says, sources, f"clang++-16 a.o {flags}", setup=setup)


def configure(cause: str, says: str, path: str, text: str) -> Fault:
    folder = path.removesuffix("/CMakeLists.txt")
    top = PROJECT + f"add_subdirectory(${{CMAKE_SOURCE_DIR}}/../{folder} sub)\n"
    sources = {path: "PAD\n" + text, "llvm/CMakeLists.txt": top}
    return Fault(cause, "configure", says, sources, CMAKE, "shell")


def docs(cause: str, says: str, text: str) -> Fault:
    sources = {"llvm/docs/index.rst": "Title\n=====\nPAD\n\n" + text, "llvm/docs/conf.py": ""}
    return Fault(cause, "docs", says, sources, SPHINX)


def lit(cause: str, says: str | None, path: str, text: str) -> Fault:
    sources = {f"llvm/test/{path}": "PAD\n" + text}
    return Fault(cause, "test", says, sources, runner="lit", test=f"LLVM :: {path}")


def program(cause: str, says: str | None, flags: str, text: str) -> Fault:
    run = f"// RUN: clang++-16 -g {flags} %s -o %t\n// RUN: %t\n"
    return lit(cause, says, f"Runtime/{cause}.cpp", run + text)


def gtest(cause: str, says: str, runner: str, name: str, body: str) -> Fault:
    sources = {"llvm/unittests/IR/Test.cpp": GTEST + f"TEST(IR, {name}) {{ {body} }}\n"}
    test = f"LLVM-Unit :: IR/./IRTests/IR.{name}" if runner == "lit-unit" else f"IR.{name}"
    setup = ["mkdir -p unit/IR", "g++ {file} -lgtest -lgtest_main -o unit/IR/IRTests"]
    return Fault(cause, "test", says, sources, "unit/IR/IRTests", runner, test, setup)


def machine(cause: str, says: str, command: str, runner: str = "ninja") -> Fault:
    return Fault(cause, "infrastructure", says, {"llvm/lib/IR/Core.cpp": MAIN}, command, runner)


IR = "define i32 @f(i32 %a) {\n  %b = add i32 %a, 1\n  ret i32 %b\n}\n"
OPT = "; RUN: opt -S %s | FileCheck %s\n"

# fmt: off
FAULTS: list[Fault] = [
    build("missing-header", "'llvm/Gone.h' file not found", "lld/ELF/Driver.cpp", '#include "llvm/Gone.h" // HERE\n', CLANG),
    build("gcc-missing-header", "llvm/Lost.h", "bolt/lib/Core/A.cpp", '#include "llvm/Lost.h" // HERE\n', GCC),
    build("gcc-werror", "comparison of integer", "llvm/lib/Target/AVR/A.cpp", "bool f(int a, unsigned b) { return a < b; } // HERE\n", GCC + " -Werror"),
    build("template", "no member named 'size'", "mlir/lib/IR/A.cpp", "template <class T> int f(T t) { return t.size(); } // HERE\nstruct S {};\nint g() { return f(S()); }\n", CLANG),
    build("gfx90a", "gfx90a", "llvm/lib/Target/AMDGPU/A.cpp", 'static_assert(false, "no gfx90a"); // HERE\n', CLANG),
    build("gfx942", "gfx942", "llvm/lib/Target/AMDGPU/A.cpp", 'static_assert(false, "no gfx942"); // HERE\n', CLANG),
    build("colour", "expected ';'", "flang/lib/Lower/A.cpp", "int f() { return 1 } // HERE\n", CLANG + " -fcolor-diagnostics"),
    build("gcc-colour", "redefinition", "libc/src/math/a.cpp", "int x = 1;\nint x = 2; // HERE\n", GCC + " -fdiagnostics-color=always"),
    build("alarming-source", "undeclared identifier 'report'", "llvm/lib/Support/Path.cpp", 'void f() { report("No space left on device"); } // HERE\n', CLANG),
    build("alarming-warning", "unknown type name 'Gone'", "clang/lib/AST/A.cpp", '#warning "undefined reference to `x\'"\nGone g; // HERE\n', CLANG),
    build("error-directive", "unsupported host", "compiler-rt/lib/asan/a.cpp", "#error unsupported host // HERE\n", GCC),
    build("clang-cl-werror", "unused parameter", "lldb/source/Host/A.cpp", "int f(int a) { return 0; } // HERE\n", CLANG_CL),
    build("tablegen", "Value 'Width' unknown", "llvm/lib/Target/Mips/Mips.td", "class A;\ndef B : A { let Width = 1; } // HERE\n", "llvm-tblgen {file}"),
    build("assembler", "no such instruction", "compiler-rt/lib/builtins/a.S", "frobnicate %eax // HERE\n", "gcc -c {file}"),
    build("backend-error", "#pragma clang __debug llvm_fatal_error", "llvm/lib/MC/A.cpp", "#pragma clang __debug llvm_fatal_error\n", CLANG + " -fno-crash-diagnostics"),
    build("compiler-crash", "HandlePragmaDirective", "llvm/lib/MC/B.cpp", "#pragma clang __debug crash\n", CLANG + " -fno-crash-diagnostics"),
    build("unknown-flag", "unknown argument", "llvm/lib/MC/C.cpp", MAIN, CLANG + " -fno-such-thing"),
    link("gold-undefined", "lowerPhi", "int lowerPhi();\nint main() { return lowerPhi(); }\n", "-fuse-ld=gold"),
    link("gold-crash", "internal error", "int lowerPhi();\nint main() { return lowerPhi(); }\n", "-fuse-ld=gold", dwarf=5),
    link("bfd-vtable", "vtable for Pass", "struct Pass { virtual ~Pass(); Pass() {} };\nint main() { new Pass; }\n", "-fuse-ld=bfd"),
    link("bfd-duplicate", "multiple definition", "int counter = 1;\n", "b.o -shared -fuse-ld=bfd"),
    link("gold-duplicate", "multiple definition", "int total = 1;\n", "b.o -shared -fuse-ld=gold"),
    link("lld-duplicate", "duplicate symbol", "int limit = 1;\n", "b.o -shared -fuse-ld=lld"),
    link("bfd-library", "-lLLVMGone", MAIN, "-lLLVMGone -fuse-ld=bfd"),
    link("gold-library", "-lLLVMLost", MAIN, "-lLLVMLost -fuse-ld=gold"),
    link("lld-library", "-lLLVMAway", MAIN, "-lLLVMAway -fuse-ld=lld"),
    link("lld-option", "unknown argument", MAIN, "-Wl,--no-such -fuse-ld=lld"),
    link("bfd-option", "unrecognized option", MAIN, "-Wl,--never-such -fuse-ld=bfd"),
    Fault("macho-undefined", "link", "emitStub", {"lld/MachO/A.cpp": "int emitStub();\nint main() { return emitStub(); }\n"},
          "ld64.lld -arch arm64 -platform_version macos 13 13 a.o", setup=["clang++-16 -target arm64-apple-macos13 -c {file} -o a.o"]),
    configure("cmake-command", "Unknown CMake command", "clang/tools/x/CMakeLists.txt", "add_clang_thing(x) # HERE\n"),
    configure("cmake-package", "FindZstdX.cmake", "llvm/lib/Support/CMakeLists.txt", "find_package(ZstdX REQUIRED) # HERE\n"),
    configure("cmake-include", "could not find requested file", "polly/lib/CMakeLists.txt", "include(Gone) # HERE\n"),
    configure("cmake-source", "Cannot find source file", "llvm/lib/Target/BPF/CMakeLists.txt", "add_library(x Gone.cpp) # HERE\n"),
    Fault("ninja-missing", "configure", "missing and no known rule", {"llvm/x.ninja": "rule r\n  command = true\nbuild a.inc: r Gone.td\n"}, "ninja -f {file}", "shell"),
    docs("sphinx-directive", "Unknown directive type", ".. nonesuch:: HERE\n"),
    docs("sphinx-emphasis", "Inline emphasis start-string", "Some *text HERE\n"),
    docs("sphinx-document", "unknown document", "See :doc:`Gone` HERE\n"),
    lit("check-next", "is not on the line after", "Transforms/A/next.ll", OPT + "; CHECK: define\n; CHECK-NEXT: ret\n" + IR),
    lit("check-not", "excluded string found", "Transforms/A/not.ll", OPT + "; CHECK-NOT: add\n" + IR),
    lit("check-prefix", "expected string not found", "CodeGen/RISCV/p.ll", "; RUN: llc -mtriple=riscv32 < %s | FileCheck %s --check-prefix=RV32\n; RUN: llc -mtriple=riscv64 < %s | FileCheck %s --check-prefix=RV64\n; RV32: addi\n; RV64: mulw\n" + IR),
    lit("provoked-error", "expected string not found", "MC/X86/bad.s", "# RUN: not llvm-mc -triple x86_64 %s 2>&1 | FileCheck %s\n# CHECK: error: wrong operand\nfrob %eax\n"),
    lit("earlier-run", "expected string not found", "Transforms/A/two.ll", "; RUN: not opt -passes=gone %s -o /dev/null\n" + OPT + "; CHECK: mul\n" + IR),
    lit("provoked-report", "expected string not found", "Runtime/asan.cpp", "// RUN: clang++-16 -fsanitize=address %s -o %t\n// RUN: not %t 2>&1 | FileCheck %s\n// CHECK: ERROR: AddressSanitizer: stack-overflow\nint main() { int *p = new int; delete p; return *p; }\n"),
    lit("unknown-pass", "unknown pass name", "Transforms/A/pass.ll", "; RUN: opt -passes=lanefold -S %s | FileCheck %s\n; CHECK: x\n" + IR),
    lit("unknown-option", "Unknown command line argument", "CodeGen/ARM/o.ll", "; RUN: llc -arm-lanes < %s | FileCheck %s\n; CHECK: x\n" + IR),
    lit("bad-ir", "use of undefined value", "Transforms/A/ir.ll", OPT + "; CHECK: x\ndefine i32 @f() {\n  ret i32 %gone\n}\n"),
    lit("broken-module", "input module is broken", "Transforms/A/dom.ll", OPT + "; CHECK: x\ndefine i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}\n"),
    lit("mc-error", "invalid instruction mnemonic", "MC/X86/new.s", "# RUN: llvm-mc -triple x86_64 %s | FileCheck %s\n# CHECK: vfrob\nvfrob %eax\n"),
    lit("no-target", "unable to get target", "CodeGen/Xtensa/t.ll", "; RUN: llc -mtriple=nonesuch < %s | FileCheck %s\n; CHECK: x\n" + IR),
    lit("cannot-select", "Cannot select", "CodeGen/AArch64/s.ll", "; RUN: llc -mtriple=aarch64 < %s | FileCheck %s\n; CHECK: x\ndeclare void @llvm.x86.sse2.pause()\ndefine void @f() {\n  call void @llvm.x86.sse2.pause()\n  ret void\n}\n"),
    lit("machine-code", "Bad machine code", "CodeGen/X86/v.mir", "# RUN: llc -mtriple=x86_64 -run-pass=none -verify-machineinstrs %s -o -\n---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    $eax = COPY $ebx\n    RET64 $eax\n...\n"),
    lit("verify-seen", "seen but not expected", "Sema/a.c", "// RUN: clang-16 -cc1 -verify %s\n// expected-no-diagnostics\nlane_t x;\n"),
    lit("verify-unseen", "expected but not seen", "Sema/b.c", "// RUN: clang-16 -cc1 -verify %s\nint x; // expected-warning {{shadows}}\n"),
    lit("no-tool", "command not found", "tools/a/x.test", "RUN: llvm-nonesuch %s\n"),
    lit("no-run-line", "no 'RUN:' line", "tools/a/y.test", "nothing\n"),
    lit("xpass", "unexpectedly passed", "CodeGen/VE/x.ll", "; RUN: true\n; XFAIL: *\n"),
    lit("silent", "failed without a word", "tools/a/z.test", "RUN: false\n"),
    lit("python", "KeyError", "API/TestLanes.py", "# RUN: python3 %s\nimport unittest\nclass T(unittest.TestCase):\n    def test_x(self): {}['lane']\nunittest.main()\n"),
    program("link-in-test", "undefined", "", "int gone();\nint main() { return gone(); }\n"),
    program("assert", "Width == 64", "", '#include <cassert>\nint main() { int Width = 1; assert(Width == 64 && "bad width"); }\n'),
    program("overflow", "stack-buffer-overflow", "-fsanitize=address", "int main(int n, char **) { int a[2] = {}; return a[n + 1]; }\n"),
    program("leak", "detected memory leaks", "-fsanitize=address", "int main() { for (int i = 0; i < 9; ++i) new int; }\n"),
    program("ubsan", "signed integer overflow", "-fsanitize=undefined -fno-sanitize-recover=all", "int main(int n, char **) { return 2147483647 + n; }\n"),
    program("exception", "out_of_range", "", "#include <vector>\nint main() { return std::vector<int>().at(1); }\n"),
    gtest("unit-expect", "Value of", "lit-unit", "IsLegal", "EXPECT_TRUE(1 > 2);"),
    gtest("unit-crash", "Uses == 0", "lit-unit", "Erase", "int Uses = 1; assert(Uses == 0);"),
    gtest("ninja-gtest", "Expected", "ninja", "Less", "ASSERT_LT(3, 2);"),
    gtest("ninja-gtest-crash", "Live", "ninja", "Free", "bool Live = false; assert(Live);"),
    machine("disk-full", "No space left on device", "clang++-16 -fno-crash-diagnostics -S {file} -o - > /dev/full"),
    machine("disk-full", "No space left on device", "g++ -S {file} -o /dev/full"),
    machine("killed", "Killed", "g++ -wrapper sh,-c,'kill -9 $$$$' -c {file}"),
    machine("git-revision", "Could not parse object", "git init -q . && git reset --hard " + "5e" * 20, "shell"),
    machine("git-remote", "does not appear to be a git", "git init -q . && git fetch /gone main", "shell"),
    Fault("silent-script", "compile", "silent-script.o failed", {"llvm/utils/a.py": "raise SystemExit(3)\n"}, "python3 {file}"),
    Fault("warnings-only", "unknown", None, {"llvm/lib/IR/A.cpp": "int f() { int error; }\n"}, CLANG + "; false", "shell"),
]
# fmt: on
