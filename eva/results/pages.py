"""The templates' environment, in which users' text is always escaped."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def breakable(text: str) -> Markup:
    """HTML in which a long name breaks after an underscore, not in the middle of its number."""
    return Markup("<wbr>").join(re.split(r"(?<=\S{12}_)", text))


TEMPLATES = Environment(
    loader=PackageLoader("eva.results"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["breakable"] = breakable
