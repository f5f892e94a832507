"""Locks a design into the store as a campaign, and amends it."""

import secrets
import shutil
from pathlib import Path

from eva.core.draws import draw
from eva.design.locked import Design
from eva.design.protocol_file import dump_protocol
from eva.results.analysis import plan_of
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import replacing
from eva.store.kinds import Kind
from eva.store.store import Store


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


def _next_block(campaign: Campaign) -> int:
    return len(campaign.ledger.blocks) + 1
