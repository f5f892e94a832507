"""Entering trials in a campaign's log, so that a crash loses none."""

import secrets
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from eva.core.drift import Drift
from eva.design.locked import Design
from eva.rollout.metrics import summarise
from eva.rollout.plan import PlannedTrial
from eva.runtime.loop import MotionEnd
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import move, read_json, sync, writing
from eva.store.tables import seal


def log_opening(
    campaign: Campaign, operator: str | None, *, rehearsal: bool, blind: bool = False
) -> None:
    campaign.log(
        events.Opened(
            operator=operator, blind=blind, eva_version=version("eva"), rehearsal=rehearsal
        )
    )


def start_trial(
    campaign: Campaign,
    design: Design,
    plan: PlannedTrial,
    cameras: Mapping[str, Drift] | None = None,
) -> int:
    """Give a trial its number. From here on, a crash leaves a void and not a gap."""
    number, task = len(campaign.ledger.trials) + 1, plan.task
    if (folder := campaign.trial_path(number)).exists():  # the log has lost its end
        with writing(folder):
            (campaign.path / "set-aside").mkdir(exist_ok=True)
            move(folder, campaign.path / "set-aside" / f"{folder.name}-{secrets.token_hex(4)}")
    figures: dict[str, Any] = {"cameras": cameras} if cameras else {}
    campaign.log(
        events.TrialStarted(
            trial=number,
            block=plan.block,
            candidate=plan.candidate,
            options=design.rig.options | design.candidates[plan.candidate].options,
            condition=task.condition,
            instruction=task.instruction,
            milestones=[milestone.name for milestone in task.milestones],
            time_limit_s=task.time_limit_s,
            seed=plan.seed,
            scene_seed=plan.scene_seed,
            practice=plan.block is None and campaign.kind.scheduled,
            **figures,
        )
    )
    return number


def recover(campaign: Campaign) -> int | None:
    """Keep what a trial that was cut short had written, void it, and return its number."""
    trial = campaign.ledger.last
    if trial is None or trial.ending:
        return None
    folder, record = campaign.trial_path(trial.number), events.TrialRecord(ending="interrupted")
    if (folder / "trial.json").exists():
        tables, nominal_hz = seal(folder), read_json(folder / "trial.json")["command_hz"]
        with writing(folder):
            for video in folder.glob("*.mp4"):
                sync(video)
        outcome = MotionEnd(
            "interrupted", max(tables["commands"]["time_s"].to_pylist(), default=0.0)
        )
        record = summarise(outcome, tables, nominal_hz, Design.of(campaign).body)
    campaign.log(record.but(flags=["recovered"]).numbered(trial.number))
    return trial.number
