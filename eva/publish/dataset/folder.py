"""An export's folder. It changes only once the new dataset is whole, and never loses an edit."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from eva.core.errors import EvaError, InputError
from eva.publish.dataset.formats import CARD, ORIGIN, OWN_FILE
from eva.store.locks import locked

SCRATCH = ".unfinished"
MANIFEST = "meta/eva_files.jsonl"
PARTS = ("meta", CARD, "data", "videos")  # without `meta`, no reader takes the rest for a dataset


class _Entry(NamedTuple):
    """A line of the manifest: one file, as the export left it."""

    name: str
    size: int
    modified_ns: int
    crc32: int
    source: str | None  # a digest that stands for the file of which it is a copy


class Draft:
    """The folder in which a dataset is written."""

    def __init__(self, root: Path, out: Path) -> None:
        self.root = root
        self._out = out
        self._listed = {entry.name: entry for entry in _manifest(out)}
        self._earlier = {entry.source: entry for entry in self._listed.values() if entry.source}
        self._sources: dict[str, str] = {}
        self._kept: set[str] = set()
        self._make_folder = cache(lambda name: (root / name).mkdir(parents=True, exist_ok=True))

    def copy(self, source: Path, target: Path) -> None:
        """The copy shares nothing with its source. One that the last export made is taken over."""
        status = source.stat()
        identity = repr((source.resolve(), status.st_size, status.st_mtime_ns))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:24]
        self._sources[target.relative_to(self.root).as_posix()] = digest
        if earlier := self._earlier.get(digest):
            link_or_copy(self._out / earlier.name, target)
        else:
            shutil.copyfile(source, target)

    def keep(self, name: str) -> None:
        """Take over a file of the last export, under the same name."""
        self._make_folder(name.rpartition("/")[0])
        link_or_copy(f"{self._out}/{name}", f"{self.root}/{name}")
        self._kept.add(name)

    def write_manifest(self) -> None:
        with (self.root / MANIFEST).open("w", encoding="utf-8") as manifest:
            for name, status in _files(self.root):
                source = self._sources.get(name)
                earlier = self._earlier.get(source) if source else None
                if name in self._kept and (earlier := self._listed.get(name)):
                    source = earlier.source
                crc32 = earlier.crc32 if earlier else _crc32(self.root / name)
                entry = _Entry(name, status.st_size, status.st_mtime_ns, crc32, source)
                manifest.write(f"{json.dumps(entry._asdict())}\n")


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError:  # a disk without links
        shutil.copyfile(source, target)


def check_usable(out: Path) -> None:
    """Refuse a name that the disk cannot take, or a link that leads back to itself."""
    try:
        out.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another folder.") from None


def check_replaceable(out: Path) -> None:
    """Refuse a folder that holds anything but an earlier export, just as it was written."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a new folder.")
    if edit := find_edit(out):
        raise InputError(f"{out} is left as it is: {edit}. Name a new folder, or delete this one.")


def find_edit(out: Path) -> str | None:
    """The first thing in the folder that an export did not leave so."""
    try:
        entries = {entry.name: entry for entry in _manifest(out)}
    except (ValueError, TypeError):
        return f"{MANIFEST} has changed since the export"
    listed = bool(entries)
    for name, status in _files(out):
        if not (name in entries if listed else _is_named_as_ours(out, name)):
            return f"it holds {name}, which no export wrote"
        if _has_changed(out, name, status, entries.pop(name, None)):
            return f"{name} has changed since the export"
    return next((f"{name} has been deleted since the export" for name in entries), None)


def set_aside(out: Path, why: str) -> Path:
    """Move a folder out of the way, and return where it now is."""
    return out.rename(out.with_name(f"{out.name}-{why}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"))


def remove_dataset(out: Path) -> None:
    check_replaceable(out)
    for path in (out / name for name in PARTS):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


@contextmanager
def replacing(out: Path) -> Iterator[Draft]:
    """A new folder appears in one step. One that exists, which may be a mount point, is kept."""
    check_replaceable(out)
    existed = out.exists()
    scratch = out / SCRATCH if existed else out.with_name(f".{out.name}{SCRATCH}")
    try:
        with _claimed(scratch, out):
            draft = Draft(scratch / "new", out)
            draft.root.mkdir()
            yield draft
            draft.write_manifest()
            if existed:
                check_replaceable(out)  # a long export leaves time for an edit
                _move_parts(PARTS, out, scratch)
                _move_parts(PARTS[::-1], draft.root, out)
            else:
                draft.root.rename(out)
    except OSError as error:
        reason = error.strerror or error
        raise EvaError(f"Cannot write {out}: {reason}. Choose another folder.") from error


@contextmanager
def _claimed(scratch: Path, out: Path) -> Iterator[None]:
    """Hold the scratch folder against other exports, and clear what a killed one left in it."""
    scratch.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if not stack.enter_context(locked(scratch / "lock", create=True, wait=False)):
            raise EvaError(f"Another export is writing {out}. Wait for it to end.")
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        for folder in filter(Path.is_dir, list(scratch.iterdir())):
            shutil.rmtree(folder)
        yield


def _move_parts(names: tuple[str, ...], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).replace(target / name)


def _files(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every file's name but the manifest's, and those that a file browser leaves."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name != SCRATCH)
        inside = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        for file in sorted(files):
            if file != ".DS_Store" and (name := inside + file) != MANIFEST:
                yield name, os.lstat(f"{folder}/{file}")


def _manifest(out: Path) -> list[_Entry]:
    lines = (out / MANIFEST).read_bytes().splitlines() if (out / MANIFEST).is_file() else []
    return [_Entry(**entry) for entry in json.loads(b"[%b]" % b",".join(lines))]


def _is_named_as_ours(out: Path, name: str) -> bool:
    """For an export of eva 0.1.0, or one that was killed while its parts were being moved."""
    return bool(OWN_FILE.fullmatch(name)) and ((out / ORIGIN).exists() or (out / SCRATCH).exists())


def _has_changed(out: Path, name: str, status: os.stat_result, entry: _Entry | None) -> bool:
    if entry is None:  # eva 0.1.0 kept no manifest, and wrote ORIGIN last
        return (out / ORIGIN).exists() and status.st_mtime_ns > (out / ORIGIN).stat().st_mtime_ns
    if status.st_size != entry.size:
        return True
    return status.st_mtime_ns != entry.modified_ns and _crc32(out / name) != entry.crc32


def _crc32(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total
