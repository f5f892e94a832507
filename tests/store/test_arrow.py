import subprocess
import sys

SCRIPT = """
import sys
import pyarrow as pa
from eva.store.arrow import without_pandas
without_pandas()
table = pa.table({"x": [1.0, 2.0]})
assert "pandas" not in sys.modules
assert table.to_pandas().x.sum() == 3
"""


def test_pandas_is_not_imported_until_a_call_needs_it():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
