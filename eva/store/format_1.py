"""Format 1 stored more of an address than eva now shows. It is cut as it is read."""

import json
from collections.abc import Iterator
from typing import Any

from eva.core.text import redact, redact_command

# What people wrote about the task, which must reach a policy and a reader as it is.
_WORDS = ("instruction", "milestones", "condition", "conditions", "void_causes", "failure_tags")


class AddressCutter:
    """Gives a campaign the design and the names that the same command would give it now."""

    def __init__(self) -> None:
        self._addresses: set[str] = set()

    def header(self, header: dict[str, Any]) -> dict[str, Any]:
        self._addresses.update(_addresses(header["design"]))
        cut: dict[str, Any] = self._cut(header)
        return cut | {"command": redact_command(header["command"])}

    def line(self, line: bytes) -> bytes:
        if not self._addresses and b"://" not in line:
            return line
        event = json.loads(line)
        self._addresses.update(_addresses(event))  # of a candidate that joins
        return json.dumps(self._cut(event)).encode()

    def _cut(self, value: Any) -> Any:
        match value:
            case str():
                # In a name such as `ws://a/b+sync`, only the design tells where the address ends.
                for address in sorted(self._addresses, key=len, reverse=True):
                    value = value.replace(f"{address}+", f"{redact(address)}+")
                return redact(value)
            case list():
                return [self._cut(item) for item in value]
            case dict():
                return {
                    self._cut(key): item if key in _WORDS else self._cut(item)
                    for key, item in value.items()
                }
        return value


def _addresses(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _addresses(item)
        if isinstance(address := value.get("address"), str) and redact(address) != address:
            yield address
