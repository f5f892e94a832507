"""The operator's consoles: two thin views of one desk."""

from collections.abc import Iterator
from contextlib import contextmanager

from eva.campaign.consoles.desk import Desk
from eva.campaign.display import Display
from eva.campaign.execution import Operator
from eva.campaign.job import Job


@contextmanager
def open_desk(job: Job, display: Display) -> Iterator[Desk]:
    """A desk, with the job's console drawing it."""
    desk = Desk()
    if job.operator == "web":
        from eva.campaign.consoles.web import Web

        with Web(desk, job.options.web).opened() as address:
            display.say(f"The console is at {address}")
            yield desk
    else:
        from eva.campaign.consoles.terminal import Terminal

        with Terminal(desk, display.console).opened():
            yield desk


@contextmanager
def open_operator(job: Job, display: Display) -> Iterator[Operator]:
    """The person who runs a campaign's trials."""
    from eva.campaign.attended.evaluate import Evaluator

    with open_desk(job, display) as desk:
        yield Evaluator(desk, job)
