import csv
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from scenes import band

import shapeprior as sp

ODD_NAME = '=</script><img src=x onerror="document.title=1"> & $data, "é".png'


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def cases(prior, animals):
    truth = animals[35]
    masks = {"good": truth, ODD_NAME: truth & ~band(truth, 0.3, 0.6), "empty": truth & False}
    image, names = sp.datasets.scene(truth).image, {1: "<b>horse</b>"}
    assess = sp.adapters.assess
    return [
        sp.report.case_of(name, assess(mask, prior, min_dice=0.85), image, truth, names=names)
        for name, mask in masks.items()
    ]


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page of some cases. It must raise no error, and ask for nothing but its file."""
    page, complaints = browser.new_page(), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or complaints.append(r.url))

    def opened(cases):
        sp.report.write_page(tmp_path / "page.html", cases, "<i>Animals</i>")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield opened
    page.close()
    assert complaints == []


def test_the_worst_come_first_and_names_stay_text(opened, cases):
    page = opened([*cases, {"name": "broken", "status": "failed", "reasons": ["<u>no</u>"]}])
    expect(page.locator("h3")).to_have_text(["broken", "empty", ODD_NAME, "good"])
    assert page.title() == "<i>Animals</i>"
    assert page.locator("b, i, u, img[src=x]").count() == 0
    expect(page.locator("#summary")).to_contain_text("3 to review, of 4")
    expect(page.locator("figcaption").first).to_have_text("ImageInputRepairDoubt")
    mean = sum(case["truth"]["repair"][0] for case in cases) / 3
    expect(page.locator("#comparison tr").last).to_contain_text(f"Repair{mean:.3f}")


def test_sorting_filtering_and_the_exported_list(opened, cases):
    page = opened(cases)
    page.select_option("#order", "best")
    expect(page.locator("h3").first).to_have_text("good")
    page.fill("#search", "IS EMPTY")
    expect(page.locator("h3")).to_have_text(["empty"])
    page.fill("#search", "")
    page.locator("#histogram button").first.click()
    expect(page.locator("h3")).to_have_text(["empty"])
    page.locator("#histogram button").first.click()
    page.select_option("#filter", "review")
    page.click("#tick")
    page.locator("article input").last.uncheck()
    with page.expect_download() as download:
        page.click("#export")
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["mask"], float(row["dice"])) == (f"'{ODD_NAME}", cases[1]["dice"])


def test_ten_thousand_cases_are_shown_a_page_at_a_time(opened, cases):
    page = opened([cases[n % 3] | {"name": f"case {n}"} for n in range(10_000)])
    page.select_option("#order", "name")
    page.click("#next")
    expect(page.locator("#page")).to_have_text("Page 2 of 200")
    expect(page.locator("h3")).to_have_text([f"case {n}" for n in range(50, 100)])
    page.click("#tick")
    expect(page.locator("#export")).to_have_text("Export 10,000 ticked")
