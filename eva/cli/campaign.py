"""`eva-campaign`."""

import argparse
import shlex
import sys
from typing import TYPE_CHECKING

from eva.cli.process import command
from eva.core.errors import EvaError, InputError
from eva.core.shipped import shipped

if TYPE_CHECKING:
    from eva.campaign.display import Display
    from eva.campaign.run import RunEnd
    from eva.design.job import Job

KEYS = """\
keys (docs/reference.md has them all):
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
            for group in ("robot", "policy", "strategy", "transport")
        )
        super().__init__(
            description=description,
            epilog=f"groups (./conf adds your own):\n{groups}\n{epilog}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def read(self) -> argparse.Namespace:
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
        arguments = parser.read()

        from eva.design.protocol_file import dump_protocol
        from eva.design.sweep import plan_jobs

        typed = shlex.join(["eva-campaign", *sys.argv[1:]])
        jobs = plan_jobs(arguments.overrides, multirun=arguments.multirun, command=typed)
        if arguments.show:
            print("---\n".join(dump_protocol(job.design.as_protocol()) for job in jobs), end="")
            return
        for job in jobs:
            job.design.check()
        if len(jobs) > 1:
            from eva.campaign.run import already_over

            for job in jobs[: (over := already_over(jobs))]:
                print(f"{job.name} is over already. resume=never runs the whole sweep again.")
            del jobs[:over]
        for job in jobs:  # a pause ends the whole sweep: after a fault, nothing else may move
            _run(job)


def _run(job: "Job") -> None:
    from eva.campaign.display import Display
    from eva.publish.preflight import check_destinations

    display = Display()
    if job.design.open_loop:
        from eva.campaign.open_loop import check_open_loop

        check_open_loop(job, display)
        return
    check_destinations(job.options)
    session = _conduct(job, display)

    from eva.publish.report.terminal import print_results
    from eva.publish.sync import publish  # only now: these would weigh on a running trial

    blind = bool(session.paused) and job.attended  # the operator will come back
    if not blind:
        print_results(session.campaign, display.console)
    publish(session.campaign, job.options, display, blind)
    if session.paused:
        how = f" with resume={session.campaign.id}" * (job.options.resume == "never")
        raise EvaError(f"Paused. {session.paused} Run the same command again{how} to resume.")


def _conduct(job: "Job", display: "Display") -> "RunEnd":
    from eva.campaign.run import run_campaign

    if not job.attended:
        return run_campaign(job, display)

    from eva.operator.opened import open_operator

    with open_operator(job, display) as operator:
        return run_campaign(job, display, operator)


def _names(folder: str) -> list[str]:
    return sorted(path.stem for path in shipped(folder).glob("[!_]*.yaml"))
