"""The sections of run.py. Each is a function that adds rows to a `Table`, in an empty folder."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "demos"))  # for its memory gauge
