"""Starting and amending a campaign, and entering trials in its log."""

import secrets
import shutil
from pathlib import Path

from eva.campaign.metrics import summarise
from eva.campaign.schedule import PlannedTrial
from eva.core.draws import draw
from eva.design.locked import Design
from eva.design.protocol_file import dump_protocol
from eva.results.analysis import plan_of
from eva.store import events
from eva.store.campaign import Campaign, Kind
from eva.store.disk import move, read_json, replacing, sync, writing
from eva.store.store import Store
from eva.store.tables import seal


def create(store: Store, design: Design, name: str, command: str, kind: Kind) -> Campaign:
    if design.protocol.seed is None:
        design = design.with_protocol(seed=secrets.randbits(31))
    design = design.model_copy(update={"stakes": plan_of(design).best_stakes})
    campaign = store.create(name, kind, design.dump(), command)
    for condition in design.protocol.conditions:
        if condition.picture:
            with replacing(reference_path(campaign, condition.name)) as scratch:
                shutil.copyfile(condition.picture, scratch)
    return campaign


def reference_path(campaign: Campaign, condition: str) -> Path:
    """A condition's reference picture, in whatever format it came. Its name is never a path."""
    return campaign.path / "references" / f"{draw(condition):08x}.picture"


def amend(campaign: Campaign, design: Design) -> list[str]:
    """Log what `design` adds, save the campaign as a protocol, and say what changed."""
    stored, news = Design.of(campaign), []
    if design.protocol.blocks > stored.protocol.blocks:
        campaign.log(events.Extended(blocks=design.protocol.blocks, block=_next_block(campaign)))
        news.append(f"The budget grows from {stored.protocol.blocks} to {design.protocol.blocks}.")
    for name, config in design.dump()["candidates"].items():
        if name not in stored.candidates:
            campaign.log(events.Joined(candidate=name, config=config, block=_next_block(campaign)))
            news.append(f"A candidate joins from block {_next_block(campaign)}.")
    contents = Design.of(campaign).as_protocol()
    for condition in contents.get("conditions", ()):
        if "picture" in condition:
            path = reference_path(campaign, condition["name"])
            condition["picture"] = str(path.relative_to(campaign.path))
    with replacing(campaign.path / "protocol.yaml") as scratch:
        scratch.write_text(dump_protocol(contents), encoding="utf-8")
    return news


def start_trial(campaign: Campaign, design: Design, plan: PlannedTrial) -> int:
    """Give a trial its number. From here on, a crash leaves a void and not a gap."""
    number, task = len(campaign.ledger.trials) + 1, plan.task
    if (folder := campaign.trial_path(number)).exists():  # the log has lost its end
        with writing(folder):
            (campaign.path / "set-aside").mkdir(exist_ok=True)
            move(folder, campaign.path / "set-aside" / f"{folder.name}-{secrets.token_hex(4)}")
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
            practice=plan.block is None and campaign.kind == "campaign",
        )
    )
    return number


def recover(campaign: Campaign) -> int | None:
    """Keep what a trial that was cut short had written, void it, and return its number."""
    trial = campaign.ledger.last
    if trial is None or trial.ending:
        return None
    folder = campaign.trial_path(trial.number)
    facts: dict[str, object] = {"flags": ["recovered"]}
    if (folder / "trial.json").exists():
        tables, nominal_hz = seal(folder), read_json(folder / "trial.json")["command_hz"]
        with writing(folder):
            for video in folder.glob("*.mp4"):
                sync(video)
        facts = summarise(tables, nominal_hz, Design.of(campaign).body)
        times = tables["commands"]["time_s"].to_pylist()
        facts |= {"flags": ["recovered"], "duration_s": max(times, default=0.0)}
    campaign.log(events.TrialEnded(trial=trial.number, ending="interrupted", **facts))
    return trial.number


def _next_block(campaign: Campaign) -> int:
    return len(campaign.ledger.blocks) + 1
