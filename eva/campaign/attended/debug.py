"""`eva-debug`: try a candidate, with everything on show. Its runs count in no campaign."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from eva.campaign import opening
from eva.campaign.attended.controls import Pause, Selection, keys_of
from eva.campaign.attended.feasibility import Candidates
from eva.campaign.attended.monitor import Monitor
from eva.campaign.attended.post import QUIT, Post
from eva.campaign.attended.rollout import Rollout, make_teleop
from eva.campaign.attended.scoring import ENDINGS
from eva.campaign.attended.session import show_rig, sitting
from eva.campaign.attended.stepping import Stepper
from eva.campaign.attended.twin import Muted
from eva.campaign.consoles.desk import Desk
from eva.campaign.consoles.view import Action, View
from eva.campaign.display import Display
from eva.campaign.job import Job
from eva.campaign.schedule import Plan, draw
from eva.campaign.station import Station
from eva.core.interfaces import Recorder
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Unrecorded
from eva.runtime.pilot import Pilot
from eva.runtime.takeover import Takeover
from eva.store.campaign import Campaign

PREVIEW = "preview only"  # the void cause of a run whose commands were never sent
_FIGURES = ("starved_ticks", "clipped_commands")


def debug(job: Job, desk: Desk, display: Display, *, preview: bool) -> Campaign:
    """With `preview`, the console has no way to reach the robot."""
    job.store.check_room()
    with Station(job.design, real_time=True) as station:
        show_rig(station, display)
        post = Post(desk, station, job)
        candidates = Candidates(station)
        campaign = opening.create(job.store, job.design, job.name, job.command, "debug")
        opening.note_policies(campaign, {name: link.info for name, link in station.links.items()})
        debugger = Debugger(post, campaign, candidates, locked=preview)
        with sitting(post, campaign, display):
            post.ask(debugger.draw)
    return campaign


class Debugger:
    """One idle screen, whose actions each run to their end and come back to it."""

    def __init__(
        self, post: Post, campaign: Campaign, candidates: Candidates, *, locked: bool
    ) -> None:
        station = post.station
        self._post = post
        self._campaign = campaign
        self._candidates = candidates
        self._tasks = station.design.protocol.tasks()
        self._plan = Plan(None, candidates.usable[0], next(iter(self._tasks.values())), 0, 0)
        self._selection = Selection(station.robot)
        self._monitor = Monitor(post, self._selection, self._plan.candidate)
        self._live = station.deployment
        self._locked = locked
        self._notice = self._last_run = ""
        if locked:
            self._toggle_preview()

    @property
    def _previewing(self) -> bool:
        return self._post.station.deployment is not self._live

    def draw(self) -> View:
        plan, candidates, previewing = self._plan, self._candidates, self._previewing
        leader = self._post.options.teleop.source == "leader" and not previewing
        preview = Action("Preview only", ("v",), self._toggle_preview)
        actions = (
            *self._post.if_sound("Run", self._run),
            Action("Step mode", ("s",), self._step),
            Action("Jog", ("j",), partial(self._drive, "keyboard")),
            *[Action("Follow the leader", ("f",), partial(self._drive, "leader"))] * leader,
            *[Action("Home", ("h",), self._home)] * (not previewing),
            Action("Instruction", ("n",), self._reword, text=plan.task.instruction),
            Action("Strategy", ("y",), self._pick_candidate),
            *[Action("Condition", ("d",), self._pick_condition)] * (len(self._tasks) > 1),
            *[replace(preview, role="chosen") if previewing else preview] * (not self._locked),
            *self._selection.actions(),
            QUIT,
        )
        facts = {
            "Instruction": plan.task.instruction,
            "Condition": plan.task.condition,
            "Chunks": candidates.timing(plan.candidate),
            **candidates.by_verdict(),
            "Last run": self._last_run,
        }
        view = self._view("debug", "Holding")
        shown = tuple(fact for fact in facts.items() if fact[1])
        return replace(view, actions=actions, tone="still", notice=self._notice, facts=shown)

    def _view(self, screen: str, headline: str) -> View:
        return View(
            screen,
            f"Debug {self._plan.candidate}" + ", preview only" * self._previewing,
            headline,
            tone="moving",
            pictures=self._monitor.pictures,
            plots=self._monitor.plots,
        )

    def _run(self) -> None:
        rollout = Rollout(self._post, self._plan, self._view("run", "Running"))

        def pilot(plan: Plan, recorder: Recorder) -> Pilot:
            options = self._post.options
            takeover = Takeover(self._post.station.autopilot(plan, recorder))
            subgoals = self._post.station.design.candidates[plan.candidate].control.subgoals
            rollout.controls += [Pause(takeover, rewords=not subgoals), self._selection]
            rollout.assisted(takeover, options.teleop.source or "keyboard", self._selection)
            return takeover

        self._record(rollout, pilot)

    def _step(self) -> None:
        station, link = self._post.station, self._post.station.links[self._plan.candidate]
        stepper = Stepper(station.robot, link.settings.rate_hz, self._post.joints)
        rollout = Rollout(self._post, self._plan, self._view("step", "Step mode"), free=True)
        rollout.controls += [stepper, self._selection]
        rollout.flags.append("stepped")

        def pilot(plan: Plan, recorder: Recorder) -> Pilot:
            link.reset(plan.seed)
            return Autopilot(link, stepper, station.guard, recorder, plan.task.instruction)

        before, self._monitor.preview = self._monitor.preview, stepper.pose
        self._record(rollout, pilot)
        self._monitor.preview = before

    def _record(self, rollout: Rollout, pilot: Callable[[Plan, Recorder], Pilot]) -> None:
        self._post.store.check_room()
        trial = rollout.record(self._campaign, pilot, self._monitor.tap)
        if self._previewing:
            self._campaign.log("voided", trial=trial.number, cause=PREVIEW, by="eva")
        self._candidates.measure(trial)
        self._plan = replace(self._plan, seed=draw(trial.number))
        self._notice = trial.error or ""
        figures = (f"{trial.metrics[key]} {key.replace('_', ' ')}" for key in _FIGURES)
        ending = f"{ENDINGS[trial.ending]} after {trial.duration_s:.1f} s"
        self._last_run = ", ".join([f"{trial.number}. {ending}", *figures])

    def _drive(self, source: str) -> None:
        rate_hz = self._post.station.design.candidates[self._plan.candidate].command_hz
        teleop = make_teleop(self._post, source, self._post.options.teleop.mode, rate_hz)
        rollout = Rollout(self._post, self._plan, self._view("jog", "You are driving"), free=True)
        rollout.controls += keys_of(teleop, self._selection)
        self._notice = rollout.drive(teleop, self._monitor.tap(Unrecorded()))

    def _home(self) -> None:
        self._plan = replace(self._plan, scene_seed=self._plan.scene_seed + 1)
        self._notice = self._post.home(self._plan, "Debug")

    def _reword(self, text: str) -> None:
        task = self._plan.task.model_copy(update={"instruction": text})
        self._plan = replace(self._plan, task=task) if text else self._plan

    def _pick_candidate(self) -> None:
        verdicts = self._candidates.verdicts
        names = {f"{name}: {verdicts[name]}": name for name in self._candidates.usable}
        if picked := self._post.pick("Debug", "Which is to drive?", names):
            self._plan = replace(self._plan, candidate=names[picked])
            self._monitor.candidate = names[picked]

    def _pick_condition(self) -> None:
        if picked := self._post.pick("Debug", "Which condition? Then home", self._tasks):
            self._plan = replace(self._plan, task=self._tasks[picked])

    def _toggle_preview(self) -> None:
        """The preview has a deployment of its own, so its commands never become the robot's."""
        station = self._post.station
        muted = Deployment(Muted(station.transport), station.guard, station.clock)
        station.deployment = self._live if self._previewing else muted
        self._monitor.preview = self._monitor.command if self._previewing else None
