"""Chosen trials into a folder, which changes only once the new dataset is whole."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from eva.core.errors import EvaError, InputError, StoreError
from eva.publish.dataset.card import Origin
from eva.publish.dataset.episode import Episode, read_episode
from eva.publish.dataset.formats import CARD, ORIGIN, OWN_FILE
from eva.publish.dataset.selection import Choice
from eva.publish.dataset.writer import DatasetWriter

SCRATCH = ".unfinished"
PARTS = ("meta", CARD, "data", "videos")


@dataclass(frozen=True)
class Recipe:
    """How trials are written."""

    version: str = "v3.0"
    cameras: bool = True
    environment: bool = True
    copy: bool = False


@dataclass(frozen=True)
class Exported:
    """What a dataset came to hold."""

    episodes: int
    frames: int
    unscored: int

    def __str__(self) -> str:
        text = f"{self.episodes} episode{'s' * (self.episodes != 1)}, {self.frames} frames"
        if self.unscored:
            text += f"; {self.unscored} not scored yet, marked by eva.scored=false"
        return text


def check_replaceable(out: Path) -> None:
    """Refuse a folder that holds anything but an earlier export."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a new folder.")
    ours = (out / ORIGIN).exists() or (out / SCRATCH).exists()
    for folder, _, files in out.walk():
        for name in ((folder / file).relative_to(out).as_posix() for file in files):
            if not (ours and (OWN_FILE.fullmatch(name) or name.startswith(f"{SCRATCH}/"))):
                raise InputError(f"{out} holds {name}, which no export wrote. Name a new folder.")


def write_dataset(
    chosen: list[Choice], out: Path, recipe: Recipe, warn: Callable[[str], None]
) -> Exported:
    """Replace the dataset at `out`. A damaged trial is named to `warn`, and left out."""
    writer, first, unscored = None, "", 0
    campaigns, used = {campaign.id: campaign for campaign, _ in chosen}, set()
    with _replacing(out) as scratch:
        for episode in read_episodes(chosen, recipe, warn):
            name = "trial {trial} of {campaign}".format_map(episode.facts)
            if writer is None:
                writer = DatasetWriter(scratch, episode.layout, recipe.version, copy=recipe.copy)
                first = name
            if difference := writer.layout.difference(episode.layout):
                raise InputError(
                    f"One dataset cannot hold {first} and {name}: they differ in {difference}. "
                    f"Export them separately{_way_round(difference)}."
                )
            writer.add(episode)
            used.add(episode.facts["campaign"])
            unscored += episode.facts["status"] == "unscored"
        if writer is None:
            raise EvaError(f"None of the {len(chosen)} trials could be read. Restore them.")
        writer.finish()
        origin = Origin(layout=writer.layout).including(campaigns[key] for key in sorted(used))
        origin.write(writer, recipe.version)
    return Exported(writer.episodes, writer.frames, unscored)


def read_episodes(
    chosen: Iterable[Choice], recipe: Recipe, warn: Callable[[str], None]
) -> Iterator[Episode]:
    for campaign, trial in chosen:
        try:
            yield read_episode(
                campaign, trial, cameras=recipe.cameras, environment=recipe.environment
            )
        except StoreError as error:
            warn(f"Trial {trial.number} of {campaign.id} is left out. {error}")


def remove_dataset(out: Path) -> None:
    """Without its `meta`, which goes first, no reader takes what is left for a dataset."""
    for path in (out / name for name in PARTS):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def _way_round(difference: str) -> str:
    if difference.startswith("environment"):
        return ", or pass --no-environment-state"
    return ", or pass --no-cameras" if difference.startswith(("cameras", "size")) else ""


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    scratch, existed = out / SCRATCH, out.exists()
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
        remove_dataset(out)
        for name in reversed(PARTS):
            if (scratch / name).exists():
                (scratch / name).rename(out / name)
    except OSError as error:
        reason = error.strerror or error
        raise EvaError(f"Cannot write {out}: {reason}. Choose another folder.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if not existed:
            with suppress(OSError):  # it stays if it now holds the dataset
                out.rmdir()
