"""Trains `judge=classifier` from trials that have a score."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eva.core.draws import draw
from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.task import Task
from eva.core.values import Floats
from eva.design.locked import Design
from eva.judges.classifier import Encoder, Head, Trained
from eva.scoring.judge_errors import Case, labelled, near_miss_s
from eva.scoring.recordings import read_recording
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


@dataclass(frozen=True)
class _Example:
    """One frame of a trial, and how many milestones had been reached by then."""

    campaign: str
    trial: Trial
    task: Task
    folder: Path
    kind: str  # start, or one of a `Case`'s
    until_s: float
    reached: int

    @property
    def block(self) -> tuple[str, int]:
        return self.campaign, self.trial.block or 0


def train(
    campaigns: Sequence[Campaign],
    encoder: Callable[[], Encoder],
    camera: str | None,
    hold_out: float,
    before_s: float,
) -> tuple[Trained, list[Case]]:
    """The classifier, and its answers on the share of the blocks that it was not shown."""
    camera = _camera(campaigns, camera)
    examples = [each for campaign in campaigns for each in _examples(campaign, camera, before_s)]
    blocks = sorted({each.block for each in examples if each.trial.block}, key=draw)
    held = set(blocks[: math.floor(hold_out * len(blocks))])
    by_task = defaultdict(list)
    for example in examples:
        by_task[example.trial.instruction, *example.trial.milestones].append(example)
    _check_classes([[e for e in group if e.block not in held] for group in by_task.values()])
    heads, cases = [], []
    with closing(encoder()) as encoding:
        for group in by_task.values():
            features = np.array([_encode(encoding, example, camera) for example in group])
            shown = np.array([example.block not in held for example in group])
            reached = np.array([example.reached for example in group])
            heads.append(head := Head.fit(group[0].task, features[shown], reached[shown]))
            cases += [
                Case(each.trial.candidate, each.kind, head.reached(row) == len(head.milestones))
                for each, row in zip(group, features, strict=True)
                if each.block in held and each.kind != "start"
            ]
    learned = defaultdict(list)
    for campaign, block in sorted({example.block for example in examples} - held):
        learned[campaign].append(block)
    name, revision = encoding.name, encoding.source.commit
    trained = Trained(encoder=name, revision=revision, camera=camera, heads=heads, blocks=learned)
    return trained, cases


def _examples(campaign: Campaign, camera: str, before_s: float) -> Iterator[_Example]:
    """Each trial's first and last frames. A near miss keeps the arm's pose from being the clue."""
    tasks = Design.of(campaign).protocol.tasks()
    for trial in labelled(campaign):
        folder, reached = campaign.trial_path(trial.number), trial.reached or 0
        if not (trial.metrics.get("frames") and (folder / f"{camera}.mp4").exists()):
            continue
        kind = "success" if reached == len(trial.milestones) else "failure"
        moments = [("start", 0.0, 0), (kind, math.inf, reached)]
        if until_s := near_miss_s(trial, before_s):
            moments.append(("near miss", until_s, sum(mark <= until_s for mark in trial.marks_s)))
        task = tasks[trial.condition].model_copy(update={"instruction": trial.instruction})
        yield from (_Example(campaign.id, trial, task, folder, *moment) for moment in moments)


def _camera(campaigns: Sequence[Campaign], wanted: str | None) -> str:
    known = list(Design.of(campaigns[0]).body.camera_names)
    if (camera := wanted or next(iter(known), "")) not in known:
        raise InputError(f"--camera {camera} is none of this rig's. {choices(camera, known)}")
    return camera


def _check_classes(tasks: Sequence[Sequence[_Example]]) -> None:
    if not tasks:
        raise InputError("No trial has both a video and a score. Score some with eva score --web.")
    for examples in tasks:
        for kind in ("success", "failure"):
            if not any(example.kind == kind for example in examples):
                task = f" of {examples[0].trial.instruction!r}" if examples else ""
                raise InputError(
                    f"There is no {kind}{task} to learn from. Score more trials, "
                    "or lower --hold-out."
                )


def _encode(encoder: Encoder, example: _Example, camera: str) -> Floats:
    recording = read_recording(example.folder, example.task, 1, [camera], example.until_s)
    return encoder.encode(recording.pictures[camera][-1])
