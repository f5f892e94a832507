"""Tags: the user's own facts about a candidate, such as its training step. They become columns."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from eva.core.text import as_number

type Tag = bool | Annotated[int, Field(gt=-(2**53), lt=2**53)] | float | str


def _checked(tags: dict[str, Tag]) -> dict[str, Tag]:
    for name in tags:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,62}", name):
            raise ValueError(f"{name!r} cannot name a column. Use a to z, digits and _.")
        from eva.store.index import ONCE_TAGS, TRIALS  # loads DuckDB

        if name in (*TRIALS.names, "filename") and name not in ONCE_TAGS:
            raise ValueError(f"{name} is a column of eva's own. Use a name such as train_{name}.")
    return {name: as_number(tag) if isinstance(tag, str) else tag for name, tag in tags.items()}


type Tags = Annotated[dict[str, Tag], AfterValidator(_checked)]


def checkpoint_tags(policy: Mapping[str, Any]) -> dict[str, int]:
    """The step of a checkpoint that lies where `lerobot-train` wrote it."""
    with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
        folder = Path(policy["path"]).expanduser().resolve(strict=True)
        if folder.name == "pretrained_model":
            folder = folder.parent
        if (state := folder / "training_state" / "training_step.json").is_file():
            return {"step": int(json.loads(state.read_bytes())["step"])}
        if (folder / "pretrained_model").is_dir():
            return {"step": int(folder.name)}
    return {}
