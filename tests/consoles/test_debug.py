import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from eva.core.rows import ChunkRow, CommandRow
from eva.operator.controls import Selection
from eva.operator.debug import debug
from eva.operator.feasibility import waiting_share
from eva.operator.plots import LivePlots
from eva.operator.twin import Twin
from eva.runtime.loop import Unrecorded
from eva.store.kinds import Kind
from tests.consoles.browsers import click
from tests.consoles.people import Person, Rig, job_in, newest, served, table, through
from tests.fakes import joint_space, make_strategy, piper
from tests.stores import quiet
from tests.transports.nodes import eventually, serving

expect.set_options(timeout=60_000)


def try_out(job, script, preview=False):
    person = Person()
    return person.attend(
        lambda: debug(replace(job, kind=Kind.DEBUG), person, quiet(), preview=preview),
        lambda: script(person),
    )


@pytest.mark.parametrize("locked", [True, False])
def test_preview_sends_no_motion_command(tmp_path, locked):
    rig = Rig()

    def script(person):
        person.sees("debug")
        if not locked:
            person.does("Preview only")
        person.does("Run")
        assert person.sees("run").headline == "Preview: the robot is sent nothing"
        person.waits(1)
        for label in ("Take over", "Joint up", "End", "Step mode", "Fetch", "Send", "End"):
            person.does(label)
        for label in ("Jog", "Up", "End"):
            person.does(label)
        offered = {action.label for action in person.sees("debug").actions}
        assert not offered & {"Home", "Follow the leader"}
        assert ("Preview only" in offered) != locked
        person.does("Quit")

    with serving(rig) as node:
        job = job_in(tmp_path, *through(node), "policy=demo", "teleop.source=leader")
        campaign = try_out(job, script, preview=locked)
    assert not rig.moves and not rig.holds
    assert np.ptp(table(campaign, 1, "commands")["command"], axis=0).max() > 0.01
    assert [trial.void_cause for trial in campaign.ledger.trials.values()] == ["preview only"] * 2


def test_a_run_can_be_paused_and_reworded_and_the_next_can_differ(tmp_path):
    def script(person):
        person.does("Instruction", "wave")
        person.does("Run")
        person.waits(1)
        person.does("Pause")
        person.does("Instruction", "wave back")
        person.does("Continue")
        person.waits(2)
        plots = person.view.plots()
        assert len(plots) == 5 and all(plot.lines[0] for plot in plots)
        for label in ("End", "Strategy", "sync: waits", "Home", "Run", "End", "Quit"):
            person.does(label)

    campaign = try_out(job_in(tmp_path, "strategy=rtc,sync"), script)
    one, two = campaign.ledger.trials.values()
    assert (campaign.kind, one.block, one.candidate, two.candidate) == (
        "debug",
        None,
        "rtc",
        "sync",
    )
    assert [*dict.fromkeys(table(campaign, 1, "frames")["instruction"])] == ["wave", "wave back"]
    assert two.instruction == "wave back"


def test_with_subgoals_the_instruction_cannot_be_edited(tmp_path):
    def script(person):
        person.does("Instruction", "wave")
        for label in ("Strategy", "milestones"):
            person.does(label)
        assert "Instruction" not in [action.label for action in person.sees("debug").actions]
        for label in ("Run", "End", "Quit"):
            person.does(label)

    sweep = "control.subgoals=null,{source:milestones}"
    job = job_in(tmp_path, sweep)
    names = dict(zip(("plain", "milestones"), job.design.candidates.values(), strict=True))
    job = replace(job, design=job.design.model_copy(update={"candidates": names}))
    assert try_out(job, script).ledger.trials[1].instruction == job.design.protocol.instruction


@pytest.mark.parametrize(
    ("strategy", "delay", "share"),
    [
        ("sync", 0, 0),
        ("sync", 10, 10 / 20),  # ten rows, then ten ticks of waiting
        ("async_blend", 25, 0),
        ("rtc", 25, 0),
        ("naive_async", 60, 70 / 120),  # in 60 ticks it runs 40 rows, and then 10, turn about
    ],
)
def test_feasibility_agrees_with_paper(strategy, delay, share):
    found = waiting_share(make_strategy(strategy), joint_space(), piper().home, 50, delay)
    assert found == pytest.approx(share, rel=0.05)


def test_the_plots_of_a_long_run_take_no_more_memory():
    plots = LivePlots(Unrecorded(), Selection(piper()), joint_space(), 30)

    def held_after(first_tick, ticks):
        for tick in range(first_tick, first_tick + ticks):
            plots.add(CommandRow(tick / 30, (), np.zeros(14), (), False))
            plots.add(
                ChunkRow(tick, 0, 0, tick / 30, tick, 0, 0, None, 5, False, np.zeros((50, 14)))
            )
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_after(0, 300), held_after(300, 6000)
    finally:
        tracemalloc.stop()
    assert late - early < 50_000


def test_the_twin_stands_as_it_is_told():
    robot = piper()
    twin = Twin(robot.model_dump(mode="json", exclude_defaults=True))
    home, turned = twin.draw(robot.home), twin.draw(robot.home + 0.5 * np.eye(14)[1])
    assert (home != turned).any(axis=2).mean() > 0.005
    assert np.array_equal(home, twin.draw(robot.home))


@pytest.mark.long
def test_step_mode_and_jogging_in_chromium(tmp_path, browser):
    rig, page = Rig(), browser.new_page()
    home = rig.joints.copy()
    store = f"store={tmp_path / 'store'}"
    with (
        serving(rig) as node,
        served("eva-debug", store, "policy=demo", *through(node)) as (process, address),
    ):
        page.goto(address)
        expect(page.locator("#facts")).to_contain_text(re.compile(r"Waits \d+%sync"))
        for label in ("Step mode", "Fetch a chunk", "Discard", "Fetch a chunk"):
            click(page, label)
        expect(page.locator("#facts")).to_contain_text("number 2, 50 rows")
        expect(page.get_by_alt_text("twin")).to_be_visible()
        expect(page.locator("#plots svg")).to_have_count(5)
        assert np.allclose(rig.moves, home)
        click(page, "Send the chunk")
        expect(page.get_by_role("button", name="Fetch a chunk")).to_be_enabled()
        for label in ("End", "Jog", "Next arm"):
            click(page, label)
        expect(page.locator("#facts")).to_contain_text("right_arm.joint1")
        before = rig.joints
        page.keyboard.press("=")
        click(page, "Grip or let go")
        eventually(lambda: abs(rig.joints[13] - before[13]) > 0.03)
        assert rig.joints[7] - before[7] == pytest.approx(0.03, abs=1e-4)
        for label in ("STOP", "Quit", "Yes, quit"):
            click(page, label)
        assert process.wait(60) == 0, process.stdout.read()
    ticks = table(newest(tmp_path), 1, "ticks")
    assert {number for chunks in ticks["chunks"] for number in chunks} == {2}
    assert len(table(newest(tmp_path), 1, "chunks")["chunk"]) == 2
    assert newest(tmp_path).ledger.trials[1].metrics["starved_ticks"] == 0


def test_the_forecast_of_waiting_follows_the_policys_own_number_of_rows():
    share = waiting_share(make_strategy("sync"), joint_space(), piper().home, 50, 10, 40)
    assert share == pytest.approx(10 / 50, abs=0.02)
