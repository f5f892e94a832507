"""The call that draws the videos which were left for later."""

from collections.abc import Iterable

from eva.api.arguments import Folder, Which, find
from eva.core.display import Display
from eva.publish.sync import Views
from eva.results.wording import counted
from eva.rollout.filming import allow_filming, film_trials
from eva.scoring.scores import find_trial


def film(
    campaign: Which | None = None,
    *,
    trial: int | Iterable[int] | None = None,
    store: Folder = None,
    display: Display | None = None,
) -> int:
    """Draw the videos that were left for later, and count them. It runs the campaign's rig."""
    display, found = display or Display.on_stderr(), find(campaign, store)
    trials = list(found.ledger.trials.values())
    if trial is not None:
        numbers = trial if isinstance(trial, Iterable) else [trial]
        trials = [found.ledger.trials.get(n) or find_trial(found, n) for n in numbers]
    if any(map(found.awaits_video, trials)):
        allow_filming(found)
    with display.counting("Trials filmed") as advance:
        count = film_trials(found, trials, advance)
    display.say(f"Filmed {counted(count, 'trial')}." if count else "No trial waits for its video.")
    if count and not any(map(found.awaits_video, found.ledger.trials.values())):
        Views(found, display).refresh_dataset()  # it now has cameras
    return count
