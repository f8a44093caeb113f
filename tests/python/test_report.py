"""The report in headless Chromium, which has to be on PATH."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"width": 375, "height": 720}


@pytest.fixture(scope="module")
def browser():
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
        page.on("request", lambda request: request.url == file.as_uri() or noise.append(request))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert noise == []


def column(table, number):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def charted(page, canvas):
    return page.evaluate("id => Chart.getChart(id).data.datasets.flatMap(set => set.data)", canvas)


def test_the_charts_show_every_dated_report(report):
    page = report("data/synthetic")
    total = int(page.locator(".tiles b").first.inner_text().replace(",", ""))
    assert sum(charted(page, "reports-chart")) == total > 100
    assert any(charted(page, "rate-chart")) and any(charted(page, "builders-chart"))


def test_tables_sort_both_ways_by_number_and_by_text(report, dataset):
    table = report(dataset).locator("#authors-table")
    assert len(column(table, 1)) == 10
    table.locator(".more").click()
    for descending in (True, False):
        table.get_by_role("button", name="Merged PRs").click()
        merged = [int(text) for text in column(table, 4)]
        assert len(merged) > 10 and merged == sorted(merged, reverse=descending)
    table.get_by_role("button", name="Author").click()
    numbers = [int(name.split("-")[-1]) for name in column(table, 1) if name.startswith("Sim-Dev")]
    assert len(numbers) > 1 and numbers == sorted(numbers)


def test_a_filter_finds_a_row_that_opens_into_its_error_and_links(report, dataset):
    table = report(dataset).locator("#builders-table")
    table.get_by_role("searchbox").fill("EXPENSIVE-checks-debian")
    assert column(table, 1) == ["llvm-clang-x86_64-expensive-checks-debian"]
    row = table.locator("tbody tr:visible")
    row.locator("summary").click()
    assert "GCNSchedStrategy.cpp:238" in row.inner_text()
    links = [link.get_attribute("href") for link in row.get_by_role("link").all()]
    assert links[0] == "https://github.com/llvm/llvm-project/pull/93090"
    assert links[1].endswith("/builds/6882")


def test_it_fits_a_phone_and_follows_dark_mode(report, dataset):
    page = report(dataset, viewport=PHONE, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert page.evaluate(red) < 60
    page.emulate_media(color_scheme="light")
    assert page.evaluate(red) > 200


def test_three_undated_failures_or_none(report, tmp_path):
    assert "These reports have no dates" in report("data/real").inner_text("main")
    (tmp_path / "mail").write_text("From: a@example.org\nSubject: hello\n\nHello\n")
    assert "No Buildbot failure reports" in report(tmp_path / "mail").inner_text("header")


def test_mail_text_stays_text(report, tmp_path):
    markup = '</script><img src=x onerror="alert(1)">'
    sample = (ROOT / "data/real/pr-93090.txt").read_text()
    sample = sample.replace("expensive-checks-debian", markup).replace("TheTracker", markup)
    (tmp_path / "mail").write_text(sample)
    page = report(tmp_path / "mail")
    assert markup in page.inner_text("#builders-table summary")
    assert page.locator("img").count() == 0
