"""The keys of a campaign that runs with nobody there."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from eva.core.settings import Settings


class NightSettings(Settings):
    """`night.*`. Rests and the default limit are for rigs that run in real time."""

    # when an unattended campaign pauses; default: 12 in real time
    hours: PositiveFloat | None = None
    work_minutes: PositiveFloat = 360  # how long the motors work between rests
    rest_minutes: NonNegativeFloat = 20  # how long the motors rest


class StartSettings(Settings):
    """`start.*`: the check before each trial."""

    attempts: int = Field(3, ge=1, le=100)  # how often a reset is tried
    judge: bool = True  # whether the judge looks for success in the scene
    function: str | None = None  # your own check, which is true of a scene that is ready


class NotifySettings(Settings):
    """`notify.*`."""

    url: str | None = None  # an address that gets a POST when the campaign pauses or ends
    format: Literal["json", "text"] = "json"  # use json for Slack's webhooks, and text for ntfy

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("it must start with http:// or https://.")
        return url
