"""Spares a process of eva's own the second that pyarrow takes to import pandas."""

import sys

import pyarrow as pa


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def without_pandas() -> None:
    """pyarrow asks once, at its first conversion, whether pandas exists. Let it find none.

    It asks again only for a call that needs pandas, so this is not for a caller's own process.
    """
    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)
