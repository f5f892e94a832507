"""Keys from standard input. There is no global hook, so it works over SSH and on Wayland."""

import codecs
import os
import re
import select
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STDIN = 0
END_OF_INPUT = "\x04"

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[@-~]|O[A-Z])?")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|O)?\Z")


@contextmanager
def single_keys() -> Iterator[None]:
    """Have the terminal pass on each key unechoed, and restore it afterwards."""
    if not os.isatty(STDIN):
        yield
        return
    before = tty.setcbreak(STDIN)
    try:
        mode = termios.tcgetattr(STDIN)
        # Ctrl-S would freeze the screen, and Ctrl-Z or Ctrl-\ the program, in mid-motion.
        mode[tty.IFLAG] &= ~termios.IXON
        disabled = os.fpathconf(STDIN, "PC_VDISABLE")
        mode[tty.CC][termios.VSUSP] = mode[tty.CC][termios.VQUIT] = disabled
        mode[tty.LFLAG] &= ~termios.IEXTEN  # macOS's Ctrl-Y suspends it too
        termios.tcsetattr(STDIN, termios.TCSANOW, mode)
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(STDIN, termios.TCSANOW, before)
            termios.tcflush(STDIN, termios.TCIFLUSH)  # a late press must not reach the shell


def characters(closing: threading.Event) -> Iterator[str]:
    """What is typed, until the input ends. An arrow's code is dropped, even if it comes split."""
    decoder, pending = codecs.getincrementaldecoder("utf-8")("replace"), ""
    with suppress(OSError):
        while not closing.is_set():
            if not select.select([STDIN], [], [], 0.1)[0]:
                continue
            if not (data := os.read(STDIN, 1024)):
                return
            text = pending + decoder.decode(data)
            cut = match.start() if (match := _UNFINISHED.search(text)) else len(text)
            pending = text[cut:]
            for character in _ESCAPE.sub("", text[:cut]):
                if character == END_OF_INPUT:
                    return
                yield character
