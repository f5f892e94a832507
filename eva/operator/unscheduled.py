"""Opening and closing the record of work that has no schedule: debugging or collecting."""

from collections.abc import Iterator
from contextlib import contextmanager

from eva.core.display import Display
from eva.core.errors import Paused
from eva.operator.dialog import Dialog
from eva.operator.scorecard import describe_last
from eva.rollout.log import log_opening, recover
from eva.store.campaign import Campaign


@contextmanager
def unscheduled_campaign(dialog: Dialog, campaign: Campaign, display: Display) -> Iterator[None]:
    """Quitting, Ctrl-C and the end of input all just end it."""
    with campaign.claim():
        recover(campaign)
        log_opening(campaign, dialog.options.operator, rehearsal=dialog.rollout.rehearsal)
        dialog.sign_in(campaign)
        display.say(f"Recording into {campaign.name} ({campaign.id}).")
        try:
            yield
        except (Paused, KeyboardInterrupt) as reason:
            recover(campaign)
            display.say(str(reason) or "Interrupted.")
            dialog.channel.end("All that was recorded is saved", facts=describe_last(campaign))
