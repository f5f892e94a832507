"""Writes the reference pages that come from the code: `python docs/generate.py`.

Commands come from their parsers. A key's meaning is the comment beside or above its field,
which may end with `; default: WORDS`.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
from unittest.mock import patch

import yaml
from pydantic import BaseModel
from typer.main import get_command

from eva.cli.main import JOBS, PROGRAMS, app
from eva.design.compose import GROUPS
from eva.design.job import Options
from eva.design.locked import RecordSettings
from eva.design.sweep import PROTOCOL_KEYS
from eva.runtime.settings import ControlSettings, GuardSettings, PolicySettings

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by docs/generate.py. Edit that, or the code. -->"
SECTIONS: dict[str, type[BaseModel]] = {
    "policy": PolicySettings,
    "control": ControlSettings,
    "guard": GuardSettings,
    "record": RecordSettings,
}
COMMANDS = """\
# Commands

Each command's `--help` explains its flags. These commands and flags keep working in later releases,
as do [the keys](keys.md), [the protocols' keys](protocols.md), [the store](store.md), the
[RTC](rtc-extension.md) and [node](robot-nodes.md#protocol) protocols, and
[some Python names](python.md#promised-names).

The exit code is 0 when a command is done, and 2 for bad input, with one line that names the cause
and the remedy. It is 1 for anything else, a paused campaign included. `--json` writes nothing but
JSON to standard output."""
KEYS = """\
# Keys

Set a key on the command line, as in `guard.max_age_s=0.5`.

## Groups

A group takes one option, as in `strategy=rtc`, and the option's own keys are described in its file.
Put options of your own in `./conf/GROUP/`. The defaults are `piper`, `demo`, `async_blend` and
`sim`. The rig brings its own judge and reset, and an environment also `strategy=sync`."""
PROTOCOL = """\
## The protocol

`campaign` names [a protocol](protocols.md), which by default is `conveyor` or an environment's own
task. These keys replace its own, in every condition:
{keys}.

`tags`, `shortlist` and `shortlist_size` are for [other questions](questions.md), and `split_by` and
`candidates` for [sweeps](campaigns.md#sweeps)."""


def spans(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in names)


def table(columns: list[str], rows: Iterable[Iterable[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (columns, *rows))
    return "\n".join([head, "|---" * len(columns) + "|", *body])


def program_flags(program: str) -> list[str]:
    main = importlib.import_module(program.replace("eva-", "eva.cli.")).main
    with patch("sys.argv", [program, "--help"]), contextlib.suppress(SystemExit):
        with contextlib.redirect_stdout(printed := io.StringIO()):
            main()
    return re.findall(r"(?m)^  (?:-\w+(?: \S+)?, )?(--(?!help)[\w-]+)", printed.getvalue())


def command_rows(name: str, command: Any) -> Iterator[tuple[str, str, str]]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_rows(f"{name} {word}", inner)
    if not hasattr(command, "commands"):
        words = (word for each in command.params for word in (*each.opts, *each.secondary_opts))
        flags = spans(word for word in words if word.startswith("--"))
        yield f"`{name}`", command.get_short_help_str(200), flags or "none"


def commands_page() -> Iterator[str]:
    columns = ["Command", "Does", "Flags"]
    yield from (COMMANDS, "## Run trials")
    yield table(columns, ((f"`{p}`", text, spans(program_flags(p))) for p, text in PROGRAMS))
    group: Any = get_command(app)
    for job, names in JOBS.items():
        yield f"## {job}"
        yield table(
            columns, (r for n in names for r in command_rows(f"eva {n}", group.commands[n]))
        )


def meaning(model: type[BaseModel], key: str) -> str:
    found = re.search(
        rf"(?m)(?:^    # (.*)\n)?^    {key}: .*?(?:  # (.*))?$", inspect.getsource(model)
    )
    if not found or not (comment := found[1] or found[2]):
        raise ValueError(f"{model.__name__}.{key} needs a comment that says what it means.")
    return comment


def key_rows(
    model: type[BaseModel], prefix: str, shipped: dict[str, Any]
) -> Iterator[tuple[str, str, str]]:
    """`shipped` holds the defaults that a file in conf/ sets over the model's."""
    for key, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        if inner := [
            kind for kind in kinds if inspect.isclass(kind) and issubclass(kind, BaseModel)
        ]:
            yield from key_rows(inner[0], f"{prefix}{key}.", shipped.get(key, {}))
            continue
        text, _, default = meaning(model, key).partition("; default: ")
        if not default:
            value = json.dumps(shipped.get(key, field.default), default=str).replace('"', "")
            default = "none" if field.is_required() or value == "null" else f"`{value}`"
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        if words and not any(word in text for word in words):
            text += f": {spans(words)}"
        yield f"`{prefix}{key}`", default, text[0].upper() + text[1:]


def keys_page() -> Iterator[str]:
    columns = ["Key", "Default", "Meaning"]
    files = {group: sorted((ROOT / "conf" / group).glob("[!_]*.yaml")) for group in GROUPS}
    yield KEYS
    yield table(
        ["Group", "Options"],
        ((f"[`{g}`](../../conf/{g})", spans(path.stem for path in files[g])) for g in GROUPS),
    )
    yield from (PROTOCOL.format(keys=spans(PROTOCOL_KEYS)), "## The run")
    yield table(columns, key_rows(Options, "", {}))
    for name, model in SECTIONS.items():
        base = ROOT / "conf" / name / "_base.yaml"
        shipped = yaml.safe_load(base.read_text(encoding="utf-8")) if base.exists() else {}
        yield from (f"## {name.capitalize()}", table(columns, key_rows(model, f"{name}.", shipped)))


def pages() -> dict[Path, str]:
    return {
        ROOT / "docs" / "reference" / name: "\n\n".join([NOTICE, *parts]) + "\n"
        for name, parts in (("commands.md", commands_page()), ("keys.md", keys_page()))
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
