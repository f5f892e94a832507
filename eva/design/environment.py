"""What an environment brings to a design, wherever the user has set nothing."""

from collections.abc import Mapping
from typing import Any

from eva.core.errors import InputError
from eva.design.locked import Rig


def own_protocol(rig: Rig) -> dict[str, Any]:
    """The keys of a protocol that a rig fills in. Empty unless it is an environment."""
    if (terms := rig.environment) is None:
        return {}
    values: dict[str, Any] = {"instruction": terms.instruction}
    if terms.time_limit_s:
        values["time_limit_s"] = terms.time_limit_s
    if terms.has_success:
        return values | {"milestones": ["success"]}
    return values | {"endpoint": "total_reward"}


def check_endpoint(rig: Rig, protocol: Mapping[str, Any]) -> None:
    """The rig must give what the endpoint compares."""
    by_reward = protocol.get("endpoint") == "total_reward"
    if by_reward and rig.environment is None:
        raise InputError("endpoint=total_reward needs an environment's rewards. Use transport=gym.")
    conditions = protocol.get("conditions")
    parts = [protocol, *(conditions if isinstance(conditions, list) else ())]
    has_milestones = any(isinstance(part, Mapping) and part.get("milestones") for part in parts)
    if rig.environment and not has_milestones and (protocol.get("margin") or not by_reward):
        gated = protocol.get("margin") is not None
        other = "leave margin out, since a gate needs it" if gated else "use endpoint=total_reward"
        raise InputError(
            f"{rig.options['robot']} reports no success. Say what it is with transport.success, "
            f"or {other}. {rig.environment.success_hint or ''}".strip()
        )
