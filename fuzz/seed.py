"""Fills fuzz/corpus from the repository's own mail and logs: python3 fuzz/seed.py"""

import bz2
import gzip
import json
import lzma
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SEPARATOR = re.compile(rb"^(?=From \S+(?: at \S+)? +[A-Z][a-z]{2} [A-Z])", re.MULTILINE)
MIME = (
    b'From: "A" <a@b>\nSubject: =?utf-8?q?x?= (PR #1)\nList-Id: <a.b>\n'
    b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html; charset=koi8-r\n"
    b"Content-Transfer-Encoding: base64\n\nPHA+YSZhbXA7PC9wPg==\n--b--\n"
)
PAGE = (
    b"<html><H1>[llvm] x (PR #1)</H1><B>A via llvm-commits</B><I>Thu Dec  3 19:11:07 MST 2020</I>"
    b"<!--beginarticle--><PRE>llvm-ci wrote:\n&lt;x&gt;</PRE><!--endarticle-->"
)


def messages() -> Iterator[bytes]:
    for volume in sorted(ROOT.glob("data/synthetic/**/*.gz")):
        yield from SEPARATOR.split(gzip.decompress(volume.read_bytes()))[1::29]
    yield from (page.read_bytes() for page in ROOT.glob("data/real/*.txt"))
    for text in (MIME, PAGE):
        yield from (text, gzip.compress(text), bz2.compress(text), lzma.compress(text))
        yield text.decode().encode("utf-16")


def logs() -> Iterator[bytes]:
    for cases in ROOT.glob("tests/fixtures/logs/*.jsonl"):
        yield from (json.loads(case)["details"].encode() for case in cases.read_text().splitlines())


def write(target: str, seeds: Iterable[bytes]) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write("splitter", (2 * message[:700] + b"\n@@" for message in messages()))
    write("messages", messages())
    write("logs", logs())
