"""The calls that read results, or bring them in from elsewhere."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eva.api.arguments import Folder, Which, check_flags, find, locate_one, texts
from eva.core.display import Display
from eva.core.errors import InputError
from eva.core.settings import choices, parse
from eva.core.text import redact_command, tell
from eva.publish.mlflow.process import writer_process
from eva.results.results import Results
from eva.store.store import Store

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from eva.diagnosis.explanation import Explanation


def load(campaign: str | None = None, store: Folder = None) -> Results:
    """What a stored campaign has found, by its id or name. By default, the newest.

    To read a blind campaign's names or standings is a look, which is logged.
    """
    return Results(find(campaign, store), look="Python")


def report(
    campaign: Which | None = None,
    *,
    format: Literal["markdown", "json"] | None = "markdown",
    html: Folder = None,
    latex: Folder = None,
    figures: Folder = None,
    unblind: bool = False,
    store: Folder = None,
) -> str:
    """Write the files that are named, and return the report as text in `format`, if any."""
    from eva.publish.report import outline, paper
    from eva.publish.report.colours import Palette

    check_flags(unblind=unblind)
    if format not in (None, "markdown", "json"):
        raise InputError(
            f"A report has no format {format}. {choices(format, ['markdown', 'json'])}"
        )
    results = Results(found := find(campaign, store))
    documents = html or latex or figures or format == "markdown"
    if unblind or not documents:  # JSON is for a program, which asks in order to see
        results = results.unblind("eva report")
    _ = results.outcomes  # a blind campaign is refused before any file is written
    colours = Palette(Store(found.root).campaigns() if html or figures else []).of(results.names)
    if html:
        write_file(Path(html), outline.to_html(results, colours).encode(), "--html")
    if latex:
        write_file(Path(latex), paper.to_latex(results).encode(), "--latex")
    if figures:
        for name, data in paper.figures(results, colours):
            write_file(Path(figures, name), data, "--figures", parents=True)
    if format is None:
        return ""
    return outline.to_json(results) if format == "json" else paper.to_markdown(results)


def sql(query: str, *, store: Folder = None) -> "pd.DataFrame":
    """Query every campaign. The views are trials, ticks, chunks, commands and frames."""
    return sql_table(query, store).to_pandas()


def sql_table(query: str, store: Folder) -> "pa.Table":
    """An answer that depends on a blind campaign's names is a look at it, which is logged."""
    from eva.results.queries import looked_at
    from eva.store import index

    source = Store(store)
    campaigns = source.campaigns()
    doubtful = (campaign for campaign in campaigns if not index.known_automatic(campaign))
    for results in looked_at(query, Results.blind_among(doubtful)):
        results.unblind("eva sql")
    return index.query(source, query, campaigns, warn=tell)


def advise(
    campaign: Which | None = None,
    *,
    candidate: str | None = None,
    unblind: bool = False,
    store: Folder = None,
) -> dict[str, Any]:
    """Replay a policy's recorded chunks through each strategy, and say which to try."""
    from eva.diagnosis import advice

    check_flags(unblind=unblind)
    source, key = locate_one(campaign, store)
    return advice.advise(source, key, candidate, unblind=unblind)


def explain(
    campaign: Which | None = None,
    *,
    protocol: Folder = None,
    candidate: str | None = None,
    unblind: bool = False,
    store: Folder = None,
) -> "Explanation":
    """Where each candidate fails, how, and on what it depends.

    `protocol` names a new file, for collecting demonstrations where `candidate` is weak.
    """
    from eva.design.protocol_file import dump_protocol
    from eva.diagnosis.collection import collection_protocol
    from eva.diagnosis.explanation import explanation_of

    if candidate is not None and not protocol:
        raise InputError("--candidate says whom --protocol is for. Pass that too, or neither.")
    if protocol and Path(protocol).exists():
        raise InputError(f"{protocol} exists. Give --protocol a new file's name.")
    results = Results(find(campaign, store))
    if results.kind.demonstrated:
        raise InputError(f"{results.campaign.name} holds demonstrations. Name a campaign.")
    if unblind:
        results = results.unblind("eva explain")
    found = explanation_of(results)
    if protocol:
        text = dump_protocol(collection_protocol(results, candidate))
        write_file(Path(protocol), text.encode(), "--protocol", parents=True)
    return found


def import_files(
    files: str | Path | Iterable[str | Path],
    *,
    name: str | None = None,
    label: str | Sequence[str] | None = None,
    baseline: str | None = None,
    margin: float | None = None,
    alpha: float = 0.05,
    endpoint: str = "success",
    out_of: float | None = None,
    unpaired: bool = False,
    sheet: str | None = None,
    store: Folder = None,
    display: Display | None = None,
    command: str = "",
    **columns: str | Sequence[str] | None,
) -> Results:
    """Compare results from elsewhere, and keep them as a campaign.

    Keywords such as `candidate="model"` name the columns whose names are unusual.
    """
    writer_process().start()  # MLflow takes as long to load as all the rest

    from eva.publish.sync import follow
    from eva.results.headings import USUAL
    from eva.results.imported import ImportQuestion, arrange, read_files
    from eva.results.imported_campaign import keep_imported

    display = display or Display.on_stderr()
    paths = [Path(file) for file in ([files] if isinstance(files, str | Path) else files)]
    if not paths:
        raise InputError("There is no file to import. Name one.")
    for role in columns.keys() - USUAL.keys():
        raise InputError(f"import_files has no keyword {role}. {choices(role, list(USUAL))}")
    asked = {"baseline": baseline, "margin": margin, "alpha": alpha}
    question = parse(ImportQuestion, asked | {"endpoint": endpoint, "out_of": out_of}, "--")
    given = {**question.columns, **{role: c for role, c in columns.items() if c is not None}}
    given |= {"block": ""} if unpaired else {}
    outcomes, plan = arrange(read_files(paths, texts(label), given, sheet, display.say), question)
    name, command = name or paths[0].stem, redact_command(command)
    campaign, new = keep_imported(Store(store), outcomes, plan, name, command)
    if new:
        display.say(f"Imported {len(outcomes):,} trials as {campaign.name} ({campaign.id}).")
        follow(campaign, display)
    else:
        display.say(f"These trials were imported already, as {campaign.name} ({campaign.id}).")
    return Results(campaign)


def write_file(path: Path, data: bytes, flag: str, *, parents: bool = False) -> None:
    try:
        if parents:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Change {flag}.") from None
    tell(f"Wrote {path}.")
