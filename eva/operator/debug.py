"""`eva-debug`: try a candidate, with everything on show. Its runs count in no campaign."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from eva.campaign import resuming
from eva.campaign.schedule import PlannedTrial
from eva.campaign.trial import TrialRunner
from eva.campaign.weights import Examination, note_policies
from eva.core.display import Display
from eva.core.draws import draw
from eva.core.interfaces import Recorder
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import Action, View
from eva.operator.controls import Pause, Selection, keys_of
from eva.operator.dialog import QUIT, Dialog, go
from eva.operator.feasibility import Candidates
from eva.operator.judge import (
    ENDINGS,
    OPERATOR_DRIVES,
    POLICY_DRIVES,
    OperatorJudge,
    make_teleop,
)
from eva.operator.monitor import Monitor
from eva.operator.stepping import NeverStarved, Stepper
from eva.operator.twin import Muted
from eva.operator.unscheduled import show_rig, unscheduled_campaign
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Unrecorded
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.scoring.scores import void_trial
from eva.store.campaign import Campaign

PREVIEW = "preview only"  # the void cause of a run whose commands were never sent
_FIGURES = ("starved_ticks", "clipped_commands")


def debug(job: Job, channel: Channel, display: Display, *, preview: bool) -> Campaign:
    """With `preview`, the console has no way to reach the robot."""
    _ = job.design.robot
    job.store.check_room()
    with TrialRunner(job.design, real_time=True) as runner:
        show_rig(runner, display)
        dialog = Dialog(channel, runner, job)
        candidates = Candidates(runner)
        campaign = resuming.create(job.store, job.design, job.name, job.command, "debug")
        note_policies(campaign, runner, Examination(None, runner.evidence(None, {})))
        debugger = Debugger(dialog, campaign, candidates, locked=preview)
        with unscheduled_campaign(dialog, campaign, display):
            dialog.ask(debugger.draw)
    return campaign


class Debugger:
    """One idle screen, whose actions each run to their end and come back to it."""

    def __init__(
        self, dialog: Dialog, campaign: Campaign, candidates: Candidates, *, locked: bool
    ) -> None:
        runner = dialog.runner
        self._dialog = dialog
        self._campaign = campaign
        self._candidates = candidates
        self._tasks = runner.design.protocol.tasks()
        self._plan = PlannedTrial(
            None, candidates.usable[0], next(iter(self._tasks.values())), 0, 0
        )
        self._wordings: dict[str, str] = {}  # by the protocol's instruction
        self._selection = Selection(runner.robot)
        self._monitor = Monitor(dialog, self._selection, self._plan.candidate)
        self._live = runner.deployment
        self._locked = locked
        self._notice = self._last_run = ""
        if locked:
            self._toggle_preview()

    @property
    def _previewing(self) -> bool:
        return self._dialog.runner.deployment is not self._live

    @property
    def _rewordable(self) -> bool:
        """With a list of sub-goals, the policy never gets the instruction. A planner does."""
        subgoals = self._dialog.runner.design.candidates[self._plan.candidate].control.subgoals
        return subgoals is None or subgoals.source == "planner"

    def draw(self) -> View:
        plan, candidates = self._plan, self._candidates
        facts = {
            "Instruction": plan.task.instruction,
            "Condition": plan.task.condition,
            "Chunks": candidates.timing(plan.candidate),
            **candidates.by_verdict(),
            "Last run": self._last_run,
        }
        view = self._view("debug", "Holding")
        shown = tuple(fact for fact in facts.items() if fact[1])
        actions = (*self._motions(), *self._choices(), *self._selection.actions(), QUIT)
        return replace(view, actions=actions, tone="still", notice=self._notice, facts=shown)

    def _motions(self) -> Iterator[Action]:
        yield go("Run", self._run)
        yield Action("Step mode", ("s",), self._step, moves=True)
        yield Action("Jog", ("j",), partial(self._drive, "keyboard"), moves=True)
        if self._previewing:
            return
        if self._dialog.options.teleop.source == "leader":
            yield Action("Follow the leader", ("f",), partial(self._drive, "leader"), moves=True)
        yield Action("Home", ("h",), self._home, moves=True)

    def _choices(self) -> Iterator[Action]:
        if self._rewordable:
            yield Action("Instruction", ("n",), self._reword, text=self._plan.task.instruction)
        yield Action("Strategy", ("y",), self._pick_candidate)
        if len(self._tasks) > 1:
            yield Action("Condition", ("d",), self._pick_condition)
        if not self._locked:
            preview = Action("Preview only", ("v",), self._toggle_preview)
            yield replace(preview, role="chosen") if self._previewing else preview

    def _view(self, screen: str, headline: str) -> View:
        return View(
            screen,
            f"Debug {self._plan.candidate}" + (", preview only" if self._previewing else ""),
            headline,
            tone="moving",
            pictures=self._monitor.pictures,
            plots=self._monitor.plots,
        )

    def _run(self) -> None:
        view = self._view("run", POLICY_DRIVES)
        judge = OperatorJudge(self._dialog, self._plan, view, pausable=True)

        def pilot(plan: PlannedTrial, recorder: Recorder) -> Pilot:
            options = self._dialog.options
            takeover = Takeover(self._dialog.runner.autopilot(plan, recorder))
            subgoals = self._dialog.runner.design.candidates[plan.candidate].control.subgoals
            judge.controls += [Pause(takeover, None if subgoals else self._reword), self._selection]
            judge.assisted(takeover, options.teleop.source or "keyboard", self._selection)
            return takeover

        self._record(judge, pilot)

    def _step(self) -> None:
        runner, client = self._dialog.runner, self._dialog.runner.clients[self._plan.candidate]
        stepper = Stepper(runner.robot_guard, client.settings.rate_hz, self._dialog.joints)
        judge = OperatorJudge(self._dialog, self._plan, self._view("step", "Step mode"), free=True)
        judge.controls += [stepper, self._selection]
        judge.flags.append("stepped")

        def pilot(plan: PlannedTrial, recorder: Recorder) -> Pilot:
            client.reset(plan.seed)
            rows = NeverStarved(recorder)
            return Autopilot(client, stepper, runner.guard, rows, plan.task.instruction)

        before, self._monitor.preview = self._monitor.preview, stepper.pose
        self._record(judge, pilot)
        self._monitor.preview = before

    def _record(
        self, judge: OperatorJudge, pilot: Callable[[PlannedTrial, Recorder], Pilot]
    ) -> None:
        self._dialog.store.check_room()
        trial = judge.record(self._campaign, pilot, self._monitor.tap)
        if self._previewing:
            void_trial(self._campaign, trial, PREVIEW, "eva", also=[PREVIEW])
        self._candidates.measure(trial)
        self._plan = replace(self._plan, seed=draw(trial.number))
        self._notice = "" if trial.ending == "rig_fault" else trial.error or ""  # that may pass
        figures = (f"{trial.metrics[key]} {key.replace('_', ' ')}" for key in _FIGURES)
        ending = f"{ENDINGS[trial.ending]} after {trial.duration_s:.1f} s"
        self._last_run = ", ".join([f"{trial.number}. {ending}", *figures])

    def _drive(self, source: str) -> None:
        rate_hz = self._dialog.runner.design.candidates[self._plan.candidate].command_hz
        teleop = make_teleop(self._dialog, source, self._dialog.options.teleop.mode, rate_hz)
        judge = OperatorJudge(
            self._dialog, self._plan, self._view("jog", OPERATOR_DRIVES), free=True
        )
        judge.controls += keys_of(teleop, self._selection)
        self._notice = ""
        judge.drive(teleop, self._monitor.tap(Unrecorded()))

    def _home(self) -> None:
        self._plan = replace(self._plan, scene_seed=self._plan.scene_seed + 1)
        self._notice = self._dialog.home(self._plan, "Debug")

    def _reword(self, text: str) -> None:
        if text and self._rewordable:
            self._wordings[self._tasks[self._plan.task.condition].instruction] = text
            self._choose_task(self._plan.task.condition)

    def _choose_task(self, condition: str) -> None:
        """A rewording holds for every condition that has the same instruction."""
        task = self._tasks[condition]
        if self._rewordable and (text := self._wordings.get(task.instruction)):
            task = task.model_copy(update={"instruction": text})
        self._plan = replace(self._plan, task=task)

    def _pick_candidate(self) -> None:
        verdicts = self._candidates.verdicts
        names = {f"{name}: {verdicts[name]}": name for name in self._candidates.usable}
        if picked := self._dialog.pick("Debug", "Which is to drive?", names):
            self._plan = replace(self._plan, candidate=names[picked])
            self._monitor.candidate = names[picked]
            self._choose_task(self._plan.task.condition)

    def _pick_condition(self) -> None:
        if picked := self._dialog.pick("Debug", "Which condition? Then home", self._tasks):
            self._choose_task(picked)

    def _toggle_preview(self) -> None:
        """The preview has a deployment of its own, so its commands never become the robot's."""
        runner = self._dialog.runner
        muted = Deployment(Muted(runner.transport), runner.guard, runner.clock, muted=True)
        runner.deployment = self._live if self._previewing else muted
        self._monitor.preview = self._monitor.command if self._previewing else None
