"""One stretch of motion under an operator's eye."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from eva.core.errors import TrialError
from eva.core.interfaces import Recorder
from eva.core.limits import MAX_TRIAL_S
from eva.core.task import Task
from eva.core.values import Ending, Observation
from eva.operator.consoles.view import END, NEXT, UNDO, Action, MilestoneLine, View
from eva.operator.controls import Assist, Control, Prompter, Selection
from eva.operator.dialog import Dialog
from eva.rollout.plan import PlannedTrial
from eva.rollout.trial import run_trial
from eva.runtime.loop import Motion, MotionEnd
from eva.runtime.pilot import Pilot
from eva.runtime.subgoals import Subgoals
from eva.runtime.takeover import Takeover
from eva.runtime.teleop import Keyboard, Leader, Teleop
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

REDRAW_S = 0.25
POLICY_DRIVES = "Running: the policy drives"
OPERATOR_DRIVES = "The operator drives"
CONSOLE_LOST = "console_lost"  # a flag
# Neutral on purpose: a policy's own error could name its candidate.
ENDINGS: dict[Ending | None, str] = {
    "finished": "Finished",
    "timed_out": "Time is up",
    "stopped": "Stopped",
    "unsafe_action": "The guard refused an action",
    "policy_error": "The policy failed",
    "motor_fault": "A motor had a fault",
    "policy_lost": "The policy did not answer",
    "rig_fault": "The rig had a fault",
    "interrupted": "It was cut short",
}


class SupervisedRun:
    """A run's attendant. It takes presses between commands, and never waits for one.

    A `free` run is no attempt at the task: it has no marks, and all the time there is. In a
    `pausable` one, the time limit counts only the time for which the policy drives.
    """

    final = False

    def __init__(
        self,
        dialog: Dialog,
        plan: PlannedTrial,
        view: View,
        *,
        free: bool = False,
        pausable: bool = False,
    ) -> None:
        if free:
            plan = _unlimited(plan)
        self.marks_s: list[float] = []
        self.controls: list[Control] = []
        self.metrics: dict[str, float | None] = {}  # to add to the trial's
        self.flags: list[str] = []  # likewise
        self._dialog = dialog
        self._plan = plan
        self._view = view
        self._free = free
        self._pausable = pausable
        self._blind = False
        self._takeover: Takeover | None = None
        self._asked_to_end = False
        self._pilot: Pilot | None = None
        self._time_s = self._charged_s = self._redraw_s = 0.0
        self._refusal = ""

    def record(
        self,
        campaign: Campaign,
        pilot: Callable[[PlannedTrial, Recorder], Pilot],
        tap: Callable[[Recorder], Recorder] | None = None,
    ) -> Trial:
        """Run and log a trial from where the robot stands."""
        dialog, rollout = self._dialog, self._dialog.rollout
        subgoals = {repr(each.control.subgoals) for each in rollout.design.candidates.values()}
        self._blind = campaign.kind.scheduled and len(subgoals) > 1

        def begin(plan: PlannedTrial, recorder: Recorder) -> Pilot:
            self._pilot = self._prompted(pilot(plan, recorder))
            return self._pilot

        self._show_starting()
        rollout.deployment.stay()
        with dialog.channel.moving():
            limit_s = MAX_TRIAL_S if self._pausable else None
            trial = run_trial(rollout, campaign, self._plan, self, begin, tap, limit_s)
        assert trial.ending
        self._note_ending(trial.ending, trial.rig_error)
        return trial

    def drive(self, teleop: Teleop, tap: Recorder) -> None:
        """Let the operator move the robot, keeping nothing."""
        deployment = self._dialog.rollout.deployment
        run = Motion(teleop, self.watch, self._plan.task.time_limit_s, teleop.rate_hz, tap)
        self._show_starting()
        deployment.stay()
        with self._dialog.channel.moving():
            try:
                teleop.engage()
                outcome = deployment.run(run)
            except TrialError as error:
                outcome = MotionEnd(error.ending, 0.0, str(error))
        self._note_ending(outcome.ending, outcome.error)

    def assisted(self, takeover: Takeover, source: str, selection: Selection) -> None:
        """Offer a takeover."""
        mode = self._dialog.options.teleop.mode
        rate_hz = self._dialog.rollout.design.candidates[self._plan.candidate].command_hz
        teleop = make_teleop(self._dialog, source, mode, rate_hz)
        self.controls.append(Assist(takeover, teleop, selection, self._dialog.rollout.robot_guard))
        self._takeover = takeover

    def watch(self, time_s: float, observation: Observation) -> Ending | None:
        channel = self._dialog.channel
        if not (self._pausable and self._other_driver()):
            self._charged_s += time_s - self._time_s
        self._dialog.observation, self._time_s = observation, time_s
        ending, effect = channel.halt(), channel.poll()
        if effect and not ending:
            ending = self._obey(effect)
            self._asked_to_end = ending is not None
        if not ending and self._pausable and self._charged_s >= self._plan.task.time_limit_s:
            ending = "timed_out"
        if ending:
            if ending == "stopped" and channel.lost:
                self.flags.append(CONSOLE_LOST)
            self._dialog.show(replace(channel.view, headline="Holding", tone="still", actions=()))
        elif effect or time_s >= self._redraw_s:
            self._redraw_s = time_s + REDRAW_S
            self._draw()
        return ending

    def _note_ending(self, ending: Ending, detail: str | None) -> None:
        if not self._asked_to_end:
            self._dialog.note_ending(ending, ENDINGS[ending], detail or "")

    def _show_starting(self) -> None:
        """A policy may take seconds to reset, and nothing runs until it has."""
        self._dialog.show(replace(self._view, screen="starting", headline="Starting: keep clear"))

    def _other_driver(self) -> dict[str, Any]:
        """What the banner says in place of `Running`, while the policy does not drive."""
        if self._takeover and self._takeover.paused:
            return {"headline": "Paused: the robot holds", "tone": "still"}
        if self._takeover and self._takeover.teleop:
            return {"headline": OPERATOR_DRIVES}
        if self._takeover and self._takeover.way_back:
            return {"headline": "Driving back: keep clear"}
        return {}

    def _obey(self, effect: Callable[[], Any]) -> Ending | None:
        try:
            self._refusal = ""
            ending: Ending | None = effect()
        except TrialError as error:
            self._refusal, ending = str(error), None
        return ending

    def _draw(self) -> None:
        task = self._plan.task
        instruction = self._pilot.instruction if self._pilot else ""
        if self._blind:  # a sub-goal could tell which candidate this is
            instruction = task.instruction
        facts = {"Instruction": instruction} if instruction else {}
        facts |= dict(fact for control in self.controls for fact in control.facts())
        actions = {a.id: a for control in self.controls for a in control.actions()}
        view = replace(
            self._view,
            notice=self._refusal or "".join(control.notice() for control in self.controls),
            facts=tuple(facts.items()),
            actions=(Action("End", END, _finish, "main"), *actions.values()),
            places=tuple({key: 0 for control in self.controls for key in control.places()}),
            **self._other_driver(),
        )
        if not self._free:
            view = replace(
                view,
                steps=steps(task, len(self.marks_s), self.marks_s),
                actions=(*self._pedals(), *view.actions),
                clock_s=(int(self._charged_s), task.time_limit_s),
            )
        self._dialog.show(view)

    def _pedals(self) -> list[Action]:
        """With every milestone marked, the middle pedal ends the run too."""
        names, reached = [m.name for m in self._plan.task.milestones], len(self.marks_s)
        undo = [Action(f"Undo {name}", UNDO, self._unmark, "main") for name in names[:reached]]
        mark = [Action(f"Mark {name}", NEXT, self._mark, "main") for name in names[reached:]]
        return undo[-1:] + (mark[:1] or [Action("Finish", NEXT, _finish, "main")])

    def _mark(self) -> None:
        self.marks_s.append(self._time_s)

    def _unmark(self) -> None:
        self.marks_s.pop()

    def _prompted(self, pilot: Pilot) -> Pilot:
        settings = self._dialog.rollout.design.candidates[self._plan.candidate].control.subgoals
        if settings is None or settings.source != "operator":
            return pilot
        texts = settings.texts or tuple(milestone.name for milestone in self._plan.task.milestones)
        self.controls.insert(0, prompter := Prompter(texts))
        return Subgoals(pilot, lambda _: texts[prompter.index])


def make_teleop(dialog: Dialog, source: str, mode: str, rate_hz: float) -> Teleop:
    leader, guard = dialog.rollout.deployment.leader, dialog.rollout.robot_guard
    if source == "leader" and leader:
        return Leader(leader, guard, mode, rate_hz)
    return Keyboard(guard, rate_hz)


def set_up(task: Task, title: str) -> View:
    """The screen before a run, less its actions."""
    facts = {"Condition": task.condition, "Set-up": task.setup, "Instruction": task.instruction}
    return View(
        "setup",
        title,
        "Set up the scene, then start",
        facts=tuple(fact for fact in facts.items() if fact[1]),
        steps=steps(task, 0, []),
    )


def steps(task: Task, reached: int, marks_s: list[float]) -> tuple[MilestoneLine, ...]:
    times = dict(enumerate(marks_s[:reached]))
    return tuple(
        MilestoneLine(milestone.name, milestone.criterion, index < reached, times.get(index))
        for index, milestone in enumerate(task.milestones)
    )


def _unlimited(plan: PlannedTrial) -> PlannedTrial:
    return replace(plan, task=plan.task.model_copy(update={"time_limit_s": MAX_TRIAL_S}))


def _finish() -> Ending:
    return "finished"
