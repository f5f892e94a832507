"""`eva-debug`."""

from eva.cli.campaign import OverrideParser, planned
from eva.cli.process import command

KEYS = """\
keys (docs/reference/debug-and-collect.md has them all):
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
        parser.add_argument("--rerun", action="store_true", help="stream runs to Rerun's viewer")
        arguments = parser.read()

        from eva.api.jobs import SESSION_DEFAULTS
        from eva.api.running import run_debugging
        from eva.core.display import Display
        from eva.store.kinds import Kind

        jobs = planned(arguments, [*SESSION_DEFAULTS[Kind.DEBUG], *arguments.overrides])
        run_debugging(jobs, Display(), preview=arguments.preview, rerun=arguments.rerun)
