"""`policy.perturb`: a change to what the policy is sent. The guard and the record get the truth."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.values import Floats, Frame, Image, Request
from eva.node.pictures import LazyPictures

type Alter = Callable[[Request], Request]

FORMS = (
    "none, blank:CAMERA, freeze:CAMERA, shift:CAMERA:PIXELS, dim:CAMERA:SHARE, reword:TEXT, "
    "drop_instruction and offset:COLUMN:AMOUNT"
)


@dataclass(frozen=True)
class Perturbation:
    """One that has been checked against the rig. This one changes nothing."""

    def begin(self) -> Alter:
        """For one trial."""
        return lambda request: request


@dataclass(frozen=True)
class _Words(Perturbation):
    text: str

    def begin(self) -> Alter:
        return lambda request: replace(_with_frames(request, lambda f: f), instruction=self.text)


@dataclass(frozen=True)
class _Offset(Perturbation):
    amounts: Floats

    def begin(self) -> Alter:
        return partial(_with_frames, change=lambda f: replace(f, state=f.state + self.amounts))


@dataclass(frozen=True)
class _Camera(Perturbation):
    camera: str
    change: Callable[[Image], Image] | None  # None repeats the trial's first picture

    def begin(self) -> Alter:
        first: list[Image] = []

        def look_up(frame: Frame, camera: str) -> Image:
            if camera != self.camera:
                return frame.images[camera]
            return self.change(frame.images[camera]) if self.change else first[0].copy()

        def changed(frame: Frame) -> Frame:
            if not (self.change or first):
                first.append(frame.images[self.camera])
            return replace(frame, images=LazyPictures(frame.images, partial(look_up, frame)))

        return partial(_with_frames, change=changed)


def read_perturbation(
    text: str | None, cameras: Sequence[str], columns: Sequence[str]
) -> Perturbation:
    """`columns` are those of the state that the policy is sent."""
    try:
        return _parsed(text or "none", cameras, columns)
    except InputError as error:
        raise InputError(f"policy.perturb={text}: {error}") from None


def _parsed(text: str, cameras: Sequence[str], columns: Sequence[str]) -> Perturbation:
    kind, _, rest = text.partition(":")
    name, _, last = rest.rpartition(":")
    match kind:
        case "none" if not rest:
            return Perturbation()
        case "drop_instruction" if not rest:
            return _Words("")
        case "reword" if rest.strip():
            return _Words(rest.strip())
        case "blank" | "freeze" if rest:
            change = np.zeros_like if kind == "blank" else None
            return _Camera(_known(rest, "camera", cameras), change)
        case "shift" if name:
            pixels = _amount(last, float.is_integer, "whole pixels to the right, such as 20")
            return _Camera(_known(name, "camera", cameras), partial(_shifted, int(pixels)))
        case "dim" if name:
            share = _amount(last, lambda n: 0 < n < 1, "the share of light to leave, such as 0.3")
            return _Camera(_known(name, "camera", cameras), partial(_dimmed, share))
        case "offset" if name:
            size = _amount(last, math.isfinite, "an amount in the policy's units, such as 0.05")
            column = _known(name, "column of the policy's state", columns)
            return _Offset(size * (np.array(columns) == column))
    raise InputError(f"the forms are {FORMS}.")


def _known(name: str, what: str, valid: Sequence[str]) -> str:
    if name not in valid:
        raise InputError(f"{name} is no {what}. {choices(name, [*valid])}")
    return name


def _amount(word: str, fits: Callable[[float], bool], wanted: str) -> float:
    with suppress(ValueError):
        if (number := float(word)) and fits(number):
            return number
    raise InputError(f"it must end in {wanted}.")


def _with_frames(request: Request, change: Callable[[Frame], Frame]) -> Request:
    """`raw` is withheld, since it holds the true pictures, state and words."""
    frame, *history = (replace(change(f), raw=None) for f in (request.frame, *request.history))
    return replace(request, frame=frame, history=tuple(history))


def _shifted(pixels: int, image: Image) -> Image:
    """The edge is repeated into the gap, as a black bar would be a change of its own."""
    return image.take(np.arange(image.shape[1]) - pixels, axis=1, mode="clip")


def _dimmed(share: float, image: Image) -> Image:
    return np.asarray(image * share, np.uint8)
