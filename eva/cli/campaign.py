"""`eva-campaign`."""

import argparse
import re
import shlex
import sys
from collections.abc import Sequence
from functools import reduce
from importlib.metadata import version
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eva.cli.completion import complete
from eva.cli.process import command
from eva.core.errors import InputError
from eva.core.shipped import shipped

if TYPE_CHECKING:
    from eva.design.job import Job
    from eva.results.results import Results

KEYS = """\
keys (docs/reference/keys.md has them all):
  campaign=NAME|PATH   the protocol: {protocols}
  blocks=N  seed=N  time_limit_s=S  instruction=TEXT  endpoint=NAME  stop_early=false
  operator=sim|terminal|web|none  name=TEXT  resume=auto|never|ID  store=DIR  workers=N
  policy.address=URL  policy.rate_hz=HZ  policy.latency_ms=MS  control.rate_hz=HZ
  split_by=KEY  hub.repo_id=USER/NAME  mlflow.uri=URL

Sweeping policy, strategy, control or their keys compares candidates in one campaign.
Sweeping anything else makes one campaign for each value. The same command resumes.

example:
  eva-campaign -m strategy=sync,async_blend,ensemble,rtc robot=piper"""


class OverrideParser(argparse.ArgumentParser):
    """A command that takes key=value overrides."""

    def __init__(self, description: str, epilog: str = "") -> None:
        groups = "".join(
            f"  {group}={'|'.join(_names(f'conf/{group}'))}\n"
            for group in ("robot", "policy", "strategy", "transport", "judge", "reset")
        )
        super().__init__(
            description=description,
            epilog=f"groups (./conf adds your own):\n{groups}\n{epilog}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def read(self) -> argparse.Namespace:
        self.add_argument("--config-dir", "-cd", type=Path, help="a folder to search before ./conf")
        self.add_argument("--config-name", "-cn", default="eva", help="a file there to start from")
        self.add_argument("overrides", nargs="*", metavar="key=value")
        return self.parse_intermixed_args()

    def error(self, message: str) -> None:  # type: ignore[override]
        raise InputError(f"{message}. See {self.prog} --help.")


def main() -> None:
    """Run an evaluation campaign: candidates in blind, randomized blocks."""
    with command():
        parser = OverrideParser(
            str(main.__doc__), KEYS.format(protocols=", ".join(_names("campaigns")))
        )
        parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b")
        parser.add_argument("--show", action="store_true", help="print the design, and run nothing")
        parser.add_argument("--cfg", "-c", choices=["job", "all"], help="the same as --show")
        parser.add_argument("--package", "-p", metavar="KEY", help="print only this part of it")
        parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)
        parser.add_argument(
            "--shell-completion", "-sc", metavar="install=bash", help="print a line for eval"
        )
        parser.add_argument("--version", action="version", version=f"eva {version('eva')}")
        arguments = parser.read()
        if arguments.shell_completion:
            complete(arguments.shell_completion)
            return

        from eva.design.protocol_file import dump_protocol

        jobs = planned(arguments, arguments.overrides)
        if arguments.show or arguments.cfg or arguments.package:
            shown = (_part(job.design.as_protocol(), arguments.package) for job in jobs)
            print("---\n".join(map(dump_protocol, shown)), end="")
            return
        _run(jobs)


def planned(arguments: argparse.Namespace, overrides: Sequence[str]) -> "list[Job]":
    """The jobs of the command that is running."""
    from eva.api.jobs import best_first
    from eva.design.compose import Composer
    from eva.design.sweep import plan_jobs

    multirun = getattr(arguments, "multirun", False)
    if multirun and any(re.match(r"instruction=[^'\"]*\S,\S", text) for text in overrides):
        print(
            "instruction is one text, commas included. For several, list conditions in a protocol.",
            file=sys.stderr,
        )
    return plan_jobs(
        overrides,
        multirun=multirun,
        command=shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        composer=Composer(arguments.config_dir, arguments.config_name),
        rank=best_first,
    )


def _part(protocol: dict[str, Any], key: str | None) -> dict[str, Any]:
    """What an override of `key` would change: of the protocol, its rig or each candidate."""
    from eva.design.compose import holds

    if key is None:
        return protocol
    owners = {key: protocol if holds(protocol, key) else protocol["rig"]}
    owners |= {f"candidates.{name}.{key}": own for name, own in protocol["candidates"].items()}
    found = {
        name: reduce(getitem, key.split("."), owner)
        for name, owner in owners.items()
        if holds(owner, key)
    }
    if not found:
        raise InputError(f"The design has no {key}. --show prints all of it.")
    return found


def _run(jobs: "list[Job]") -> None:
    for job in jobs:
        job.design.check()  # a wrong key is answered before the heavy imports
    _load_mlflow_meanwhile(jobs[0])

    from eva.api.running import run_jobs
    from eva.core.display import Display

    def summarise(results: "Results") -> None:
        from eva.publish.report.terminal import print_results

        print_results(results, display.console)

    run_jobs(jobs, display := Display(), summarise)


def _load_mlflow_meanwhile(job: "Job") -> None:
    """It takes seconds, and the start leaves a core free. No trial that is timed may feel it."""
    from eva.publish.destinations import OFF
    from eva.publish.mlflow.process import writer_process

    latencies = (each.policy.get("latency_ms") for each in job.design.candidates.values())
    if job.options.mlflow.uri != OFF and not job.real_time and None not in latencies:
        writer_process().start()


def _names(folder: str) -> list[str]:
    return sorted(path.stem for path in shipped(folder).glob("[!_]*.yaml"))
