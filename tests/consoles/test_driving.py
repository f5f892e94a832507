"""Jogging, takeovers and step mode: in Chromium, at a person's speed."""

import threading
from itertools import groupby

import numpy as np
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from eva.cli.export import export
from eva.core.values import Reply
from eva.robots.kinematics import tool_poses
from eva.transports.zmq import ZmqTransport
from tests.consoles.browsers import button, click, offers, press, says
from tests.consoles.people import Creeper, newest, stays_still, table
from tests.consoles.test_screens import PLACES, at_each_size, protocol
from tests.fakes import piper
from tests.transports.nodes import eventually


class Pensive:
    """A planner that answers once the test lets it."""

    may_answer = threading.Event()

    def plan(self, situation):
        Pensive.may_answer.wait(300)
        return "go on"


def test_a_held_key_moves_the_arm_only_while_it_is_down(start, rig, monkeypatch):
    sent, releases, send = [], [], ZmqTransport.send
    monkeypatch.setattr(ZmqTransport, "send", lambda z, q: (sent.append(q[0]), send(z, q)))
    session = start("debug", "policy.rate_hz=5", "control.rate_hz=15")
    release = session.channel.release
    session.channel.release = lambda: (release(), releases.append(len(sent)))
    page = session.page()

    def holds(down, up, seconds):
        offers(page, "Joint up")
        began, _ = sent[-1], releases.clear()
        down()
        page.wait_for_timeout(1000 * seconds)
        eventually(lambda: abs(sent[-1] - began) > 0.15)
        up()
        eventually(lambda: releases and len(sent) > releases[0] + 8)
        assert np.ptp(sent[releases[0] :]) == 0  # the first of them may have been under way

    click(page, "Jog")
    holds(lambda: page.keyboard.down("="), lambda: page.keyboard.up("="), 3.4)
    press(page, "e")
    click(page, "Run", "Take over")
    button(page, "Joint down").hover()
    holds(page.mouse.down, page.mouse.up, 1.3)
    page.keyboard.down("-")
    press(page, "e")  # End is heard, though the other key is still down
    says(page, "Finished after", "#facts")


def test_takeovers_and_the_corrections_that_they_give(start, rig, tmp_path):
    session = start("debug")
    page = session.page()

    def jog(key):
        offers(page, "Joint up")
        before = rig.joints[0]
        press(page, key)
        eventually(lambda: abs(rig.joints[0] - before) > 0.029)

    def policy_drives():
        says(page, "the policy drives")
        before = rig.joints[1]
        eventually(lambda: rig.joints[1] > before + 0.01)

    click(page, "Run")
    policy_drives()
    click(page, "Pause", "Take over")
    jog("=")
    after_a_pause = at_each_size(page, PLACES)
    press(page, "a")  # with no mark, the left pedal does nothing
    click(page, "Pause")
    says(page, "Paused: the robot holds")
    click(page, "Continue")
    says(page, "The operator drives")
    assert stays_still(rig) and rig.joints[0] == pytest.approx(0.03, abs=1e-4)
    press(page, "b", shown_key(page, "Lock"))
    offers(page, "Unlock")
    click(page, "Hand back")
    policy_drives()
    click(page, "Unlock")
    policy_drives()
    click(page, "Take over")
    jog("-")
    jog("-")
    press(page, shown_key(page, "Abandon"))
    policy_drives()
    offers(page, "Undo grasp")
    press(page, "c")

    click(page, "Run", "Take over")
    offers(page, "Joint up")
    assert at_each_size(page, PLACES) == after_a_pause
    click(page, "End")
    offers(page, "Run")

    frames = table(campaign := newest(tmp_path), 1, "frames")
    turns = [who for who, _ in groupby(who for who in frames["driven_by"] if who != "nobody")]
    assert turns == ["policy", "person", "policy", "person", "eva", "policy"]
    out, store = tmp_path / "out", tmp_path / "store"
    export(out, [campaign.id], unscored=True, corrections=True, store=store)
    episodes = pq.read_table(out / "meta/episodes").to_pydict()
    assert episodes["trial"].count(1) == 1
    first = pq.read_table(out / "data", filters=[("episode_index", "=", 0)]).to_pydict()
    actions, helped = np.array(first["action"]), np.array(first["intervention"])
    assert helped.sum() > 0 and np.ptp(actions[~helped, 1]) > 0.005
    assert (actions[:, 0].min(), actions[-1, 0]) == pytest.approx((0, 0.03), abs=1e-4)


def shown_key(page, label):
    return button(page, label).locator("kbd").inner_text()


def test_a_person_need_not_wait_for_a_planner(start, rig):
    planner = f"control.subgoals.planner._target_={__name__}.Pensive"
    page = start("debug", "control.subgoals={source:planner,timeout_s:300}", planner).page()
    Pensive.may_answer.clear()
    click(page, "Run", "Take over", "Joint up")
    eventually(lambda: rig.joints[0] > 0.029)
    click(page, "Hand back")
    assert stays_still(rig) and rig.joints[1] == 0
    Pensive.may_answer.set()
    eventually(lambda: rig.joints[1] > 0.01)


def test_step_mode_refuses_first_and_a_rewording_stays(start, rig, tmp_path, monkeypatch):
    rows = rig.joints + 0.01 * np.outer(np.arange(30), np.eye(14)[4])
    floor_z = tool_poses(piper(), piper().from_native(rows[20]))["left_arm"].xyz[2]
    monkeypatch.setattr(Creeper, "infer", lambda *_: Reply(rows))
    given = protocol(tmp_path, conditions=[{"name": "left"}, {"name": "right"}])
    page = start("debug", given, f"+robot.floor_z={floor_z}").page()
    click(page, "Step mode", "Fetch")
    says(page, "Chunk 1 cannot be sent", "#notice")
    says(page, "floor_z", "#notice")
    expect(button(page, "Send")).to_have_count(0)
    press(page, "b")
    says(page, "Chunk 2 cannot be sent", "#notice")
    assert np.allclose(rig.moves, rows[0])

    click(page, "End", "Instruction")
    page.keyboard.type(" twice\n", delay=100)
    click(page, "Condition", "right")
    says(page, "basket twiceConditionright", "#facts")
