"""The folder that holds campaigns. A campaign that is copied into it just appears."""

import os
import secrets
import shutil
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eva.core.errors import InputError, StoreError
from eva.store.campaign import FORMAT, HEADER, Campaign, Kind
from eva.store.disk import sync, write_json, writing
from eva.store.events import timestamp

MIN_FREE_BYTES = 256 * 2**20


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
        """Newest first. Nothing in them is read until it is asked for."""
        headers = sorted(self.root.glob(f"*/{HEADER}"), reverse=True)
        return [Campaign(header.parent) for header in headers]

    def find(self, key: str | None = None) -> Campaign:
        """The campaign with this id, or the newest with this name, or the newest of all."""
        campaigns = self.campaigns()
        if not campaigns:
            raise InputError(f"{self.root} holds no campaign. Run eva-campaign, or pass --store.")
        found = next((c for c in campaigns if key in (None, c.id)), None)
        if found := found or next((c for c in campaigns if c.name == key), None):
            return found
        newest = ", ".join(campaign.id for campaign in campaigns[:5])
        raise InputError(f"{self.root} holds no campaign {key!r}. The newest are: {newest}.")

    def create(self, name: str, kind: Kind, design: dict[str, Any], command: str) -> Campaign:
        """Ids sort by age, and differ between machines."""
        now = datetime.now(UTC)
        suffix = f"{now.microsecond * 256 // 10**6:02x}{secrets.token_hex(2)}"
        campaign = Campaign(self.root / f"{now:%Y%m%d-%H%M%S}-{suffix}")
        with writing(campaign.path):
            (campaign.path / "trials").mkdir(parents=True)
            campaign.log_path.touch()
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
        with writing(path), path.open("a", encoding="utf-8") as file:
            file.write(f"{timestamp()} {text}\n")
        return path
