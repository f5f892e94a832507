"""Pushes a campaign's trials into a dataset on the Hugging Face Hub, which others may share."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import batched
from pathlib import Path

from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    disable_progress_bars,
    validate_repo_id,
)

from eva.campaign.display import Display
from eva.campaign.exported import mark_exported
from eva.core.errors import EvaError, InputError
from eva.design.job import HubSettings, Options
from eva.publish import destinations
from eva.publish.dataset.formats import EPISODES, ORIGIN, OWN_FILE, STATS
from eva.publish.dataset.merge import Published, merge
from eva.publish.dataset.selection import usable
from eva.publish.hub.repository import Head, Overtaken, Repository
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.tables import read_parquet

COMMIT_FILES = 100  # as the Hub advises
ATTEMPTS = 4  # when other computers push at the same time
_EPISODE_FILES = ("data/", "videos/")


def check_destination(settings: HubSettings) -> None:
    """Refuse, before any trial, a push that could not work or would be public by accident."""
    repository = _repository(settings, print)
    try:
        repository.check_login()
        head = repository.head()
    except InputError:
        raise
    except EvaError as error:
        raise EvaError(f"{error} Leave hub.repo_id out, and run eva push later.") from error
    if head:
        _check_head(head, settings)


def push(campaign: Campaign, settings: HubSettings, display: Display) -> None:
    """Safe to repeat or kill: readers follow a tag, which moves only once everything is there."""
    repository = _repository(settings, display.warn)
    repository.check_login()
    folder = campaign.views / "push"  # on the store's disk, so that videos are linked
    with campaign.updating("push"), disable_progress_bars():
        for _ in range(ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                with suppress(Overtaken):
                    _push(campaign, repository, settings, folder, display)
                    return
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    raise EvaError(f"Others kept changing {repository.id} during the push.")


def _push(
    campaign: Campaign,
    repository: Repository,
    settings: HubSettings,
    folder: Path,
    display: Display,
) -> None:
    head = repository.head() or repository.create(private=settings.private)
    _check_head(head, settings)

    def fetch(name: str) -> Path:
        return repository.fetch(head.commit, name, folder / "published")

    published = Published(repository.id, fetch) if EPISODES in head.files else None
    root = folder / "merged"
    changes = merge(campaign, published, root, repository.id, display.warn)
    staged = {p.relative_to(root).as_posix(): p for p in sorted(root.rglob("*")) if p.is_file()}
    stale = [
        name  # of a withdrawn episode, or left by a push that was cut short
        for name in head.files
        if name.startswith(_EPISODE_FILES) and OWN_FILE.fullmatch(name)
        if name not in changes.kept and name not in staged
    ]
    files = {name: path for name, path in staged.items() if not head.holds(name, path)}
    if not changes:  # the first figures came from the frames themselves, and are the better ones
        files.pop(STATS, None)
    for path in files.values():  # each video was reopened when its trial was read
        if path.suffix == ".parquet":
            read_parquet(path)
    destinations.remember(campaign, Options(hub=settings))
    title = f"Episodes of {campaign.id}: {changes}"
    commit, files = _send_ahead(repository, head, files, changes.kept, title, display.say)
    if files or stale:
        commit = repository.commit(commit, title, files, stale)
    repository.move_tag(commit)
    mark_exported(usable(campaign))
    destinations.note(campaign, events.Pushed(repo_id=repository.id, commit=commit))
    display.say(f"Pushed to {repository.url} (episodes: {changes}).")


def _send_ahead(
    repository: Repository,
    head: Head,
    files: Mapping[str, Path],
    listed: set[str],
    title: str,
    say: Callable[[str], None],
) -> tuple[str, dict[str, Path]]:
    """Commit in batches the files that no episode refers to yet. Return the head, and the rest."""
    commit, rest = head.commit, dict(files)
    early = [name for name in files if name.startswith(_EPISODE_FILES) and name not in listed]
    if len(files) <= COMMIT_FILES:
        return commit, rest
    if ORIGIN not in head.files:  # it marks the repository as ours, should the push be cut short
        early.insert(0, ORIGIN)
    for names in batched(early, COMMIT_FILES):
        say(f"Uploading to {repository.id}: {len(files) - len(rest)} of {len(files)} files done.")
        commit = repository.commit(commit, f"{title} (part)", {n: rest.pop(n) for n in names})
    return commit, rest


def _repository(settings: HubSettings, say: Callable[[str], None]) -> Repository:
    repo_id = settings.repo_id or ""
    with suppress(HFValidationError):
        validate_repo_id(repo_id)
        if "/" in repo_id:
            return Repository(repo_id, say)
    raise InputError(f"hub.repo_id must read USER/NAME, as in lab/towels, not {repo_id!r:.100}.")


def _check_head(head: Head, settings: HubSettings) -> None:
    if settings.private and not head.private:
        raise InputError(
            f"{settings.repo_id} is public. Name another repository, or say that you mean it: "
            "hub.private=false, or eva push --public."
        )
    parts = (*_EPISODE_FILES, "meta/")
    if ORIGIN not in head.files and any(name.startswith(parts) for name in head.files):
        raise InputError(
            f"{settings.repo_id} holds a dataset that eva did not write. Name another repository."
        )
