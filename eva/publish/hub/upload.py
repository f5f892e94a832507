"""Pushes a campaign's trials into a dataset on the Hugging Face Hub, which others may share."""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    disable_progress_bars,
    validate_repo_id,
)

from eva.core.display import Display
from eva.core.errors import EvaError, InputError
from eva.design.exported_starts import mark_exported
from eva.design.job import HubSettings, Options
from eva.publish import destinations
from eva.publish.dataset.formats import EPISODES, ORIGIN, OWN_FILE, STATS
from eva.publish.dataset.layout import Layout
from eva.publish.dataset.merge import Changes, Published, merge, read_origin
from eva.publish.dataset.selection import Choices, waiting_note
from eva.publish.hub.repository import HeadCommit, Overtaken, Repository
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.tables import read_parquet

COMMIT_FILES = 99  # the Hub advises under 100
ATTEMPTS = 4  # when other computers push at the same time
_EPISODE_FILES = ("data/", "videos/")


def check_destination(settings: HubSettings, conventions: Mapping[str, Any]) -> None:
    """Refuse, before any trial, a push that could not work or would be public by accident.

    `conventions` has what is known already of the trials' trial.json.
    """
    repository = _repository(settings, print)
    try:
        if repository.check_login() and repository.head() is None:
            return
        head = repository.open(private=settings.private)
        _check_head(head, settings)
        if EPISODES in head.files:
            with TemporaryDirectory() as folder, disable_progress_bars():
                fetch = partial(repository.fetch, head.commit, folder=Path(folder))
                _check_rig(Published(repository.id, fetch), conventions, repository.id)
    except InputError:
        raise
    except EvaError as error:
        raise EvaError(f"{error} Leave hub.repo_id out, and run eva push later.") from error


def push(
    campaign: Campaign,
    settings: HubSettings,
    display: Display,
    choices: Choices | None = None,
    together: Collection[str] = (),
) -> None:
    """Safe to repeat or kill: readers follow a tag, which moves only once everything is there.

    `choices` replace those that the repository remembers, if it holds no campaign but this one
    and those that are pushed `together` with it.
    """
    repository = _repository(settings, display.warn)
    repository.check_login()
    folder = campaign.views / "push"  # on the store's disk, so that videos are linked
    with campaign.updating("push"), disable_progress_bars():
        for _ in range(ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                with suppress(Overtaken):
                    attempt = _Push(campaign, repository, settings, folder, display)
                    attempt.run(attempt.settle(choices, together))
                    return
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    raise EvaError(f"Others kept changing {repository.id} during the push.")


class _Push:
    """One attempt, from the repository's head as it is now."""

    def __init__(
        self,
        campaign: Campaign,
        repository: Repository,
        settings: HubSettings,
        folder: Path,
        display: Display,
    ) -> None:
        self._campaign, self._repository, self._settings = campaign, repository, settings
        self._root, self._display = folder / "merged", display
        self._head = head = repository.open(private=settings.private)
        _check_head(head, settings)
        self._fetch = partial(repository.fetch, head.commit, folder=folder / "published")
        self._published = Published(repository.id, self._fetch) if EPISODES in head.files else None

    def settle(self, given: Choices | None, together: Collection[str]) -> Choices:
        """The choices that this push follows."""
        name, published = self._repository.id, self._published
        known = read_origin(name, self._fetch).choices if ORIGIN in self._head.files else Choices()
        others = published.campaigns - {self._campaign.id, *together} if published else set()
        if given is not None and given != known and others:
            raise InputError(
                f"{name} also holds {', '.join(sorted(others)):.200}, pushed with "
                f"{str(known) or 'no choices'}. To change that, push them all in one command. "
                "Or push to another repository."
            )
        return known if given is None else given

    def run(self, choices: Choices) -> None:
        campaign, repository, root, say = (
            self._campaign,
            self._repository,
            self._root,
            self._display.say,
        )
        changes = merge(campaign, self._published, root, repository.id, self._display.warn, choices)
        staged = {p.relative_to(root).as_posix(): p for p in sorted(root.rglob("*")) if p.is_file()}
        stale = [
            name  # of a withdrawn or renumbered episode, or left by a push that was cut short
            for name in self._head.files
            if name.startswith(_EPISODE_FILES) and OWN_FILE.fullmatch(name)
            if name not in changes.kept and name not in staged
        ]
        files = {name: path for name, path in staged.items() if not self._head.holds(name, path)}
        if (
            not changes
        ):  # the first figures came from the frames themselves, and are the better ones
            files.pop(STATS, None)
        for path in files.values():  # each video was reopened when its trial was read
            if path.suffix == ".parquet":
                read_parquet(path)
        destinations.remember(campaign, Options(hub=self._settings))
        commit = self._send(files, stale, changes)
        if EPISODES in staged:
            repository.move_tag(commit)
            mark_exported(changes.trials)
            destinations.note(campaign, events.Pushed(repo_id=repository.id, commit=commit))
            say(f"Pushed to {repository.url} (episodes: {changes}).")
        else:
            say(f"{campaign.id} has no trial to push yet.")
        if str(choices):
            say(f"Pushes to {repository.id} follow {choices}.")
        if note := waiting_note([campaign], choices.filter):
            say(note)

    def _send(self, files: Mapping[str, Path], stale: list[str], changes: Changes) -> str:
        """Return the last commit. After each, the listed episodes have their files."""
        commit, title = self._head.commit, f"Episodes of {self._campaign.id}: {changes}"
        if len(files) + len(stale) <= COMMIT_FILES:
            return (
                self._repository.commit(commit, title, files, stale) if files or stale else commit
            )
        rest = dict(files)
        early = [n for n in files if n.startswith(_EPISODE_FILES) and n not in changes.kept]
        if ORIGIN not in self._head.files:  # it marks the repository as ours, if we are cut short
            early.insert(0, ORIGIN)
        for names in batched(early, COMMIT_FILES):
            done = len(files) - len(rest)
            self._display.say(
                f"Uploading to {self._repository.id}: {done} of {len(files)} files done."
            )
            commit = self._repository.commit(
                commit, f"{title} (part)", {n: rest.pop(n) for n in names}
            )
        if rest:
            commit = self._repository.commit(commit, title, rest)
        for names in batched(stale, COMMIT_FILES):
            commit = self._repository.commit(commit, "Remove files that no episode uses", {}, names)
        return commit


def _check_rig(published: Published, conventions: Mapping[str, Any], repo_id: str) -> None:
    """The pictures' sizes are not known before the first trial."""
    theirs = published.layout
    cameras = conventions["cameras"] if published.origin.choices.recipe.cameras else ()
    sizes = {name: theirs.cameras.get(name, (0, 0)) for name in cameras}
    ours = Layout(**{**dict(theirs), **conventions, "cameras": sizes})
    if published.campaigns and (difference := ours.difference(theirs)):
        raise InputError(
            f"These trials and the episodes in {repo_id} would differ in {difference}. "
            "Name another repository."
        )


def _repository(settings: HubSettings, say: Callable[[str], None]) -> Repository:
    repo_id = settings.repo_id or ""
    with suppress(HFValidationError):
        validate_repo_id(repo_id)
        if "/" in repo_id:
            return Repository(repo_id, say)
    raise InputError(f"hub.repo_id must read USER/NAME, as in lab/towels, not {repo_id!r:.100}.")


def _check_head(head: HeadCommit, settings: HubSettings) -> None:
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
