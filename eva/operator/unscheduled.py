"""Opening and closing the record of work that has no schedule: debugging or collecting."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from eva.campaign import resuming
from eva.campaign.preflight import check_rig, show_findings
from eva.campaign.trial import TrialRunner
from eva.core.display import Display
from eva.core.errors import Paused
from eva.operator.dialog import Dialog
from eva.operator.scorecard import describe_last
from eva.store import events
from eva.store.campaign import Campaign


def show_rig(runner: TrialRunner, display: Display) -> None:
    """Check the rig. A simulator gives nothing to show."""
    if findings := check_rig(runner):
        show_findings(findings, display)


@contextmanager
def unscheduled_campaign(dialog: Dialog, campaign: Campaign, display: Display) -> Iterator[None]:
    """Quitting, Ctrl-C and the end of input all just end it."""
    with campaign.claim():
        resuming.recover(campaign)
        console = dialog.options.operator
        campaign.log(events.Opened(operator=console, blind=False, eva_version=version("eva")))
        dialog.sign_in(campaign)
        display.say(f"Recording into {campaign.name} ({campaign.id}).")
        dialog.runner.favour_the_loop()
        try:
            yield
        except (Paused, KeyboardInterrupt) as reason:
            resuming.recover(campaign)
            display.say(str(reason) or "Interrupted.")
            dialog.channel.end("All that was recorded is saved", facts=describe_last(campaign))
