"""What the clients of all servers share: the address, safe messages, and checks of a reply."""

import contextlib
import hashlib
import math
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from eva.core.errors import InputError, PolicyError, PolicyLost
from eva.core.identity import steady
from eva.core.text import printable
from eva.node.wire import WireError

MAX_QUOTED_CHARACTERS = 400
MAX_IDENTITY_DEPTH = 8


class Remote:
    """A server's address and key. The errors that it words name the first and hide the second."""

    def __init__(self, address: str, schemes: tuple[str, ...], key_env: str | None = None) -> None:
        self.url = address if "://" in address else f"{schemes[0]}://{address}"
        self.key_env = key_env
        try:
            self._parts = urlsplit(self.url)
            # Only WebSocket schemes have a default port.
            has_port = bool(self._parts.port) or self._parts.scheme != "tcp"
            valid = self._parts.scheme in schemes and self._parts.hostname and has_port
        except ValueError:
            valid = False
        if not valid:
            forms = " or ".join(f"{scheme}://HOST:PORT" for scheme in schemes)
            raise InputError(f"policy.address is not this protocol's address. Write {forms}.")
        self.host_and_port = self._parts.netloc.rpartition("@")[2]

    def __str__(self) -> str:
        """Without user, path and query, any of which may hold a token."""
        return f"{self._parts.scheme}://{self.host_and_port}"

    @property
    def key(self) -> str:
        """The API key, or nothing."""
        return os.environ.get(self.key_env, "").strip() if self.key_env else ""

    def error(self, what: str) -> PolicyError:
        return PolicyError(f"The policy server at {self} {what}")

    def lost(self, what: str) -> PolicyLost:
        return PolicyLost(f"The policy server at {self} {what}")

    def silent(self, timeout_s: float) -> PolicyLost:
        return self.lost(
            f"did not answer within {timeout_s:.3g} s. "
            "Check that it is running, or raise policy.timeouts."
        )

    def unreachable(self, cause: object, remedy: str = "") -> PolicyLost:
        remedy = remedy or "Start it, or correct policy.address."
        return self.lost(f"cannot be reached ({self.quote(cause)}). {remedy}")

    def closed(self) -> PolicyLost:
        return self.lost("is not connected.")

    def failed(self, message: object, remedy: str = "") -> PolicyError:
        """An error in the server's own words."""
        words = self.quote(message)
        return self.error(f"answered with an error: {words}" + (remedy and f" ({remedy})"))

    def unreadable(self, error: WireError) -> PolicyError:
        return self.error(f"sent an unreadable message: {self.quote(error)}")

    def read[T: BaseModel](self, model: type[T], handshake: Any) -> T:
        try:
            return model.model_validate(handshake)
        except ValidationError as error:
            first = error.errors()[0]
            fault = self.quote(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
            raise self.error(
                f"sent a handshake that eva cannot use ({fault}). "
                "Check that policy= names its protocol."
            ) from None

    def quote(self, message: object) -> str:
        """The last line of someone else's text, short, printable and free of our secrets."""
        text = self._scrub(str(message))
        line = text.strip().rpartition("\n")[2].strip()[:MAX_QUOTED_CHARACTERS]
        return printable(line)

    def field(self, reply: Any, *path: str) -> Any:
        """The value at `path` in a reply's nested maps."""
        for key in path:
            if not isinstance(reply, dict) or key not in reply:
                raise self.error(
                    f"sent {self._describe(reply)} where {key} was expected. "
                    "Check that policy= names its protocol."
                )
            reply = reply[key]
        return reply

    def actions(self, reply: Any) -> NDArray[Any]:
        """The chunk in a reply's map, which many servers on openpi's protocol name `action`."""
        singular = isinstance(reply, dict) and "action" in reply and "actions" not in reply
        return self.rows(self.field(reply, "action" if singular else "actions"))

    def rows(self, actions: Any) -> NDArray[Any]:
        """(horizon, columns), from that, a batch of one or a single row; as an array or lists."""
        if isinstance(actions, list):
            with contextlib.suppress(ValueError):  # rows of different lengths
                actions = np.array(actions)
        if not (
            isinstance(actions, np.ndarray)
            and actions.dtype.kind in "fiub"
            and actions.ndim > 0
            and actions.shape[:-2] in ((), (1,))
        ):
            raise self.error(
                f"sent {self._describe(actions)} as actions, not an array (rows, columns)."
            )
        return np.atleast_2d(actions[0] if actions.ndim == 3 else actions)

    def identity(self, handshake: Any, depth: int = 0) -> Any:
        """A handshake as plain JSON."""
        if depth > MAX_IDENTITY_DEPTH:
            return None
        match handshake:
            case np.ndarray() | np.generic() if 0 < handshake.size <= 256:
                return self.identity(handshake.tolist(), depth + 1)
            case np.ndarray() | bytes():
                raw = handshake if isinstance(handshake, bytes) else handshake.tobytes()
                return f"sha256:{hashlib.sha256(raw).hexdigest()}"
            case Mapping():
                items = handshake.items()
                return {self._scrub(str(k)): self.identity(v, depth + 1) for k, v in items}
            case list() | tuple():
                return [self.identity(item, depth + 1) for item in handshake]
            case None | int():
                return handshake
            case float() if math.isfinite(handshake):
                return handshake
        return self._scrub(str(handshake))

    def check_unchanged(self, before: Any, now: Any) -> None:
        """A server that comes back as something else must not run under the old one's name."""
        if steady(self.identity(before)) != steady(self.identity(now)):
            raise self.lost("came back with a different handshake. Serve the same checkpoint.")

    def _describe(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            return f"an array {value.shape} of {value.dtype}"
        if isinstance(value, dict):
            return f"a map of [{self.quote(', '.join(map(str, value)))}]"
        return f"a {type(value).__name__}"

    def _scrub(self, text: str) -> str:
        parts = self._parts
        password = parts.password or parts.username or ""
        # Short pieces of a URL, such as /v1 and ?gpu=0, are no tokens, and occur in any text.
        pieces = [*parts.path.split("/"), parts.query, *(v for _, v in parse_qsl(parts.query))]
        secrets = {self.key, password, unquote(password), *(p for p in pieces if len(p) >= 8)}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text
