# SPDX-License-Identifier: GPL-3.0-or-later
"""Fuzzes each target for some minutes of CPU time. Needs Clang with libFuzzer, and atheris.

The corpus and any input that crashed or hung stay in the work folder.
"""

import argparse
import math
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ("kernels", "recordings", "inputs")
LIMITS = ("-timeout=60", "-rss_limit_mb=2048", "-max_len=4096", "-print_final_stats=1")


def build_kernels(folder):
    options = [
        "-DCMAKE_CXX_COMPILER=clang++",
        "-DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp",
        "-DRFOSR_SANITIZE=ON",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "--log-level=WARNING", *options], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "fuzz_kernels"], check=True)
    return [folder / "tests" / "kernels" / "fuzz_kernels", "-len_control=0"]


def fuzz(target, folder, seconds):
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    if target == "kernels":
        command = build_kernels(folder / "build")
    else:
        command = [sys.executable, Path(__file__).with_name("fuzz_parsers.py"), target]
    log = folder / "log"
    start, used, status = cpu_seconds(), 0.0, 0
    with log.open("w") as output:
        # libFuzzer counts wall time, which on a busy machine is not all its own.
        while used < seconds and not status:
            limits = [f"-max_total_time={math.ceil(seconds - used)}", *LIMITS]
            status = subprocess.call([*command, corpus, *limits], cwd=folder, stderr=output)
            used = cpu_seconds() - start
    counts = [line for line in log.read_text("latin-1").splitlines() if "executed_units" in line]
    runs = sum(int(line.split()[-1]) for line in counts)
    outcome = f"FAILED, see {log}" if status else "no crash or hang"
    print(f"{target}: {runs:,} inputs in {used:.0f} s of CPU time: {outcome}", flush=True)
    return status == 0


def cpu_seconds():
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=TARGETS, action="append", help="default: all")
    parser.add_argument("--minutes", type=float, default=10, help="for each target; default: 10")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "fuzz")
    arguments = parser.parse_args()
    work, seconds = arguments.work.resolve(), 60 * arguments.minutes
    passed = [fuzz(target, work / target, seconds) for target in arguments.target or TARGETS]
    sys.exit(not all(passed))
