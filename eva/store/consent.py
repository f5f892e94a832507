"""The destinations that this user has named for a store.

A campaign's log can come from anyone, and so can a whole store. So the proof lies in the user's
home folder, under a random id that moves with the store.
"""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from eva.core.process import state_folder
from eva.store.disk import replacing, writing
from eva.store.locks import locked

STORE_ID = "store.id"


def give_consent(root: Path, destination: str, address: str) -> None:
    """`destination` is as a log shows it, and `address` is what it takes to get there."""
    if consented_address(root, destination) == address:
        return
    with writing(root / STORE_ID), locked(root / STORE_ID, create=True):
        if not (root / STORE_ID).read_bytes():
            (root / STORE_ID).write_text(secrets.token_hex(16), encoding="ascii")
        proof = _proof(root, destination)
    with replacing(proof) as scratch:
        scratch.touch(0o600)
        scratch.write_text(address, encoding="utf-8")


def consented_address(root: Path, destination: str) -> str | None:
    with suppress(OSError):
        return _proof(root, destination).read_text(encoding="utf-8")
    return None


def _proof(root: Path, destination: str) -> Path:
    digest = hashlib.sha256((root / STORE_ID).read_bytes() + destination.encode())
    return state_folder() / "destinations" / digest.hexdigest()[:32]
