"""Who rated a trial. The log may hold a login, but a file that is made to be shared does not."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager

from eva.store import events
from eva.store.campaign import Campaign


@contextmanager
def signing(campaign: Campaign, given: str | None) -> Iterator[str]:
    """Yield the name that was given, or else the login, which the log then marks as one."""
    yield (name := given or getpass.getuser())
    if not given and name not in _logins(campaign):
        campaign.log(events.LoginUsed(login=name))


def public_names(campaign: Campaign) -> dict[str, str]:
    """A stand-in for each rater who gave no name."""
    logins = _logins(campaign)
    if campaign.omissions.logins:
        ratings = (event for trial in campaign.ledger.trials.values() for event in trial.history)
        logins += [event.by for event in ratings if event.by not in ("", "eva")]
    return {login: f"rater {number}" for number, login in enumerate(dict.fromkeys(logins), 1)}


def _logins(campaign: Campaign) -> list[str]:
    return [event.login for event in campaign.ledger.of_kind(events.LoginUsed)]
