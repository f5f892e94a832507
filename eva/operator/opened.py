"""Opens the console that a job asks for."""

from collections.abc import Iterator
from contextlib import contextmanager

from eva.campaign.executors import Operator
from eva.core.display import Display
from eva.design.job import Job
from eva.operator.consoles.channel import Channel


@contextmanager
def open_channel(job: Job, display: Display) -> Iterator[Channel]:
    """A channel, with the job's console drawing it."""
    channel = Channel()
    if job.operator == "web":
        from eva.operator.consoles.web import Web

        with Web(channel, job.options.web).opened() as address:
            # `say` would cut the token out of the address.
            display.console.print(f"The console is at {address}", soft_wrap=True)
            display.say(
                "While the robot moves, Ctrl-C only stops it. While it holds, Ctrl-C quits."
            )
            yield channel
    else:
        from eva.operator.consoles.terminal import Terminal

        with Terminal(channel, display.console).opened():
            yield channel


def check_console(job: Job) -> None:
    """Raises InputError if its page could not be served."""
    if job.operator == "web":
        from eva.operator.consoles.web import Web

        with Web(Channel(), job.options.web).opened():
            pass


@contextmanager
def open_operator(job: Job, display: Display) -> Iterator[Operator]:
    """The person who runs a campaign's trials."""
    from eva.operator.evaluate import Evaluator

    with open_channel(job, display) as channel:
        yield Evaluator(channel, job)
