"""The report on a simulated fleet with logs, direct pushes and bad workers, in headless Chromium."""

import re
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from pages import DESKTOP, PHONE, column, found, go, listed, number, opened, rows
from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]
SVG = "{http://www.w3.org/2000/svg}"

# Each visible link into a list that says how many failures it has, as that count and its address.
COUNTS = r"""() => [...document.querySelectorAll("a[href^='#']")]
  .filter((link) => link.checkVisibility() && !link.getAttribute("href").includes("section="))
  .map((link) => [link.ariaLabel ?? link.textContent, link.getAttribute("href")])
  .map(([text, href]) => [text.match(/^(?:Week of .*: (?=\S+ failure))?([\d,]+)(?:$| (?:of \d|×|failure|\w*related|unknown))/)?.[1], href])
  .filter(([count]) => count)
  .map(([count, href]) => [Number(count.replaceAll(",", "")), href])"""
# Opens each address and then its last page, and returns the length of its list as that page shows it.
LENGTHS = """async (addresses) => {
  const visit = (address) => { history.replaceState(null, "", address); dispatchEvent(new Event("hashchange")); };
  return addresses.map((address) => {
    visit(address.replace(/&?page=\\d+/, "") + "&page=999999");
    const page = Number(document.querySelector("#failures > nav span")?.textContent.split(" ")[1] ?? 1);
    const shown = 25 * (page - 1) + document.querySelectorAll(".failures > li").length;
    return [parseInt(document.querySelector("#failures h2").textContent.replaceAll(",", "")), shown];
  });
}"""


def check_counts(page):
    """Checks every count in the present view, and returns how many there were."""
    counts = sorted({tuple(pair) for pair in page.evaluate(COUNTS)})
    lengths = page.evaluate(LENGTHS, [address for _, address in counts])
    wrong = [(pair, got) for pair, got in zip(counts, lengths, strict=True) if got != [pair[0]] * 2]
    assert wrong == []
    return len(counts)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--pseudonyms",
        "--target AMDGPU",
        "--not kind=test --since 2025-03-05T12:00:00Z",
        "--builder sim-premerge-* --verdict unrelated",
    ],
)
def test_every_count_that_opens_a_list_is_the_length_of_that_list(report, fleet, flags):
    page = report(fleet, *flags.split())
    for button in page.locator("button.more:visible").element_handles():
        button.click()
    deeper = [
        page.locator(f"#{name} tbody th a").first.get_attribute("href")
        for name in ("builders", "workers", "incidents", "authors")
    ]
    assert check_counts(page) > 150
    for address in [*deeper, "#q=sim-premerge"]:
        go(page, address)
        assert check_counts(page) > 0, address


def test_tiles_and_rankings_are_those_of_the_terminal(report, fleet, buildsift):
    page = report(fleet)
    [totals] = rows(buildsift, "stats", fleet)
    assert totals["innocent_reports"] < totals["unrelated"]
    tile = page.locator(".tiles li", has_text="are unrelated")
    assert opened(page, tile.locator("a")) == totals["innocent_reports"]
    no_backend = page.locator("#targets .data tr", has_text="(no backend)")
    assert number(column(no_backend, "Failures")[0]) == len(
        listed(buildsift, fleet, "--target", "-")
    )

    noise = rows(buildsift, "incidents", fleet, "--by", "builder", "--sort", "innocent_reports")[
        :10
    ]
    section = page.locator("#noise")
    assert section.locator("tbody th").all_inner_texts() == [row["builder"] for row in noise]
    assert column(section, "Caught alone") == [str(row["caught_alone"]) for row in noise]

    section = page.locator("#flaky")
    shares = [
        f"{row['cumulative_share']:.1%}" for row in rows(buildsift, "stats", fleet, "--flaky")
    ]
    assert column(section, "Cumulative share") == shares[:10]
    # A running total would be false in another order.
    section.get_by_role("button", name="Last seen").click()
    assert set(column(section, "Cumulative share")) == {"–"}

    weeks = rows(buildsift, "incidents", fleet, "--by", "week")
    chart = page.locator("figure", has_text="main was broken")
    assert chart.locator(".value").all_text_contents() == [
        f"{row['broken_share']:.1%}" for row in weeks
    ]


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_it_opens_with_what_is_open_and_what_changed(report, fleet, buildsift, viewport):
    page = report(fleet, viewport=viewport)
    expect(page.locator("#open-incidents h2")).to_be_in_viewport()
    for name in ("incidents", "outages"):
        count = len(rows(buildsift, name, fleet, "--open"))
        assert number(page.inner_text(f"#open-{name} h2")) == count > 0
    digest = rows(buildsift, "digest", fleet)
    change = page.locator("#changes li", has_text="Innocent reports")
    both = [str(digest[period]["innocent_reports"]) for period in ("totals", "previous_totals")]
    assert change.locator("a").all_inner_texts() == both

    definition = page.get_by_text(
        "An incident is one real breakage, however many builds it failed. It"
    )
    expect(definition).to_be_hidden()
    page.locator("#open-incidents .term").click()
    expect(definition).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    assert report(fleet, "--since", "2025-03-10").locator("#changes").count() == 0


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_a_builder_shows_its_workers_and_days_and_a_worker_its_bad_spells(
    report, fleet, buildsift, viewport
):
    outage = next(
        row for row in rows(buildsift, "outages", fleet) if row["worker"] and row["failures"]
    )
    worker, builder, day = outage["worker"], outage["builder_names"][0], outage["first_seen"][:10]
    page = report(fleet, viewport=viewport)
    go(page, urlencode({"builder": builder}))
    workers = rows(buildsift, "stats", fleet, "--by", "worker", "--builder", builder)
    shown = page.locator("#its-workers")
    assert shown.locator("tbody th").all_inner_texts() == [row["worker"] for row in workers]
    assert column(shown, "Failure rate") == [f"{row['failure_rate']:.1%}" for row in workers]
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    shown.get_by_role("link", name=worker, exact=True).click()
    expect(page.locator("#its-builders")).to_contain_text(builder)
    spells = [
        row
        for row in rows(buildsift, "outages", fleet, "--worker", worker)
        if row["worker"] == worker
    ]
    assert column(page.locator("#its-outages"), "State") == [row["state"] for row in spells]
    page.locator("#its-outages tbody th a").first.click()
    expect(page.locator("#outage")).to_contain_text(f"the bad worker {worker}")

    go(page, urlencode({"builder": builder}))
    page.locator(f"#failures .day.outage[href$='day={day}']").click()
    [builds] = rows(buildsift, "stats", fleet, "--builder", builder, "--day", day)
    passed = builds["rated_builds"] - builds["failed_builds"]
    expect(page.locator("#failures")).to_contain_text(
        re.compile(rf"{passed} builds? passed and {builds['failed_builds']} failed")
    )
    assert number(page.inner_text("#failures h2")) == builds["failures"]


def test_a_failure_with_no_comment_shows_its_suspects_and_an_incident_its_push(
    report, fleet, buildsift
):
    page = report(fleet)
    failure = next(
        row
        for row in listed(buildsift, fleet, "--notified", "no")
        if len(row["suspects"] or []) > 4
    )
    assert found(page, failure["url"]) == 1
    page.locator(".suspects summary").click()
    links = page.locator(".suspects a[href*='/commit/']").evaluate_all(
        "all => all.map(a => a.href)"
    )
    assert sorted(link.rsplit("/", 1)[1] for link in links) == sorted(failure["suspects"])
    assert all(" by " in line for line in page.locator(".suspects li").all_inner_texts())

    push = next(
        row for row in rows(buildsift, "incidents", fleet) if row["commit"] and not row["pr"]
    )
    go(page, f"incident={push['incident_id']}")
    expect(page.locator("#incident")).to_contain_text(f"{push['commit'][:12]} (no PR)")
    expect(page.locator("#incident")).to_contain_text(f"by {push['author']}")

    hidden = report(fleet, "--pseudonyms")
    assert found(hidden, failure["url"]) == 1
    expect(hidden.locator(".suspects")).to_contain_text("by author-")
    assert not re.search("Sim-Dev|Simulated|simulated pattern", hidden.content())


def test_search_takes_dates_commits_workers_prs_and_profiles(report, fleet, buildsift):
    page = report(fleet)
    failures = listed(buildsift, fleet)

    def count(test):
        return sum(1 for row in failures if test(row))

    assert found(page, "2025-03-11") == count(lambda row: row["time"].startswith("2025-03-11")) > 0
    worker = "sim-premerge-x86_64-linux-worker"
    assert found(page, worker) == count(lambda row: row["worker"] == worker) > 0

    push = next(
        row for row in rows(buildsift, "incidents", fleet) if row["commit"] and not row["pr"]
    )["commit"]
    met = count(
        lambda row: (
            row["culprit_commit"] == push or (not row["pr"] and push in (row["suspects"] or []))
        )
    )
    for query in (
        push,
        push[:9],
        f"commit {push[:12]}",
        f"https://github.com/llvm/llvm-project/commit/{push}",
    ):
        assert found(page, query) == met > 0, query
    expect(page.locator("#commit")).to_contain_text(push[:12])

    told = next(row for row in failures if row["author_login"])
    pr, login = told["pr"], told["author_login"]
    for query in (f"PR: {pr}", f"pull/{pr}", f"PR-{pr}", f"pull request #{pr}"):
        assert found(page, query) == count(lambda row: row["pr"] == pr), query
    for query in (f"https://github.com/{login}", f"github.com/{login}/?tab=repositories"):
        assert found(page, query) == count(lambda row: row["pr_author"] == login), query


def test_a_search_says_what_a_filter_hides(report, fleet, buildsift):
    failures = listed(buildsift, fleet, "--notified")
    pr = failures[0]["pr"]
    own = [row["builder"] for row in failures if row["pr"] == pr]
    other = next(row["builder"] for row in failures if row["builder"] not in own)
    page = report(fleet)
    go(page, urlencode({"builder": other}))
    assert found(page, f"#{pr}") == 0
    assert "drew no" not in page.inner_text("#failures")
    page.locator("#hidden a").click()
    expect(page.locator("#failures h2")).to_contain_text(f"{len(own)} failure")

    page = report(fleet, "--builder", other)
    assert found(page, f"#{pr}") == 0
    expect(page.locator("#failures")).to_contain_text("holds only what passes its filters")
    assert "drew no" not in page.inner_text("#failures")


def test_an_incident_has_one_word_for_its_state_and_a_length_once_it_is_over(
    report, fleet, buildsift
):
    page = report(fleet)
    incidents = rows(buildsift, "incidents", fleet)
    for state in ("open", "repaired", "recovered"):
        incident = next(
            row for row in incidents if row["state"] == state and row["pr"] and row["failures"]
        )
        go(page, f"incident={incident['incident_id']}")
        expect(page.locator(".failures > li").first).to_contain_text(f"#{incident['pr']}: {state}")
        expect(page.locator("#incident")).to_contain_text(f"State{state}")
        assert column(page.locator("#failures"), "State") == [state]
    hours = incident["hours_to_green"]
    length = (
        f"{hours * 60:.0f} min"
        if hours < 1
        else f"{hours:.1f} hours"
        if hours < 48
        else f"{hours / 24:.1f} days"
    )
    assert column(page.locator("#failures"), "Lasted") == [length]


def test_a_section_link_moves_the_keyboard_too(report, fleet):
    page = report(fleet)
    link = page.get_by_role("navigation").get_by_role("link", name="Workers")
    # The second time, the address stays the same.
    for _ in range(2):
        link.press("Enter")
        expect(page.locator("#workers h2")).to_be_focused()
    days = page.locator("#timeline .days").first.locator("a")
    days.last.press("ArrowLeft")
    expect(days.nth(days.count() - 2)).to_be_focused()


def test_long_text_is_whole(report, tmp_path):
    name = "Very/" * 90 + "long.ll"
    stars = "*" * 20
    sample = (ROOT / "data/real/pr-93090.txt").read_text()
    log = f"{stars} TEST 'LLVM :: {name}' FAILED {stars}\nExit Code: 1\n{stars}"
    (tmp_path / "mail").write_text(re.sub(r"(?s)```\n.*```", f"```\n{log}\n```", sample))
    url = "https://lab.llvm.org/buildbot/#/builders/16/builds/6882"
    (tmp_path / "rules.toml").write_text(
        f'[[verdict]]\nfailure = "{url}"\nverdict = "unrelated"\nreason = "{"why " * 100}end"\n'
    )
    page = report(tmp_path / "mail", "--rules", tmp_path / "rules.toml", viewport=PHONE)
    go(page, "all")
    expect(page.locator(".failures")).to_contain_text(name)
    expect(page.locator(".failures")).to_contain_text("why end")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_saved_chart_stands_alone(report, fleet, browser, tmp_path):
    page = report(fleet, "--builder", "sim-premerge-*", color_scheme="dark")
    assert (
        page.locator(".chart text").first.evaluate(
            "text => parseInt(getComputedStyle(text).fill.slice(4))"
        )
        > 200
    )
    outside = """svg => [...svg.querySelectorAll("text")].filter((text) => {
      const [own, all] = [text, svg].map((shape) => shape.getBoundingClientRect());
      return own.left < all.left - 1 || own.right > all.right || own.top < all.top || own.bottom > all.bottom;
    }).map((text) => text.textContent)"""
    alone = browser.new_page()
    figures = page.locator("figure").all()
    assert len(figures) == 5
    for figure in figures:
        assert figure.locator("svg").evaluate(outside) == []
        with page.expect_download() as saved:
            figure.get_by_role("link", name="Save as SVG").click()
        saved.value.save_as(tmp_path / "chart.svg")
        chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
        words = " ".join(text.text for text in chart.iter(f"{SVG}text"))
        assert "Filter: builder sim-premerge-*" in words and "Source: buildsift, from" in words
        assert chart[0].get("fill") == "#ffffff" and chart.find(f".//{SVG}a") is None
        alone.goto((tmp_path / "chart.svg").as_uri())
        assert alone.locator("svg").evaluate(outside) == []
    alone.close()
