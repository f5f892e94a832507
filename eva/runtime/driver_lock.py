"""One eva at a time drives a robot. The system frees the lock however its process ends."""

import fcntl
import hashlib
import os
import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from eva.core.errors import EvaError
from eva.core.process import this_process
from eva.core.text import printable, redact

_HOST = re.compile(r"(.*_)?(host|hostname|ip)")
_PLACE = re.compile(r"(.*_)?(port|address|addr|url|uri|endpoint|device|serial|can|interface)")
_held: dict[Path, object] = {}  # the system's locks do not tell one process's threads apart


def configured_devices(settings: Mapping[str, Any]) -> list[str]:
    """Where a transport's settings say that its rig is: each device file, or else one address."""
    hosts, places = [], []
    for key, value in _leaves(settings):
        if _HOST.fullmatch(key):
            hosts.append(_host(value))
        elif _PLACE.fullmatch(key):
            places.append(_spelled_once(value))
    files = [place for place in places if place.startswith("/")]
    return files or ([":".join(hosts + places)] if hosts or places else [])


@contextmanager
def sole_driver(devices: Iterable[str]) -> Iterator[None]:
    """Hold each address or path, for all users of this computer, or say who does."""
    with ExitStack() as stack:
        for key, device in {_spelled_once(device): device for device in devices}.items():
            stack.enter_context(_locked(key, device))
        yield


@contextmanager
def _locked(key: str, device: str) -> Iterator[None]:
    if not key.startswith("/"):  # each network namespace has addresses of its own
        with suppress(OSError):
            key += str(Path("/proc/self/ns/net").readlink())
    # Not TMPDIR, which differs from one user or job to the next.
    folder = Path(os.environ.get("EVA_LOCKS") or "/tmp")
    path = folder / f"eva-driver-{hashlib.sha256(key.encode()).hexdigest()[:32]}.lock"
    if _held.setdefault(path, mine := object()) is not mine:
        raise _taken(device, this_process())
    try:
        with open(_shared_file(path), "r+b", buffering=0) as file:
            try:
                # Unlike flock, this is not kept alive by a child that a policy has forked.
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise _taken(device, file.read(200).decode(errors="replace")) from None
            file.truncate()
            file.write(this_process().encode())
            yield
    finally:
        del _held[path]


def _shared_file(path: Path) -> int:
    """A descriptor. Linux refuses O_CREAT on another user's file in /tmp, so that comes apart."""
    try:
        with suppress(FileExistsError):
            made = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
            os.fchmod(made, 0o666)
            return made
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    except OSError as error:
        raise EvaError(
            f"The robot cannot be locked: {error}. Set EVA_LOCKS to a folder that all can write."
        ) from None


def _taken(device: str, holder: str) -> EvaError:
    return EvaError(
        f"The robot at {redact(device)} is driven by {printable(holder) or 'another eva'}. "
        "End that first."
    )


def _leaves(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Cameras can be shared, so their settings do not count."""
    for key, value in sorted(settings.items()):
        if isinstance(value, Mapping):
            yield from () if "camera" in key else _leaves(value)
        elif value not in (None, ""):
            yield key, str(value)


def _spelled_once(device: str) -> str:
    """The same text for every name of one file or address."""
    if device.startswith("/"):
        return os.path.realpath(device)
    with suppress(ValueError):
        url = urlsplit(device if "://" in device else f"//{device}")
        if url.hostname and (url.port or url.scheme):
            return f"{_host(url.hostname)}:{url.port or ''}{url.path.rstrip('/')}"
    return device


def _host(name: str) -> str:
    try:
        address = socket.gethostbyname(name)
    except (OSError, UnicodeError):
        return "localhost" if name.strip("[]") == "::1" else name.lower()
    with socket.socket() as probe, suppress(OSError):
        probe.bind((address, 0))  # only this computer's own addresses can be bound
        return "localhost"
    return address
