"""Is this still the rig that the policy was trained on? Its cameras are asked before each trial."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eva.core.drift import Drift
from eva.core.errors import InputError, Paused, TrialError
from eva.core.settings import choices
from eva.core.values import Floats, Observation
from eva.design.job import ReferenceSettings
from eva.design.locked import Design
from eva.episodes.names import STATE, camera_of
from eva.robots.description import Robot
from eva.runtime.deployment import Deployment
from eva.runtime.worker import Worker
from eva.stats.cameras import compare_cameras
from eva.store.campaign import Campaign
from eva.store.events import CamerasReferenced
from eva.store.snapshots import EXPORTED, Snapshot, keep_reference, reference_folder
from eva.store.store import Store

CAMERA_CHANGED = "camera_changed"  # a flag
_LOOKS, _BETWEEN_LOOKS_S = 3, 1.0
_FAMILIAR_AFTER = 3  # trials of a condition in which a camera was found in place


@dataclass(frozen=True)
class Look:
    """The cameras at one moment, beside their reference."""

    snapshot: Snapshot
    drifts: Mapping[str, Drift]  # empty while there is no reference
    stopping: Mapping[str, Drift]  # those with which no trial should start


class CameraWatch:
    """The reference is the demonstrations' if the user names them, or else the first trial's."""

    def __init__(self, design: Design, settings: ReferenceSettings) -> None:
        self._body, self._settings = design.body, settings
        real = not (design.rig.simulated or design.rig.recorded)
        self.active = real and bool(self._body.camera_names) and settings.check != "none"
        if settings.named and not self.active and settings.check != "none":
            raise InputError(f"{settings.named} needs a real rig that has a camera. Remove it.")
        self.source: str | None = None  # the demonstrations that were named
        self._named: Snapshot | None = None
        self._held: tuple[Path, Snapshot] | None = None
        self._accepted: Snapshot | None = None
        self._cleared: Look | None = None
        self._worker: Worker | None = None

    def load(self, store: Store) -> None:
        """Read the demonstrations' reference, if the user has named them."""
        settings = self._settings
        if not (self.active and settings.named):
            return
        if settings.path is not None:
            self.source, found = self._from_dataset(settings.path)
        else:
            collection = store.find(settings.campaign)
            if not (folder := reference_folder(collection)):
                raise InputError(
                    f"reference.campaign: {collection.id} kept no reference of its cameras. "
                    "Export it, and name the dataset as reference.path."
                )
            self.source, found = collection.id, Snapshot.read(folder)
        pairs = self._pairs(found.pictures)
        pictures = {name: found.pictures[theirs] for name, theirs in pairs.items()}
        self._named = Snapshot(pictures, found.pose, self._fixed)

    def reference(self, campaign: Campaign | None) -> Snapshot | None:
        if self._named or not (campaign and (folder := reference_folder(campaign))):
            return self._named
        if not self._held or self._held[0] != folder:
            self._held = folder, Snapshot.read(folder)
        return self._held[1]

    def look(
        self, observation: Observation, campaign: Campaign | None, condition: str | None = None
    ) -> Future[Look]:
        """The comparison runs on a thread of its own."""
        pictures = {name: observation.images[name] for name in self._body.camera_names}
        snapshot = Snapshot(pictures, self._pose(observation.joints), self._fixed)
        familiar = _familiar(campaign, condition) if campaign else []
        self._worker = self._worker or Worker("cameras")
        reference = self.reference(campaign)
        return self._worker.submit(partial(self._compare, reference, snapshot, familiar))

    def require(self, campaign: Campaign, condition: str, deployment: Deployment) -> None:
        """With nobody there: return if the next trial may start, or raise Paused."""
        if not self.active:
            return
        for looks in range(_LOOKS):  # somebody may be walking past
            if looks:
                deployment.clock.sleep_until(deployment.clock.now() + _BETWEEN_LOOKS_S)
            try:
                look = self.look(deployment.observe(), campaign, condition).result()
            except TrialError as error:
                raise Paused(str(error)) from None
            if not look.stopping:
                self.clear(look)
                return
        self.keep(campaign)
        problems = " ".join(f"{name} {drift.advice}" for name, drift in look.stopping.items())
        raise Paused(f"{problems} If that is meant, go on with reference.check=flag.")

    def clear(self, look: Look) -> None:
        """The next trial starts from this."""
        self._cleared = look

    def accept(self, look: Look) -> None:
        """Trials are still flagged, but no longer stopped while the cameras stay like this."""
        self._accepted = look.snapshot

    def follows_demonstrations(self, campaign: Campaign) -> bool:
        taken = campaign.ledger.of_kind(CamerasReferenced)
        return bool(self._named or (taken and taken[-1].source))

    def keep(self, campaign: Campaign) -> None:
        """Copy the named reference into the campaign, which then needs the name no more."""
        if self._named and reference_folder(campaign) != reference_folder(
            campaign, self._named.digest
        ):
            keep_reference(campaign, self._named, self.source)

    def note(
        self, campaign: Campaign, condition: str, observe: Callable[[], Observation]
    ) -> Mapping[str, Drift]:
        """The figures of the trial that now starts. The first becomes the reference."""
        look, self._cleared = self._cleared, None
        if not self.active:
            return {}
        try:
            look = look or self.look(observe(), campaign, condition).result()
        except TrialError:  # the trial meets the same fault, and records it
            return {}
        self.keep(campaign)
        if self.reference(campaign) is None:
            keep_reference(campaign, look.snapshot, None)
        return look.drifts

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _compare(self, reference: Snapshot | None, now: Snapshot, familiar: list[str]) -> Look:
        if reference is None:
            return Look(now, {}, {})
        carried = now.carried_rad(reference)
        drifts = compare_cameras(reference.pictures, now.pictures, carried, familiar)
        stops = self._settings.check == "stop"
        large = {name: drift for name, drift in drifts.items() if drift.large and stops}
        if large and (accepted := self._accepted):
            carried = now.carried_rad(accepted)
            since = compare_cameras(accepted.pictures, now.only(large).pictures, carried, familiar)
            large = {name: drift for name, drift in large.items() if since[name].large}
        return Look(now, drifts, large)

    @property
    def _fixed(self) -> tuple[str, ...]:
        cameras = self._body.cameras if isinstance(self._body, Robot) else {}
        return tuple(name for name, camera in cameras.items() if camera.fixed)

    def _pose(self, joints: Floats) -> tuple[float, ...]:
        body = self._body
        return tuple((joints[body.posed] if isinstance(body, Robot) else joints).tolist())

    def _pairs(self, theirs: Collection[str]) -> dict[str, str]:
        """The demonstrations' camera for each of the robot's that is to be checked."""
        settings, cameras = self._settings, list(self._body.camera_names)
        for name in settings.cameras.keys() - cameras:
            raise InputError(f"reference.cameras.{name} is no camera. {choices(name, cameras)}")
        given = {name: settings.cameras.get(name, name) for name in cameras}
        pairs = {name: camera_of(other) for name, other in given.items() if other is not None}
        for name, other in pairs.items():
            if other not in theirs:
                raise InputError(
                    f"{settings.named} has the cameras [{', '.join(theirs)}], and no {other}. "
                    f"Set reference.cameras.{name} to one of them, or to null."
                )
        return pairs

    def _from_dataset(self, path: str) -> tuple[str, Snapshot]:
        """What an export of eva's carries, or else an episode's first frame."""
        from eva.episodes.dataset import Episode

        settings, body = self._settings, self._body
        episode = Episode(path, settings.revision, settings.episode or 0, "reference")
        if settings.episode is None and (carried := episode.source.root / EXPORTED).is_dir():
            return episode.source.public_name, Snapshot.read(carried)
        keys, pictures = {camera_of(key): key for key in episode.cameras}, {}
        for name in self._pairs(keys).values():
            with closing(episode.reel(keys[name])) as reel:
                pictures[name] = reel.picture(0)
        pose, column = None, settings.state_column
        if isinstance(body, Robot) and (column or STATE in episode.columns):
            state = episode.vectors(column or STATE, "state_column", body.width if column else None)
            pose = self._pose(body.from_native(state[0])) if len(state[0]) == body.width else None
        return episode.source.public_name, Snapshot(pictures, pose)


def _familiar(campaign: Campaign, condition: str | None) -> list[str]:
    trials = (trial for trial in campaign.ledger.trials.values() if trial.condition == condition)
    found = Counter(
        name for trial in trials for name, drift in trial.cameras.items() if drift.zoom is not None
    )
    return [name for name, count in found.items() if count >= _FAMILIAR_AFTER]
