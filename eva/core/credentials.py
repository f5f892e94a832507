"""Which settings are secrets, so that nothing that eva stores or shows holds one."""

import re
from typing import Any

HIDDEN = "***"

_ALWAYS = re.compile(
    r"(^|_)(pass(word|wd|phrase)|pwd|secret|credentials?|auth(orization)?|jwt|bearer|apikey"
    r"|(api|access|secret|private|license|subscription|auth)_key)s?$"
)
_TOKEN = re.compile(r"(^|_)token$")
_OF_A_MODEL = re.compile(r"(^|_)([be]os|pad|unk|mask|cls|sep|start|end|stop|action|image)_token$")
_PERHAPS = re.compile(r"(^|_)(key|pass|pw|signature|cookie)$")  # `unnorm_key` is none
_PLAINLY = re.compile(r"(Bearer|Api-Key) \S{8,}|sk-[\w-]{20,}|(hf|gh[pos])_[A-Za-z0-9]{30,}")
_SHORTEST = 8  # that is looked for in other text

_met: set[str] = set()  # by this process


def is_secret(key: object, value: Any) -> bool:
    """By the last part of the setting's name, or by a value that can be nothing else."""
    if type(value) not in (str, int, float, list, tuple, dict) or not value or value == HIDDEN:
        return False
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+", "_", str(key)).lower()
    if _ALWAYS.search(name):
        return True
    if not isinstance(value, str):
        return False
    if _TOKEN.search(name) and not _OF_A_MODEL.search(name):
        return True
    return bool(_PLAINLY.fullmatch(value) or (_PERHAPS.search(name) and _looks_random(value)))


def hide(value: Any, key: object = "") -> Any:
    """Nested settings without their secrets, which `scrub` knows from then on."""
    if is_secret(key, value):
        _remember(value)
        return HIDDEN
    if isinstance(value, dict):
        return {name: hide(item, name) for name, item in value.items()}
    return [hide(item) for item in value] if isinstance(value, list | tuple) else value


def scrub(text: str) -> str:
    """Without the secrets that `hide` has met: other people's errors often quote them."""
    for secret in sorted(_met, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _looks_random(text: str) -> bool:
    """Long, and with letters and digits mixed as no name mixes them."""
    return len(text) >= 16 and len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]\d|[A-Za-z]\d{4}", text)) >= 2


def _remember(value: Any) -> None:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _remember(item)
    elif isinstance(value, str):
        # A plain word, such as `operator`, also occurs where it is no secret.
        words = (value, value.rpartition(" ")[2])
        _met.update(w for w in words if len(w) >= _SHORTEST and not re.fullmatch("[a-z_]{,15}", w))
