"""`eva-collect`."""

from eva.cli.campaign import OverrideParser, planned
from eva.cli.process import command

KEYS = """\
keys (docs/reference/debug-and-collect.md has them all):
  campaign=NAME|PATH  instruction=TEXT  episodes=N  teleop.source=keyboard|leader
  operator=terminal|web  name=TEXT  resume=auto|never|ID  store=DIR  hub.repo_id=USER/NAME

example:
  eva-collect transport=zmq campaign=fold_cloth episodes=50"""


def main() -> None:
    """Record demonstrations with a leader arm or the keyboard. No policy is used."""
    with command():
        arguments = OverrideParser(str(main.__doc__), KEYS).read()

        from eva.api.jobs import SESSION_DEFAULTS
        from eva.api.running import run_collecting
        from eva.core.display import Display
        from eva.store.kinds import Kind

        jobs = planned(arguments, [*SESSION_DEFAULTS[Kind.COLLECT], *arguments.overrides])
        run_collecting(jobs, Display())
