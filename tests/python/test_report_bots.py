"""The page on the mail of bots that know no PRs."""

import re

from pages import column, found, go, opened

ROBOT = "tests/fixtures/bots/kernel-test-robot.mbox"
JENKINS = "tests/fixtures/bots/jenkins.mbox"


def test_a_project_with_no_prs_reads_of_none(report):
    page = report(ROBOT, JENKINS)
    texts = [page.inner_text("body"), *page.locator("[popover]").all_text_contents()]
    for view in ("all", "target=arm64", "q=aaaaaaaa"):
        go(page, view)
        texts.append(page.inner_text("#results"))
    assert (
        re.findall(r".*(?:\bPRs?\b|Buildbot|LLVM|[Bb]ystander|Backend).*", "\n".join(texts)) == []
    )
    assert "pond: count the ducks by Dev, Sim Zero" in texts[-1]


def test_targets_and_authors_open_their_failures(report):
    page = report(ROBOT)
    targets = page.locator("#targets")
    assert column(targets, "Failures") == ["4", "1", "1", "1", "1"]
    assert opened(page, targets.get_by_role("link", name="x86_64")) == 4
    assert found(page, "dev4") == 1


def test_a_commit_of_another_project_is_not_linked_to_llvms(report):
    page = report(ROBOT, "data/real")
    assert found(page, "aaaaaaaa") == 1
    assert "aaaaaaaaaaaa" in page.inner_text("#commit")
    assert page.locator("#results a[href^=http]").count() == 0
