"""Runs real tools on planted faults, and prints their logs as Buildbot's reporter would cut them.

    python3 tools/log_cases/make.py > tests/fixtures/logs/fresh.jsonl

Needs clang-16, lld-16, llvm-16-tools, libclang-rt-16-dev, g++, cmake, ninja-build, libgtest-dev
and git from Debian, and sphinx and lit 18 from PyPI; lit 23 refuses the external shell.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from faults import FAULTS, Fault

WINDOW = 50


@dataclass
class Worker:
    builder: str
    # The folder that the log shows in place of the temporary one.
    home: str
    checkout: str
    relative_paths: bool
    locale: str
    external_shell: bool
    annotate: bool


WORKERS = [
    Worker("clang-x86_64-debian-fast", "/b/1/fast", "llvm.src", False, "C.UTF-8", False, False),
    Worker("clang-aarch64-quick", "/home/bot/quick", "llvm", True, "C", True, False),
    Worker("sanitizer-x86_64-linux", "/home/b/s/build", "llvm-project", False, "C", False, True),
]


def run(command: str, folder: Path, worker: Worker) -> str:
    path = "/usr/lib/llvm-16/bin:" + os.environ["PATH"]
    environment = {"PATH": path, "LC_ALL": worker.locale, "HOME": str(folder)}
    result = subprocess.run(
        ["sh", "-c", f"exec 2>&1; {command}"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        check=False,
    )
    return result.stdout.decode()


def lit_command(fault: Fault, source: Path, build: Path, worker: Worker) -> str:
    if fault.runner == "lit-unit":
        suite, name, form = build / "unit", "LLVM-Unit", "GoogleTest('.', 'Tests')"
    else:
        suite, name, form = source / "llvm/test", "LLVM", f"ShTest({worker.external_shell})"
        (suite / "0-error.test").write_text("RUN: true\n")
        (suite / "1-known.test").write_text("RUN: false\nXFAIL: *\n")
    (suite / "lit.cfg").write_text(
        f"import lit.formats\nconfig.name = '{name}'\nconfig.test_format = lit.formats.{form}\n"
        "config.suffixes = ['.ll', '.s', '.mir', '.c', '.cpp', '.test', '.py']\n"
    )
    return f"lit -v -j1 --order=lexical {suite}"


def whole_log(fault: Fault, home: Path, worker: Worker) -> str:
    source, build = home / worker.checkout, home / "build"
    build.mkdir()
    shown = f"../{worker.checkout}" if worker.relative_paths else str(source)
    names = {"src": shown, "file": f"{shown}/{next(iter(fault.sources))}"}
    for command in fault.setup:
        run(command.format(**names), build, worker)
    command, output = fault.command.format(**names), f"lib/{fault.cause}.o"
    if fault.runner == "shell":
        return run(command, build, worker)
    if fault.runner != "ninja":
        command, output = lit_command(fault, source, build, worker), "CMakeFiles/check-all"
        # lit has the console, so its output comes before ninja's FAILED line.
        command += "\n  pool = console"
    (build / "build.ninja").write_text(
        "rule ok\n  command = true\n  description = Building CXX object $out\n"
        f"rule bad\n  description = Building $out\n  command = {command}\n"
        f"build lib/Target/X86/Error.cpp.o: ok\nbuild {output}: bad lib/Target/X86/Error.cpp.o\n"
    )
    return run("ninja", build, worker)


def window(log: str, one_test: bool) -> str:
    lines = log.splitlines()
    banners = [index for index, line in enumerate(lines) if line.startswith("*" * 20 + " TEST")]
    if one_test and banners:
        end = lines.index("*" * 20, banners[0]) + 1
        block = lines[banners[0] : end]
        return "\n".join(block[:WINDOW] + ["..."] * (len(block) > WINDOW))
    anchors = [i for i, line in enumerate(lines) if line.startswith("FAIL:") or "FAILED" in line]
    start = max(anchors[0] - 10 if anchors else len(lines) - WINDOW, 0)
    return "\n".join(["...", *lines[start : start + WINDOW]])


def case(fault: Fault, worker: Worker, padding: int) -> dict[str, object]:
    file, line = None, None
    with tempfile.TemporaryDirectory() as folder:
        for path, template in fault.sources.items():
            text = template.replace("PAD", "\n" * padding)
            if "HERE" in text:
                file, line = path, text[: text.index("HERE")].count("\n") + 1
            target = Path(folder, worker.checkout, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text.replace(" // HERE", ""))
        log = whole_log(fault, Path(folder), worker).replace(folder, worker.home)
    excerpt = window(log, one_test=worker.external_shell)
    details = f"Step 5 (build) failure: build (failure)\n{excerpt}"
    if worker.annotate:
        details = f"Step 2 (annotate) failure: 'python x.py' (failure)\n{excerpt}\n{details}"
    expect = {"kind": fault.kind, "file": file, "line": line, "test": fault.test}
    return {
        "id": f"{fault.cause}-{worker.builder}",
        "origin": "tool",
        "cause": fault.cause,
        "builder": worker.builder,
        "details": details,
        "expect": expect | {"message_contains": fault.says},
    }


def main() -> None:
    for fault in FAULTS:
        for index, worker in enumerate(WORKERS):
            print(json.dumps(case(fault, worker, padding=7 * index)))


if __name__ == "__main__":
    main()
