"""The check of the cameras, through whole campaigns and collections on a robot with three."""

import shutil

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

import eva
from eva.campaign.run import examine_campaign, run_campaign
from eva.core.errors import InputError, StoreError
from eva.results.rig_changes import rig_changes
from eva.rollout import cameras
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.snapshots import EXPORTED
from tests.consoles.browsers import button, click, offers, press, says
from tests.consoles.people import Rig, job_in, newest, through
from tests.consoles.test_collect import gather
from tests.moved_cameras import CAMERAS, RecordedRig, room, warped
from tests.stores import quiet
from tests.transports.nodes import eventually, serving

HIGH, LEFT, RIGHT = CAMERAS


class FilmedRig(Rig):
    """Each camera looks at a room of its own."""

    def __init__(self):
        super().__init__()
        self.views, self._sent = {}, 0
        for name in CAMERAS:
            self.point(name)

    def point(self, name, **motion):
        picture = warped(room(CAMERAS.index(name)), **motion)
        self.show(name, np.asarray(PIL.Image.fromarray(picture).reduce(2)))

    def show(self, name, picture):
        self.views = self.views | {name: np.ascontiguousarray(picture[..., ::-1])}

    def pictures(self):
        self._sent += 1
        return self.views

    def settle(self):
        """Until the present views have been sent."""
        sent = self._sent
        eventually(lambda: self._sent > sent + 4)


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(cameras, "_BETWEEN_LOOKS_S", 0.05)
    rig = FilmedRig()
    with serving(rig, rate_hz=30) as rig.node:
        yield rig


@pytest.fixture
def job(tmp_path, rig, creeper):
    def job(*overrides):
        given = "policy=creeper", "operator=none", "time_limit_s=0.2", "mlflow.uri=none"
        return job_in(tmp_path, *given, *through(rig.node), *overrides)

    return job


@pytest.fixture
def night(job, rig):
    """Runs a campaign with nobody there. Each of `mishaps` happens as one trial ends."""

    def night(*overrides, mishaps=()):
        display, left = quiet(), list(mishaps)
        log = Campaign.log

        def logging(campaign, event):
            log(campaign, event)
            if isinstance(event, events.TrialEnded) and left:
                left.pop(0)()
                rig.settle()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Campaign, "log", logging)
            end = run_campaign(job(*overrides), display)
        return end, " ".join(display.console.file.getvalue().split())

    return night


def flags(campaign):
    return ["camera_changed" in trial.flags for trial in campaign.refresh().trials.values()]


def test_a_nudge_flags_a_trial_and_a_knock_pauses_the_night(night, rig):
    mishaps = [lambda: rig.point(HIGH, shift=10 + 0j), lambda: rig.point(HIGH, shift=-60j)]
    end, said = night("blocks=3", mishaps=mishaps)
    assert flags(end.campaign) == [False, True]
    assert "Trial 2 is flagged: cam_high has moved (shift 5 px" in said
    assert "cam_high has moved (shift 30 px" in end.paused
    assert "Tilt it up by 30 px" in end.paused
    figures = end.campaign.ledger.trials[2].cameras
    assert [figures[name].right_px for name in CAMERAS] == pytest.approx([5, 0, 0], abs=0.3)
    assert night("blocks=3")[0].paused == end.paused
    rig.point(HIGH)
    again, _ = night("blocks=3")
    assert (again.paused, flags(again.campaign)) == (None, [False, True, False])
    assert [change.trial for change in rig_changes([again.campaign])] == [2, 3]


def test_a_change_between_campaigns_is_found_and_an_earlier_one_can_be_the_reference(night, rig):
    first = night("blocks=1")[0].campaign
    rig.views = rig.views | {LEFT: rig.views[RIGHT], RIGHT: rig.views[LEFT]}
    second = night("blocks=1")[0].campaign
    (change,) = rig_changes([first, second])
    assert (change.campaign, change.trial) == (second, 1)
    assert "cam_left_wrist shows the view of cam_right_wrist" in change.text
    third, _ = night("blocks=1", f"reference.campaign={first.id}")
    assert "Exchange its cable" in third.paused
    assert night("blocks=1")[0].paused == third.paused  # it has kept a copy
    assert flags(night("blocks=1", "reference.check=flag")[0].campaign) == [True]


def test_a_damaged_reference_is_refused_before_the_robot_moves(night, rig):
    campaign = night("blocks=2", mishaps=[lambda: rig.show(HIGH, rig.views[HIGH] // 9)])[0].campaign
    (picture,) = campaign.path.glob("references/cameras-*/0.png")
    picture.write_bytes(picture.read_bytes()[:900])
    rig.moves.clear()
    with pytest.raises(StoreError, match="is damaged"):
        night("blocks=2")
    assert not rig.moves
    assert flags(night("blocks=2", "reference.check=none")[0].campaign) == [False, False]


def doctor(job):
    results = examine_campaign(job, quiet())
    return {each.subject: each for each in results}


def test_a_collection_keeps_a_reference_which_its_export_carries(job, rig, tmp_path):
    def script(person):
        for label in ("Home the robot", "Record"):
            person.does(label)
        person.waits(1)
        for label in ("End", "Keep"):
            person.does(label)

    keys = "operator=terminal", "episodes=1", "record.video=true", "time_limit_s=60"
    collection = gather(job(*keys, "teleop.source=keyboard"), script)
    eva.export(out := tmp_path / "out", collection.id, store=tmp_path / "store")
    eva.export(blind := tmp_path / "blind", collection.id, store=tmp_path / "store", cameras=False)
    assert not (blind / EXPORTED).exists()
    rig.point(LEFT, roll_deg=4)
    for source in (f"reference.campaign={collection.id}", f"reference.path={out}"):
        found = doctor(job(source))
        assert [found[name].failed for name in CAMERAS] == [False, True, False]
        assert "Roll it clockwise by 4.0°" in found[LEFT].text
    shutil.rmtree(out / EXPORTED)  # its first frame says the same
    assert "Roll it clockwise" in doctor(job(f"reference.path={out}"))[LEFT].text


def test_another_tools_dataset_is_a_reference(job, rig, shared):
    path = shared / "datasets/agilex_v21"
    for name, frames in RecordedRig(path, every=390).frames.items():
        rig.show(name, warped(frames[-1], shift=20j * (name != LEFT), margin=0))
    found = doctor(job(f"reference.path={path}"))
    assert found[HIGH].failed
    assert "Tilt it down by 20 px" in found[HIGH].text
    for wrist in (LEFT, RIGHT):  # the dataset does not say that its arms stood at home
        assert (found[wrist].failed, found[wrist].warning) == (False, True)
        assert "is unknown: the robot" in found[wrist].text
    found = doctor(job(f"reference.path={path}", "reference.cameras.cam_high=top"))
    assert "no top. Set reference.cameras.cam_high" in found["reference"].text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["reference.path=a", "reference.campaign=b"], "not both"),
        (["reference.episode=1"], "need reference.path"),
        (["reference.path=/nowhere"], "is no folder"),
        (["reference.campaign=b"], "holds no campaign"),
    ],
)
def test_a_wrong_reference_is_refused(night, rig, keys, words):
    with pytest.raises(InputError, match=words):
        night(*keys)
    assert not rig.moves


def first_trial(page):
    click(page, "Home the robot", "Start", "End", "Confirm")
    offers(page, "Start")


def test_the_operator_is_guided_until_the_camera_is_back(start, rig, tmp_path):
    page = start("campaign").page(size=(1024, 768))
    first_trial(page)
    rig.point(HIGH, shift=70 - 20j)
    rig.settle()
    press(page, "Enter", "Enter")  # the second is one who has not looked up
    says(page, "cam_high: Turn it right by 35 px")
    says(page, "Tilt it up by 10 px", "#facts")
    expect(page.locator("#reference")).to_be_visible()
    expect(page.locator("#pictures figcaption")).to_have_text([HIGH])
    rig.point(HIGH, shift=-30 + 0j)
    says(page, "Turn it left by 15 px")
    expect(button(page, "Back to the set-up")).to_have_count(0)
    assert len(newest(tmp_path).ledger.trials) == 1
    rig.point(HIGH)
    says(page, "cam_high is as in its reference")
    click(page, "Back to the set-up", "Start", "End")
    offers(page, "Confirm")
    assert flags(newest(tmp_path)) == [False, False]


@pytest.mark.parametrize(("choice", "flagged"), [("Go on like", True), ("Make this", False)])
def test_a_change_that_is_meant_is_asked_about_once(job, rig, choice, flagged):
    def script(person):
        def episode():
            for label in ("Record", "End", "Keep"):
                person.does(label)

        person.does("Home the robot")
        episode()
        rig.point(HIGH, shift=60 + 0j)
        rig.settle()
        person.does("Record")
        person.does(choice)
        episode()
        said = dict(person.sees("setup").facts).get("Last trial", "")
        assert ("cam_high has moved (shift 30 px" in said) == flagged
        episode()

    keys = "operator=terminal", "episodes=3", "time_limit_s=60", "teleop.source=keyboard"
    assert flags(gather(job(*keys), script)) == [False, flagged, flagged]
