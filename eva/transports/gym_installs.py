"""Benchmarks pin versions that clash with eva's and with each other, so each gets a Python."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

from filelock import FileLock

from eva.core.errors import EvaError, InputError, MissingExtra

type Installable = Literal[
    "pusht",
    "aloha",
    "metaworld",
    "libero",
    "gymnasium_robotics",
    "maniskill",
    "robosuite",
    "so101_nexus",
]

PYTHON = "3.12"  # for which the pins were resolved
_PINS = Path(__file__).with_name("pins")
_WHOLE = "eva-installed"  # a file that is written last


def installable() -> list[str]:
    return sorted(path.stem for path in _PINS.glob("*.txt"))


def folder_of(name: str) -> Path:
    """Other pins give another folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "eva", "environments")
    digest = hashlib.sha256((_PINS / f"{name}.txt").read_bytes()).hexdigest()[:8]
    return Path(os.environ.get("EVA_ENVIRONMENTS") or cache).expanduser() / f"{name}-{digest}"


def is_installed(name: str) -> bool:
    return all((folder_of(name) / file).exists() for file in (_WHOLE, "bin/python"))


def installed_python(name: str) -> Path:
    if not is_installed(name):
        raise InputError(f"{name} is not installed. Run `eva env install {name}`.")
    return folder_of(name).absolute() / "bin" / "python"


def install(name: str) -> Path:
    """Return its python. One that is whole is left as it is, and a broken-off one is made anew."""
    try:
        from uv import find_uv_bin
    except ImportError:
        raise MissingExtra("eva env install", "gym") from None
    folder = folder_of(name).absolute()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not is_installed(name):
                shutil.rmtree(folder, ignore_errors=True)
                ours = sys.version.startswith(f"{PYTHON}.")
                uv, pins = find_uv_bin(), _PINS / f"{name}.txt"
                _run(uv, "venv", "--quiet", "--python", sys.executable if ours else PYTHON, folder)
                _run(uv, "pip", "install", "--quiet", "--python", folder, "--no-deps", "-r", pins)
                (folder / _WHOLE).touch()
    except OSError as error:
        raise EvaError(
            f"Cannot install in {folder}: {error.strerror}. Set EVA_ENVIRONMENTS."
        ) from None
    return installed_python(name)


def _run(*command: str | Path) -> None:
    # From another folder, so that uv takes no settings from a project that the user is in.
    if subprocess.run(command, cwd=_PINS.anchor).returncode:
        raise EvaError(
            "uv failed, for the reason above. Run the same command again once it is mended."
        )
