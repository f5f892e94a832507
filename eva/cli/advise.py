"""`eva advise`."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

import eva
from eva.cli.options import StoreOption, UnblindOption


def advise(
    campaign: Annotated[
        str | None,
        typer.Argument(help="A campaign, debugging run or open-loop check. Default: the newest."),
    ] = None,
    candidate: Annotated[str | None, typer.Option(help="Whose trials to replay.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")] = False,
    unblind: UnblindOption = False,
    store: StoreOption = None,
) -> None:
    """Replay a policy's recorded chunks through each strategy, and say which to try."""
    from rich.console import Console

    from eva.core.display import plain
    from eva.publish.report.tables import Cell, formatted
    from eva.publish.report.terminal import print_table

    found = eva.advise(campaign, candidate=candidate, unblind=unblind, store=store)
    if as_json:
        print(json.dumps(found, indent=2, allow_nan=False))
        return
    columns: dict[str, Cell] = {
        "Strategy": "{strategy}",
        "Starved": "{starved:.0%}",
        f"Seam step ({found['unit']})": "{seam_step:.3f}",
        f"Other steps ({found['unit']})": "{inner_step:.3f}",
        "Age of observations (ms)": "{age_ms:.0f}",
    }
    note = (
        "Starved is the share of the time that the robot would wait. Steps are the largest, "
        "where chunks change and elsewhere. A strategy that guides the policy, such as rtc, has "
        "seams that only a real run can show. None of this predicts a success rate."
    )
    console = Console()
    console.print(plain(" ".join(_summary(found))), end="\n\n")
    print_table(formatted("Strategies", found["strategies"], columns, note), console)
    if found["command"]:
        console.print("\nThis sweep is worth robot time:")
        console.print(plain(found["command"]), soft_wrap=True)
    else:
        console.print("\nNo sweep is worth running: strategies need chunks of more than one row.")


def _summary(found: Mapping[str, Any]) -> Iterator[str]:
    from eva.results.wording import counted

    yield f"From {counted(found['runs'], 'run')} of {found['candidate']} in {found['source']}."
    yield (
        "A reply takes {latency_ms:.0f} ms, and at most {max_latency_ms:.0f}; "
        "a chunk lasts {chunk_ms:.0f} ms."
    ).format_map(found)
    if found["latency_ms"] > found["chunk_ms"] / 2:
        yield "That is too slow for any strategy to keep the robot moving."
    if found["disagreement"] is None:
        yield "No two chunks overlap, so how far they disagree is unknown."
    else:
        yield (
            "One chunk and the next disagree by {disagreement:.3f} {unit}, "
            "and at most by {max_disagreement:.3f}."
        ).format_map(found)
    if found["guided"]:
        yield "These chunks were guided to agree, so unguided seams would be larger."
