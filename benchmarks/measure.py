# SPDX-License-Identifier: GPL-3.0-or-later
"""What the benchmarks share: timing a program, and printing rows."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]
RFOSR = [sys.executable, "-m", "rfosr_gr"]


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    memory_mb: float
    output: str


def cost_of(*command: Any, repeats: int = 1) -> Cost:
    """The run with the least CPU time."""
    return min(_run_once([str(part) for part in command]) for _ in range(repeats))


def _run_once(command: list[str]) -> Cost:
    # A child's peak memory starts from its parent's, so a small program must stand between.
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "output").open("w+") as output:
        report = Path(folder) / "report"
        timed = ["time", "--format=%U %S %e %M", f"--output={report}", *command]
        result = subprocess.run(timed, stdout=output, stderr=subprocess.PIPE, text=True)
        if result.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
        user_s, system_s, wall_s, memory_kb = map(float, report.read_text().split())
        output.seek(0)
        return Cost(user_s + system_s, wall_s, memory_kb / 1024, output.read())


def print_rows(rows: list[Row]) -> None:
    """As a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names)]
    lines += [[_cell(row.get(name, "")) for name in names] for row in rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"
