# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the named benchmarks, each in its own process; with no name, those that measure speed."""

import os
import subprocess
import sys
from pathlib import Path

SPEED = ("decoders", "commands", "blocks", "recordings")

for name in sys.argv[1:] or SPEED:
    print(f"## {name}\n", flush=True)
    script = Path(__file__).with_name(f"{name}.py")
    subprocess.run(
        [sys.executable, script], check=True, env={"OPENBLAS_NUM_THREADS": "1", **os.environ}
    )
