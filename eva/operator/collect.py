"""`eva-collect`: demonstrations, recorded by the same loop as trials."""

from dataclasses import replace
from functools import partial

from eva.campaign import locking
from eva.campaign.resuming import as_locked, find_resumable
from eva.core.display import Display
from eva.core.draws import draw
from eva.core.errors import InputError
from eva.core.interfaces import Recorder
from eva.core.values import VOIDS
from eva.design.job import Job
from eva.design.locked import Candidate, Design
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, UNDO, Action, View
from eva.operator.controls import Selection, keys_of
from eva.operator.dialog import QUIT, SURPRISE_S, Dialog, go
from eva.operator.evaluate import confirm
from eva.operator.realignment import ask_to_start
from eva.operator.scorecard import describe_last, note_action
from eva.operator.supervised_run import (
    ENDINGS,
    OPERATOR_DRIVES,
    SupervisedRun,
    make_teleop,
    set_up,
    steps,
)
from eva.operator.unscheduled import unscheduled_campaign
from eva.rollout.plan import PlannedTrial
from eva.rollout.preflight import NO_LEADER, Preflight, show_checks
from eva.runtime.loop import Unrecorded
from eva.runtime.pilot import Pilot
from eva.scoring.scores import score_trial, void_trial
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

DISCARDED = "discarded"  # a void cause


def collect(job: Job, channel: Channel, display: Display) -> Campaign:
    """Record until the target is met or the operator quits. The same command goes on from there."""
    source = job.options.teleop.source or ("leader" if job.design.rig.leader else "keyboard")
    try:
        return _collect(replace(job, design=_driven_by(job.design, source)), channel, display)
    except _NoLeader:
        display.say("The robot's node has no leader arm, so the keyboard drives.")
        return _collect(replace(job, design=_driven_by(job.design, "keyboard")), channel, display)


class _NoLeader(Exception):
    """The transport could have carried one, and the user named no source."""


def _collect(job: Job, channel: Channel, display: Display) -> Campaign:
    target = job.options.episodes or job.design.protocol.blocks
    campaign = find_resumable(job, lambda found: kept(found) < target)
    if campaign and job.options.resume == "auto":
        done = f"{kept(campaign)} of {target} kept"
        question = f"Go on with {campaign.name}, {done}? No starts a new collection."
        campaign = campaign if confirm(channel, question) else None
    if campaign:
        job = as_locked(job, campaign)[0]
    preflight = Preflight(job, campaign)
    with preflight.opened() as rollout:
        dialog = Dialog(channel, rollout, job)
        if "leader" in job.design.candidates and not rollout.has_leader:
            if campaign:  # its episodes are a leader arm's
                raise InputError(NO_LEADER)
            raise _NoLeader
        show_checks(preflight.results, display)
        campaign = campaign or locking.create(
            job.store, job.design, job.name, job.command, job.kind
        )
        with unscheduled_campaign(dialog, campaign, display):
            Collector(dialog, campaign, target).work()
    display.say(f"{kept(campaign)} of {target} demonstrations are kept.")
    return campaign


def kept(campaign: Campaign) -> int:
    """Those that have since been failed with `eva score` do not count."""
    return sum(bool(trial.success) for trial in campaign.refresh().trials.values())


class Collector:
    """A demonstration is a trial whose candidate is the teleoperation source."""

    def __init__(self, dialog: Dialog, campaign: Campaign, target: int) -> None:
        self._dialog = dialog
        self._campaign = campaign
        self._target = target
        self._protocol = Design.of(campaign).protocol
        ((self._source, candidate),) = dialog.rollout.design.candidates.items()
        self._teleop = make_teleop(dialog, self._source, "collect", candidate.command_hz)
        self._keys = keys_of(self._teleop, Selection(dialog.rollout.design.robot))

    def work(self) -> None:
        dialog, campaign = self._dialog, self._campaign
        if (last := campaign.ledger.last) and last.status == "unscored":
            self._review(last, may_home=False)
        agreed = False
        while (count := kept(campaign)) < self._target:
            dialog.store.check_room()
            plan, title = self._plan(count), self._title()
            lost = last and last.ending in VOIDS and f"Episode {last.number} was cut short: void."
            dialog.home_with_consent(plan, title, given=agreed, notice=lost or "")
            ask_to_start(dialog, campaign, plan, title, partial(self._draw_set_up, plan, title))
            view = View("run", title, "Recording: the operator drives", tone="moving")
            run = SupervisedRun(dialog, plan, view)
            run.controls += self._keys
            last = run.record(campaign, self._pilot)
            agreed = last.status == "unscored" and self._review(last, may_home=True)
        campaign.log(events.Finished())
        if agreed:
            dialog.home(plan, title)
        dialog.channel.end(f"All {self._target} episodes are kept", facts=describe_last(campaign))

    def _title(self) -> str:
        number = len(self._campaign.ledger.trials) + 1
        return f"Episode {number} ({kept(self._campaign)} of {self._target} kept)"

    def _plan(self, count: int) -> PlannedTrial:
        """Conditions take turns, so that each gets its share of what is kept."""
        tasks = list(self._protocol.tasks().values())
        seed = draw(self._protocol.seed, "demonstration", len(self._campaign.ledger.trials))
        return PlannedTrial(None, self._source, tasks[count % len(tasks)], seed, seed)

    def _pilot(self, plan: PlannedTrial, recorder: Recorder) -> Pilot:
        self._teleop.instruction = plan.task.instruction
        self._teleop.engage()
        return self._teleop

    def _draw_set_up(self, plan: PlannedTrial, title: str) -> View:
        actions = (
            go("Record"),
            Action("Move without recording", ("f",), partial(self._drive, plan, title), moves=True),
            QUIT,
        )
        return replace(set_up(plan.task, title), actions=actions)

    def _drive(self, plan: PlannedTrial, title: str) -> None:
        view = View("jog", title, f"{OPERATOR_DRIVES}, unrecorded", tone="moving")
        run = SupervisedRun(self._dialog, plan, view, free=True)
        run.controls += self._keys
        run.drive(self._teleop, Unrecorded())
        self._dialog.note_place()

    def _review(self, trial: Trial, *, may_home: bool) -> bool:
        """To keep an episode is to pass it. Return whether the operator also agreed to homing."""
        dialog, campaign = self._dialog, self._campaign
        keep, homes = dialog.ask(partial(self._draw_review, trial, may_home))
        if keep:
            score_trial(campaign, trial, len(trial.milestones), dialog.operator)
        else:
            void_trial(campaign, trial, DISCARDED, dialog.operator, also=[DISCARDED])
        return bool(homes)

    def _draw_review(self, trial: Trial, may_home: bool) -> View:
        """An episode that was stopped or refused cannot be kept."""
        homes = may_home and trial.ending == "finished" and not self._dialog.surprise
        home, flags = (
            self._dialog.then_reset if homes else "",
            ", ".join(trial.flags).replace("_", " "),
        )
        pedals = [Action(f"Discard{home}", UNDO, lambda: (False, homes), "main", moves=homes)]
        if trial.ending in ("finished", "timed_out"):
            pedals.append(Action(f"Keep{home}", NEXT, lambda: (True, homes), "main", moves=homes))
        return View(
            "review",
            f"Episode {trial.number}",
            f"{ENDINGS[trial.ending]} after {trial.duration_s:.1f} s",
            (*pedals, note_action(self._dialog, self._campaign, trial), QUIT),
            notice=trial.error or (flags and f"Quality flags: {flags}."),
            facts=(("Note", trial.note),) if trial.note else (),
            steps=steps(self._protocol.tasks()[trial.condition], len(trial.marks_s), trial.marks_s),
            settle_s=View.settle_s if trial.ending == "finished" else SURPRISE_S,
        )


def _driven_by(design: Design, source: str) -> Design:
    """With a person in place of the policies."""
    given = next(iter(design.candidates.values()))
    person = Candidate(
        options={"policy": "teleop", "strategy": source},
        policy={"rate_hz": given.command_hz},
        strategy={},
        control=given.control,
    )
    protocol = design.protocol.model_copy(update={"baseline": None})
    return Design(protocol=protocol, rig=design.rig, candidates={source: person})
