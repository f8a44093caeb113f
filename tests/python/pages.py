"""Helpers that read and drive the report page."""

import json
import re

from playwright.sync_api import expect

PHONE = {"width": 390, "height": 720}
DESKTOP = {"width": 1280, "height": 900}


def column(section, label):
    return section.locator(f'td[data-label="{label}"]').all_inner_texts()


def number(text):
    return int(re.match(r"[\d,]+", text)[0].replace(",", ""))


def opened(page, link):
    """Follows a link, and returns how many failures it shows over all its pages."""
    link.click()
    expect(page.locator("#failures")).to_be_visible()
    stated, shown, steps = number(page.inner_text("#failures h2")), 0, 1
    while True:
        shown += page.locator(".failures > li").count()
        following = page.get_by_role("link", name="Next", exact=True)
        if not following.count():
            break
        following.click()
        steps += 1
        expect(page.locator("#failures nav")).to_contain_text(f"Page {steps} of")
    page.evaluate("steps => history.go(-steps)", steps)
    expect(page.locator("#overview")).to_be_visible()
    assert shown == stated
    return shown


def found(page, query):
    page.get_by_role("searchbox").fill(query)
    return number(page.inner_text("#failures h2"))


def listed(buildsift, dataset, *filters):
    return rows(buildsift, "list", dataset, *filters)


def rows(buildsift, *arguments):
    return json.loads(buildsift(*arguments, "--format", "json"))


def go(page, address):
    """Opens a view. It is drawn by the time this returns, since the page listens first."""
    script = """address => new Promise((drawn) => {
      addEventListener("hashchange", drawn, { once: true });
      location.hash = address;
    })"""
    page.evaluate(script, address)
