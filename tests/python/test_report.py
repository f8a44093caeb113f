"""The report on the synthetic sample and on real comments, in headless Chromium."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pages import DESKTOP, PHONE, column, found, listed, number, opened
from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_rows_bars_and_cells_open_into_as_many_failures_as_they_count(report, dataset, viewport):
    page = report(dataset, viewport=viewport)
    for name in [
        "incidents",
        "builders",
        "flaky",
        "failing-targets",
        "targets",
        "kinds",
        "verdicts",
        "authors",
    ]:
        section = page.locator(f"#{name} .data")
        for row in (0, 1):
            count = number(column(section, "Failures")[row])
            assert opened(page, section.locator("tbody th a").nth(row)) == count, name
    part = page.locator("#builders .bar .unrelated").first
    assert opened(page, part) == number(part.get_attribute("aria-label"))
    week = page.locator(".chart .week a").first
    assert opened(page, week) == number(week.get_attribute("aria-label").split(": ")[1])
    cell = page.locator(".matrix a").first
    assert opened(page, cell) == number(cell.inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    clipped = (
        "cells => cells.filter(cell => cell.getBoundingClientRect().right > innerWidth).length"
    )
    assert page.locator(".data td, .bar").evaluate_all(clipped) == 0


def test_the_figures_are_those_of_stats(report, dataset, buildsift):
    section = report(dataset).locator("#builders")
    section.locator(".more").click()
    rows = json.loads(buildsift("stats", dataset, "--by", "builder", "--format", "json"))
    assert section.locator("tbody th").all_inner_texts() == [row["builder"] for row in rows]
    assert column(section, "Unrelated") == [str(row["unrelated"]) for row in rows]


def test_one_box_finds_prs_logins_and_words_and_back_undoes_it(report, dataset, buildsift):
    page = report(dataset)
    for query in ("93090", "#93090", "https://github.com/llvm/llvm-project/pull/93090/files"):
        assert found(page, query) == 1
    assert "GCNSchedStrategy.cpp:238" in page.inner_text(".failures")
    assert page.get_by_role("link", name="Open the build").get_attribute("href").endswith("/6882")
    listed = json.loads(buildsift("list", dataset, "--author", "sim-dev-1", "--format", "json"))
    assert found(page, "@SIM-dev-1") == len(listed) > 0
    assert found(page, "premerge") > found(page, "premerge undefined") > 0
    assert found(page, "premerge nosuchword") == 0
    assert "No failure matches" in page.inner_text("#failures")
    page.reload()
    assert page.get_by_role("searchbox").input_value() == "premerge nosuchword"
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()
    assert page.get_by_role("searchbox").input_value() == ""


def test_the_keyboard_sorts_shows_all_and_reads_what_a_column_counts(report, dataset):
    page = report(dataset)
    section = page.locator("#authors")
    section.locator(".more").press("Enter")
    assert page.evaluate("document.activeElement.closest('tr').sectionRowIndex") == 10
    for descending in (True, False):
        section.get_by_role("button", name="Merged PRs").press("Enter")
        merged = [int(text) for text in column(section, "Merged PRs") if text != "–"]
        assert len(merged) > 10 and merged == sorted(merged, reverse=descending)
    section.get_by_text("What the columns count").press("Enter")
    expect(section.get_by_text("PRs whose merge was seen")).to_be_visible()


def test_undated_failures_come_last_and_unknown_counts_are_dashes(report, dataset):
    page = report(dataset)
    page.evaluate("location.hash = '#all&page=999'")
    expect(page.locator(".failures > li").last).to_contain_text("undated")
    page = report("data/real")
    assert "These reports have no dates" in page.inner_text("#weeks")
    assert set(column(page.locator("#authors"), "Notified PRs")) == {"–"}


def test_missing_weeks_are_marked(report):
    volumes = sorted((ROOT / "data/synthetic/llvm-commits").iterdir())
    page = report(*volumes[:2], *volumes[4:])
    assert page.locator("figure").first.locator(".week.gap").count() == 2


def test_it_follows_dark_mode(report, dataset):
    page = report(dataset, color_scheme="dark")
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert page.evaluate(red) < 60
    page.emulate_media(color_scheme="light")
    assert page.evaluate(red) > 200


def test_text_from_mail_and_from_the_address_stays_text(report, tmp_path):
    markup = '</script><!--<img src=x onerror="alert(1)">'
    sample = (ROOT / "data/real/pr-93090.txt").read_text()
    sample = sample.replace("expensive-checks-debian", markup).replace("TheTracker", markup)
    (tmp_path / "mail").write_text(sample)
    page = report(tmp_path / "mail")
    page.locator("#builders tbody th a").click()
    expect(page.locator(".failures")).to_contain_text(markup)
    page.evaluate("text => location.hash = `#q=${text}&builder=${text}&__proto__=%E0`", markup)
    expect(page.locator("#failures h2")).to_contain_text(f"builder {markup}")
    assert page.locator("img").count() == 0


def test_an_incident_shows_what_people_said_as_text(report, tmp_path):
    mail = (ROOT / "tests/fixtures/verdicts/hang-on-one-builder.txt").read_text()
    link = "https://lab.llvm.org/buildbot/#/builders/107/builds/6270"
    (tmp_path / "mail").write_text(mail.replace("Tests hang", f"<img src=x> {link} hangs"))
    page = report(tmp_path / "mail")
    page.locator("#incidents tbody th a").click()
    expect(page.locator("#said")).to_contain_text("<img src=x> [link] hangs on Windows")
    assert page.get_by_role("link", name="The build", exact=True).get_attribute("href") == link
    assert page.locator("img").count() == 0


def test_search_prefers_exact_names_and_combines_words(report, dataset, buildsift):
    page = report(dataset)
    for query in ("PR 93090", "pr#93090", "(#93090)", "6882", "build 6882"):
        assert found(page, query) == 1, query
    assert found(page, "sim-dev-1") == len(listed(buildsift, dataset, "--author", "sim-dev-1"))
    builder = "sim-lldb-aarch64-ubuntu"
    for verdict in ("related", "unrelated"):
        both = listed(buildsift, dataset, "--builder", builder, "--verdict", verdict)
        assert found(page, f"{builder} {verdict}") == len(both) > 0


def test_an_opened_row_narrows_and_back_keeps_each_place(report, dataset):
    page = report(dataset, viewport=PHONE)
    page.get_by_role("navigation").get_by_role("link", name="Builders").click()
    expect(page.locator("#builders h2")).to_be_in_viewport()
    top = page.evaluate("scrollY")
    page.locator("#builders tbody th a").first.click()
    expect(page.locator("#failures h2")).to_be_in_viewport()
    whole = number(page.inner_text("#failures h2"))
    commonest = page.locator(".commonest li").first
    count = number(commonest.inner_text())
    commonest.locator("a").click()
    expect(page.locator("#failures h2")).to_contain_text(f"{count} failure")
    page.go_back()
    expect(page.locator("#failures h2")).to_contain_text(f"{whole} failures")
    assert 0 < found(page, "unrelated") < whole
    page.get_by_role("searchbox").blur()
    page.evaluate("history.go(-2)")
    expect(page.locator("#builders h2")).to_be_in_viewport()
    assert page.evaluate("scrollY") == top


def test_incidents_keep_their_state_and_order_in_the_address(report, dataset, buildsift):
    page = report(dataset)
    section = page.locator("#incidents")
    section.get_by_role("button", name="repaired").click()
    section.get_by_role("button", name="Bystanders").click()
    page.reload()
    assert set(column(section, "State")) == {"repaired"}
    worst = json.loads(buildsift("incidents", dataset, "--sort", "bystanders", "--format", "json"))[
        0
    ]
    section.locator("tbody th a").first.click()
    story = page.locator("#incident")
    for words in (worst["end_commit"][:12], worst["ended_at"][:10], f"#{worst['bystanders'][0]}"):
        expect(story).to_contain_text(words)
    expect(story).to_contain_text(re.compile(r"Why\w"))


def test_a_filtered_or_empty_page_claims_only_what_it_shows(report, dataset):
    page = report(dataset, "--target", "AMDGPU")
    assert "rank" not in page.text_content("#builders")
    tile = number(page.locator(".tiles li", has_text="incidents").inner_text())
    assert f"all ({tile})" in page.inner_text("#incidents .states")
    page = report(dataset, "--kind", "docs")
    assert not re.search("chart|column|bar ", page.inner_text("body"))


def test_a_rate_out_of_few_sorts_last(report, dataset):
    section = report(dataset).locator("#authors")
    section.get_by_role("button", name="Notified rate").click()
    assert min(int(merged) for merged in column(section, "Merged PRs")) >= 10


def test_charts_have_axes_and_values_and_can_be_saved(report, dataset):
    page = report(dataset, "--since", "2025-03-05")
    charts = page.locator("figure")
    expect(charts.last).to_contain_text("Median time to repair")
    assert charts.first.locator(".tick").count() >= 3
    assert charts.first.locator(".week").first.get_attribute("class") == "week partial"
    with page.expect_download() as saved:
        charts.first.get_by_role("link", name="Save as SVG").click()
    texts = ElementTree.parse(saved.value.path()).iter("{http://www.w3.org/2000/svg}text")
    assert charts.first.locator(".value").first.text_content() in [text.text for text in texts]
