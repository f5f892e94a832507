"""A campaign with an operator. Nothing here shows a candidate, a block or the trials left."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from eva.campaign.executors import Executor
from eva.campaign.schedule import Schedule
from eva.core.errors import EvaError, Paused
from eva.core.interfaces import Recorder
from eva.core.text import redact
from eva.core.values import Image
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, UNDO, Action, View
from eva.operator.controls import Selection
from eva.operator.dialog import QUIT, Dialog, go
from eva.operator.realignment import ask_to_start
from eva.operator.reference import Reference
from eva.operator.scorecard import Scorecard, describe_last, void_notice
from eva.operator.supervised_run import POLICY_DRIVES, SupervisedRun, set_up
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.runtime.worker import Worker
from eva.scoring.scores import record_answer
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

LAST_CALL_S = 20  # for this long after the last trial, its score can still be corrected
UNSEEN_S = 0.05  # a shorter wait gets no screen


class Evaluator:
    """The `Operator` at a console."""

    def __init__(self, channel: Channel, job: Job) -> None:
        self._channel = channel
        self._job = job

    def confirm(self, question: str) -> bool:
        return confirm(self._channel, question)

    @contextmanager
    def attend(
        self, rollout: Rollout, campaign: Campaign, schedule: Schedule
    ) -> Iterator[Executor]:
        dialog = Dialog(self._channel, rollout, self._job)
        dialog.sign_in(campaign)
        attended = AttendedTrials(dialog, campaign, schedule)
        try:
            if (last := campaign.ledger.last) and last.status == "unscored":
                attended.score(last, may_home=False)
                attended.close_if_over()
            yield attended
        except (EvaError, KeyboardInterrupt) as error:
            reason = redact(str(error)) or "Interrupted."
            facts = (("Why", reason), *describe_last(campaign))
            self._channel.end("The campaign is paused. The same command resumes it", facts=facts)
            raise
        self._channel.end("The campaign is finished", facts=describe_last(campaign))


class AttendedTrials:
    """Takes each trial through homing, set-up, the run and its score."""

    def __init__(self, dialog: Dialog, campaign: Campaign, schedule: Schedule) -> None:
        self._dialog = dialog
        self._campaign = campaign
        self._schedule = schedule
        self._selection = (
            Selection(dialog.rollout.design.robot) if dialog.options.teleop.source else None
        )
        self._agreed_to_home = False
        # Read now, so that a damaged picture is refused before the first trial.
        conditions = dialog.rollout.design.protocol.tasks()
        self._references = {name: Reference(campaign, name) for name in conditions}

    def run(self, plan: PlannedTrial) -> Trial:
        dialog, campaign = self._dialog, self._campaign
        title = _title(len(campaign.ledger.trials) + 1, practice=plan.block is None)
        agreed, self._agreed_to_home = self._agreed_to_home, False
        notice = void_notice(campaign.ledger.last)
        dialog.home_with_consent(plan, title, given=agreed, notice=notice, also=self._correction)
        self._load(plan, title)
        difference = self._set_up(plan, title)
        run = SupervisedRun(dialog, plan, View("run", title, POLICY_DRIVES, tone="moving"))
        run.metrics["scene_difference"] = difference
        trial = run.record(campaign, partial(self._pilot, run))
        if trial.status == "unscored":
            self._ask_the_judge(trial, plan, title)
            self.score(trial, may_home=trial.ending == "finished")
        if self._agreed_to_home and self._is_over():
            self._agreed_to_home = False
            dialog.home(plan, title)
        self.close_if_over()
        return trial

    def score(self, trial: Trial, *, may_home: bool) -> None:
        title = _title(trial.number, trial.practice)
        card = Scorecard(self._dialog, self._campaign, trial, title)
        self._agreed_to_home = card.settle(may_home=may_home)

    def close_if_over(self) -> None:
        """Offer a last correction, which may give the campaign more to do."""
        try:
            while self._is_over() and self._correction() and self._last_call():
                pass
        except (Paused, KeyboardInterrupt):
            if not self._is_over():  # or there is nothing left to pause
                raise

    def _load(self, plan: PlannedTrial, title: str) -> None:
        """Before the start, so that the robot moves at once. The trial reports a failed load."""
        candidates, blocks = self._dialog.rollout.candidates, self._campaign.ledger.blocks
        if not candidates.take_turns:
            return
        rivals = blocks[plan.block - 1].candidates if plan.block else candidates.clients
        with closing(Worker("loading")) as worker:
            loading = worker.submit(partial(candidates.load_blindly, plan.candidate, rivals))
            if not wait([loading], UNSEEN_S).done:
                self._wait(View("loading", title, "The policy is loading", (QUIT,)), loading.done)

    def _wait(self, view: View, until: Callable[[], bool]) -> None:
        surprise = self._dialog.surprise
        self._dialog.ask(lambda: view, until=until)
        self._dialog.surprise = surprise  # nobody had to press anything, so it may be unseen

    def _ask_the_judge(self, trial: Trial, plan: PlannedTrial, title: str) -> None:
        """A judge of recordings proposes a score, unless the operator has marked one."""
        rollout = self._dialog.rollout
        if rollout.judge.client is None or rollout.judge.live or trial.marks_s or not trial.block:
            return
        answer = rollout.judge.client.review(self._campaign.trial_path(trial.number), plan.task)
        actions = (Action("Score it without the judge", UNDO, lambda: True, "main"), QUIT)
        view = View("judging", title, "The judge is looking at the recording", actions)
        self._wait(view, answer.done)
        if answer.done():
            record_answer(
                self._campaign, trial, answer.result(), rollout.judge.identity, final=False
            )

    def _last_call(self) -> bool:
        """Return whether the operator looked at the score again."""
        began, heard = time.monotonic(), self._dialog.channel.heard

        def draw() -> View:
            return View(
                "last",
                "eva",
                "That was the last trial",
                (*self._correction(), Action("Finish the campaign", NEXT, lambda: True, "main")),
                facts=describe_last(self._campaign),
                clock_s=(int(time.monotonic() - began), LAST_CALL_S),
            )

        finish = self._dialog.ask(draw, until=lambda: time.monotonic() - began >= LAST_CALL_S)
        return not finish and self._dialog.channel.heard != heard

    def _is_over(self) -> bool:
        self._schedule.analysis.update()
        return next(self._schedule.upcoming(), None) is None

    def _set_up(self, plan: PlannedTrial, title: str) -> float | None:
        """Wait for the start, and return how far the scene then is from its reference."""
        dialog, task = self._dialog, plan.task
        reference = self._references[task.condition]

        def capture() -> None:
            if (picture := self._picture()) is not None:
                reference.capture(picture, dialog.operator)

        def difference() -> float | None:
            return None if (picture := self._picture()) is None else reference.difference(picture)

        def draw() -> View:
            view, share = set_up(task, title), difference()
            facts, actions = view.facts, (*self._correction(), go("Start"))
            if share is not None:
                question = "Replace the reference with the live picture?"
                facts += (("Reference", f"{share:.0%} of the picture differs"),)
                actions += (Action("Retake the reference", ("r",), capture, question=question),)
            return replace(view, actions=(*actions, QUIT), facts=facts, reference=reference.path)

        ask_to_start(dialog, self._campaign, plan, title, draw)
        if not reference.path:
            capture()
        return difference()

    def _picture(self) -> Image | None:
        """The first camera's, if it is live."""
        cameras, pictures = self._dialog.rollout.design.body.camera_names, self._dialog.pictures()
        return pictures[cameras[0]] if cameras and pictures and not self._dialog.fault else None

    def _correction(self) -> tuple[Action, ...]:
        trials = reversed(self._campaign.ledger.trials.values())
        if not (trial := next((trial for trial in trials if trial.status == "scored"), None)):
            return ()
        score = f"{trial.reached} of {len(trial.milestones)}{', failed' * trial.failed_anyway}"
        label = f"Correct trial {trial.number} ({score})"
        return (Action(label, UNDO, partial(self.score, trial, may_home=False), "main"),)

    def _pilot(self, run: SupervisedRun, plan: PlannedTrial, recorder: Recorder) -> Pilot:
        takeover = Takeover(self._dialog.rollout.candidates.autopilot(plan, recorder))
        if self._selection and (source := self._dialog.options.teleop.source):
            run.assisted(takeover, source, self._selection)
        return takeover


def confirm(channel: Channel, question: str) -> bool:
    yes = Action("Yes", (*NEXT, "y"), lambda: True, "main")
    # No pedal says no: it would split a campaign in two.
    actions = (yes, Action("No", ("n",), lambda: False), QUIT)
    return bool(channel.ask(lambda: View("question", "eva", question, actions)))


def _title(number: int, practice: bool) -> str:
    return f"Trial {number} (practice)" if practice else f"Trial {number}"
