"""Values, interfaces and errors that every layer shares."""

import sys

if sys.platform == "win32":  # `eva.node` imports none of this, so a robot's node may still try
    raise SystemExit("eva does not run on Windows. Install it under WSL 2: `wsl --install`.")
