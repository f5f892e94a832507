"""Chosen trials into a folder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eva.campaign.exported import mark_exported
from eva.core.errors import EvaError, InputError, StoreError
from eva.publish.dataset.card import Origin
from eva.publish.dataset.episode import Episode, read_episode
from eva.publish.dataset.folder import find_edit, remove_dataset, replacing, set_aside
from eva.publish.dataset.selection import Choice, usable
from eva.publish.dataset.writer import DatasetWriter
from eva.results.wording import counted
from eva.store.campaign import Campaign


@dataclass(frozen=True)
class Recipe:
    """How trials are written."""

    version: str = "v3.0"
    cameras: bool = True
    environment: bool = True


@dataclass(frozen=True)
class Exported:
    """What a dataset came to hold."""

    episodes: int
    frames: int
    unscored: int

    def __str__(self) -> str:
        text = f"{counted(self.episodes, 'episode')}, {self.frames} frames"
        if self.unscored:
            text += f"; {self.unscored} not scored yet, marked by eva.scored=false"
        return text


def refresh_dataset(campaign: Campaign, out: Path, warn: Callable[[str], None]) -> None:
    """Bring a campaign's own dataset up to date. One that somebody edited is kept beside it."""
    if edit := find_edit(out):
        warn(f"The edited dataset is now in {set_aside(out)}: {edit}.")
    if chosen := usable(campaign):
        write_dataset(chosen, out, Recipe(), warn)
    else:
        remove_dataset(out)


def write_dataset(
    chosen: list[Choice], out: Path, recipe: Recipe, warn: Callable[[str], None]
) -> Exported:
    """Replace the dataset at `out`. A damaged trial is named to `warn`, and left out."""
    writer, first, unscored = None, "", 0
    campaigns, used = {campaign.id: campaign for campaign, _ in chosen}, set()
    with replacing(out) as draft:
        for episode in read_episodes(chosen, recipe, warn):
            name = "trial {trial} of {campaign}".format_map(episode.facts)
            if writer is None:
                writer = DatasetWriter(draft.root, episode.layout, recipe.version, copy=draft.copy)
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
    mark_exported(chosen)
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


def _way_round(difference: str) -> str:
    if difference.startswith("environment"):
        return ", or pass --no-environment-state"
    return ", or pass --no-cameras" if difference.startswith(("cameras", "size")) else ""
