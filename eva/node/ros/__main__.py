"""Bridge ROS to eva, which sends the topic map when it connects."""

from __future__ import annotations

import argparse
import sys
from contextlib import closing

from ..ending import stop_request
from .layer import Ros, RosError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ros", choices=["ros1", "ros2"])
    parser.add_argument("--observations", default="tcp://127.0.0.1:5555", metavar="ADDRESS")
    parser.add_argument("--commands", default="tcp://127.0.0.1:5556", metavar="ADDRESS")
    parser.add_argument("--supervised", action="store_true", help="end when standard input does")
    args = parser.parse_args()
    stopping = stop_request(args.supervised)
    try:
        from ..port import Port
        from .bridge import Bridge

        port = Port(args.observations, args.commands)
        with closing(port), closing(_join(args.ros)) as ros:
            Bridge(ros, port, stopping).run()
    except ImportError as error:
        sys.exit(
            f"{sys.executable} cannot import {error.name}. The bridge needs ROS's own Python "
            "(transport.python), its setup.bash (transport.setup), pyzmq and msgpack."
        )
    except (OSError, RosError) as error:
        sys.exit(str(error))


def _join(version: str) -> Ros:
    if version == "ros1":
        from .ros1 import Ros1

        return Ros1()
    from .ros2 import Ros2

    return Ros2()


if __name__ == "__main__":
    main()
