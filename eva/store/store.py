"""The folder that holds campaigns. A campaign that is copied into it just appears."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eva.core.errors import InputError, StoreError
from eva.store.campaign import FORMAT, HEADER, Campaign, line_of
from eva.store.disk import sync, write_json, writing
from eva.store.events import Event, timestamp
from eva.store.kinds import Kind

MIN_FREE_BYTES = 256 * 2**20
DISCARDED = "discarded"  # the folder in which no view looks
ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")


class Store:
    """`root` defaults to $EVA_STORE, else ./eva-runs."""

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or os.environ.get("EVA_STORE") or "eva-runs").expanduser().resolve()
        if os.fsencode(self.root) != str(self.root).encode(errors="replace"):  # DuckDB needs that
            raise InputError(
                f"The store's path, {self.root}, is not UTF-8 in this locale. "
                "Set PYTHONUTF8=1, or choose another folder for the store."
            )

    def campaigns(self) -> list[Campaign]:
        """Newest first, and each once, however often its folder was copied."""
        return self._survey()[0]

    def readable(self, warn: Callable[[str], None]) -> list[Campaign]:
        """The campaigns whose header and log can be read. `warn` is told of the others."""
        whole = []
        for campaign in self.campaigns():
            try:
                campaign.refresh()
                whole.append(campaign)
            except StoreError as error:
                warn(f"Campaign {campaign.id} is left out. {error}")
        return whole

    def copies(self) -> dict[str, Campaign]:
        """For each folder that only copies a campaign of this store, that campaign."""
        return self._survey()[1]

    def discarded(self) -> list[Campaign]:
        headers = sorted(self.root.glob(f"{DISCARDED}/*/{HEADER}"), reverse=True)
        return [Campaign(header.parent, self.root) for header in headers]

    def find(self, key: str | None = None, say: Callable[[str], None] | None = None) -> Campaign:
        """The campaign with this id, or the newest with this name, or the newest of all.

        `say` is told which was taken, if the name fits several.
        """
        campaigns, copies = self._survey()
        if found := matching(campaigns, key):
            if key is not None and len(found) > 1 and say:
                say(f"{len(found)} campaigns are named {key}. This is the newest, {found[0].id}.")
            return found[0]
        if key in copies:
            raise InputError(f"{key} is a copy of {copies[key].id}. Name that campaign instead.")
        if key and (gone := matching(self.discarded(), key)):
            raise InputError(f"{key} is discarded. To undo that: eva discard --undo {gone[0].id}")
        if not campaigns:
            raise InputError(f"{self.root} holds no campaign. Run eva-campaign, or pass --store.")
        newest = ", ".join(campaign.id for campaign in campaigns[:5])
        raise InputError(f"{self.root} holds no campaign {key!r}. The newest are: {newest}.")

    def create(
        self, name: str, kind: Kind, design: dict[str, Any], command: str, log: Iterable[Event] = ()
    ) -> Campaign:
        """Ids sort by age, and differ between machines. It appears with all of `log`, or never."""
        now = datetime.now(UTC)
        suffix = f"{now.microsecond * 256 // 10**6:02x}{secrets.token_hex(2)}"
        campaign = Campaign(self.root / f"{now:%Y%m%d-%H%M%S}-{suffix}")
        with writing(campaign.path):
            (campaign.path / "trials").mkdir(parents=True)
            campaign.log_path.write_bytes(b"".join(map(line_of, log)))
            sync(campaign.log_path)
            sync(self.root)
        header = {
            "format": FORMAT,
            "name": name,
            "kind": kind,
            "created": timestamp(),
            "eva_version": version("eva"),
            "command": command,
            "design": design,
        }
        write_json(campaign.path / HEADER, header)  # last, since it makes the folder a campaign
        return campaign

    def check_room(self) -> None:
        """Refuse to begin a trial that could not be saved."""
        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            free = shutil.disk_usage(self.root).free
        if not os.access(self.root, os.W_OK):
            raise StoreError(f"{self.root} is read-only. Choose another folder for the store.")
        if free < MIN_FREE_BYTES:
            raise StoreError(f"The disk of {self.root} is full ({free >> 20} MB left). Free space.")

    def confide(self, text: str) -> Path:
        """Keep a detail that a blind operator must not see, and say where it is."""
        path = self.root / "problems.log"
        with writing(path):
            self.root.mkdir(parents=True, exist_ok=True)
        with writing(path), path.open("a", encoding="utf-8") as file:
            file.write(f"{timestamp()} {text}\n")
        return path

    def _survey(self) -> tuple[list[Campaign], dict[str, Campaign]]:
        """Headers are read only if some folder's name is no id."""
        folders = [Campaign(header.parent) for header in self.root.glob(f"*/{HEADER}")]
        campaigns = [campaign for campaign in folders if ID.fullmatch(campaign.id)]
        others = [campaign for campaign in folders if not ID.fullmatch(campaign.id)]
        copies = {}
        if others:
            known = {_fingerprint(campaign): campaign for campaign in self.discarded() + campaigns}
            for campaign in sorted(others, key=lambda campaign: (len(campaign.id), campaign.id)):
                if (original := known.setdefault(_fingerprint(campaign), campaign)) is campaign:
                    campaigns.append(campaign)
                else:
                    copies[campaign.id] = original
        return sorted(campaigns, key=_age, reverse=True), copies


def matching(campaigns: list[Campaign], key: str | None) -> list[Campaign]:
    """The one with this id, else those with this name or this end of an id. With no key, all."""
    if found := [campaign for campaign in campaigns if key in (None, campaign.id)]:
        return found
    for campaign in campaigns:
        with suppress(StoreError):  # one damaged header must not hide the other campaigns
            if campaign.name == key:
                found.append(campaign)
    return found or [each for each in campaigns if ID.fullmatch(each.id) and each.id[-6:] == key]


def _fingerprint(campaign: Campaign) -> str:
    """What a copy shares with its original, whatever was logged or renamed since."""
    with suppress(StoreError):
        return json.dumps([campaign.header["created"], campaign.locked_design], sort_keys=True)
    return str(campaign.path)


def _age(campaign: Campaign) -> str:
    """Sorts as ids do."""
    if ID.fullmatch(campaign.id):
        return campaign.id
    with suppress(StoreError):
        created = datetime.fromisoformat(campaign.header["created"])
        return f"{created:%Y%m%d-%H%M%S}-{created.microsecond * 256 // 10**6:02x}{campaign.id}"
    return ""
