"""Spares a process of eva's own the second that pyarrow takes to import pandas."""

import sys

import pyarrow as pa


def without_pandas() -> None:
    """pyarrow asks once, at its first conversion, whether pandas exists. Let it find none.

    It asks again only for a call that needs pandas, so this is not for a caller's own process.
    """
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            pa.array([0])
        finally:
            del sys.modules["pandas"]
