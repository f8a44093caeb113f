"""The report in headless Firefox, which has to be on PATH."""

import shutil

from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette


def test_the_page_draws_sorts_opens_and_searches(buildsift, dataset, tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    assert firefox, "firefox is not on PATH"
    buildsift("report", dataset, "-o", tmp_path / "report.html")
    browser = Marionette(bin=firefox, headless=True, gecko_log=str(tmp_path / "log"), port=0)
    try:
        browser.start_session()
        browser.navigate((tmp_path / "report.html").as_uri())

        def first(selector):
            found = Wait(browser).until(lambda _: browser.find_elements(By.CSS_SELECTOR, selector))
            return found[0]

        assert first(".chart .week a rect").rect["height"] > 50
        first("#authors thead th:nth-child(2) button").click()
        assert "sort.authors=-failures" in browser.get_url()
        count = first('#builders td[data-label="Failures"]').text
        first("#builders tbody th a").click()
        assert first("#failures h2").text.startswith(f"{count} failures")
        assert first(".commonest a").text
        first("#search").send_keys("unrelated")
        assert 0 < int(first("#failures h2").text.split()[0]) < int(count)
    finally:
        browser.cleanup()
