"""Listing, renaming, discarding, removing and pruning campaigns. Their views follow."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eva.core.display import Display
from eva.core.errors import EvaError, InputError, StoreError
from eva.core.text import printable, redact
from eva.publish import destinations
from eva.publish.dataset.earlier import only_copies
from eva.publish.dataset.folder import find_edit, remove_dataset
from eva.publish.pointers import dataset_path, tracked
from eva.publish.sync import Views
from eva.results.results import Results
from eva.store.campaign import HEADER, PRUNED, Campaign
from eva.store.disk import move, read_json, write_json, writing
from eva.store.index import write_index
from eva.store.store import DISCARDED, ID, Store, matching

MAX_NAME = 200


@dataclass(frozen=True)
class Listing:
    """One folder of a store. It gives away no standings, and None stands for unknown."""

    id: str
    state: str  # that of its results, or discarded, copy or damaged
    size_bytes: int
    name: str | None = None
    kind: str | None = None
    created: str | None = None
    progress: str | None = None
    trials: int | None = None
    blocks: int | None = None
    budget: int | None = None
    note: str | None = None


def list_campaigns(store: Store) -> list[Listing]:
    """Newest first, then the discarded ones and the copies."""
    listed = [_listing(campaign) for campaign in store.campaigns() + store.discarded()]
    for path in store.root.glob("*/trials"):  # a campaign gets its header before any trial
        if ID.fullmatch(path.parent.name) and not (path.parent / HEADER).exists():
            listed += [_listing(Campaign(path.parent))] if any(path.glob("*")) else []
    for name, original in store.copies().items():
        copy, note = Campaign(store.root / name), f"It is a copy of {original.id}."
        with suppress(OSError):
            if not original.log_path.read_bytes().startswith(copy.log_path.read_bytes()):
                note += " Its log has lines that the original lacks, and they count nowhere."
        listed.append(Listing(name, "copy", folder_bytes(copy.path), copy.name, note=note))
    return listed


def find_exactly(store: Store, key: str) -> Campaign:
    """For what cannot be undone: a name must fit only one. It may be discarded, or a copy."""
    copies = [Campaign(store.root / name) for name in store.copies() if name == key]
    found = copies or matching(store.campaigns() + store.discarded(), key) or [store.find(key)]
    if len(found) > 1:
        ids = ", ".join(campaign.id for campaign in found[:5])
        raise InputError(f"{len(found)} campaigns are named {key}. Give one's id, such as: {ids}.")
    return found[0]


def rename(campaign: Campaign, name: str, display: Display) -> Campaign:
    """Its id stays, and with it every link and query."""
    name = redact(name.strip())
    if not 0 < len(name) <= MAX_NAME or printable(name) != name:
        raise InputError(f"A campaign's name is one line of 1 to {MAX_NAME} characters.")
    if ID.fullmatch(name):
        raise InputError(f"{name} would be taken for a campaign's id. Choose another name.")
    with campaign.at_rest():
        _ = campaign.header  # refuse one that is damaged, or of a newer format
        write_json(campaign.path / HEADER, read_json(campaign.path / HEADER) | {"name": name})
    renamed = Campaign(campaign.path, campaign.root)
    _update_views(renamed, display)
    return renamed


def discard(campaign: Campaign, display: Display) -> Campaign:
    """Move it to where no view looks. Nothing is deleted, and `restore` brings it back."""
    discarded = _move(campaign, campaign.root / DISCARDED)
    _reindex(campaign, display)
    with suppress(StoreError):  # a damaged campaign can be discarded too
        if tracked(discarded):
            Views(discarded, display).refresh_mlflow()
        if pushed := destinations.last_push(discarded):
            display.warn(f"Its episodes stay in {pushed['repo_id']}, where others may use them.")
    return discarded


def restore(store: Store, key: str, display: Display) -> Campaign:
    """Undo `discard`, for the campaign with this id or the newest with this name."""
    if not (found := matching(store.discarded(), key)):
        raise InputError(f"{store.root} holds no discarded campaign {key!r}. See eva list.")
    if len(found) > 1:
        display.say(f"{len(found)} discarded campaigns are named {key}. This is the newest.")
    restored = _move(found[0], store.root)
    _update_views(restored, display)
    return restored


def remove(campaign: Campaign, display: Display) -> int:
    """Delete it for good, and return the bytes that it took. Safe to repeat after a kill."""
    if not campaign.discarded:
        campaign = discard(campaign, display)
    size = folder_bytes(campaign.path)
    with writing(campaign.path):
        if campaign.path.is_symlink():  # what it leads to belongs to another store
            campaign.path.unlink()
            return 0
        for path in campaign.path.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
        shutil.rmtree(campaign.path)  # the header is among the last, so it is listed until then
    return size


def prune(campaign: Campaign, *, judged: bool = False) -> int:
    """Delete its videos and its own dataset, and return the bytes freed.

    Scores and tables stay. So do a dataset that was edited or has the only copy of a table, and the
    videos of trials that no person has scored, unless a judge has answered and `judged` is set.
    """
    if campaign.path.is_symlink():
        raise InputError(f"{campaign.id} is a link to {campaign.path.resolve()}. Prune it there.")
    with campaign.at_rest(), writing(campaign.path):
        before, trials = folder_bytes(campaign.path), campaign.refresh().trials.values()
        kept = ("unscored",) if judged else ("unscored", "judged")
        done = [t for t in trials if t.ending and (t.status not in kept or t.practice)]
        for trial in done:
            videos = list((files := campaign.trial_path(trial.number)).glob("*.mp4"))
            if videos or (campaign.awaits_video(trial) and files.is_dir()):
                (files / PRUNED).touch()  # first, so that no loss looks like damage
            for video in videos:
                video.unlink()
        dataset = dataset_path(campaign)
        for folder in (dataset, *campaign.views.glob(f"{dataset.name}-*fps")):
            if not find_edit(folder) and not only_copies(campaign, folder, videos=False):
                remove_dataset(folder)
        shutil.rmtree(campaign.views / "push", ignore_errors=True)
        campaign.log_path.touch()  # a page that shows this campaign then stops offering its videos
        return max(0, before - folder_bytes(campaign.path))


def folder_bytes(folder: Path) -> int:
    """A file with several names counts once."""
    sizes = {}
    for parent, _, names in os.walk(folder.resolve()):
        for name in names:
            with suppress(FileNotFoundError):  # a runner is at work
                stat = os.lstat(f"{parent}/{name}")  # making a Path would take as long
                sizes[stat.st_ino] = stat.st_size
    return sum(sizes.values())


def _listing(campaign: Campaign) -> Listing:
    size, name = folder_bytes(campaign.path), None
    try:
        name, results = campaign.name, Results(campaign)
        damage = campaign.damage()
        state: str = "damaged" if damage and not campaign.running else results.state
        return Listing(
            campaign.id,
            "discarded" if campaign.discarded else state,
            size,
            name,
            campaign.kind,
            campaign.header["created"],
            results.progress,
            trials=results.trial_count,
            blocks=len(campaign.ledger.blocks) if results.kind.compared else None,
            budget=results.design.protocol.blocks if results.kind.compared else None,
            note=" ".join(damage) or None,
        )
    except (EvaError, LookupError, TypeError, ValueError) as error:
        state = "discarded" if campaign.discarded else "damaged"
        return Listing(campaign.id, state, size, name, note=str(error))


def _move(campaign: Campaign, parent: Path) -> Campaign:
    target = parent / campaign.id
    with campaign.at_rest(), writing(target):
        if target.exists():
            raise InputError(f"{target} is in the way. Move it elsewhere, or remove it.")
        parent.mkdir(exist_ok=True)
        if campaign.path.is_symlink():  # a relative link would lead nowhere from its new place
            target.symlink_to(campaign.path.resolve())
            campaign.path.unlink()
        else:
            move(campaign.path, target)
    return Campaign(target, campaign.root)


def _reindex(campaign: Campaign, display: Display) -> None:
    try:
        write_index(Store(campaign.root))
    except StoreError as error:
        display.warn(f"The SQL index is not up to date: {error}")


def _update_views(campaign: Campaign, display: Display) -> None:
    """Only those that it has."""
    views = Views(campaign, display)
    views.refresh_index()
    if dataset_path(campaign).exists():
        views.refresh_dataset()
    if tracked(campaign):
        views.refresh_mlflow()
        views.mention_ignored(hub=False)
