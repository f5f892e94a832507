"""Reads a condition's reference picture."""

from pathlib import Path
from typing import TYPE_CHECKING

from eva.core.errors import InputError

if TYPE_CHECKING:
    import PIL.Image


def read_picture(path: Path, subject: str) -> "PIL.Image.Image":
    """The whole picture, upright. The refusal of a damaged one begins with `subject`."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:  # a phone stores a photo as it was held
            return ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{subject} cannot be opened: {error}. Replace or remove it.") from None
