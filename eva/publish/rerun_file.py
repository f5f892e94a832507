"""Trials as one file for Rerun's viewer, with a recording for each."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from eva.core.errors import EvaError, InputError, StoreError
from eva.design.locked import Design
from eva.diagnosis.rerun_extra import NO_ANALYTICS, require_rerun
from eva.publish.dataset.export import Exported
from eva.publish.dataset.selection import Choice
from eva.results.results import Results
from eva.robots.body import Body
from eva.store.campaign import Campaign
from eva.store.disk import read_json, replacing
from eva.store.ledger import Trial
from eva.store.tables import TABLES, read_table


def write_rerun_file(
    chosen: Sequence[Choice], out: Path, progress: Callable[[int, int], None], *, cameras: bool
) -> Exported:
    """It names each trial's candidate, so a blind campaign logs it as a look."""
    require_rerun("eva export --rerun")
    if out.suffix != ".rrd" or out.is_dir():
        raise InputError(f"--rerun writes a file that ends in .rrd, which {out} is not.")
    campaigns = {campaign.id: campaign for campaign, _ in chosen}
    bodies = {key: Design.of(campaign).body for key, campaign in campaigns.items()}
    for results in Results.blind_among(list(campaigns.values())):
        results.unblind("a Rerun recording")
    written = Exported("Rerun")
    with replacing(out.absolute()) as scratch, TemporaryDirectory(dir=out.parent) as folder:
        for campaign, trial in chosen:
            recording = _recording(campaign, trial, bodies[campaign.id], written, cameras=cameras)
            Path(folder, f"{written.episodes:06}.rrd").write_bytes(recording)
            progress(written.episodes, len(chosen))
        _merge(sorted(Path(folder).iterdir()), scratch)
    return written


def _merge(parts: Sequence[Path], out: Path) -> None:
    """Only Rerun's own command puts several recordings in one file."""
    command = [sys.executable, "-m", "rerun_cli", "rrd", "merge", "--output", str(out)]
    merged = subprocess.run(
        [*command, *(part.name for part in parts)],
        cwd=parts[0].parent,
        env={**os.environ, **NO_ANALYTICS},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if merged.returncode:
        raise EvaError(f"Rerun could not join the trials: {merged.stderr.strip()[-300:]}")


def _recording(
    campaign: Campaign, trial: Trial, body: Body, written: Exported, *, cameras: bool
) -> bytes:
    from eva.diagnosis.rerun_log import RerunLog

    folder, log = campaign.trial_path(trial.number), RerunLog(body)
    conventions = read_json(folder / "trial.json")
    tables = {
        name: [row(**values) for values in read_table(folder, name).to_pylist()]
        for row, name in TABLES.items()
    }
    recorded = conventions["cameras"] if cameras else ()
    videos = {name: path for name in recorded if (path := folder / f"{name}.mp4").exists()}
    name = f"{campaign.name}, trial {trial.number}"
    if len(videos) < len(recorded):
        written.notes.append(f"{name} no longer has all of its videos.")
    sink = log.stream.binary_stream()
    log.lay_out(f"{name}: {trial.candidate}", list(videos))
    log.begin(conventions)
    log.add([row for rows in tables.values() for row in rows])
    for camera, path in videos.items():
        try:
            log.video(camera, path, [frame.time_s for frame in tables["frames"]])
        except RuntimeError as error:
            raise StoreError(f"Cannot read {path}: {error}. Pass --no-cameras.") from None
    for milestone, time_s in zip(trial.milestones[: trial.reached], trial.marks_s, strict=False):
        log.say(time_s, f"Milestone: {milestone}")
    score = "no score" if trial.reached is None else f"{trial.reached} of {len(trial.milestones)}"
    log.say(trial.duration_s, f"Ending: {trial.ending}. Milestones: {score}. {trial.error or ''}")
    written.episodes, written.frames = written.episodes + 1, written.frames + len(tables["frames"])
    return bytes(sink.read())
