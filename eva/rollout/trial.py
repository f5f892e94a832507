"""Turns a planned trial into its files and its record."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eva.core.errors import TrialError
from eva.core.interfaces import (
    NamesTrueState,
    Recorder,
)
from eva.robots.body import recorded_as
from eva.robots.description import Robot
from eva.rollout.cameras import CAMERA_CHANGED
from eva.rollout.environment import StepLabels, with_outcome
from eva.rollout.log import start_trial
from eva.rollout.metrics import summarise
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.runtime.loop import Motion, MotionEnd
from eva.runtime.pilot import Pilot
from eva.runtime.subgoals import PlannerClient, Subgoals
from eva.scoring.judging import Attendant, Judging
from eva.store.campaign import Campaign
from eva.store.events import TrialRecord
from eva.store.ledger import Trial
from eva.store.recorder import TrialRecorder

type MakePilot = Callable[[PlannedTrial, Recorder], Pilot]
type Tap = Callable[[Recorder], Recorder]  # wraps the recorder, to see the rows as they pass


def run_trial(
    rollout: Rollout,
    campaign: Campaign,
    plan: PlannedTrial,
    attendant: Attendant,
    pilot: MakePilot | None = None,
    tap: Tap | None = None,
    time_limit_s: float | None = None,
) -> Trial:
    """Record a trial as the campaign's next. It is durable and in the log when this returns.

    An attendant that keeps the task's time limit itself gives the loop a longer `time_limit_s`.
    """
    cameras = rollout.cameras.note(campaign, plan.task.condition, rollout.deployment.observe)
    number = start_trial(campaign, rollout.design, plan, cameras)
    if time_limit_s:
        plan = replace(plan, task=plan.task.model_copy(update={"time_limit_s": time_limit_s}))
    record = record_trial(rollout, plan, campaign.trial_path(number), attendant, pilot, tap)
    if any(drift.faults for drift in cameras.values()):
        record = record.but(flags=[*record.flags, CAMERA_CHANGED])
    campaign.log(record.numbered(number))
    return campaign.ledger.trials[number]


def record_trial(
    rollout: Rollout,
    plan: PlannedTrial,
    folder: Path,
    attendant: Attendant,
    pilot: MakePilot | None = None,
    tap: Tap | None = None,
) -> TrialRecord:
    """Drive one trial from the ready state. By default its candidate is the pilot."""
    design, planned = rollout.design, plan.task
    plan = replace(plan, task=rollout.worded(planned))
    conventions = _conventions(rollout, plan)
    command_hz, fps = conventions["command_hz"], conventions["fps"]
    judging = Judging(rollout.judge, plan.task, attendant)
    real_time = not rollout.clock.virtual
    filming = rollout.videos.begin(plan, rollout.transport, rollout.candidates.policies)
    filmed, preset = bool(conventions["cameras"]) and not filming.later, design.rig.record.preset
    recorder = TrialRecorder(folder, conventions, preset, real_time=real_time, films=filmed)
    rows, environment = filming.before(recorder), rollout.environment
    labels = StepLabels(rows, environment, filmed=filmed) if environment else None
    try:
        rows = tap(labels or rows) if tap else labels or rows
        driver = (pilot or rollout.candidates.autopilot)(plan, rows)
        driver = _with_subgoals(rollout, driver, plan, attendant)
        if plan.task != planned and not isinstance(driver, Subgoals):  # its words may change
            driver = Subgoals(driver, lambda _: rollout.worded(planned).instruction)
        motion = Motion(driver, judging.watch, plan.task.time_limit_s, command_hz, rows, fps)
        outcome = rollout.deployment.run(motion)
    except TrialError as error:
        outcome = MotionEnd(error.ending, 0.0, str(error))
    finally:
        try:
            if labels:
                labels.flush()
        finally:
            tables = recorder.close()
    record = summarise(outcome, tables, command_hz, design.body, recorder.dropped_frames)
    if recorder.video_error:
        record = record.but(flags=[*record.flags, "video_failed"], video_error=recorder.video_error)
    if plan.task != planned:
        record = record.but(instruction=plan.task.instruction)
    record = judging.scored(filming.finish(record, folder))
    if rollout.environment:
        return with_outcome(rollout.environment, design.rig, plan.task, record)
    return record


def _with_subgoals(
    rollout: Rollout, pilot: Pilot, plan: PlannedTrial, attendant: Attendant
) -> Pilot:
    """Those that an operator steps through are the console's to give."""
    settings, task = rollout.design.candidates[plan.candidate].control.subgoals, plan.task
    if settings is None or settings.source == "operator":
        return pilot
    names = tuple(milestone.name for milestone in task.milestones)
    if settings.source == "planner":
        robot = body if isinstance(body := rollout.design.body, Robot) else None
        client = PlannerClient(settings, robot, rollout.clock, task.instruction, names)
        return Subgoals(pilot, lambda tick: client.poll(tick, len(attendant.marks_s)))
    texts = settings.texts or names
    return Subgoals(pilot, lambda _: texts[min(len(attendant.marks_s), len(texts) - 1)])


def _conventions(rollout: Rollout, plan: PlannedTrial) -> Mapping[str, Any]:
    """What a reader needs to make sense of a trial's tables."""
    body, client = rollout.design.body, rollout.candidates.clients.get(plan.candidate)
    robot = body if isinstance(body, Robot) else None
    groups = {name: robot.groups[name] for name in robot.spans} if robot else {}
    conventions = {
        **recorded_as(body),
        **({} if robot else {"state_names": body.state_names}),
        "units": body.units,
        "groups": {name: [span.start, span.stop] for name, span in body.spans.items()},
        "grippers": {name: dict(g.gripper) for name, g in groups.items() if g.gripper},
        "cameras": body.camera_names if rollout.design.rig.record.video else (),
        "fps": rollout.design.fps(plan.candidate),
        "command_hz": rollout.design.candidates[plan.candidate].command_hz,
    }
    if isinstance(rollout.transport, NamesTrueState):
        conventions["true_state_names"] = rollout.transport.true_state_names()
    if client is None:
        return conventions
    return conventions | {
        "policy_hz": client.settings.rate_hz,
        "actions": client.settings.actions,
        "chunk_columns": client.space.columns,
        "target_columns": client.space.names,
    }
