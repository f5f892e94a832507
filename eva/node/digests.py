"""Digests of weights, as files or as the objects that a function holds."""

from __future__ import annotations

import dis
import functools
import hashlib
import inspect
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterator

import numpy as np

MAX_FILES = 20_000  # in a folder; the rest of a larger one is left out
_MAX_DEPTH = 12
_NOT_THE_USERS = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}")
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


def digest_own_modules() -> str:
    """Of the files of all the user's own modules that are loaded."""
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.items()):
        if isinstance(module, ModuleType) and name != "__main__" and _is_own(module):
            digest.update((digest_path(vars(module)["__file__"]) or "").encode())
    return digest.hexdigest()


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
    elif id(value) not in seen and depth < _MAX_DEPTH and not isinstance(value, ModuleType):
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
    if isinstance(value, (staticmethod, classmethod, property)):
        return [value.fget if isinstance(value, property) else value.__func__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, type):
        own = (vars(base) for base in value.__mro__ if _is_own(inspect.getmodule(base)))
        items = (item for members in own for item in members.items())
        return [member for name, member in items if name[:2] != "__" or callable(member)]
    if hasattr(type(value), "state_dict"):
        return [value.state_dict(), type(value)]
    if _is_own(inspect.getmodule(type(value))):
        return [type(value), getattr(value, "__dict__", None)]
    # A logger, a generator or a connection is nothing; a cache or a compiler wraps a function.
    return [getattr(value, "__wrapped__", None)] if callable(value) else []


def _reached_by(function: FunctionType) -> list[Any]:
    """Less the variables that it assigns, which are its running state."""
    code = function.__code__
    steps = [step for each in _nested(code) for step in dis.get_instructions(each)]
    names = {name for each in _nested(code) for name in each.co_names}
    reached = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # it has no value yet
            reached[name] = cell.cell_contents
    held: list[Any] = []
    if _is_own(inspect.getmodule(function)):
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        reached.update({k: v for k, v in function.__globals__.items() if k in loaded})
        for step in steps:
            if step.opname == "IMPORT_NAME":  # it may not have run yet, so its files stand for it
                held += _sources(step.argval.partition(".")[0], {*names, *step.argval.split(".")})
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for name in sorted(reached.keys() - assigned):
        held += _named_in(reached[name], names, ())
    return [code, function.__defaults__, function.__kwdefaults__, *held]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _named_in(value: Any, names: set[str], through: tuple[ModuleType, ...]) -> Iterator[Any]:
    """The value, or for a module of the user's, those of its attributes that the code names."""
    if not isinstance(value, ModuleType):
        yield value
    elif value not in through and (_is_own(value) or _is_bare_folder(value)):
        for name in sorted(names & vars(value).keys()):
            yield from _named_in(vars(value)[name], names, (*through, value))


def _sources(module: str, names: set[str], folders: Any = None) -> Iterator[str | None]:
    """Digests of a module of the user's, and of those of its submodules that the code names."""
    spec = PathFinder.find_spec(module, folders) if module else None
    if spec and not (spec.origin and _is_installed(spec.origin)):
        yield spec.origin and digest_path(spec.origin)
        if inner := list(spec.submodule_search_locations or ()):
            for name in sorted(names):
                yield from _sources(name, names - {name}, inner)


def _is_own(module: ModuleType | None) -> bool:
    """Whether it is the user's own work, and not part of Python, a library or eva."""
    if module is None or module.__name__ == "__main__":
        return True
    file = vars(module).get("__file__")
    return bool(file) and not _is_installed(str(file))


def _is_bare_folder(module: ModuleType) -> bool:
    return "__path__" in vars(module) and not vars(module).get("__file__")


def _is_installed(file: str) -> bool:
    return "-packages" in file or file.startswith(_NOT_THE_USERS)
