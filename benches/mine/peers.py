"""Counts llvm-ci's messages with another tool: peers.py perceval|mailbox VOLUME..."""

import logging
import mailbox
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


def perceval_senders(volume: Path) -> Iterator[str]:
    from perceval.backends.core.mbox import MBox

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, volume.name).symlink_to(volume)
        for item in MBox("benchmark", folder).fetch():
            yield item["data"]["From"]


def mailbox_senders(volume: Path) -> Iterator[str]:
    for message in mailbox.mbox(volume):
        yield str(message["From"])


def main() -> None:
    # Perceval warns at every "From " line in a body.
    logging.disable(logging.WARNING)
    read = {"perceval": perceval_senders, "mailbox": mailbox_senders}[sys.argv[1]]
    senders = (sender for volume in sys.argv[2:] for sender in read(Path(volume)))
    if not sum("Continuous Integration" in sender for sender in senders):
        sys.exit("the peer found no report")


if __name__ == "__main__":
    main()
