"""Opening and closing the record of a sitting that has no schedule: debugging or collecting."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from eva.campaign import opening
from eva.campaign.attended.post import Post
from eva.campaign.display import Display
from eva.campaign.execution import Paused
from eva.campaign.preflight import check_rig
from eva.campaign.station import Station
from eva.runtime.loop import favour_the_loop
from eva.store.campaign import Campaign


def show_rig(station: Station, display: Display) -> None:
    """Check the rig. A simulator gives nothing to show."""
    if findings := check_rig(station, judged=False):
        display.findings(findings)


@contextmanager
def sitting(post: Post, campaign: Campaign, display: Display) -> Iterator[None]:
    """Quitting, Ctrl-C and the end of input all just end it."""
    with campaign.claim():
        opening.recover(campaign)
        console = post.options.operator
        campaign.log("opened", operator=console, blind=False, eva_version=version("eva"))
        post.sign_in(campaign)
        display.say(f"Recording into {campaign.name} ({campaign.id}).")
        favour_the_loop()
        try:
            yield
        except (Paused, KeyboardInterrupt) as reason:
            opening.recover(campaign)
            display.say(str(reason) or "Interrupted.")
