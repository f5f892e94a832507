"""`eva-collect`."""

from eva.cli.campaign import OverrideParser
from eva.cli.debug import one_job, run_flow
from eva.cli.process import command

KEYS = """\
keys (docs/debug-and-collect.md has them all):
  campaign=NAME|PATH  instruction=TEXT  episodes=N  teleop.source=keyboard|leader
  operator=terminal|web  name=TEXT  resume=auto|never|ID  store=DIR  hub.repo_id=USER/NAME

example:
  eva-collect transport=zmq campaign=fold_cloth episodes=50"""
# A protocol's time limit is meant for a policy. A person ends a demonstration by hand.
DEFAULTS = ("campaign=pick_place", "time_limit_s=300")


def main() -> None:
    """Record demonstrations with a leader arm or the keyboard. No policy is used."""
    with command():
        arguments = OverrideParser(str(main.__doc__), KEYS).read()
        job = one_job(arguments, [*DEFAULTS, *arguments.overrides])

        from eva.operator.collect import collect

        run_flow(job, collect)
