"""A condition's reference picture, and how far the live scene is from it."""

from pathlib import Path

import numpy as np
import PIL.Image

from eva.campaign.locking import reference_path
from eva.core.values import Floats, Image
from eva.design.pictures import read_picture
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import replacing

_COMPARED = (64, 48)  # small enough to average a sensor's noise away
_CHANGE = 24  # of 255 levels


class Reference:
    """It belongs to the robot's first camera."""

    def __init__(self, campaign: Campaign, condition: str) -> None:
        self._campaign = campaign
        self._condition = condition
        self._file = reference_path(campaign, condition)
        self._small: Floats | None = None
        if self._file.exists():
            subject = f"The reference picture of {condition}, {self._file},"
            self._small = _shrunk(read_picture(self._file, subject))

    @property
    def path(self) -> Path | None:
        return None if self._small is None else self._file

    def capture(self, picture: Image, by: str) -> None:
        image = PIL.Image.fromarray(picture)
        with replacing(self._file) as scratch:
            image.save(scratch, "JPEG", quality=92)
        self._small = _shrunk(image)
        self._campaign.log(events.ReferenceCaptured(condition=self._condition, by=by))

    def difference(self, picture: Image) -> float | None:
        """The share of the picture that looks different."""
        if self._small is None:
            return None
        change = abs(_shrunk(PIL.Image.fromarray(picture)) - self._small).max(axis=2)
        return round(float((change > _CHANGE).mean()), 4)


def _shrunk(image: PIL.Image.Image) -> Floats:
    return np.asarray(image.convert("RGB").resize(_COMPARED, PIL.Image.Resampling.BOX), np.float64)
