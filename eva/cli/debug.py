"""`eva-debug`, and what `eva-collect` shares with it."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from eva.cli.campaign import OverrideParser, planned
from eva.cli.process import command
from eva.core.errors import InputError

if TYPE_CHECKING:
    from eva.core.display import Display
    from eva.design.job import Job
    from eva.operator.consoles.channel import Channel
    from eva.store.campaign import Campaign


KEYS = """\
keys (docs/debug-and-collect.md has them all):
  campaign=NAME|PATH  instruction=TEXT  time_limit_s=S  operator=terminal|web  store=DIR
  policy.address=URL  policy.rate_hz=HZ  control.rate_hz=HZ
  teleop.source=keyboard|leader  control.subgoals.source=milestones|operator|planner

example:
  eva-debug operator=web campaign=pick_place"""


def main() -> None:
    """Try a policy by hand: run, step, preview and jog. Runs count in no campaign."""
    with command():
        parser = OverrideParser(str(main.__doc__), KEYS)
        parser.add_argument(
            "-m", "--multirun", action="store_true", help="offer each of key=a,b as a candidate"
        )
        parser.add_argument("--preview", action="store_true", help="send the robot nothing")
        arguments = parser.read()
        job = _with_every_strategy(one_job(arguments, arguments.overrides))
        job.design.check()

        from eva.operator.debug import debug

        run_flow(
            job,
            lambda job, channel, display: debug(job, channel, display, preview=arguments.preview),
        )


def one_job(arguments: argparse.Namespace, overrides: Sequence[str]) -> "Job":
    """The job that the overrides describe, with a person at a console."""
    program = Path(sys.argv[0]).name
    job, *others = planned(arguments, ["operator=terminal", *overrides])
    if others:
        raise InputError(f"{program} has one rig and task. Sweep only policy, strategy or control.")
    if not job.attended:
        raise InputError(f"{program} needs a person. Use operator=terminal or web.")
    return job


def run_flow(job: "Job", flow: "Callable[[Job, Channel, Display], Campaign]") -> None:
    """Run a flow at the job's console, then publish what it recorded."""
    from eva.core.display import Display
    from eva.operator.opened import open_channel
    from eva.publish.preflight import check_destinations

    check_destinations(job, scheduled=False)
    display = Display()
    with open_channel(job, display) as channel:
        campaign = flow(job, channel, display)
    if campaign.ledger.trials:
        from eva.publish.sync import publish

        publish(campaign, job.options, display)


def _with_every_strategy(job: "Job") -> "Job":
    """A lone candidate comes first, followed by its policy under each other strategy."""
    from eva.design.compose import Composer, resolve

    first, *others = job.design.candidates.values()
    if others:
        return job
    candidates = {first.options["strategy"]: first}
    hydra = Composer()
    for name in hydra.options("strategy"):
        config = {"strategy": hydra.option("strategy", name)}
        if name not in candidates and "???" not in config["strategy"].values():
            changes = {"options": first.options | {"strategy": name}, **resolve(config, "strategy")}
            candidates[name] = first.model_copy(update=changes)
    design = job.design.with_protocol(baseline=None)
    return replace(job, design=design.model_copy(update={"candidates": candidates}))
