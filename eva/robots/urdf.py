"""Reading a URDF's joints and the shapes of its links. Inertia tensors are left out."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from eva.robots.urdf_shapes import link_capsules

MAX_URDF_BYTES = 16 * 2**20

# The other two kinds, `floating` and `planar`, carry a mobile base, which eva does not move.
_TYPES = {"continuous": "revolute", "floating": "fixed", "planar": "fixed"}


def read_urdf(path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A `Chain`'s joints, parents first and with numbers still as text, and its capsules."""
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise ValueError(f"urdf {path} is over {MAX_URDF_BYTES // 2**20} MiB. Is it a URDF?")
        robot = ElementTree.parse(path).getroot()
    except (OSError, LookupError, ElementTree.ParseError) as error:
        raise ValueError(f"urdf {path} cannot be read ({error}). Name a URDF file.") from None
    if any("xacro" in element.tag for element in robot.iter()):
        raise ValueError(f"urdf {path} holds macros. Expand it first: xacro IN > OUT.urdf")
    masses = {
        link.get("name"): _attributes(link, "inertial/mass").get("value", 0)
        for link in robot.findall("link")
    }
    rows = [_row(joint, masses) for joint in robot.findall("joint")]
    if not rows:
        raise ValueError(f"urdf {path} has no <joint>. Name a URDF file.")
    jointed = {row[key] for row in rows for key in ("parent", "child")}
    return _parents_first(rows), _capsules(robot, jointed, path)


def _capsules(robot: ElementTree.Element, links: set[str], path: Path) -> dict[str, Any]:
    found = {}
    for link in robot.findall("link"):
        try:
            if (name := link.get("name")) in links and (
                capsules := link_capsules(link, path.absolute().parent)
            ):
                found[name] = capsules
        except (OSError, ValueError) as error:
            raise ValueError(
                f"urdf {path}: the shape of {name} cannot be read ({error}). Correct or remove it."
            ) from None
    return found


def _row(joint: ElementTree.Element, masses: dict[str | None, Any]) -> dict[str, Any]:
    kind, child = joint.get("type", ""), _attributes(joint, "child").get("link")
    origin, limit = _attributes(joint, "origin"), _attributes(joint, "limit")
    row: dict[str, Any] = {
        "name": joint.get("name"),
        "type": _TYPES.get(kind, kind),
        "parent": _attributes(joint, "parent").get("link"),
        "child": child,
        "mass": masses.get(child, 0),
        **{key: origin[key].split() for key in ("xyz", "rpy") if key in origin},
    }
    if row["type"] != "fixed" and (axis := _attributes(joint, "axis").get("xyz")):
        row["axis"] = axis.split()
    if row["type"] != "fixed" and (mimic := _attributes(joint, "mimic")):
        row["mimic"] = {k: v for k, v in mimic.items() if k in ("joint", "multiplier", "offset")}
    if kind == "continuous":
        row["continuous"] = True
    if kind in ("revolute", "prismatic") and limit:
        row["range"] = limit.get("lower", 0), limit.get("upper", 0)
    return row


def _attributes(element: ElementTree.Element, path: str) -> dict[str, str]:
    found = element.find(path)
    return {} if found is None else found.attrib


def _parents_first(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows on a loop come last, for the chain to refuse."""
    below: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        below.setdefault(row["parent"], []).append(row)
    children = {row["child"] for row in rows}
    ordered = [row for link in list(below) if link not in children for row in below.pop(link)]
    for row in ordered:
        ordered.extend(below.pop(row["child"], []))
    return ordered + [row for rest in below.values() for row in rest]
