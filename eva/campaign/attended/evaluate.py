"""A campaign with an operator. Nothing here shows a candidate, a block or the trials left."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from eva.campaign.attended.controls import Selection
from eva.campaign.attended.post import QUIT, Post
from eva.campaign.attended.reference import Reference
from eva.campaign.attended.rollout import Rollout, set_up
from eva.campaign.attended.scoring import Scorecard, is_calm, void_notice
from eva.campaign.consoles.desk import Desk
from eva.campaign.consoles.view import NEXT, UNDO, Action, View
from eva.campaign.execution import Executor
from eva.campaign.job import Job
from eva.campaign.schedule import Plan, Schedule
from eva.campaign.station import Station
from eva.core.interfaces import Recorder
from eva.core.values import Image
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Evaluator:
    """The `Operator` at a desk."""

    def __init__(self, desk: Desk, job: Job) -> None:
        self._desk = desk
        self._job = job

    def confirm(self, question: str) -> bool:
        return confirm(self._desk, question)

    @contextmanager
    def attend(
        self, station: Station, campaign: Campaign, schedule: Schedule
    ) -> Iterator[Executor]:
        post = Post(self._desk, station, self._job)
        post.sign_in(campaign)
        last = campaign.ledger.last
        if last and last.status == "unscored":
            Scorecard(post, campaign, last, _title(last.number, last.practice)).settle(
                then_home=False
            )
        yield Attended(post, campaign)


class Attended:
    """Takes each trial through homing, set-up, the run and its score."""

    def __init__(self, post: Post, campaign: Campaign) -> None:
        self._post = post
        self._campaign = campaign
        self._selection = Selection(post.station.robot)
        self._previous: Trial | None = None

    def run(self, plan: Plan) -> Trial:
        post, campaign, previous = self._post, self._campaign, self._previous
        title = _title(len(campaign.ledger.trials) + 1, practice=plan.block is None)
        agreed = previous is not None and previous.status == "scored" and is_calm(previous)
        post.home_with_consent(plan, title, given=agreed, notice=void_notice(previous))
        difference = self._set_up(plan, title)
        rollout = Rollout(post, plan, View("run", title, "Running", tone="moving"))
        rollout.metrics["scene_difference"] = difference
        trial = self._previous = rollout.record(campaign, partial(self._pilot, rollout))
        if trial.status == "unscored":
            Scorecard(post, campaign, trial, title).settle(then_home=is_calm(trial))
        return trial

    def _set_up(self, plan: Plan, title: str) -> float | None:
        """Wait for the start, and return how far the scene then is from its reference."""
        post, task = self._post, plan.task
        reference = Reference(self._campaign, task.condition)

        def capture() -> None:
            if (picture := self._picture()) is not None:
                reference.capture(picture, post.operator)

        def difference() -> float | None:
            return None if (picture := self._picture()) is None else reference.difference(picture)

        def draw() -> View:
            view, share = set_up(task, title), difference()
            match = () if share is None else (("Reference", f"{share:.0%} of the picture differs"),)
            actions = (
                *self._correction(),
                *post.if_sound("Start", lambda: True),
                *[Action("Retake the reference", ("r",), capture)] * bool(reference.path),
                QUIT,
            )
            return replace(
                view, actions=actions, facts=view.facts + match, reference=reference.path
            )

        post.ask(draw)
        if not reference.path:
            capture()
        return difference()

    def _picture(self) -> Image | None:
        cameras, pictures = self._post.station.robot.camera_names, self._post.pictures()
        return pictures[cameras[0]] if cameras and pictures else None

    def _correction(self) -> tuple[Action, ...]:
        if not (trial := self._previous) or trial.status != "scored":
            return ()
        card = Scorecard(self._post, self._campaign, trial, _title(trial.number, trial.practice))
        label = f"Correct trial {trial.number} ({trial.reached} of {len(trial.milestones)})"
        return (Action(label, UNDO, partial(card.settle, then_home=False), "main"),)

    def _pilot(self, rollout: Rollout, plan: Plan, recorder: Recorder) -> Pilot:
        takeover = Takeover(self._post.station.autopilot(plan, recorder))
        if source := self._post.options.teleop.source:
            rollout.assisted(takeover, source, self._selection)
        return takeover


def confirm(desk: Desk, question: str) -> bool:
    yes = Action("Yes", (*NEXT, "y"), lambda: True, "main")
    # No pedal says no: it would split a campaign in two.
    actions = (yes, Action("No", ("n",), lambda: False), QUIT)
    return bool(desk.ask(lambda: View("question", "eva", question, actions)))


def _title(number: int, practice: bool) -> str:
    return f"Trial {number}" + " (practice)" * practice
