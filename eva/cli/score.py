"""`eva score`. It never shows a candidate's name, so that a rater stays blind."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from eva.cli.options import CampaignArgument, StoreOption, tell
from eva.core.errors import InputError

if TYPE_CHECKING:
    from eva.scoring.rater import Rater
    from eva.store.campaign import Campaign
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
    from eva.publish.sync import follow
    from eva.scoring import scores
    from eva.scoring.rater import Rater
    from eva.scoring.signing import signing
    from eva.store.store import Store

    found = Store(store).find(campaign, tell)
    found.refresh()
    logged = found.log_size
    verdicts = sum(value is not None for value in (reached, passed, void))
    if trial is None and (verdicts or at or tag or note or reason):
        raise InputError("Say which trial this is for, with --trial N.")
    if trial is not None:
        if web or everything:
            raise InputError("--trial goes with neither --web nor --all.")
        if verdicts != 1 or audit is not None:
            raise InputError("--trial takes exactly one of --reached N, --pass, --fail and --void.")
        with scores.exclusively(found), signing(found, by) as rater:
            one = scores.find_trial(found, trial)
            if scores.is_with_operator(found, one):
                raise InputError(f"The operator is scoring trial {trial}. Amend it afterwards.")
            if void is not None:
                scores.void_trial(found, one, void, rater, reason=reason, note=note)
            else:
                if reached is None:
                    reached = len(one.milestones) if passed else 0
                scores.score_trial(
                    found, one, reached, rater, reason=reason, marks_s=at, tag=tag, note=note
                )
        print(_state(found, one))
    else:
        _rate(Rater(found, by, audit, everything), (host, port) if web else None)
    if found.log_size > logged:
        follow(found, Display())


def _rate(rater: "Rater", web: tuple[str, int] | None) -> None:
    if web is None:
        for trial, count in _ask_each(rater):
            if not rater.score(trial, count):
                print(f"Meanwhile trial {trial.number} became {trial.status}. That stands.")
    elif rater.waiting():
        from eva.operator.rating.server import serve

        with suppress(KeyboardInterrupt):  # the other way to finish
            serve(rater, *web, lambda link: print(f"Score at {link}", flush=True))
    rater.leave()
    left = len(rater.waiting())
    if not rater.second:
        print(f"Trials that wait for a score: {left}.")
    elif left:
        print(f"{left} trials are still to be rated. The same command goes on from here.")
    else:
        _compare_raters(rater.campaign)


def _state(campaign: "Campaign", trial: "Trial") -> str:
    if trial.spared:
        return f"Trial {trial.number} is noted. No audit was drawn for it, so no verdict changes."
    if trial.status != "void":
        outcome = "a success" if trial.success else "no success"
        text = f"Trial {trial.number}: {trial.reached} of {len(trial.milestones)}, {outcome}."
        if trial.failed_anyway:
            cause = "was assisted" if trial.assisted_s is not None else f"ended as {trial.ending}"
            text += f" A trial that {cause} counts as a failure, whatever it reached."
        return text
    if trial.block is None:
        return f"Trial {trial.number} is void."
    if trial.block == len(campaign.ledger.blocks):
        return f"Trial {trial.number} is void. It runs again when the campaign resumes."
    return f"Trial {trial.number} is void. Its block has closed, and counts without it."


def _compare_raters(campaign: "Campaign") -> None:
    from eva.scoring.second_rating import compare_raters

    audit = compare_raters(campaign)
    if not audit.rated:
        print("No trial has a second score.")
        return
    kappa = "undefined, as all labels are alike" if audit.kappa is None else f"{audit.kappa:.2f}"
    print(
        f"\nOf {audit.rated} trials rated twice, the raters disagree on success in "
        f"{audit.success_conflicts} ({audit.success_conflicts / audit.rated:.0%}). "
        f"Cohen's kappa is {kappa}.\n"
        f"With the second scores, the verdict {'holds' if audit.verdict_holds else 'CHANGES'}."
    )
    for trial, seen in audit.conflicts:
        print(f"  Trial {trial.number}: {trial.reached} milestones at first, {seen} now.")
    if audit.conflicts:
        print(f"Settle each with: eva score {campaign.id} --trial N --reached M --reason TEXT")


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
