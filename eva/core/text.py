"""Making other people's text safe to show and to store."""

import re

_SECRETS = re.compile(
    r"(?<=://)[^/\s\"']+(?=@)|(?<=[?&])([\w-]*(?:key|token|secret|pass|auth|sig)[\w-]*=)[^&\s\"']+",
    re.I,
)


def redact(text: str) -> str:
    """Hide the passwords and keys that addresses carry."""
    return _SECRETS.sub(lambda match: f"{match[1] or ''}***", text)


def printable(text: str) -> str:
    """One line, with no control codes for a terminal to obey."""
    return "".join(character if character.isprintable() else " " for character in text)
