"""Which trials become episodes."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

import duckdb

from eva.core.errors import InputError
from eva.core.settings import Settings, choices
from eva.design.locked import Design
from eva.episodes.source import first_line
from eva.publish.dataset.cuts import Recipe
from eva.results.queries import looked_at
from eva.results.results import Results
from eva.results.wording import counted
from eva.rollout.filming import NotFilmed, film_chosen
from eva.store import index
from eva.store.campaign import Campaign
from eva.store.ledger import REUSED, Trial
from eva.store.store import Store

type Choice = tuple[Campaign, Trial]


class Filter(Settings):
    """A trial must pass every part."""

    where: str | None = None  # SQL over the `trials` view
    successes: bool = False
    unscored: bool = False  # those that wait for a score pass too
    unassisted: bool = False
    candidates: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()  # each an instruction or a condition's name

    def passes(self, trial: Trial) -> bool:
        return all(
            (
                trial.success or not self.successes,
                trial.assisted_s is None or not self.unassisted,
                trial.candidate in self.candidates or not self.candidates,
                {trial.instruction, trial.condition} & {*self.tasks} or not self.tasks,
            )
        )


class Choices(Settings):
    """Which trials go into a dataset, and what of each."""

    filter: Filter = Filter()
    recipe: Recipe = Recipe()

    def __str__(self) -> str:
        """As the flags that make them."""
        wanted, recipe = self.filter, self.recipe
        switches = {
            "--successes": wanted.successes,
            "--unscored": wanted.unscored,
            "--unassisted": wanted.unassisted,
            "--corrections": recipe.corrections,
            "--trim": recipe.trim,
            "--no-cameras": not recipe.cameras,
            "--no-environment-state": not recipe.environment,
        }
        words = [flag for flag, given in switches.items() if given]
        words += [f"--candidate={name}" for name in wanted.candidates]
        words += [f"--task={text}" for text in wanted.tasks]
        return shlex.join(words + ([f"--where={wanted.where}"] if wanted.where else []))

    def passes(self, trial: Trial) -> bool:
        assisted = trial.assisted_s is not None
        return self.filter.passes(trial) and (assisted or not self.recipe.corrections)

    def check(self, campaigns: Sequence[Campaign]) -> None:
        """Refuse choices that contradict each other, or name what no trial has."""
        wanted = self.filter
        if self.recipe.corrections and (wanted.successes or wanted.unassisted):
            raise InputError(
                "--corrections takes trials in which a person took over, and those are neither "
                "--successes nor --unassisted. Pass one of them."
            )
        blind = Results.blind_among(campaigns)  # a dataset's counts show who has run
        if wanted.candidates:
            for results in blind:
                results.unblind("a dataset's --candidate")
        elif wanted.where is not None:
            for results in looked_at(_matching(wanted.where), blind):
                results.unblind("a dataset's --where")
        pool = [trial for campaign in campaigns for _, trial in usable(campaign, unscored=True)]
        _check_known("--candidate", wanted.candidates, [trial.candidate for trial in pool])
        tasks = [text for trial in pool for text in (trial.instruction, trial.condition)]
        _check_known("--task", wanted.tasks, tasks)


def find_campaigns(
    store: Store, keys: Sequence[str], say: Callable[[str], None], *, every: bool = False
) -> list[Campaign]:
    """Those named, or all, or the newest; oldest first. A debugging run counts only if named."""
    found = {campaign.id: campaign for campaign in (store.find(key, say) for key in keys)}
    if every:
        readable = store.readable(say)
        found |= {campaign.id: campaign for campaign in readable if _by_default(campaign)}
    elif not keys and (latest := next((c for c in store.campaigns() if _by_default(c)), None)):
        found[latest.id] = latest
    for campaign in found.values():
        for damage in campaign.damage():
            say(damage)
    if not found:
        newest = store.find().id
        raise InputError(
            f"{store.root} holds only debugging runs or imports. Name one, such as {newest}."
        )
    return [found[key] for key in sorted(found)]


def _by_default(campaign: Campaign) -> bool:
    """Whether it is exported without being named."""
    return campaign.kind.recorded and not campaign.kind.exploratory


def is_usable(campaign: Campaign, trial: Trial, unscored: bool = False) -> bool:
    """A demonstration must have been kept. Any other trial must count, and have a score."""
    if not campaign.kind.recorded or trial.metrics.get("frames") == 0 or REUSED in trial.flags:
        return False
    if campaign.kind.demonstrated:
        return bool(trial.success)
    if _is_perturbed(campaign, trial):
        return False
    counts = trial.ending is not None and trial.status != "void" and not trial.practice
    return counts and (unscored or trial.status == "scored")


def _is_perturbed(campaign: Campaign, trial: Trial) -> bool:
    """Its actions answer other pictures, states or words than those that were recorded."""
    candidates = Design.first_of(campaign).candidates
    if trial.candidate not in candidates:
        candidates = Design.of(campaign).candidates
    return trial.candidate in candidates and bool(candidates[trial.candidate].perturbation)


def usable(campaign: Campaign, unscored: bool = False) -> list[Choice]:
    trials = campaign.ledger.trials.values()
    return [(campaign, trial) for trial in trials if is_usable(campaign, trial, unscored)]


def waiting_note(campaigns: Sequence[Campaign], wanted: Filter) -> str | None:
    """Says how many trials are left out for want of a score, if any are."""
    count = sum(len(usable(c, unscored=True)) - len(usable(c, wanted.unscored)) for c in campaigns)
    if not count:
        return None
    audited = any(block.audited for campaign in campaigns for block in campaign.ledger.blocks)
    command = "eva score --all" if audited else "eva score"
    return f"Left out until scored: {counted(count, 'trial')}. Run {command}, or pass --unscored."


def choose(store: Store, campaigns: list[Campaign], given: Choices) -> list[Choice]:
    given.check(campaigns)
    wanted = given.filter
    pool = [choice for campaign in campaigns for choice in usable(campaign, wanted.unscored)]
    chosen = [(campaign, trial) for campaign, trial in pool if given.passes(trial)]
    if wanted.where is not None:
        rows = index.query(store, _matching(wanted.where), campaigns).to_pylist()
        matches = {tuple(row.values()) for row in rows}
        chosen = [(c, trial) for c, trial in chosen if (c.id, trial.number) in matches]
    if not chosen:
        scope = campaigns[0].id if len(campaigns) == 1 else f"{len(campaigns)} campaigns"
        remedy = "Loosen the filters, name other campaigns, or pass --all."
        remedy = _why_no_frames(campaigns) or remedy
        raise InputError(
            f"No trial to export: {scope} had {len(pool)} to choose from. "
            f"{waiting_note(campaigns, wanted) or remedy}"
        )
    return chosen


def with_videos(chosen: list[Choice], recipe: Recipe) -> list[Choice]:
    """The same, once the videos that were left for later have been drawn, if it takes any."""
    try:
        film_chosen(chosen if recipe.cameras else ())
    except NotFilmed as error:
        raise NotFilmed(f"{error} (--no-cameras takes the trials without video.)") from None
    return chosen


def _matching(where: str) -> str:
    return f"select campaign, trial from trials where (\n{where}\n)"


def _why_no_frames(campaigns: Sequence[Campaign]) -> str | None:
    if all(not campaign.kind.recorded for campaign in campaigns):
        return "An imported trial has no frames."
    ended = [t for campaign in campaigns for t in campaign.ledger.trials.values() if t.ending]
    if ended and all(_is_perturbed(c, t) for c in campaigns for t in c.ledger.trials.values()):
        return "A trial under policy.perturb is no training data."
    if not ended or any(trial.metrics.get("frames") != 0 for trial in ended):
        return None
    return f"Every trial ended before its first frame. {ended[-1].error or ''}".strip()


def choose_again(campaign: Campaign, given: Choices) -> list[Choice]:
    """By a repository's choices. Anybody may have written its SQL, which therefore sees no file."""
    chosen = [each for each in usable(campaign, given.filter.unscored) if given.passes(each[1])]
    if (where := given.filter.where) is None:
        return chosen
    sealed: dict[str, Any] = {"enable_external_access": False, "lock_configuration": True}
    with duckdb.connect(config=sealed) as connection:
        try:
            trials = connection.from_arrow(index.trials_table(campaign))
            numbers = set(trials.filter(where).to_arrow_table()["trial"].to_pylist())
        except duckdb.Error as error:
            raise InputError(
                f"A push's --where can use only the columns of trials: {first_line(error)}"
            ) from None
    return [each for each in chosen if each[1].number in numbers]


def _check_known(flag: str, given: Sequence[str], known: list[str]) -> None:
    for value in given:
        if value not in known:
            raise InputError(f"{flag} {value!r} is in no trial. {choices(value, sorted({*known}))}")
