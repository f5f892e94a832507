"""A campaign with an operator. Nothing here shows a candidate, a block or the trials left."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from eva.campaign.execution import Executor
from eva.campaign.schedule import PlannedTrial, Schedule
from eva.campaign.trial import TrialRunner
from eva.core.interfaces import Recorder
from eva.core.values import Image
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, UNDO, Action, View
from eva.operator.controls import Selection
from eva.operator.dialog import QUIT, Dialog
from eva.operator.judge import OperatorJudge, set_up
from eva.operator.reference import Reference
from eva.operator.scorecard import Scorecard, is_calm, void_notice
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Evaluator:
    """The `Operator` at a console."""

    def __init__(self, channel: Channel, job: Job) -> None:
        self._channel = channel
        self._job = job

    def confirm(self, question: str) -> bool:
        return confirm(self._channel, question)

    @contextmanager
    def attend(
        self, runner: TrialRunner, campaign: Campaign, schedule: Schedule
    ) -> Iterator[Executor]:
        dialog = Dialog(self._channel, runner, self._job)
        dialog.sign_in(campaign)
        last = campaign.ledger.last
        if last and last.status == "unscored":
            Scorecard(dialog, campaign, last, _title(last.number, last.practice)).settle(
                then_home=False
            )
        yield Attended(dialog, campaign)


class Attended:
    """Takes each trial through homing, set-up, the run and its score."""

    def __init__(self, dialog: Dialog, campaign: Campaign) -> None:
        self._dialog = dialog
        self._campaign = campaign
        self._selection = Selection(dialog.runner.robot) if dialog.options.teleop.source else None
        self._previous: Trial | None = None

    def run(self, plan: PlannedTrial) -> Trial:
        dialog, campaign, previous = self._dialog, self._campaign, self._previous
        title = _title(len(campaign.ledger.trials) + 1, practice=plan.block is None)
        agreed = previous is not None and previous.status == "scored" and is_calm(previous)
        dialog.home_with_consent(plan, title, given=agreed, notice=void_notice(previous))
        difference = self._set_up(plan, title)
        judge = OperatorJudge(dialog, plan, View("run", title, "Running", tone="moving"))
        judge.metrics["scene_difference"] = difference
        trial = self._previous = judge.record(campaign, partial(self._pilot, judge))
        if trial.status == "unscored":
            Scorecard(dialog, campaign, trial, title).settle(then_home=is_calm(trial))
        return trial

    def _set_up(self, plan: PlannedTrial, title: str) -> float | None:
        """Wait for the start, and return how far the scene then is from its reference."""
        dialog, task = self._dialog, plan.task
        reference = Reference(self._campaign, task.condition)

        def capture() -> None:
            if (picture := self._picture()) is not None:
                reference.capture(picture, dialog.operator)

        def difference() -> float | None:
            return None if (picture := self._picture()) is None else reference.difference(picture)

        def draw() -> View:
            view, share = set_up(task, title), difference()
            match = () if share is None else (("Reference", f"{share:.0%} of the picture differs"),)
            actions = (
                *self._correction(),
                *dialog.if_sound("Start", lambda: True),
                *[Action("Retake the reference", ("r",), capture)] * bool(reference.path),
                QUIT,
            )
            return replace(
                view, actions=actions, facts=view.facts + match, reference=reference.path
            )

        dialog.ask(draw)
        if not reference.path:
            capture()
        return difference()

    def _picture(self) -> Image | None:
        cameras, pictures = self._dialog.runner.body.camera_names, self._dialog.pictures()
        return pictures[cameras[0]] if cameras and pictures else None

    def _correction(self) -> tuple[Action, ...]:
        if not (trial := self._previous) or trial.status != "scored":
            return ()
        card = Scorecard(self._dialog, self._campaign, trial, _title(trial.number, trial.practice))
        label = f"Correct trial {trial.number} ({trial.reached} of {len(trial.milestones)})"
        return (Action(label, UNDO, partial(card.settle, then_home=False), "main"),)

    def _pilot(self, judge: OperatorJudge, plan: PlannedTrial, recorder: Recorder) -> Pilot:
        takeover = Takeover(self._dialog.runner.autopilot(plan, recorder))
        if self._selection and (source := self._dialog.options.teleop.source):
            judge.assisted(takeover, source, self._selection)
        return takeover


def confirm(channel: Channel, question: str) -> bool:
    yes = Action("Yes", (*NEXT, "y"), lambda: True, "main")
    # No pedal says no: it would split a campaign in two.
    actions = (yes, Action("No", ("n",), lambda: False), QUIT)
    return bool(channel.ask(lambda: View("question", "eva", question, actions)))


def _title(number: int, practice: bool) -> str:
    return f"Trial {number}" + " (practice)" * practice
