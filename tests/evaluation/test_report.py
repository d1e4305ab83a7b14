import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from vection.checkpoints.archive import History
from vection.evaluation.report.gallery import Gallery
from vection.evaluation.report.page import Findings, write_report

from tests.support import params, picture

MARKUP = "<img src=x onerror=\"document.title='ran'\">&amp;</script>"


def report(gallery):
    figures = {"dataset": MARKUP, "epe": 1.5, "samples": gallery.total, "leftOut": 0}
    figures |= {"epeBySpeed": {"under10": 0.5}, "baselines": {"dis": {"epe": 2.25}}}
    history = History(curves=[{"step": 1, "loss": 3.0}, {"step": 2, "loss": 1.0}])
    write_report(Path("report.html"), params(), figures, Findings(), history, gallery, {})
    return Path("report.html").absolute()


def test_a_reader_steps_through_the_samples_by_keyboard():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    gallery = Gallery(3)
    for name, error in (("best", 1), (MARKUP, 9), ("middle", 5)):
        pictures = {"frame": picture(), "error": picture(seed=1)}
        gallery.add(name, error, {"epe": error}, pictures, {"dis": -error}, {"error": f"{error} px"})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, problems = browser.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request)
        )
        page.goto(report(gallery).as_uri())
        shown = []
        for key in ("Home", "ArrowRight", "End", "ArrowRight", "ArrowLeft", "2"):
            page.keyboard.press(key)
            shown.append(page.locator("article:visible h3").inner_text())
        assert shown == [MARKUP, "middle", "best", "best", "middle", "middle"]
        [caption] = page.locator("article figcaption:visible").all_inner_texts()
        assert caption.startswith("error") and caption.endswith("5 px")
        page.select_option("#order", "dis")
        assert page.locator("article:visible h3").inner_text() == "best"
        assert "2.250" in page.locator("#figures").inner_text()
        assert (page.title(), problems) == (f"compact on {MARKUP}", [])


@pytest.mark.slow
def test_a_thousand_samples_stay_under_20_mib():
    gallery, noise = Gallery(1000), np.random.default_rng(0).integers(0, 256, (120, 280, 3), np.uint8)
    for index in range(1000):
        gallery.add(str(index), index, {"epe": index}, dict.fromkeys("abcde", noise))
    assert report(gallery).stat().st_size < 20 * 2**20
