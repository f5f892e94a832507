"""This process among others: how it names itself, and what cores and priority it may take."""

import ctypes
import getpass
import os
import socket
import sys
from pathlib import Path

CAP_SYS_NICE = 23
_CAPABILITIES_V3 = 0x20080522


def this_process() -> str:
    """Enough to find it and end it. It holds no argument, as one may be a secret."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        user = f"user {os.getuid()}"
    program = Path(sys.argv[0]).name or "python"
    return f"{program} of {user} on {socket.gethostname()} (process {os.getpid()})"


def state_folder() -> Path:
    """Where eva keeps what is this user's alone, such as what they have agreed to."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "eva"


def cores() -> int:
    """Those that this process may use, which under Slurm are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def forgo_real_time() -> None:
    """Keep this thread, and those that it starts, from taking a real-time priority as root.

    The AV1 encoder takes the highest, which would starve a control loop on the same computer.
    """
    if sys.platform == "linux":
        header, capabilities = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
        libc = ctypes.CDLL(None)
        if libc.capget(header, capabilities) == 0:
            capabilities[0] &= ~(1 << CAP_SYS_NICE)  # the first word of those in effect
            libc.capset(header, capabilities)
