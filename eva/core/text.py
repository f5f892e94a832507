"""Making other people's text safe to show and to store."""

import hashlib
import re
import shlex
import sys
from typing import Any

from eva.core.credentials import HIDDEN, is_secret, scrub

_HOST = r"(?:\[[0-9a-f:.]+\]|[\w.-]+)(?::\d+)?"
# An address runs to a space, to the quote that closes a JSON string, or to the next in a sweep.
_REST = r"""(?:\\.|"(?![,:}\]>\s]|$)|[,+](?![a-z][\w.-]{0,30}://)|[^\s"<>\\,+])"""
_ADDRESS = re.compile(
    rf"(?<![\w.-])(?P<scheme>[a-z][\w.-]*://)(?P<body>{_REST}+)"
    # A policy's address may leave its scheme out.
    r"|(?<![\w/:@.\\-])(?P<bare>(?:"
    r"""[\w.%-]+:(?!//)[^\s",@]{1,200}@(?:\[|[\w-]+(?::\d|\.[a-z]|\.\d+\.\d))"""
    r"|(?:[a-z][\w.-]*|\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]):\d{2,5}[/?]"
    r"|[a-z][\w.-]*(?:/[\w./-]{0,200})?\?[\w-]+="
    rf"){_REST}*)",
    re.I,
)
_CREDENTIALS = re.compile(
    r"^[^/\s\"']+(?=@)|(?<=[?&])([\w-]*(?:key|token|secret|pass|auth|sig)[\w-]*=)[^&\s\"']+", re.I
)
_REDACTED = re.compile(rf"(?:{_HOST}|\*\*\*)/\.\.\.[0-9a-f]{{6}}[^?@]*", re.I)
_QUOTED = re.compile(r"""(?<=[=,])(['"])(.*?)\1(?=,|$)""")
# A setting and its value: `key=...` to the word's end, or `name: ...` within Hydra's braces.
_SETTING = re.compile(r"(?P<key>[+~]*[\w./-]+)(?P<sign>=)(?P<value>.+)", re.S)
_MEMBER = re.compile(
    r"""(?<=[{,])(?P<key>\s*['"]?[\w-]+)(?P<sign>['"]?\s*:\s*)"""
    r"""(?=(?P<value>'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\[[^]]*]|{[^}]*}|[^,}]*))"""
)
# In these, a path names a file or a public page, and is no secret.
_PUBLIC = re.compile(
    r"(?:(?:s3|gs|hf|file|ipc|sqlite)://|https://(?:huggingface\.co|github\.com)/)[^?]*", re.I
)


def redact(text: str) -> str:
    """Cut each address down to its scheme, host and port, and a digest of the rest, and take
    out the values of secret settings.

    The digest leaves out the login and whatever the query calls a key or a token. So it cannot
    be used to guess a password, and a renewed key leaves a campaign's design as it was.
    """
    return scrub(_ADDRESS.sub(_shorten, text))


def redact_command(command: str) -> str:
    """`redact` each word, and each of Hydra's quoted values in it, so that it still parses."""
    try:
        words = shlex.split(command)
    except ValueError:
        return redact(command)
    hidden = map(_without_secrets, words)
    cut = [redact(_QUOTED.sub(lambda m: f"{m[1]}{redact(m[2])}{m[1]}", word)) for word in hidden]
    return command if cut == words else shlex.join(cut)


def redact_values(value: Any) -> Any:
    """`redact` every text in nested lists and dicts, keys included."""
    match value:
        case str():
            return redact(value)
        case list() | tuple():
            return [redact_values(item) for item in value]
        case dict():
            return {redact_values(key): redact_values(item) for key, item in value.items()}
    return value


def is_redacted(text: str) -> bool:
    """Whether this is an address that `redact` has cut, so that it leads nowhere."""
    return bool(_REDACTED.fullmatch(text.rpartition("://")[2]) or re.search(r"[/=]\*\*\*", text))


def printable(text: str) -> str:
    """One line, with no control codes for a terminal to obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def natural_key(text: str) -> list[str | int]:
    """Sorts step_9000 before step_10000."""
    parts = re.split(r"([0-9]{1,100})", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def as_number(text: str) -> str | int | float:
    """The number that this text plainly is, or else the text."""
    if re.fullmatch(r"-?[0-9]{1,15}", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?(e-[0-9]+)?", text) else text


def _without_secrets(word: str) -> str:
    """Of one override. A reference, such as ${oc.env:KEY}, is no secret."""
    found = [*filter(None, [_SETTING.fullmatch(word)]), *_MEMBER.finditer(word)]
    shown, place = "", 0
    for match in found:
        value = match["value"].strip("'\" ")
        if match.start() < place or value in ("true", "false", "null") or value.startswith("${"):
            continue
        if any(is_secret(name, value) for name in _names(match["key"])):
            shown, place = (
                f"{shown}{word[place : match.start('value')]}{HIDDEN}",
                match.end("value"),
            )
    return shown + word[place:]


def _names(key: str) -> list[str]:
    """Of a dotted key, less a candidate's own, which may be any word."""
    return re.sub(r"^\W*(candidates\..+?\.(?=policy|strategy|control|tags))?", "", key).split(".")


def _shorten(match: re.Match[str]) -> str:
    scheme, whole = match["scheme"] or "", match["body"] or match["bare"]
    body = whole.rstrip(".,;:)]}'`")
    if _PUBLIC.fullmatch(match[0]) or _REDACTED.fullmatch(body):
        return match[0]
    if not re.search(r"@|[/?#].", body):
        return match[0]
    host, rest = _split(_CREDENTIALS.sub(lambda found: f"{found[1] or ''}***", body))
    digest = hashlib.sha256(rest.encode(errors="replace")).hexdigest()[:6]
    return f"{scheme}{host}/...{digest}{whole[len(body) :]}"


def _split(body: str) -> tuple[str, str]:
    """The host with its port, and what follows it."""
    if "@" in body:
        authority = re.split("[/?#]", body)[0]
        host_first = re.fullmatch(_HOST, authority.rpartition("@")[2], re.I)
        if host_first and "@" in body[len(authority) :]:
            return "***", body  # a `/` in the password, or an `@` in the path: nobody can tell
        body = body.rpartition("@")[2]
    host = re.match(_HOST, body, re.I)
    return (host[0], body[host.end() :]) if host else ("***", body)


def tell(text: str) -> None:
    """A remark for the person, which stays out of what a program reads."""
    print(printable(text), file=sys.stderr)
