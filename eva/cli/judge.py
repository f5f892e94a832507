"""`eva judge`: trains a classifier, and measures any judge's errors."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eva.cli.options import StoreOption, tell
from eva.core.errors import InputError

if TYPE_CHECKING:
    from eva.scoring.judge_errors import Case
    from eva.store.campaign import Campaign

judge = typer.Typer(
    help="Train and check an automatic judge.", no_args_is_help=True, rich_markup_mode=None
)

NearMissOption = Annotated[
    float, typer.Option(min=0.01, help="A near miss is this many seconds before a success.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


@judge.command()
def train(
    campaigns: Annotated[
        list[str] | None, typer.Argument(help="Their ids or names. Default: the newest.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("judge.json"),
    encoder: Annotated[
        str, typer.Option(help="USER/NAME on the Hub, or a folder.")
    ] = "facebook/dinov2-small",
    camera: Annotated[str | None, typer.Option(help="Default: the rig's first.")] = None,
    hold_out: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of blocks that is kept for a check.")
    ] = 0.25,
    near_miss_s: NearMissOption = 0.5,
    python: Annotated[str | None, typer.Option(help="One that has torch and transformers.")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Train judge=classifier from trials that have been scored."""
    from eva.judges.classifier import Encoder
    from eva.scoring import judge_training as training
    from eva.store.disk import replacing
    from eva.store.store import Store

    if out.exists():  # a paused campaign may depend on it
        raise InputError(f"{out} exists already. Delete it, or name another file with --out.")
    named = [Store(store).find(key, tell) for key in campaigns or ()] or [Store(store).find()]
    found = {campaign.id: campaign for campaign in named}
    trained, cases = training.train(
        [*found.values()], partial(Encoder, encoder, None, python), camera, hold_out, near_miss_s
    )
    with replacing(out) as scratch:
        scratch.write_text(trained.model_dump_json(), encoding="utf-8")
    tell(f"Wrote {out}. Use it with: judge=classifier judge.path={out}")
    tell("On the blocks that were held out:" if cases else "No block was held out for a check.")
    _print(cases, named, as_json)


@judge.command()
def check(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CAMPAIGN] [judge=... judge.KEY=...]",
            help="With no judge, the campaign's own is compared with its audits.",
        ),
    ] = None,
    near_miss_s: NearMissOption = 0.5,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Give a judge's errors for each class and candidate, on blocks that it has not learned."""
    from eva.scoring.judge_errors import asked_cases, logged_cases
    from eva.store.store import Store

    overrides = [word for word in arguments or () if word.lstrip("+~").startswith("judge")]
    overrides = [word for word in overrides if "=" in word]
    names = [word for word in arguments or () if word not in overrides]
    if len(names) > 1:
        raise InputError(f"{names[1]} is no judge's key. Give one campaign, and judge.KEY=VALUE.")
    campaign = Store(store).find(names[0] if names else None, tell)
    if not overrides and not (cases := logged_cases(campaign)):
        raise InputError(
            f"{campaign.id} has no audited trial. Run eva score --web, or name a judge to try."
        )
    if overrides and not (cases := list(asked_cases(campaign, overrides, near_miss_s))):
        raise InputError(
            f"{campaign.id} has no scored trial that is unpruned and new to this judge."
        )
    _print(cases, [campaign], as_json)


def _print(cases: "list[Case]", campaigns: "list[Campaign]", as_json: bool) -> None:
    from rich.console import Console
    from rich.table import Table

    from eva.core.display import plain
    from eva.results.results import Results
    from eva.scoring.judge_errors import tally

    # The counts of a candidate's successes and failures are its standing.
    rows = tally(cases, by_candidate=not any(Results(each).blind for each in campaigns))
    if as_json:
        print(json.dumps(rows))
    elif rows:
        table = Table(*(key.capitalize() for key in rows[0]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(plain(str(cell)) for cell in row.values()))
        Console().print(table)
