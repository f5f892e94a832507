"""Who may move the robot, and by which press: in Chromium, with two pages and a stalled link."""

import numpy as np
import pytest
from playwright.sync_api import expect

from eva.core.errors import PolicyLost
from eva.operator.consoles import pages
from tests.consoles.browsers import button, click, offers, says
from tests.consoles.people import Creeper, stays_still
from tests.transports.nodes import eventually


@pytest.mark.long
def test_motion_belongs_to_the_page_in_control(start, rig, monkeypatch):
    session = start("campaign")
    link = session.link()
    operator, visitor = session.page(), session.page(link)
    click(operator, "Home the robot", "Start", "Mark grasp")
    says(visitor, "Another page is in control", "#watching")
    visitor.keyboard.press("b")
    operator.close()
    says(visitor, "The console went away", "#notice")
    assert stays_still(rig) and len(session.trials[1].marks_s) == 1

    click(visitor, "Take control", "Confirm", "Home the robot", "Start")
    third = session.page()
    says(third, "Running")
    click(third, "STOP")
    says(visitor, "Stopped")

    click(visitor, "Confirm", "Home the robot", "Start", "Mark grasp")
    click(third, "Take control", "Mark stack")  # the trial goes on, and is now this page's
    click(visitor, "Take control")
    monkeypatch.setattr(pages, "SILENCE_S", 2)
    offers(visitor, "Finish")
    link.stall()
    says(third, "The console went away", "#notice")
    says(visitor, "Not connected")
    assert stays_still(rig) and len(session.trials[3].marks_s) == 2
    lost = ["console_lost" in trial.flags for trial in session.trials.values()]
    assert lost == [True, False, True]


@pytest.mark.long
def test_a_stalled_link_drops_a_start_and_never_a_stop(start, rig):
    session = start("campaign")
    link = session.link()
    page = session.page(link)
    click(page, "Home the robot")
    offers(page, "Start")
    link.stall()
    click(page, "Start")
    page.wait_for_timeout(6000)
    link.resume()
    offers(page, "Start")
    assert stays_still(rig) and not session.trials

    other = session.page()
    click(other, "Take control", "Start", "Mark grasp")
    link.stall()
    says(page, "The robot may be moving", "#notice")
    click(page, "STOP")
    link.resume()
    says(other, "Stopped")


def test_a_bounce_marks_once_and_a_surprise_takes_no_press_that_moves(start, rig):
    def die():
        raise PolicyLost("The server has gone.")

    page = start("campaign").page()
    click(page, "Home the robot", "Start")
    for gap_ms in (70, 180):
        offers(page, "Mark grasp")
        page.wait_for_timeout(500)
        page.evaluate(BOUNCE, gap_ms)
        page.wait_for_timeout(500)
        offers(page, "Mark stack")
        click(page, "Undo grasp")
    click(page, "Mark grasp")
    page.wait_for_timeout(500)
    button(page, "Mark stack").dblclick(delay=60)
    page.wait_for_timeout(500)
    offers(page, "Finish")

    eventually(lambda: rig.joints[1] > 0.06)
    Creeper.trouble = die
    says(page, "The policy did not answer")
    for key in "bbcbb":
        page.wait_for_timeout(600)
        page.keyboard.press(key)
    says(page, "Trial 1 is void", "#notice")
    assert stays_still(rig) and rig.joints[1] > 0.06
    page.keyboard.press("a")
    offers(page, "Home the robot")


# Timed inside the page, where a busy machine stretches the gap least.
BOUNCE = """async (gap) => {
  const press = () => document.body.dispatchEvent(
    new KeyboardEvent("keydown", { key: "b", bubbles: true }));
  press();
  await new Promise((done) => setTimeout(done, gap));
  press();
}"""


def test_a_trial_does_not_start_from_the_wrong_pose(start, rig):
    session = start("campaign")
    page = session.page()
    click(page, "Home the robot")
    offers(page, "Start")
    home, rig.joints = rig.joints, rig.joints + 0.3 * np.eye(14)[0]
    says(page, "joint1 is 0.30 rad from its start pose", "#notice")
    click(page, "Start")
    says(page, "Not started")
    assert not session.trials
    click(page, "I have seen this", "Home the robot")
    offers(page, "Start")
    assert rig.joints == pytest.approx(home, abs=0.01)


@pytest.mark.long
def test_typing_in_a_pause_and_who_drives(start, rig):
    session = start("debug", "time_limit_s=6")
    page = session.page()
    click(page, "Run", "Pause")
    says(page, "Paused: the robot holds")
    click(page, "Instruction")
    page.keyboard.press("Control+a")
    page.keyboard.type("pick up the pepper", delay=200)
    assert stays_still(rig)
    click(page, "Save")
    says(page, "pick up the pepper", "#facts")
    click(page, "Take over")
    says(page, "The operator drives")
    page.wait_for_timeout(1500)
    click(page, "Hand back")
    says(page, "Running: the policy drives")
    click(page, "Pause", "Instruction", "STOP")
    says(page, "Stopped after", "#facts")
    assert session.trials[1].duration_s > 6
    expect(page.locator("#box")).to_be_visible()
    click(page, "Cancel")
    says(page, "pick up the pepper", "#facts")


def test_a_run_that_times_out_leaves_no_key_that_moves(start, rig):
    session = start("debug", "time_limit_s=1")
    page = session.page()
    click(page, "Run")
    offers(page, "I have seen this")
    for key in ("Enter", "h", "j"):
        page.keyboard.press(key)
    assert stays_still(rig)
    says(page, "Time is up")
    assert session.trials[1].duration_s < 2


def test_a_held_key_or_a_swipe_does_not_jog(start, rig):
    page = start("debug").page()
    offers(page, "Jog")
    home = rig.joints
    for _ in range(30):  # the first goes down, and the others repeat
        page.keyboard.down("j")
        page.wait_for_timeout(50)
    page.keyboard.up("j")
    offers(page, "Joint up")
    box, touch = button(page, "Joint up").bounding_box(), page.context.new_cdp_session(page)
    for kind, rise in (("touchStart", 0), ("touchMove", 30), ("touchMove", 90)):
        point = {"x": box["x"] + 30, "y": box["y"] + 20 - rise}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_timeout(600)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert stays_still(rig) and rig.joints == pytest.approx(home)
    button(page, "Joint up").tap()
    eventually(lambda: rig.joints[0] == pytest.approx(home[0] + 0.03, abs=1e-4))


def test_a_note_survives_another_page_that_confirms(start):
    session = start("campaign")
    first, second = session.page(), session.page()
    click(first, "Home the robot", "Start", "End", "Note")
    first.keyboard.type("slipped", delay=100)
    click(second, "Take control", "Confirm")
    says(first, "Set up the scene")
    first.keyboard.type(" twice\n", delay=100)
    eventually(lambda: session.trials[1].note == "slipped twice")
    assert session.trials[1].status == "scored"
