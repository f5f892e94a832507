"""What a caller needs before Rerun is loaded."""

from importlib.util import find_spec

from eva.core.errors import MissingExtra

NO_ANALYTICS = {"CI": "true"}  # for a process: it is the one variable that turns Rerun's off


def require_rerun(subject: str) -> None:
    if not find_spec("rerun"):
        raise MissingExtra(subject, "rerun")
