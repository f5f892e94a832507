"""Protocols on disk: plain YAML, never interpolated, in which a name such as `no` stays text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from eva.core.errors import InputError
from eva.core.limits import MAX_PROTOCOL_BYTES
from eva.core.settings import choices
from eva.core.shipped import shipped

TYPED_KEYS = ("scene", "rig", "candidates")  # settings, in which YAML's own types apply
MAX_VALUES = 200_000  # with aliases written out
_TAG = "tag:yaml.org,2002:"
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")  # text to YAML 1.1, as in 1e-3
_OTHER_BASE = re.compile(r"[-+]?(0[\d_]+|[\d_]+:.*)")  # to it, 010 is 8 and 1:30 is 90


class _Dumper(yaml.SafeDumper):
    """Quotes the text that would be read back as a number."""


_Dumper.add_implicit_resolver(f"{_TAG}float", _EXPONENT, list("-+.0123456789"))


@dataclass(frozen=True)
class ProtocolFile:
    """A file's parts, not yet checked."""

    path: Path
    values: dict[str, Any]  # the keys of `Protocol`
    rig: Any
    candidates: Any
    tags: dict[str, Any]


def find_protocol(name: str) -> Path:
    """A path, or a name in ./campaigns, or a built-in one."""
    folders = _folders()
    files = [name, f"{name}.yaml", f"{name}.yml"]
    for path in (Path(name).expanduser(), *(folder / file for folder in folders for file in files)):
        if path.is_file():
            return path
    known = known_protocols()
    raise InputError(f"campaign={name} is no protocol's name or path. {choices(name, known)}")


def known_protocols() -> list[str]:
    return sorted({path.stem for folder in _folders() for path in folder.glob("*.y*ml")})


def read_protocol(path: Path) -> ProtocolFile:
    if not isinstance(values := read_yaml(path), dict):
        raise InputError(f"{path} holds no keys. `eva init` writes an example to start from.")
    rig, candidates = values.pop("rig", None), values.pop("candidates", None)
    if not isinstance(tags := values.pop("tags", None) or {}, dict):
        raise InputError(f"{path}: tags must map each name to a value, such as `step: 1000`.")
    return ProtocolFile(path, values, rig, candidates, tags)


def section(values: Any, keys: Sequence[str], where: str) -> dict[str, Any]:
    """A protocol's settings for its rig or a candidate, each of which starts with one of `keys`."""
    if not isinstance(values := values or {}, dict):
        raise InputError(f"{where} must be a map with the keys {', '.join(keys)}.")
    for key in values:
        if (top := key.split(".")[0]) not in keys:
            raise InputError(f"{where}.{key} is not a known key. {choices(top, list(keys))}")
    return values


def read_yaml(path: Path) -> Any:
    """Any file that a user writes. One past the limits is refused at once."""
    try:
        if path.stat().st_size > MAX_PROTOCOL_BYTES:
            raise InputError(f"{path} is over {MAX_PROTOCOL_BYTES >> 20} MB. Is it the right file?")
        return _load(path)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: {error.problem}. "
            "Indent with spaces, and quote text that holds any of : # { } [ ]."
        ) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text: {error.reason}. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} nests too deeply, or holds an alias within itself.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def dump_protocol(contents: dict[str, Any]) -> str:
    return yaml.dump(
        contents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def _folders() -> tuple[Path, Path]:
    return Path("campaigns"), shipped("campaigns")


def _load(path: Path) -> Any:
    loader = yaml.SafeLoader(path.read_bytes())
    root = loader.get_single_node()
    if root is None:
        return None
    if any(islice(_keep_text(root, path), MAX_VALUES, None)):
        raise InputError(f"{path} has over {MAX_VALUES} values. Use fewer aliases.")
    return loader.construct_document(root)


def _keep_text(node: yaml.Node, path: Path, typed: bool = False) -> Iterator[yaml.Node]:
    """Mark scalars as text, for the model to convert, and refuse repeated keys."""
    yield node
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                line = key.start_mark.line + 1
                raise InputError(f"{path}, line {line}: {name} is given twice. Keep one.")
            seen.add(name)
            if key.tag != f"{_TAG}merge":
                yield from _keep_text(key, path)
            if value.tag != f"{_TAG}null":
                lossy = name in ("label", "policy.label") and value.tag == f"{_TAG}float"
                yield from _keep_text(value, path, (typed or name in TYPED_KEYS) and not lossy)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _keep_text(item, path, typed)
    elif not typed or node.tag == f"{_TAG}timestamp" or _OTHER_BASE.fullmatch(node.value):
        _refuse_cut(node, path)
        node.tag = f"{_TAG}str"
    elif _is_plain(node) and _EXPONENT.match(node.value):
        node.tag = f"{_TAG}float"


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None


def _refuse_cut(node: yaml.Node, path: Path) -> None:
    """`pick up cube #2` would lose its end to a comment."""
    end = node.end_mark
    after = (end.buffer or "")[end.pointer : end.pointer + 3]
    if _is_plain(node) and node.tag == f"{_TAG}str" and re.fullmatch(r" #\d", after):
        raise InputError(
            f"{path}, line {end.line + 1}: the # after {node.value!r:.60} starts a comment. "
            "Quote the text, or put a space after the #."
        )
