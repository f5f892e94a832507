import json

import pytest


@pytest.fixture(scope="session")
def oracle(shared):
    """A section's cases, as (input, expected) pairs."""
    sections = json.loads((shared / "oracles" / "statistics.json").read_text())
    return lambda name: [(case["input"], case["expected"]) for case in sections[name]["cases"]]
