"""What every camera showed at one moment. A campaign keeps one as its cameras' reference."""

import hashlib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import PIL.Image
from pydantic import BaseModel, FiniteFloat

from eva.core.errors import StoreError
from eva.core.values import Image
from eva.store.campaign import Campaign
from eva.store.disk import read_json, replacing, write_json
from eva.store.events import CamerasReferenced

EXPORTED = "meta/eva_reference"  # its folder in a dataset
_LISTING = "snapshot.json"


class _Listing(BaseModel):
    cameras: list[str]
    pose: list[FiniteFloat] | None
    fixed: list[str]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The pictures, and where the robot stood."""

    pictures: Mapping[str, Image]
    pose: tuple[float, ...] | None  # the joints that could carry a camera, if they are known
    fixed: tuple[str, ...] = ()  # the cameras that no joint carries

    def carried_rad(self, reference: "Snapshot") -> dict[str, float]:
        """How far the joints may have turned each camera since then."""
        here, there, turned = self.pose, reference.pose, math.inf
        if here is not None and there is not None and len(here) == len(there):
            turned = math.dist(here, there)
        return {name: 0 if name in self.fixed else turned for name in self.pictures}

    def only(self, cameras: Collection[str]) -> Self:
        return replace(self, pictures={k: v for k, v in self.pictures.items() if k in cameras})

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, picture in sorted(self.pictures.items()):
            digest.update(name.encode() + picture.tobytes())
        return digest.hexdigest()[:16]

    def file(self, folder: Path, camera: str) -> Path:
        return folder / f"{list(self.pictures).index(camera)}.png"

    def save(self, folder: Path) -> None:
        for name, picture in self.pictures.items():
            with replacing(self.file(folder, name)) as scratch:
                PIL.Image.fromarray(picture).save(scratch, "PNG", compress_level=1)
        listing = {"cameras": list(self.pictures), "pose": self.pose, "fixed": self.fixed}
        write_json(folder / _LISTING, listing)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            listing, pictures = _Listing.model_validate(read_json(folder / _LISTING)), {}
            for number, name in enumerate(listing.cameras):
                with PIL.Image.open(folder / f"{number}.png", formats=["PNG"]) as image:
                    pictures[name] = np.asarray(image.convert("RGB"))
        except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError, StoreError):
            raise StoreError(
                f"The cameras' reference in {folder} is damaged. Restore it from a copy, "
                "or go without it by reference.check=none."
            ) from None
        pose = None if listing.pose is None else tuple(listing.pose)
        return cls(pictures, pose, tuple(listing.fixed))


def reference_folder(campaign: Campaign, digest: str | None = None) -> Path | None:
    """By default, of the reference that is now in force."""
    if digest is None and (taken := campaign.ledger.of_kind(CamerasReferenced)):
        digest = taken[-1].digest
    return campaign.path / "references" / f"cameras-{digest}" if digest else None


def reference_from(campaign: Campaign, trial: int) -> Path | None:
    """The folder of the reference that was taken as this trial began, if one was."""
    taken = [e for e in campaign.ledger.of_kind(CamerasReferenced) if e.from_trial == trial]
    own = taken and taken[-1].source is None
    return reference_folder(campaign, taken[-1].digest) if own else None


def keep_reference(campaign: Campaign, snapshot: Snapshot, source: str | None) -> None:
    """It is in force from the next trial on. `source` names the demonstrations that it shows."""
    folder = reference_folder(campaign, snapshot.digest)
    assert folder
    snapshot.save(folder)
    trial = len(campaign.ledger.trials) + 1
    campaign.log(CamerasReferenced(digest=snapshot.digest, source=source, from_trial=trial))
