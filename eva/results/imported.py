"""Turns other tools' trials into outcomes and a plan: paired where they can be, else not."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from eva.core.errors import InputError
from eva.core.limits import MAX_BLOCKS, MAX_CANDIDATES
from eva.core.settings import Settings, choices, parse
from eva.core.text import natural_key, redact
from eva.design.protocol import IN_POINTS
from eva.results import graded
from eva.results.files import read_file
from eva.results.findings import Findings
from eva.results.headings import USUAL, Columns
from eva.results.outcomes import Outcome
from eva.results.sheets import Record, Tell, as_text, read_cells
from eva.stats.comparison import AnalysisPlan

if TYPE_CHECKING:
    import pandas as pd

type BlockKey = tuple[str, str, str]  # task, condition, and the block or seed

UNNAMED = "imported trials"


class ImportQuestion(Settings):
    """What is asked of imported trials."""

    baseline: str | None = None  # by default the one candidate, if any, with this word in its name
    margin: float | None = Field(None, ge=0, lt=1)
    alpha: float = Field(0.05, gt=0, lt=1)
    endpoint: Literal["success", "progress", "mean_score"] = "success"
    out_of: float | None = Field(None, gt=0)  # the score of a whole success

    @property
    def columns(self) -> Columns:
        """A score is looked for under its usual names only where it is needed."""
        return {"score": ()} if self.endpoint != "success" or self.out_of else {}


def compare(
    trials: "pd.DataFrame",
    *,
    baseline: str | None = None,
    margin: float | None = None,
    alpha: float = 0.05,
    endpoint: str = "success",
    out_of: float | None = None,
    unpaired: bool = False,
    **columns: str | Sequence[str],
) -> Findings:
    """Compare the candidates in a table of trials or of counts. Nothing is stored.

    Columns are found by their usual names. Keywords such as `candidate="model"` name others.
    A row that is passed over, such as a total, is named in a warning.
    """
    import pandas as pd

    if not isinstance(unpaired, bool):
        raise InputError(f"unpaired is {unpaired!r:.40}. Give True or False.")
    for role in columns.keys() - USUAL.keys():
        raise InputError(f"compare has no keyword {role}. {choices(role, list(USUAL))}")
    asked = {"baseline": baseline, "margin": margin, "alpha": alpha}
    question = parse(ImportQuestion, asked | {"endpoint": endpoint, "out_of": out_of}, "")
    levels = [name for name in trials.index.names if name and name not in trials.columns]
    table = trials.reset_index(levels) if levels else trials
    cells = as_text([table.columns, *table.astype(object).where(table.notna(), None).to_numpy()])
    named = {
        role: as_text([names if isinstance(names, list | tuple | pd.Index) else [names]])[0]
        for role, names in (columns | ({"block": ""} if unpaired else {})).items()
        if names is not None
    }
    records = read_cells(cells, "The table", None, {**question.columns, **named}, warnings.warn)
    return Findings(*arrange(_unpaired(records) if unpaired else records, question))


def read_files(
    paths: Sequence[Path],
    labels: Sequence[str],
    columns: Columns,
    sheet: str | None,
    tell: Tell = warnings.warn,
) -> list[Record]:
    """A file that names no candidate is one. A path that comes twice counts once."""
    if labels and len(labels) != len(paths):
        raise InputError(f"Give one --label for each of the {len(paths)} files, or none.")
    if not all(labels := as_text([labels])[0]) or len(set(paths)) < len(set(labels)):
        raise InputError("Each --label needs a name, and a file of its own.")
    unique = dict(zip((path.resolve() for path in paths), paths, strict=True))
    named = dict(zip(paths, labels, strict=False))
    if not labels and len(unique) > 1:
        named = dict(zip(unique.values(), _telling_names(list(unique)), strict=True))
    files: dict[tuple[Record, ...], Path] = {}
    kept = []
    for path in unique.values():
        records = read_file(path, named.get(path), columns, sheet, tell)
        trials = tuple(replace(record, where="") for record in records)
        if (first := files.setdefault(trials, path)) != path:
            raise InputError(
                f"{first} and {path} hold the same trials. If one is a copy, leave it out. "
                "If not, put their rows into one sheet."
            )
        kept += records
    return _unpaired(kept) if columns.get("block") == "" else kept


def arrange(
    records: Sequence[Record], question: ImportQuestion
) -> tuple[list[Outcome], AnalysisPlan]:
    """Every trial is used, since all have run."""
    safe = cache(redact)  # as a stored design has them
    records = [
        replace(r, candidate=safe(r.candidate), task=safe(r.task), condition=safe(r.condition))
        for r in records
    ]
    names, _, _ = (_spellings(records, role) for role in ("candidate", "task", "condition"))
    if len(names) > MAX_CANDIDATES:
        raise InputError(f"There are {len(names):,} candidates; at most {MAX_CANDIDATES} can be.")
    baseline = _baseline(names, question)
    blocks = _blocks(records, names, baseline)
    if question.margin is not None and not (blocks and baseline):
        raise InputError("A margin needs --baseline, and trials that are paired by block or seed.")
    _check_endpoint(records, question, paired=bool(blocks))
    scores = [record.score for record in records if record.score]
    out_of = graded.scale_of(scores, question.out_of) if scores else 1
    outcomes = [_outcome(record, blocks.get(_key(record)), out_of) for record in records]
    outcomes.sort(key=lambda outcome: outcome.block or 0)
    plan = AnalysisPlan(
        tuple(names),
        max(len(blocks), 1),
        endpoint=question.endpoint,
        alpha=question.alpha,
        baseline=baseline,
        margin=question.margin,
        futility=False,
        stop_early=False,
        tasks={outcome.condition: outcome.task for outcome in outcomes},
        paired=bool(blocks),
        missing_is_void=True,
    )
    return [replace(outcome, trial=number) for number, outcome in enumerate(outcomes, 1)], plan


def _check_endpoint(records: Sequence[Record], question: ImportQuestion, *, paired: bool) -> None:
    if question.endpoint == "success":
        return
    for record in (r for r in records if not (r.score or r.void_chunks)):
        raise InputError(f"{record.where} has no score, which {question.endpoint} needs.")
    if not paired:
        raise InputError(f"{question.endpoint} needs trials that are paired by block or seed.")
    if question.margin is not None and question.endpoint not in IN_POINTS:
        raise InputError("A margin needs the endpoint success or mean_score.")


def _unpaired(records: Sequence[Record]) -> list[Record]:
    return [replace(record, block="") for record in records]


def _telling_names(paths: Sequence[Path]) -> list[str]:
    """The files' names or, where those are alike, the nearest folders that differ."""
    parts = [[path.stem, *reversed(path.parent.parts)] for path in paths]
    distinct = (names for names in zip(*parts, strict=False) if len(set(names)) == len(paths))
    return list(next(distinct, [f"{path.stem} {n}" for n, path in enumerate(paths, 1)]))


def _spellings(records: Sequence[Record], role: str) -> list[str]:
    spelt: dict[str, str] = {}
    for record in records:
        name = getattr(record, role)
        if (usual := spelt.setdefault(name.casefold().strip(".*"), name)) != name:
            raise InputError(f"{record.where} has {name!r} for {usual!r}. Use one.")
    return list(spelt.values())


def _baseline(names: list[str], question: ImportQuestion) -> str | None:
    """A gate's answer turns on it, and `new_from_baseline` is none."""
    if question.baseline is None:
        called = [name for name in names if "baseline" in name.casefold()]
        sure = question.margin is None or all(n.casefold().startswith("baseline") for n in called)
        return called[0] if len(called) == 1 and sure else None
    if (baseline := redact(question.baseline)) not in names:
        raise InputError(f"The baseline {baseline!r} is no candidate. {choices(baseline, names)}")
    return baseline


def _key(record: Record) -> BlockKey:
    return record.task, record.condition, record.block


def _blocks(
    records: Sequence[Record], names: Sequence[str], baseline: str | None
) -> dict[BlockKey, int]:
    """Each block's number. Empty unless every tested pair shares most of its trials' blocks."""
    if not all(record.block for record in records):
        return {}
    ran: dict[str, set[BlockKey]] = defaultdict(set)
    counted: set[tuple[BlockKey, str]] = set()
    for record in records:
        if not record.void_chunks and (_key(record), record.candidate) in counted:
            raise InputError(
                f"{record.where} is a second trial of {record.candidate} with block or seed "
                f"{record.block}. Name the column that pairs trials with --block, "
                "or pass --unpaired."
            )
        ran[record.candidate].add(_key(record))
        if not record.void_chunks:
            counted.add((_key(record), record.candidate))
    pairs = [(ran[a], ran[b]) for a, b in combinations(names, 2) if baseline in (None, a, b)]
    if any(2 * len(a & b) <= min(len(a), len(b)) for a, b in pairs):
        return {}
    # The test reads blocks in turn, so tasks that were run one after another are interleaved.
    keys = sorted(set().union(*ran.values()), key=lambda key: (natural_key(key[2]), key))
    if len(keys) > MAX_BLOCKS:
        raise InputError(f"There are {len(keys):,} blocks; at most {MAX_BLOCKS:,} can be.")
    sizes, seen, places = Counter(key[:2] for key in keys), Counter[tuple[str, str]](), {}
    for key in keys:
        seen[key[:2]] += 1
        places[key] = (seen[key[:2]] - 0.5) / sizes[key[:2]]
    return {key: number for number, key in enumerate(sorted(keys, key=places.__getitem__), 1)}


def _outcome(record: Record, block: int | None, out_of: float) -> Outcome:
    reward, figure = record.total_reward, graded.as_figure(record.score)
    score = float(record.success) if figure is None else figure / out_of
    outcome = Outcome(
        record.candidate,
        score == 1 if record.whole_succeeds else record.success,
        score,
        block,
        condition=", ".join(filter(None, [record.task, record.condition])) or "default",
        task=record.task or UNNAMED,
        metrics={"total_reward": reward} if reward is not None and math.isfinite(reward) else {},
        rig=redact(record.rig),
        date=record.date,
        from_count=record.from_count,
    )
    if chunks := record.void_chunks:
        return replace(outcome, success=None, score=None, void="void", metrics={"chunks": chunks})
    return outcome
