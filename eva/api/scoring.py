"""The calls that give scores, and that train and check a judge."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from pathlib import Path

from eva.api.arguments import Folder, Several, Which, distinct, find, locate
from eva.core.display import Display
from eva.core.errors import InputError
from eva.core.text import tell
from eva.results.results import Results
from eva.rollout.filming import NotFilmed, film_chosen
from eva.scoring import scores
from eva.scoring.judge_errors import NEAR_MISS_S, Case, asked_cases, labelled, logged_cases, tally
from eva.scoring.rater import Rater
from eva.scoring.second_rating import Agreement, compare_raters
from eva.scoring.signing import signing
from eva.store.campaign import Campaign
from eva.store.disk import replacing
from eva.store.ledger import Trial
from eva.store.store import Store

type Errors = list[dict[str, str | int]]  # a row for each candidate and kind of case


def score(
    campaign: Which | None = None,
    *,
    trial: int,
    reached: int | None = None,
    passed: bool | None = None,
    at: Sequence[float] | None = None,
    void: str | None = None,
    reason: str | None = None,
    tag: str | None = None,
    note: str | None = None,
    by: str | None = None,
    store: Folder = None,
    display: Display | None = None,
) -> None:
    """Score, amend or void one trial. The views follow."""
    from eva.publish.sync import follow

    if sum(value is not None for value in (reached, passed, void)) != 1:
        raise InputError("--trial takes exactly one of --reached N, --pass, --fail and --void.")
    is_count = isinstance(reached, Integral | None) and not isinstance(reached, bool)
    if passed not in (None, True, False) or not is_count:
        raise InputError("passed is True or False, and reached is a count of milestones.")
    if void is not None and (at or tag):
        raise InputError("A void has no times and no failure tag. Leave out --at and --tag.")
    display, found = display or Display.on_stderr(), find(campaign, store)
    with scores.exclusively(found), signing(found, by) as rater:
        one = scores.find_trial(found, trial)
        if scores.is_with_operator(found, one):
            raise InputError(f"The operator is scoring trial {trial}. Amend it afterwards.")
        if void is not None:
            scores.void_trial(found, one, void, rater, reason=reason, note=note)
        else:
            count = len(one.milestones) * bool(passed) if reached is None else int(reached)
            extras = {"reason": reason, "tag": tag, "note": note}
            scores.score_trial(found, one, count, rater, marks_s=at, **extras)
    display.say(_state(found, one))
    follow(found, display)


def rate(
    campaign: Which | None = None,
    *,
    audit: float | None = None,
    all: bool = False,
    host: str = "127.0.0.1",
    port: int = 0,
    by: str | None = None,
    store: Folder = None,
    display: Display | None = None,
    ask: Callable[[Rater], None] | None = None,
) -> Agreement | None:
    """Have people score the waiting trials in a browser, or through `ask`.

    With `audit` they rate that share a second time, and their agreement is returned once whole.
    """
    from eva.publish.sync import follow

    display, found = display or Display.on_stderr(), find(campaign, store)
    if audit is not None and not 0 <= audit <= 1:
        raise InputError(f"audit is a share from 0 to 1, not {audit!r:.40}.")
    rater = Rater(found, by, audit, all)
    waits, logged = rater.waiting(), found.log_size
    try:
        film_chosen((found, trial) for trial in waits)
    except NotFilmed as error:  # the others can still be scored
        display.warn(str(error))
    try:
        if ask:
            ask(rater)
        elif waits:
            _serve(rater, host, port, display)
    finally:
        rater.leave()
        if found.log_size > logged:
            follow(found, display)
    left = len(rater.waiting())
    if not rater.second:
        display.say(f"Trials that wait for a score: {left}, in {found.name} ({found.id}).")
        if not waits:
            _name_those_that_wait(found, display)
    elif left:
        display.say(f"{left} trials are still to be rated. The same command goes on from here.")
    return compare_raters(found) if rater.second and not left else None


def train_judge(
    campaigns: Several | None = None,
    *,
    out: str | Path = "judge.json",
    encoder: str = "facebook/dinov2-small",
    camera: str | None = None,
    hold_out: float = 0.25,
    near_miss_s: float = NEAR_MISS_S,
    python: str | None = None,
    store: Folder = None,
) -> Errors:
    """Train `judge=classifier` from scored trials. Returns its errors on the held-out blocks."""
    from eva.judges.classifier import Encoder
    from eva.scoring.judge_training import train

    if Path(out).exists():  # a paused campaign may depend on it
        raise InputError(f"{out} exists already. Delete it, or name another file with --out.")
    source, keys = locate(campaigns, store)
    found = distinct([source.find(key, tell) for key in keys]) or [source.find()]
    film_chosen((each, trial) for each in found for trial in labelled(each))
    load = partial(Encoder, encoder, None, python)
    trained, cases = train(found, load, camera, hold_out, near_miss_s)
    with replacing(Path(out)) as scratch:
        scratch.write_text(trained.model_dump_json(), encoding="utf-8")
    tell(f"Wrote {out}. Use it with: judge=classifier judge.path={out}")
    return _errors(cases, found)


def check_judge(
    campaign: Which | None = None,
    *,
    overrides: Sequence[str] = (),
    near_miss_s: float = NEAR_MISS_S,
    store: Folder = None,
) -> Errors:
    """The errors of the judge that `overrides` name, or else of the campaign's own."""
    found = find(campaign, store)
    if not overrides and not (cases := logged_cases(found)):
        raise InputError(
            f"{found.id} has no audited trial. Run eva score --web, or name a judge to try."
        )
    if overrides:
        film_chosen((found, trial) for trial in labelled(found))
    if overrides and not (cases := list(asked_cases(found, overrides, near_miss_s))):
        raise InputError(f"{found.id} has no scored trial that is unpruned and new to this judge.")
    return _errors(cases, [found])


def _name_those_that_wait(beside: Campaign, display: Display) -> None:
    for results in Results.blind_among(Store(beside.root).campaigns()):
        if results.unscored:
            name, key = results.campaign.name, results.campaign.id
            display.say(f"In {name}, {results.unscored} wait. Score them with: eva score {key}")


def _serve(rater: Rater, host: str, port: int, display: Display) -> None:
    from eva.operator.rating.server import serve

    def announce(link: str) -> None:  # `say` would cut the token out
        display.console.print(f"Score at {link}", soft_wrap=True)

    with suppress(KeyboardInterrupt):  # the other way to finish
        serve(rater, host, port, announce)


def _errors(cases: list[Case], campaigns: list[Campaign]) -> Errors:
    """The counts of a candidate's successes and failures are its standing."""
    return tally(cases, by_candidate=not any(Results.blind_among(campaigns)))


def _state(campaign: Campaign, trial: Trial) -> str:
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
