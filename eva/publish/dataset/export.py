"""Chosen trials into a folder, alone or in the form of another dataset."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path

from eva.core.errors import EvaError, InputError, StoreError
from eva.design.exported_starts import mark_exported
from eva.publish.dataset import folder
from eva.publish.dataset.card import Origin
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.earlier import StoredTrials
from eva.publish.dataset.episode import TrialEpisode, identity, read_trial
from eva.publish.dataset.joining import Joining, open_target
from eva.publish.dataset.matching import TargetDataset
from eva.publish.dataset.selection import Choice
from eva.publish.dataset.unchanged import Unchanged
from eva.publish.dataset.units import SAMPLE_EPISODES
from eva.publish.dataset.writer import DatasetWriter
from eva.results.wording import counted
from eva.store.snapshots import EXPORTED, Snapshot, reference_from


@dataclass
class Exported:
    """What a dataset came to hold."""

    version: str
    notes: list[str] = field(default_factory=list)  # what was dropped or changed to fit
    episodes: int = 0
    frames: int = 0
    unscored: int = 0
    included: int = 0  # episodes of the other dataset
    repeated: int = 0  # the trials' episodes that it held already
    corrected: int = 0  # its episodes that were left out, as their labels no longer hold

    def __str__(self) -> str:
        text = f"{counted(self.episodes, 'episode')}, {self.frames} frames"
        if self.included:
            text += f"; {self.episodes - self.included} from the trials"
        if self.repeated:
            text += f", beside {self.repeated} that the dataset held already"
        if self.corrected:
            text += f"; {self.corrected} of the dataset's dropped or replaced, as corrected since"
        if self.unscored:
            text += f"; {self.unscored} not scored yet"
        return text


def write_dataset(
    chosen: list[Choice],
    out: Path,
    recipe: Recipe,
    warn: Callable[[str], None],
    *,
    version: str | None = None,
    target: TargetDataset | None = None,
    stored: StoredTrials | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    unchanged: Unchanged | None = None,
) -> Exported:
    """Replace the dataset at `out`. A damaged trial is named to `warn`, and left out.

    With `stored`, what `out` and the target hold from earlier exports is checked against the store.
    `unchanged` adds the episodes that `out` has already.
    """
    folder.check_usable(out)
    catalog = open_target(target, out) if target else None
    included = catalog if target and target.included else None
    if stored:
        folder.check_replaceable(out)
        stored.check_loses_nothing(out, included)
    episodes = _alike(read_episodes(chosen, recipe, warn), any_rate=target is not None)
    if not (sample := list(islice(episodes, SAMPLE_EPISODES))):
        raise EvaError(f"None of the {len(chosen)} trials gave an episode, so nothing is written.")
    joining = Joining(catalog, target, sample, version) if catalog and target else None
    spec = joining.spec if joining else sample[0].layout.spec(version or "v3.0")
    total = len(chosen) + (sum(1 for _ in included.records()) if included else 0)
    done, held, used = Exported(spec.version), set(), set()
    with folder.replacing(out) as draft, DatasetWriter(draft.root, spec, draft.copy) as writer:
        for episode in joining.included() if joining and included else ():
            if stored and stored.is_corrected(episode.facts):
                done.corrected += 1
                continue
            writer.add(episode, then=partial(progress, writer.episodes + 1, total))
            if episode.facts.get("campaign"):
                held.add(identity(episode.facts))
        done.included = writer.episodes
        for episode in chain(sample, episodes):
            if identity(episode.facts) in held:
                done.repeated += 1
                continue
            if unchanged:
                unchanged.precede(writer, draft, episode.facts["trial"])
            used.add((episode.facts["campaign"], episode.facts["trial"]))
            done.unscored += episode.facts["status"] in ("unscored", "judged")
            advance = partial(progress, done.included + done.repeated + len(used), total)
            writer.add(joining.converted(episode) if joining else episode, then=advance)
        if unchanged:
            unchanged.conclude(writer, draft)
        writer.finish()
        done.notes = joining.notes if joining else []
        written = [(c, trial) for c, trial in chosen if (c.id, trial.number) in used]
        if not done.included:
            _carry_reference(written, sample[0].layout.cameras, draft.root, warn)
        origin = Origin(layout=sample[0].layout, form_of=joining and joining.name, notes=done.notes)
        origin.including(dict.fromkeys(c for c, _ in written), recipe).write(writer, done.included)
    mark_exported(written)
    done.episodes, done.frames = writer.episodes, writer.frames
    return done


def read_episodes(
    chosen: Iterable[Choice], recipe: Recipe, warn: Callable[[str], None]
) -> Iterator[TrialEpisode]:
    for campaign, trial in chosen:
        try:
            episodes, reason = read_trial(campaign, trial, recipe), "Nothing moved in it."
        except StoreError as error:
            episodes, reason = [], str(error)
        if not episodes:
            warn(f"Trial {trial.number} of {campaign.id} is left out. {reason}")
        yield from episodes


def _carry_reference(
    written: list[Choice], cameras: Collection[str], root: Path, warn: Callable[[str], None]
) -> None:
    """It shows nothing that the user has left out: no other trial, and no other camera."""
    folders = (reference_from(campaign, trial.number) for campaign, trial in written)
    if cameras and (folder := next(filter(None, folders), None)):
        try:
            Snapshot.read(folder).only(cameras).save(root / EXPORTED)
        except StoreError:
            warn("The cameras' reference cannot be copied, so the first frames stand for it.")


def _alike(episodes: Iterable[TrialEpisode], *, any_rate: bool) -> Iterator[TrialEpisode]:
    first = None
    for episode in episodes:
        first = first or episode
        layout = episode.layout
        if any_rate:  # each is resampled to the other dataset's
            layout = layout.model_copy(update={"fps": first.layout.fps})
        if difference := first.layout.difference(layout):
            one, other = (
                "trial {trial} of {campaign}".format_map(e.facts) for e in (first, episode)
            )
            raise InputError(
                f"One dataset cannot hold {one} and {other}: they differ in {difference}. "
                f"Export them separately{_way_round(difference)}."
            )
        yield episode


def _way_round(difference: str) -> str:
    if difference.startswith("rate"):
        return ", as with --candidate NAME"
    if difference.startswith("environment"):
        return ", or pass --no-environment-state"
    return ", or pass --no-cameras" if difference.startswith(("cameras", "size")) else ""
