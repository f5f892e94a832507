"""`eva-debug`: try a candidate, with everything on show. Its runs count in no campaign."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from eva.campaign import locking
from eva.core.display import Display
from eva.core.draws import draw
from eva.core.interfaces import Recorder
from eva.design.compose import Composer, resolve
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import Action, View
from eva.operator.controls import Pause, Selection, keys_of
from eva.operator.dialog import QUIT, Dialog, go
from eva.operator.feasibility import Candidates
from eva.operator.monitor import Monitor
from eva.operator.rerun_stream import RerunStream
from eva.operator.stepping import NeverStarved, Stepper
from eva.operator.supervised_run import (
    ENDINGS,
    OPERATOR_DRIVES,
    POLICY_DRIVES,
    SupervisedRun,
    make_teleop,
)
from eva.operator.twin import Muted
from eva.operator.unscheduled import unscheduled_campaign
from eva.rollout.plan import PlannedTrial
from eva.rollout.preflight import Preflight, show_checks
from eva.rollout.weights import note_policies
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Unrecorded
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.scoring.scores import void_trial
from eva.store.campaign import Campaign

PREVIEW = "preview only"  # the void cause of a run whose commands were never sent
PREVIEWING = "Preview: the robot is sent nothing"
_FIGURES = ("starved_ticks", "clipped_commands")


def debug(
    job: Job, channel: Channel, display: Display, *, preview: bool, rerun: bool = False
) -> Campaign:
    """With `preview`, the console has no way to reach the robot."""
    preflight = Preflight(job)
    streaming = RerunStream(job.design.rig.robot) if rerun else nullcontext()
    with streaming as stream, preflight.opened() as rollout:
        show_checks(preflight.results, display)
        dialog = Dialog(channel, rollout, job)
        candidates = Candidates(rollout)
        campaign = locking.create(job.store, job.design, job.name, job.command, job.kind)
        note_policies(campaign, rollout, preflight.weights)
        debugger = Debugger(dialog, campaign, candidates, stream, locked=preview)
        with unscheduled_campaign(dialog, campaign, display):
            dialog.ask(debugger.draw)
    return campaign


def with_every_strategy(job: Job) -> Job:
    """A lone candidate comes first, followed by its policy under each other strategy."""
    first, *others = job.design.candidates.values()
    if others:
        return job
    candidates = {first.options["strategy"]: first}
    hydra = Composer()
    for name in hydra.options("strategy"):
        config = {"strategy": hydra.option("strategy", name)}
        if name not in candidates and "???" not in config["strategy"].values():
            changes = {"options": first.options | {"strategy": name}, **resolve(config, "strategy")}
            candidates[name] = first.model_copy(update=changes)
    design = job.design.with_protocol(baseline=None)
    return replace(job, design=design.model_copy(update={"candidates": candidates}))


class Debugger:
    """One idle screen, whose actions each run to their end and come back to it."""

    def __init__(
        self,
        dialog: Dialog,
        campaign: Campaign,
        candidates: Candidates,
        stream: RerunStream | None,
        *,
        locked: bool,
    ) -> None:
        rollout = dialog.rollout
        self._dialog = dialog
        self._campaign = campaign
        self._candidates = candidates
        self._tasks = rollout.design.protocol.tasks()
        self._plan = PlannedTrial(
            None, candidates.usable[0], next(iter(self._tasks.values())), 0, 0
        )
        self._wordings: dict[str, str] = {}  # by the protocol's instruction
        self._selection = Selection(rollout.design.robot)
        self._monitor = Monitor(dialog, self._selection, self._plan.candidate, stream)
        self._live = rollout.deployment
        self._locked = locked
        self._notice = self._last_run = ""
        if locked:
            self._toggle_preview()

    @property
    def _previewing(self) -> bool:
        return self._dialog.rollout.deployment is not self._live

    @property
    def _rewordable(self) -> bool:
        """With a list of sub-goals, the policy never gets the instruction. A planner does."""
        subgoals = self._dialog.rollout.design.candidates[self._plan.candidate].control.subgoals
        return subgoals is None or subgoals.source == "planner"

    def draw(self) -> View:
        plan, candidates = self._plan, self._candidates
        facts = {
            "Instruction": plan.task.instruction,
            "Condition": plan.task.condition,
            "Chunks": candidates.timing(plan.candidate),
            **candidates.by_verdict(),
            "Last run": self._last_run,
            "Rerun": self._monitor.stream.status if self._monitor.stream else "",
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
        view = self._view("run", PREVIEWING if self._previewing else POLICY_DRIVES)
        run = SupervisedRun(self._dialog, self._plan, view, pausable=True)

        def pilot(plan: PlannedTrial, recorder: Recorder) -> Pilot:
            options = self._dialog.options
            takeover = Takeover(self._dialog.rollout.candidates.autopilot(plan, recorder))
            subgoals = self._dialog.rollout.design.candidates[plan.candidate].control.subgoals
            run.controls += [Pause(takeover, None if subgoals else self._reword), self._selection]
            run.assisted(takeover, options.teleop.source or "keyboard", self._selection)
            return takeover

        self._record(run, pilot)

    def _step(self) -> None:
        rollout, client = (
            self._dialog.rollout,
            self._dialog.rollout.candidates.clients[self._plan.candidate],
        )
        stepper = Stepper(rollout.robot_guard, client.settings.rate_hz, self._dialog.joints)
        run = SupervisedRun(self._dialog, self._plan, self._view("step", "Step mode"), free=True)
        run.controls += [stepper, self._selection]
        run.flags.append("stepped")

        def pilot(plan: PlannedTrial, recorder: Recorder) -> Pilot:
            client.reset(plan.seed)
            rows = NeverStarved(recorder)
            change = rollout.candidates.perturbations[plan.candidate]
            return Autopilot(client, stepper, rollout.guard, rows, plan.task.instruction, change)

        before, self._monitor.preview = self._monitor.preview, stepper.pose
        self._record(run, pilot)
        self._monitor.preview = before

    def _record(self, run: SupervisedRun, pilot: Callable[[PlannedTrial, Recorder], Pilot]) -> None:
        self._dialog.store.check_room()
        trial = run.record(self._campaign, pilot, self._monitor.tap)
        if self._previewing:
            void_trial(self._campaign, trial, PREVIEW, "eva", also=[PREVIEW])
        self._candidates.measure(trial)
        self._plan = replace(self._plan, seed=draw(trial.number))
        self._notice = "" if trial.ending == "rig_fault" else trial.error or ""  # that may pass
        figures = (f"{trial.metrics[key]} {key.replace('_', ' ')}" for key in _FIGURES)
        ending = f"{ENDINGS[trial.ending]} after {trial.duration_s:.1f} s"
        self._last_run = ", ".join([f"{trial.number}. {ending}", *figures])

    def _drive(self, source: str) -> None:
        rate_hz = self._dialog.rollout.design.candidates[self._plan.candidate].command_hz
        teleop = make_teleop(self._dialog, source, self._dialog.options.teleop.mode, rate_hz)
        run = SupervisedRun(self._dialog, self._plan, self._view("jog", OPERATOR_DRIVES), free=True)
        run.controls += keys_of(teleop, self._selection)
        self._notice = ""
        run.drive(teleop, self._monitor.tap(Unrecorded()))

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
        rollout = self._dialog.rollout
        muted = Deployment(Muted(rollout.transport), rollout.guard, rollout.clock, muted=True)
        rollout.deployment = self._live if self._previewing else muted
        self._monitor.preview = self._monitor.command if self._previewing else None
