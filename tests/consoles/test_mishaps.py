"""A rig, a protocol or an ending that is not as planned: in Chromium, at a person's speed."""

import signal
import threading

import numpy as np
import PIL.Image
import pytest

from eva.campaign import locking
from eva.core.errors import InputError
from eva.core.values import Reply
from eva.node.helper import Driver
from eva.store.kinds import Kind
from tests.consoles.browsers import click, offers, says
from tests.consoles.people import Creeper, Rig, job_in, served, through
from tests.consoles.test_screens import protocol
from tests.transports.nodes import eventually


def test_collecting_with_no_leader_arm_uses_the_keyboard(start, rig, monkeypatch):
    monkeypatch.setattr(Rig, "leader", Driver.leader)
    with pytest.raises(InputError, match=r"no leader arm.*teleop.source=keyboard"):
        start("debug", "teleop.source=leader").close()
    session = start("collect", "episodes=1")
    page = session.page()
    click(page, "Home the robot", "Record", "Joint up")
    eventually(lambda: rig.joints[0] > 0.029)
    click(page, "End", "Keep")
    says(page, "All 1 episodes are kept")
    assert (session.trials[1].candidate, session.trials[1].success) == ("keyboard", True)


def test_a_node_that_hangs_voids_the_trial(start, rig, monkeypatch):
    rows = rig.joints + 0.03 * np.outer(np.arange(1, 61), np.eye(14)[1])
    monkeypatch.setattr(Creeper, "infer", lambda *_: Reply(rows))
    session = start("campaign", "guard.max_age_s=3", "strategy=sync", "policy.execute_ticks=60")
    page, freed, move = session.page(), threading.Event(), rig.move
    click(page, "Home the robot")
    offers(page, "Start")
    rig.move = lambda joints: freed.wait() if joints[1] > 0.05 else move(joints)
    try:
        click(page, "Start")
        says(page, "Trial 1 is void", "#notice")
    finally:
        freed.set()
    assert session.trials[1].ending == "rig_fault"


def test_a_truncated_picture_is_refused_before_the_first_trial(start, rig, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    PIL.Image.fromarray(noise).save(photo := tmp_path / "photo.jpg")
    whole = photo.read_bytes()
    conditions = [{"name": "left"}, {"name": "right", "picture": "photo.jpg"}]
    given = protocol(tmp_path, conditions=conditions)
    job = job_in(tmp_path, "policy=creeper", "operator=web", *through(rig.node), given)
    campaign = locking.create(job.store, job.design, job.name, job.command, Kind.CAMPAIGN)

    photo.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"photo.jpg cannot be opened.*truncated"):
        start("campaign", given)

    locking.reference_path(campaign, "right").write_bytes(photo.read_bytes())
    photo.write_bytes(whole)  # now only the campaign's own copy is damaged
    session = start("campaign", given)
    page = session.page()
    click(page, "Yes")
    says(page, "Heard: Yes", "#heard")
    with pytest.raises(InputError, match=r"reference picture of right.*truncated"):
        session.close()
    assert not rig.moves


@pytest.mark.long
def test_quit_is_no_error_and_ctrl_c_after_the_last_trial_finishes(rig, browser, tmp_path):
    given = f"store={tmp_path / 'store'}", "blocks=1", "record.video=false", *through(rig.node)
    given += "policy=demo", "campaign=pick_place"
    with browser.new_page() as page:
        with served("eva-campaign", *given) as (process, address):
            page.goto(address)
            click(page, "Quit", "Yes, quit")
            output = process.communicate(timeout=60)[0]
        assert "Paused. The operator quit." in output and "Error" not in output
        with served("eva-campaign", *given) as (process, address):
            page.goto(address)
            click(page, "Yes", "Home the robot", "Start", "End", "Confirm")
            says(page, "That was the last trial")
            process.send_signal(signal.SIGINT)
            says(page, "The campaign is finished")
            output = process.communicate(timeout=60)[0]
    assert process.returncode == 0 and "resume" not in output
    assert "over, 1 of 1 block" in output and "Success" in output
