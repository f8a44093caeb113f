import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/buildsift"


@pytest.fixture(scope="session")
def buildsift():
    def run(*arguments):
        command = [BINARY.resolve(), *arguments]
        return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture(scope="session")
def dataset(buildsift, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "buildsift-out"
    buildsift("mine", "data", "--csv", "-o", folder)
    return folder
