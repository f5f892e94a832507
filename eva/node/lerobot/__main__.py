"""The node's process. Its plan is the first line of its input, and it ends when that closes."""

from __future__ import annotations

import gc
import json
import os
import sys
from typing import NoReturn

from ..ending import stop_request

BAD_SETTING = 2


def main() -> NoReturn:
    plan, stopping = json.loads(sys.stdin.readline()), stop_request(supervised=True)
    sys.stdin = open(os.devnull)  # noqa: PTH123, SIM115  # LeRobot's prompts then fail at once
    try:
        from .devices import BadSetting, DeviceFault
        from .node import LeRobotNode
    except ImportError as error:
        _end(BAD_SETTING, f"{error}. transport.python needs lerobot, pyzmq and msgpack.")
    sys.setswitchinterval(0.0005)  # by default, a camera's thread can hold a command for 5 ms
    gc.freeze()  # a full collection of all that torch has imported would take several ticks
    try:
        LeRobotNode(plan).run(stopping)
    except BadSetting as error:
        _end(BAD_SETTING, str(error))
    except DeviceFault as error:
        _end(1, str(error))
    except Exception as error:
        _end(1, f"LeRobot raised {error!r:.400}.")
    _end(0, "The robot's node was told to end. Reconnect to the rig.")


def _end(code: int, words: str) -> NoReturn:
    print(f"\n{words}", file=sys.stderr, flush=True)
    os._exit(code)  # a robot that is garbage-collected disconnects, which may cut its torque


if __name__ == "__main__":
    main()
