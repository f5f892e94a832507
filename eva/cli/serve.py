"""`eva-serve`: stand-ins for a robot and a policy server, to rehearse a distributed set-up."""

import eva
from eva.cli.campaign import OverrideParser
from eva.cli.process import command

EXAMPLE = """\
example, in three terminals:
  eva-serve robot campaign=pick_place
  eva-serve policy
  eva-campaign -m strategy=sync,rtc campaign=pick_place transport=zmq policy=openpi \\
      policy.rate_hz=30"""


def main() -> None:
    """Serve the simulator as a real-time ZMQ node, or a policy over openpi's protocol."""
    with command():
        parser = OverrideParser(str(main.__doc__), EXAMPLE)
        parser.add_argument("what", choices=("robot", "policy"))
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument(
            "--port", type=int, help="default: 8000 for a policy; 5555, and the next, for a robot"
        )
        arguments = parser.read()

        folders = {"config_dir": arguments.config_dir, "config_name": arguments.config_name}
        host, port = arguments.host, arguments.port
        eva.serve(arguments.what, host=host, port=port, overrides=arguments.overrides, **folders)
