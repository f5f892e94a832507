"""How this process names itself to another that wants the same robot."""

import getpass
import os
import socket
import sys
from pathlib import Path


def this_process() -> str:
    """Enough to find it and end it. It holds no argument, as one may be a secret."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        user = f"user {os.getuid()}"
    program = Path(sys.argv[0]).name or "python"
    return f"{program} of {user} on {socket.gethostname()} (process {os.getpid()})"
