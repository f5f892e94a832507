"""Digests of files, and of the user's own code."""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Iterator

MAX_FILES = 20_000  # in a folder; the rest of a larger one is left out
_NOT_THE_USERS = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}")
_LOGS = (".log", ".jsonl", ".lock", ".pyc")


def digest_path(text: str) -> str | None:
    """Of what a file or a folder holds. None for other text, and for a folder that we work in."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111  # pathlib raises on an unknown user
    try:
        if not text or path.resolve() in (Path.cwd(), *Path.cwd().parents):
            return None
        files = sorted(_files_below(path)) if path.is_dir() else [path]
        files = [file for file in files if file.is_file() and file.suffix not in _LOGS]
        digest = hashlib.sha256()
        for file in files:
            digest.update(os.fsencode(file.relative_to(path)))
            with file.open("rb") as stream:
                for block in iter(functools.partial(stream.read, 2**20), b""):
                    digest.update(block)
    except (OSError, ValueError):
        return None
    return digest.hexdigest() if files else None


def digest_code(function: Any) -> str:
    """Of a callable's own body. It shows an edit, and nothing of what the body calls or holds."""
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return hashlib.sha256(repr(_body(code)).encode()).hexdigest()


def _body(code: Any) -> Any:
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_body(constant) for constant in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def _files_below(folder: Path) -> Iterator[Path]:
    count = 0
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(root, name) for name in names if not name.startswith("."))
        if (count := count + len(names)) > MAX_FILES:
            return


def digest_own_modules() -> str:
    """Of the files of all the user's own modules that are loaded."""
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.items()):
        if isinstance(module, ModuleType) and name != "__main__" and _is_own(module):
            digest.update((digest_path(vars(module)["__file__"]) or "").encode())
    return digest.hexdigest()


def _is_own(module: ModuleType) -> bool:
    """Whether it is the user's own work, and not part of Python, a library or eva."""
    file = str(vars(module).get("__file__") or "")
    return bool(file) and "-packages" not in file and not file.startswith(_NOT_THE_USERS)
