"""The dashboard in Chromium, as campaigns come, are repeated, corrected and tidied away."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from eva.publish import housekeeping
from eva.store import events
from eva.store.campaign import HEADER, Campaign
from eva.store.disk import read_json, write_json
from tests.dashboards.people import (
    LONG,
    SIZES,
    cells,
    choose,
    downloaded,
    expect_to_fit,
    settle,
    turn_to,
)
from tests.stores import quiet, simulate, stand_in


@pytest.mark.long
def test_an_open_page_follows_a_campaign_from_its_start_to_its_discarding(page, address, store):
    page.goto(f"{address}/results")
    expect(page.get_by_text("No campaigns yet")).to_be_visible()
    campaign = stand_in(store, lambda plan: 3, blocks=1)
    expect(page.locator("h1")).to_have_text("stand-in")
    expect(page).to_have_url(re.compile(campaign.id))

    stand_in(store, lambda plan: 0, blocks=2)  # a newer one does not take its place
    housekeeping.rename(campaign, "towels", quiet())
    expect(page.locator("h1")).to_have_text("towels")
    housekeeping.discard(campaign, quiet())
    expect(page.locator(".notice")).to_contain_text(f"eva discard --undo {campaign.id}")
    expect(page.locator(".verdict")).to_have_count(0)
    choose(page, "Campaign", "stand-in")
    expect(page.locator("h1")).to_have_text("stand-in")


@pytest.mark.long
def test_open_pages_follow_a_correction_and_the_player_keeps_its_place(page, address, served):
    trial = served.ledger.blocks[0].counted["rtc"].number
    page.goto(f"{address}/trial?campaign={served.id}&trial={trial}")
    page.locator(".scrubber").fill("20")
    expect(page.get_by_text("Nothing has changed")).to_be_visible()
    served.log(events.Scored(trial=trial, reached=1, reason="slipped"))
    expect(page.get_by_text("scored 1: slipped")).to_be_visible()
    expect(page.get_by_text("Nothing has changed")).to_have_count(0)
    expect(page.get_by_role("combobox", name="Trial")).to_have_value(re.compile("1 of 3"))
    expect(page.locator(".controls output")).to_contain_text("frame 20")

    turn_to(page, "Side by side")
    expect(page.locator(".outcome").last).to_have_text("1 of 3 milestones")
    served.log(events.Scored(trial=trial, reached=2))
    expect(page.locator(".outcome").last).to_have_text("2 of 3 milestones")

    turn_to(page, "History")
    rtc = page.locator("tr", has_text="rtc")
    expect(rtc).to_contain_text("1 of 2")
    served.log(events.Scored(trial=trial, reached=3))
    expect(rtc).to_contain_text("2 of 2")


def test_an_open_page_follows_a_pruning(page, address, served):
    page.goto(f"{address}/side_by_side?campaign={served.id}")
    expect(page.locator("video")).to_have_count(4)
    housekeeping.prune(served)
    expect(page.get_by_text("Its videos were pruned.")).to_have_count(4)
    expect(page.locator("video")).to_have_count(0)


def test_trials_of_a_repeat_are_told_from_those_of_the_first_run(page, address, served, store):
    repeat = Campaign(shutil.copytree(served.path, store / "20990101-000000-abcdef"))
    created = {"created": "2099-01-01T00:00:00+00:00"}
    write_json(repeat.path / HEADER, read_json(repeat.path / HEADER) | created)
    first, second = (f"conveyor {campaign.id[-6:]}" for campaign in (served, repeat))
    page.goto(f"{address}/side_by_side?campaign={served.id}&trials={served.id}:1")
    choose(page, "Campaign", second)
    choose(page, "Up to 4 trials", f"trial 1 of {second}")
    expect(page.locator("figcaption a")).to_have_text([f"{first}, trial 1", f"{second}, trial 1"])
    for video, campaign in zip(page.locator("video").all(), (served, repeat), strict=True):
        expect(video).to_have_attribute("src", f"clips/{campaign.id}/1/cam_high.mp4")
    page.keyboard.press("Escape")
    turn_to(page, "Campaigns")
    expect(cells(page, "Name")).to_have_text([second, first])


def test_the_switch_to_disagreements_keeps_a_block_that_qualifies(page, address, store):
    def outcome(plan):
        return 0 if plan.candidate == "sync" and plan.block in (1, 3, 5) else 3

    campaign = stand_in(store, outcome, "strategy=sync,rtc", blocks=5)
    page.goto(f"{address}/side_by_side?campaign={campaign.id}&block=3")
    block = page.get_by_role("combobox", name="Block")

    def switch(expected):
        settle(page)
        page.get_by_text("Only where they disagreed").click()
        settle(page)
        expect(block).to_have_value(re.compile(f"^{expected}: "))

    switch(3)
    expect(page).to_have_url(re.compile("disagreed=True"))
    switch(3)
    choose(page, "Block", "4: ")
    switch(5)


def test_history_shows_no_time_for_failures_and_downloads_hold_numbers(page, address, store):
    stand_in(store, lambda plan: 3, "strategy=rtc", blocks=2)
    failure = {"reached": 0, "ending": "timed_out", "duration_s": 0.5}
    stand_in(store, lambda plan: failure, "strategy=sync,rtc", blocks=3, time_limit_s=0.5)
    page.goto(f"{address}/history")
    expect(cells(page, "Median time (s)")).to_have_text(["-", "-", "2.0"])
    expect(cells(page, "Time limit (s)")).to_have_text(["0.5", "0.5", "6"])
    rows = downloaded(page, "history")
    assert [row["median_time_s"] for row in rows] == ["", "", "2.0"]
    assert [row["successes"] for row in rows] == ["0", "0", "2"] and "mean_time_s" not in rows[0]

    turn_to(page, "Campaigns")
    counts = [(row["trials"], row["blocks"]) for row in downloaded(page, "campaigns")]
    assert counts == [("6", "3"), ("2", "2")]
    turn_to(page, "Results")
    assert -1 <= float(downloaded(page, "pairs")[0]["band_low"]) < 0
    trials = [
        (row["block"], row["success"], row["score"]) for row in downloaded(page, "every-block")
    ]
    assert trials == [(block, "0", "0.0") for block in "112233"]


def test_historys_address_names_the_task_on_show_after_a_discarding(page, address, store):
    stand_in(store, lambda plan: 3, blocks=1, instruction="stack")
    newer = stand_in(store, lambda plan: 3, blocks=1, instruction="fold")
    page.goto(f"{address}/history")
    expect(page).to_have_url(re.compile("task=fold"))
    settle(page)
    housekeeping.discard(newer, quiet())
    expect(page.get_by_role("combobox", name="Task")).to_have_value("stack")
    expect(page).to_have_url(re.compile("task=stack"))


def test_long_names_differ_where_they_are_shown_and_fit_every_screen(page, address, store):
    brief = ("blocks=1", "time_limit_s=0.3", "record.video=false")
    campaign = simulate(store, f"policy.label={','.join(LONG)}", f"name={LONG[0]}", *brief)
    short = ["pi05…010000", "pi05…030000"]
    page.goto(address)
    for title in ("Campaigns", "Results", "Side by side", "Trial", "History"):
        width, height = SIZES["desktop"]
        page.set_viewport_size({"width": width, "height": height})
        turn_to(page, title)
        expect_to_fit(page)
        if title == "Results":
            expect(page.locator(".headline")).to_be_in_viewport(ratio=1)
            expect(page.locator(".blocks .names > :first-child [title]")).to_have_text(short)
        if title == "Side by side":
            expect(page.locator("figcaption b")).to_have_text(short)
        if title == "Trial":
            name = short[LONG.index(campaign.ledger.trials[1].candidate)]
            expect(page.get_by_role("combobox", name="Trial")).to_have_value(re.compile(name))
