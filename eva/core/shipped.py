"""Where the configs, protocols and pages that come with eva are."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """A wheel holds these folders inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder
