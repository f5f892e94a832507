"""What every command shares: exit codes, one-line errors and signals."""

import atexit
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eva.core.errors import EvaError, InputError, Paused
from eva.core.text import printable, redact
from eva.runtime.interrupts import interruptible


@contextmanager
def command() -> Iterator[None]:
    """Exit with 2 on bad input, and with 1 on any other error that eva can explain."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)  # for any locale, and logs
    sys.path.append(str(Path.cwd()))  # for the user's own classes
    gc.set_threshold(20_000)  # imports and logs make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # or Python's last collections take half a second
    try:
        with interruptible():
            yield
    except Paused as pause:
        print(printable(redact(str(pause))), file=sys.stderr)
        sys.exit(1)
    except EvaError as error:
        print("Error:", printable(redact(str(error))), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as interrupt:
        print(str(interrupt) or "Interrupted.", file=sys.stderr)
        sys.exit(1)
