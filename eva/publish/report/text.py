"""Text as it may stand in a file that is made to be shared."""

import re

from eva.core.text import printable, redact

_HOME = re.compile(r"(?<![\w.])(?:/[\w.-]+)*?/(?:home|Users)/[\w.@-]+")


def shareable(text: str) -> str:
    """Without an address's secrets, or the login that a home folder's path gives away."""
    return _HOME.sub("~", redact(text))


def plain(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>|#&~$]", r"\\\g<0>", " ".join(printable(shareable(text)).split()))
