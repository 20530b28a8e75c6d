"""The report, in real Chromium."""

import math
from pathlib import Path

import pytest

from tests.results.browser import chromium, open_report
from tests.results.launches import RANDOM_SWEEP, finished, random_search, trial
from tests.support.services import required_program

TRAIN = """
import json, os, sys
args = {name: int(value) for name, value in (word[2:].split("=") for word in sys.argv[1:])}
if args["x"] == 4:
    raise ValueError("x is <too> large")
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    for step in (1, 2, 4):
        print(json.dumps({"loss": (args["x"] + args["seed"]) / step}), file=file)
"""


@pytest.fixture(scope="module")
def browser():
    with chromium(required_program("chromium")) as browser:
        yield browser


@pytest.fixture
def report(project, browser):
    pages = []

    def report(*args, **options):
        pages.append(open_report(browser, Path(project.json("report", *args)["report"]), **options))
        return pages[-1]

    yield report
    for page in pages:
        page.close()
        assert page.complaints == []


def column(table, name):
    index = table.locator("th").all_inner_texts().index(name)
    return table.locator(f"tbody td:nth-child({index + 1})").all_inner_texts()


def traces(page, chart):
    return page.locator(f"#{chart} > div").evaluate("chart => chart.data")


def test_a_real_launch_has_every_part(project, report):
    project.grid(xs=[1], script=TRAIN)
    project.launch("--seeds", 2)
    commit = project.grid(xs=(2, 3, 1, 4), script=TRAIN)
    launch = project.launch("--seeds", 2, "--max-failures", 0, expect=1)  # or a failure reorders them
    page = report()
    assert page.url.endswith(f"/repo/{launch}.html")
    assert "the last value of loss, as the mean over seeds" in page.inner_text("header")
    assert " ".join(page.inner_text("#best").split()) == "Best loss 0.375 ± 0.18 over 2 seeds x 1"
    assert f"/.wbsweep/{launch}/trials/" in page.inner_text("body")
    assert traces(page, "progress")[1]["y"] == [0.625, 0.375, 0.375]  # x=3 never led
    assert page.locator("#parameters .point").count() == 3 + 1
    assert [curve["y"] for curve in traces(page, "curves") if curve["name"] == "#1"] == [
        [2, 1, 0.5],
        [1, 0.5, 0.25],
    ]
    points, trials = page.locator(".table").all()
    assert column(points, "n") == ["2", "2", "2", "0"]
    assert column(trials, "seed") == ["0", "1"] * 4
    assert "2 trials: exit status 1" in page.inner_text("#failures")
    assert "ValueError: x is <too> large" in page.inner_text("#failures")
    assert commit in page.inner_text("#record")
    assert "x: added 2, 3, 4" in page.inner_text("#diff")


def test_ten_thousand_trials_can_be_sorted_filtered_and_brushed(project, report):
    trials = random_search(10_000)
    finished(project, trials, sweep=RANDOM_SWEEP)
    page = report("-o", "out/big.html")
    table = page.locator(".table")
    assert page.locator("#importance .ytick").all_text_contents()[0].strip() == "lr"
    assert page.locator("*").count() < 15_000
    assert column(table, "trial")[0] == min(trials, key=lambda each: each.metric).id

    for pick in (min, max):
        table.get_by_role("button", name="lr").click()
        assert column(table, "trial")[0] == pick(trials, key=lambda each: each.params["lr"]).id
    table.get_by_role("button", name="Next").click()
    assert table.locator("p").inner_text() == "21 to 40 of 10,000"
    table.get_by_role("searchbox").fill("lion")
    lions = [each for each in trials if each.params["optimizer"] == "lion"]
    assert f"of {len(lions):,}, filtered" in table.locator("p").inner_text()
    table.get_by_role("searchbox").fill("")

    axis = page.locator("#parallel rect:not(.brush)").first
    axis.scroll_into_view_if_needed()
    box = axis.bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 10, box["y"] + box["height"])
    page.mouse.up()
    assert float(column(table, "lr")[0]) == pytest.approx(1e-3, rel=0.1)  # the middle of its log scale
    axis.click()
    assert table.locator("p").inner_text() == "1 to 20 of 10,000"


def test_whatever_a_user_wrote_stays_text(project, report):
    nasty = '</script><!--<img src=x onerror=alert(1)><a href="data:,">$data %{x}'
    values = [nasty, None, True, math.inf, [1, 2], 2**70 + 1]
    trials = [trial({nasty: value, "y": y}, index - y) for index, value in enumerate(values) for y in (0, 1)]
    trials += [trial({nasty: 0, "y": 0}, math.nan), trial({nasty: 0, "y": 1}, state="failed", detail=nasty)]
    finished(
        project, trials, nasty, diff=(nasty,), user=nasty, sweep_file=nasty, sweep={"description": nasty}
    )
    page = report(width=420)
    assert page.inner_text("h1") == nasty
    assert page.locator("img, main a[href], svg a").count() == 0
    assert nasty in page.locator("#parameters .g-xtitle, #parameters .g-x2title").all_text_contents()
    assert {nasty, "true", "Infinity", "[1, 2]", str(2**70 + 1)} <= set(column(page.locator(".table"), nasty))
    assert page.evaluate("document.documentElement.scrollWidth") == 420


@pytest.mark.parametrize(
    ("trials", "sweep", "best"),
    [
        ([], {}, "Nothing has finished"),
        ([trial({"x": 1})], {"metric": None}, "names no metric"),
        ([trial({"x": 1}, 0.0)], {}, "Best loss"),
        ([trial({"x": x}, x * 1e307) for x in (-9, 9)], {}, "-9e+307"),
    ],
)
def test_a_launch_with_little_to_show(project, report, trials, sweep, best):
    finished(project, trials, sweep=sweep)
    assert best in report().inner_text("#best")
