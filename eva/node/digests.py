"""Digests of weights, as files or as the objects that a function holds."""

from __future__ import annotations

import dis
import functools
import hashlib
import inspect
import os
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterator

import numpy as np

MAX_FILES = 20_000  # in a folder; the rest of a larger one is left out
_MAX_DEPTH = 8
_LOGS = (".log", ".jsonl", ".lock", ".pyc")
_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".npy", ".npz", ".pkl", ".onnx", ".h5")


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


def digest_object(value: Any) -> str:
    """Of a callable's code, and of the numbers, arrays and models that it can reach."""
    digest = hashlib.sha256()
    for part in _parts(value, {}, 0):
        digest.update(part)
    return digest.hexdigest()


def _files_below(folder: Path) -> Iterator[Path]:
    count = 0
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(root, name) for name in names if not name.startswith("."))
        if (count := count + len(names)) > MAX_FILES:
            return


def _parts(value: Any, seen: dict[int, Any], depth: int) -> Iterator[bytes]:
    if isinstance(value, (str, Path)) and str(value).endswith(_WEIGHTS):
        yield (digest_path(str(value)) or "").encode()
    elif isinstance(value, (str, bytes, int, float, np.generic)):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield b"" if value.dtype.hasobject else value.tobytes()
    elif hasattr(type(value), "detach"):  # a torch tensor
        yield value.detach().cpu().float().numpy().tobytes()
    elif hasattr(type(value), "__array__"):  # JAX's arrays, and others'
        yield from _parts(np.asarray(value), seen, depth)
    elif id(value) not in seen and depth < _MAX_DEPTH and not isinstance(value, (ModuleType, type)):
        seen[id(value)] = value  # held, so that no other object gets its id
        for inner in _contents(value):
            yield from _parts(inner, seen, depth + 1)


def _contents(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        return _reached_by(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, (list, tuple)):
        return list(value)
    methods = [m for m in vars(type(value)).values() if isinstance(m, FunctionType)]
    if hasattr(type(value), "state_dict"):
        return [value.state_dict()]
    if _is_installed(inspect.getmodule(type(value))):  # a logger, a generator, a connection
        return []
    return [*(method.__code__ for method in methods), getattr(value, "__dict__", None)]


def _reached_by(function: FunctionType) -> list[Any]:
    """Less the variables that it assigns, which are its running state."""
    code = function.__code__
    steps = list(dis.get_instructions(code))
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    variables = inspect.getclosurevars(function)
    reached = dict(variables.nonlocals)
    if not _is_installed(inspect.getmodule(function)):
        reached.update(variables.globals)
    held = [reached[name] for name in sorted(reached) if name not in assigned]
    return [code, function.__defaults__, function.__kwdefaults__, *held]


def _is_installed(module: ModuleType | None) -> bool:
    """Whether it is part of Python or of a library, and not the user's own work."""
    if module is None or module.__name__ == "__main__":
        return False
    file = getattr(module, "__file__", None)
    return not file or "-packages" in file or file.startswith(str(Path(os.__file__).parent))
