import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/buildsift"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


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


@pytest.fixture(scope="session")
def fleet(buildsift, tmp_path_factory):
    """A simulated fleet with logs, direct pushes and bad workers, of which some troubles are open."""
    folder = tmp_path_factory.mktemp("fleet")
    command = ["cargo", "run", "--quiet", "--locked", "-p", "synth", folder / "inputs", "4", "17"]
    subprocess.run(command, cwd=ROOT, check=True)
    buildsift("mine", folder / "inputs", "-o", folder / "dataset")
    return folder / "dataset"


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, which has to be on PATH."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def report(browser, buildsift, tmp_path):
    """Opens a report. The test fails if the page logs, throws, alerts or requests anything."""
    file, noise, pages = tmp_path / "report.html", [], []

    def open_report(*arguments, **options):
        buildsift("report", *arguments, "-o", file)
        page = browser.new_page(offline=True, **options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(str(what)))
        page.on(
            "request",
            lambda request: request.url.startswith(file.as_uri()) or noise.append(request),
        )
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert noise == []
