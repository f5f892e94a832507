"""One awkward campaign's Results in Chromium. The tests share its page."""

import re
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect

import eva
from eva.publish.report.tables import TextTable
from eva.results.results import Results
from tests.dashboards.people import SIZES, expect_to_fit, follow_redraws, settle
from tests.stores import stand_in

OLD, NEW = (f"タオルを二つに折りたたむ両腕ロボットの方策を再学習した第{n}版" for n in "一二")
TASKS = ["0", "36", "72", "108"]
PROTOCOL = """
milestones: [done]
conditions:
  - {name: a, instruction: "108", milestones: [grasp the towel, fold it in half]}
  - {name: b, instruction: "36", milestones: [open the drawer, put the cup in]}
  - {name: c, instruction: "0", milestones: [reach, lift]}
  - {name: d, instruction: "72", milestones: [reach, lift]}
factors:
  lighting: [dim, bright]
blocks: 64
stop_early: false
seed: 1
"""


@pytest.fixture(scope="module")
def awkward(root, tmp_path_factory):
    runs = Counter()

    def outcome(plan):
        level = plan.task.scene["lighting"]
        runs[plan.candidate, level] += 1
        most = {"dim": 13, "bright": 22}[level] if plan.candidate == NEW else 16
        metrics = {"sparc": -3 - plan.block / 64, "ldlj": -9.0, "starved_ticks": 0}
        return {"reached": 1 + (runs[plan.candidate, level] <= most), "metrics": metrics}

    (path := tmp_path_factory.mktemp("protocol") / "awkward.yaml").write_text(PROTOCOL)
    gate = (f"policy.label='{OLD}','{NEW}'", f"baseline='{OLD}'", "margin=0.2")
    campaign = stand_in(root, outcome, f"campaign={path}", *gate)
    yield campaign
    shutil.rmtree(campaign.path)


@pytest.fixture(scope="module")
def tab(window, address, awkward):
    with window.new_page() as tab:
        follow_redraws(tab)
        tab.goto(f"{address}/results?campaign={awkward.id}")
        expect(tab.locator("#to-repeat-it")).to_be_attached()
        settle(tab)
        yield tab
        expect(tab.get_by_test_id("stException")).to_have_count(0)


def resize(tab, width, height=800):
    tab.set_viewport_size({"width": width, "height": height})
    tab.wait_for_timeout(500)


def labels(tab):
    """Of every chart, in the page's order."""
    return tab.locator('[data-testid="stVegaLiteChart"] .role-axis-label text').all_text_contents()


def table(tab, slug):
    return tab.locator(".grid", has=tab.locator(f'[data-table="{slug}"]'))


def test_the_decision_the_picture_and_the_rows_come_first_and_the_method_is_folded(tab):
    resize(tab, 1280)
    tab.locator("h1").scroll_into_view_if_needed()
    parts = [tab.locator(f".verdict {part}") for part in (".headline", ".ranges", ".leads")]
    for part in parts:
        expect(part).to_be_in_viewport(ratio=1)
    tops = [part.bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    track, point = (parts[1].locator(name).last.bounding_box() for name in (".track", ".point"))
    assert point["x"] + point["width"] / 2 == pytest.approx(track["x"] + track["width"] / 2, abs=2)
    expect(tab.get_by_text("These results are simulated")).to_be_hidden()
    tab.get_by_text("Method and caveats").click()
    expect(tab.get_by_text("These results are simulated")).to_be_visible()
    expect(table(tab, "candidates")).not_to_contain_text(re.compile("Starved|Seam|Group"))


def test_a_link_goes_to_its_part_and_a_table_sorts_where_it_stands(tab):
    resize(tab, 1280)
    tab.get_by_role("link", name="Failures").click()
    failures = table(tab, "failures")
    counts = failures.locator('[data-label="Trials"]')
    rising = sorted(counts.all_inner_texts(), key=int)
    for order in (rising[::-1], rising):
        failures.get_by_role("button", name="Trials").click()
        expect(counts).to_have_text(order)
        settle(tab)
        expect(tab.locator("#failures")).to_be_in_viewport()
    expect(tab).to_have_url(re.compile("failures-sort="))


@pytest.mark.parametrize("width", [1280, 768, 390])
def test_fifty_blocks_are_all_on_the_screen_beside_their_names(tab, width):
    resize(tab, width)
    boxes = "all => all.map((each) => each.getBoundingClientRect().toJSON())"
    starts, names = (tab.locator(f".{n} > div").evaluate_all(boxes) for n in ("starts", "names"))
    assert len(starts) == 50 and max(box["right"] for box in starts) <= width
    assert {round(box["top"]) for box in starts} <= {round(box["top"]) for box in names}


def test_long_japanese_names_leave_a_phones_charts_their_width(tab):
    expect_to_fit(tab)
    assert tab.viewport_size["width"] == SIZES["phone"][0]
    plots = tab.locator('[data-testid="stVegaLiteChart"] .role-frame > g > .background')
    tab.wait_for_function("document.querySelector('.marks').clientWidth < 390")
    boxes = [plot.bounding_box() for plot in plots.all()]
    assert len(boxes) == 9 and all(box["width"] > 140 and box["height"] > 50 for box in boxes)
    # With no Japanese font a letter is narrow, so the lines are counted too.
    assert max(map(len, tab.locator(".role-axis-label tspan").all_text_contents())) == 11
    assert tab.locator(".track").first.bounding_box()["width"] > 300


def test_each_tasks_milestones_are_named_in_full(tab):
    resize(tab, 1280)
    assert {"1. grasp the towel", "2. fold it in half", "2. put the cup in"} <= set(labels(tab))


def test_tasks_are_in_numeric_order_with_rates_and_a_figure(tab, awkward, tmp_path):
    resize(tab, 1280)
    by_task = table(tab, "success-by-task")
    expect(by_task.locator('[data-label="Task"]')).to_have_text(TASKS)
    cell = by_task.locator("td.figure").first.inner_text()
    assert re.fullmatch(r"\d+ of 16: \d+% \(\d+-\d+%\)", cell)
    assert " ".join(TASKS) in " ".join(labels(tab))
    eva.report(Results(awkward), latex=tmp_path / "paper.tex", format=None)
    assert cell.replace("%", r"\%") in (tmp_path / "paper.tex").read_text()


def test_a_found_effect_leaves_out_zero_and_a_gates_margin_is_labelled(tab):
    resize(tab, 1280)
    expect(table(tab, "factors").locator("tr", has_text="yes")).to_contain_text("+0.4 to +51")
    expect(tab.locator("svg text", has_text="margin: -20 points")).to_be_visible()


@pytest.mark.parametrize(
    ("words", "rising"),
    [
        (0, ["1 of 4", "2 of 3", "9 of 10", "-"]),
        (0, ["-26 to +26", "-6 to +68", "over 0 to +100", "+11 to +100"]),
        (0, ["9.5", "321", "1,878", "1.2e+04"]),
        (1, ["step_9000", "step_10000", "-"]),
        (1, ["-1", "0.25", "0.5", "10"]),
    ],
)
def test_cells_sort_by_what_they_mean(words, rising):
    cells = TextTable("any", [{"x": cell} for cell in reversed(rising)], words=words)
    assert [cells.rows[place]["x"] for place in cells.order("x", falling=False)] == rising
