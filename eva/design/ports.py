"""A policy's server and a robot's node cannot share a port. GR00T's default is the node's."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from eva.core.errors import InputError

_THIS_MACHINE = {"localhost", "127.0.0.1", "::1", "0.0.0.0"}


def check_ports(policy: Mapping[str, Any], transport: Mapping[str, Any]) -> None:
    address, node = str(policy.get("address")), str(transport.get("host")).strip("[]").lower()
    try:
        server = urlsplit(address if "://" in address else f"//{address}")
        port = server.port
    except ValueError:
        return  # the policy's own message says more
    if port is None or not (server.hostname == node or {server.hostname, node} <= _THIS_MACHINE):
        return
    for key in ("observation_port", "command_port"):
        if str(transport.get(key)) == str(port):
            raise InputError(
                f"policy.address and transport.{key} are both {node}:{port}. Start the policy's "
                "server or the robot's node on another port, and set its key."
            )
