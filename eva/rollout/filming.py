"""Draws the videos that were left for later, into their trials' folders."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from eva.core.display import Display
from eva.core.errors import EvaError
from eva.core.settings import check
from eva.design.locked import TRANSPORT_CONTEXT, Design
from eva.rollout.replaying import Diverged, EpisodeRepeater, digest_of
from eva.store.campaign import Campaign
from eva.store.consent import consented_address, give_consent
from eva.store.disk import read_json, replacing, write_json, writing
from eva.store.ledger import Trial
from eva.store.locks import locked
from eva.store.video import VideoWriter


class NotFilmed(EvaError):
    """A video that was left for later cannot be drawn."""


def allow_filming(campaign: Campaign) -> None:
    """Filming runs the code that a campaign names, and a campaign can come from anyone."""
    give_consent(campaign.root, _consent_key(campaign), str(Path.cwd()))


def film_chosen(chosen: Iterable[tuple[Campaign, Trial]]) -> None:
    """For a command that needs these trials' videos. It shows its progress, if it takes long."""
    by_campaign: dict[Campaign, list[Trial]] = {}
    for campaign, trial in chosen:
        by_campaign.setdefault(campaign, []).append(trial)
    for campaign, trials in by_campaign.items():
        with Display.on_stderr().counting("Trials filmed") as advance:
            film_trials(campaign, trials, advance)


def film_trials(
    campaign: Campaign,
    trials: Iterable[Trial],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """Film those that wait for it, and count them. Raises NotFilmed at the first that fails."""
    if not (waiting := list(filter(campaign.awaits_video, trials))):
        return 0
    if (folder := consented_address(campaign.root, _consent_key(campaign))) is None:
        raise NotFilmed(
            f"Drawing the videos of {campaign.id} runs the code that its rig names, and you have "
            f"not run that for this store. If you trust it: eva film {campaign.id}"
        )
    trial = waiting[0]
    try:
        design = Design.first_of(campaign)
        _check_identity(design)
        with closing(EpisodeRepeater(design)) as repeater:
            alike: set[tuple[str, int, str]] = set()
            for done, trial in enumerate(waiting, 1):
                with writing(campaign.views):
                    campaign.views.mkdir(exist_ok=True)
                    with locked(campaign.views / "film.lock", create=True):
                        if campaign.awaits_video(trial):
                            _film(campaign, design, trial, repeater, alike)
                progress(done, len(waiting))
    except EvaError as error:
        elsewhere = "" if folder == str(Path.cwd()) else f" The campaign was run from {folder}."
        changed = "The environment has changed. " if isinstance(error, Diverged) else ""
        raise NotFilmed(
            f"Trial {trial.number} of {campaign.id} cannot be filmed. {changed}{error}{elsewhere}"
        ) from None
    return len(waiting)


def _film(
    campaign: Campaign,
    design: Design,
    trial: Trial,
    repeater: EpisodeRepeater,
    alike: set[tuple[str, int, str]],
) -> None:
    """No video gets its name until the whole trial has repeated."""
    retake, folder, seed = trial.retake, campaign.trial_path(trial.number), trial.scene_seed
    assert retake and seed is not None
    scene = design.protocol.tasks()[trial.condition].scene
    if (start := (trial.condition, retake.seed, retake.pictures)) not in alike:
        if digest_of(repeater.start(scene, retake.seed)) != retake.pictures:
            raise Diverged("It now draws a start differently, as it may on another computer.")
        alike.add(start)
    fps, preset = read_json(folder / "trial.json")["fps"], design.rig.record.preset
    with ExitStack() as stack:
        writers: dict[str, VideoWriter] = {}
        for pictures in repeater.frames(scene, seed, folder, retake.trace):
            for camera in design.body.camera_names:
                if camera not in writers:
                    scratch = stack.enter_context(replacing(folder / f"{camera}.mp4"))
                    writers[camera] = VideoWriter(scratch, pictures[camera], fps, preset)
                writers[camera].write(pictures[camera])
        described = {camera: writer.close() for camera, writer in writers.items()}
    write_json(folder / "videos.json", described)


def _check_identity(design: Design) -> None:
    cls: Any
    cls, settings = check(design.rig.transport, "transport", TRANSPORT_CONTEXT)
    then: Mapping[str, Any] = design.rig.identity
    now = cls.declare(settings).identity
    if keys := sorted(key for key in {*then, *now} if then.get(key) != now.get(key)):
        changes = (f"{key} was {then.get(key)}, and is {now.get(key)}" for key in keys)
        raise Diverged(f"Restore what differs: {'; '.join(changes):.300}.")


def _consent_key(campaign: Campaign) -> str:
    design = json.dumps(campaign.locked_design, sort_keys=True)
    return f"rig {hashlib.sha256(design.encode()).hexdigest()}"
