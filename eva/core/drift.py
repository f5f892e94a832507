"""How a camera differs from its reference, and what a person can do about it."""

from collections.abc import Mapping
from typing import Literal

from eva.core.settings import Settings

type Fault = Literal["moved", "swapped", "dark", "blurred", "unrecognised"]


class Drift(Settings):
    """One camera at one moment. The figures are the picture's, in the camera's own pixels."""

    faults: tuple[Fault, ...] = ()
    large: bool = False  # a trial should not start like this
    unknown: str | None = None  # why it cannot be said whether the camera has moved
    right_px: float | None = None
    down_px: float | None = None
    roll_deg: float | None = None  # clockwise
    zoom: float | None = None  # over 1, things look larger
    brightness: float | None = None  # as a share of the reference's
    blur_px: float | None = None  # the SD of the blur that has been added
    matched: float | None = None  # the share of the reference's edges that were found
    shows: str | None = None  # the camera whose view this one has

    @property
    def finding(self) -> str:
        """What follows the camera's name in a sentence."""
        words = {
            "swapped": f"shows the view of {self.shows}",
            "dark": f"has {self.brightness or 0:.0%} of its reference's light",
            "blurred": "is blurred or covered",
            "unrecognised": "shows nothing of its reference's view",
        }
        if found := [words.get(fault) or self._motion for fault in self.faults]:
            return " and ".join(found)
        return f"is unknown: {self.unknown}" if self.unknown else "is as in its reference"

    @property
    def advice(self) -> str:
        """The finding, and a sentence for each remedy."""
        return " ".join(f"{text}." for text in (self.finding, *self.remedies))

    @property
    def remedies(self) -> list[str]:
        """To turn a camera one way moves its picture the other, so it is turned after the scene."""
        words = {
            "swapped": f"Exchange its cable or address with that of {self.shows}",
            "dark": "Check the lights, the exposure and the lens cap",
            "blurred": "Check the focus, and clean the lens",
            "unrecognised": "Point it as in its reference",
        }
        steps = [words[fault] for fault in self.faults if fault != "moved"]
        if "moved" not in self.faults:
            return steps
        right, down, roll, zoom = self._figures
        moves = [
            (abs(right) / 2, f"Turn it {'right' if right > 0 else 'left'} by {abs(right):.0f} px"),
            (abs(down) / 2, f"Tilt it {'down' if down > 0 else 'up'} by {abs(down):.0f} px"),
            (abs(roll) / 0.2, f"Roll it {'' if roll > 0 else 'anti'}clockwise by {abs(roll):.1f}°"),
            (abs(zoom) / 0.007, f"Move it {'back' if zoom > 0 else 'forward'} by {abs(zoom):.1%}"),
        ]
        return [text for size, text in sorted(moves, reverse=True) if size >= 1] + steps

    @property
    def _figures(self) -> tuple[float, float, float, float]:
        return self.right_px or 0, self.down_px or 0, self.roll_deg or 0, (self.zoom or 1) - 1

    @property
    def _motion(self) -> str:
        right, down, roll, zoom = self._figures
        shift = abs(complex(right, down))
        return f"has moved (shift {shift:.0f} px, roll {abs(roll):.1f}°, zoom {zoom:+z.1%})"


def findings(drifts: Mapping[str, Drift]) -> str:
    """A sentence for each camera that has a fault."""
    return " ".join(f"{name} {drift.finding}." for name, drift in drifts.items() if drift.faults)
