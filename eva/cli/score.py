"""`eva score`. It never shows a candidate's name, so that a rater stays blind."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import eva
from eva.cli.options import CampaignArgument, StoreOption
from eva.core.errors import InputError

if TYPE_CHECKING:
    from eva.scoring.rater import Rater
    from eva.scoring.second_rating import Agreement
    from eva.store.ledger import Trial


def score(
    campaign: CampaignArgument = None,
    trial: Annotated[
        int | None, typer.Option(help="The one trial to score, amend or void.")
    ] = None,
    reached: Annotated[int | None, typer.Option(help="How many milestones it reached.")] = None,
    passed: Annotated[bool | None, typer.Option("--pass/--fail", help="All, or none.")] = None,
    at: Annotated[list[float] | None, typer.Option(help="A milestone's time; one each.")] = None,
    void: Annotated[str | None, typer.Option(help="One of the protocol's void causes.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why a score changes.")] = None,
    tag: Annotated[str | None, typer.Option(help="One of the protocol's failure tags.")] = None,
    note: str | None = None,
    audit: Annotated[
        float | None, typer.Option(min=0, max=1, help="Rate this share again, as a second rater.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the trials that only a judge has scored.")
    ] = False,
    web: Annotated[bool, typer.Option("--web", help="Play the videos in a browser.")] = False,
    host: Annotated[str, typer.Option(help="Where that page is served.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    by: Annotated[str | None, typer.Option(help="Who is rating. Default: your login.")] = None,
    store: StoreOption = None,
) -> None:
    """Score the waiting trials from their videos, amend or void one, or audit a sample."""
    from eva.core.display import Display
    from eva.store.arrow import without_pandas

    without_pandas()
    if trial is None:
        if at or tag or note or reason or any(each is not None for each in (reached, passed, void)):
            raise InputError("Say which trial this is for, with --trial N.")
        found = eva.load(campaign, store)
        agreement = eva.rate(
            found,
            audit=audit,
            all=everything,
            host=host,
            port=port,
            by=by,
            display=Display(),
            ask=None if web else _ask,
        )
        if agreement:
            _print_agreement(agreement, found.campaign.id)
    elif web or everything or audit is not None:
        raise InputError("--trial goes with none of --web, --all and --audit.")
    else:
        eva.score(
            campaign,
            trial=trial,
            reached=reached,
            passed=passed,
            at=at,
            void=void,
            reason=reason,
            tag=tag,
            note=note,
            by=by,
            store=store,
            display=Display(),
        )


def _ask(rater: "Rater") -> None:
    for trial, count in _ask_each(rater):
        if not rater.score(trial, count):
            print(f"Meanwhile trial {trial.number} became {trial.status}. That stands.")


def _print_agreement(audit: "Agreement", campaign: str) -> None:
    if not audit.rated:
        print("No trial has a second score.")
        return
    kappa = "undefined, as all labels are alike" if audit.kappa is None else f"{audit.kappa:.2f}"
    print(
        f"\nOf {audit.rated} trials rated twice, the raters disagree on success in "
        f"{audit.success_conflicts} ({audit.success_conflicts / audit.rated:.0%}). "
        f"Cohen's kappa is {kappa}."
    )
    if audit.verdict_holds is not None:
        print(
            f"With the second scores, the verdict {'holds' if audit.verdict_holds else 'CHANGES'}."
        )
    for trial, seen in audit.conflicts:
        print(f"  Trial {trial.number}: {trial.reached} milestones at first, {seen} now.")
    if audit.conflicts:
        print(f"Settle each with: eva score {campaign} --trial N --reached M --reason TEXT")


def _ask_each(rater: "Rater") -> Iterator[tuple["Trial", int]]:
    """Each answer as it is given. The end of input only ends the questions."""
    from eva.design.locked import Design

    campaign, seen = rater.campaign, set[int]()
    tasks = Design.of(campaign).protocol.tasks()
    while trial := rater.take(seen):
        seen.add(trial.number)
        print(f"\nTrial {trial.number} ({len(rater.waiting())} left): {trial.instruction}")
        for count, milestone in enumerate(tasks[trial.condition].milestones, 1):
            print(f"  {count}  {milestone.name}: {milestone.criterion}".rstrip(": "))
        videos = sorted(campaign.trial_path(trial.number).glob("*.mp4"))
        print("\n".join(f"  {video.as_uri()}" for video in videos) or "  It has no video.")
        counts = [str(count) for count in range(len(trial.milestones) + 1)]
        answer = ""
        while answer not in (*counts, "s"):
            try:
                answer = input(
                    f"Milestones reached, 0 to {counts[-1]} (v plays, s skips, q quits): "
                )
            except EOFError:
                answer = "q"
            if (answer := answer.strip().lower()) == "q":
                print()
                return
            if answer == "v":
                for video in videos:
                    typer.launch(str(video))
        if answer != "s":
            yield trial, int(answer)
