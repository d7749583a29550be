# SPDX-License-Identifier: GPL-3.0-or-later
"""What the reproductions share: splits, trials over seeds, and tables."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from rfosr_gr.core.bursts import Bursts
from rfosr_gr.core.model import Model
from rfosr_gr.train.evaluation import judge

Figures = dict[str, float | None]


class Trials:
    """Runs each named trial once for each seed."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--seeds", type=int, default=3)
        parser.add_argument(
            "--results", type=Path, help="keep results here, and carry on from them"
        )
        arguments = parser.parse_args()
        self.seeds, self._path = range(arguments.seeds), arguments.results
        lines = self._path.read_text().splitlines() if self._path and self._path.exists() else []
        self._done = {(name, seed): figures for name, seed, figures in map(json.loads, lines)}
        torch.set_num_threads(1)

    def run(self, name: str, trial: Callable[[int], Figures]) -> list[Figures]:
        for seed in self.seeds:
            if (name, seed) not in self._done:
                started = time.process_time()
                self._done[name, seed] = figures = trial(seed)
                print(
                    f"{name}, seed {seed}: {time.process_time() - started:.0f} s", file=sys.stderr
                )
                if self._path:
                    with self._path.open("a") as results:
                        print(json.dumps([name, seed, figures]), file=results)
        return [self._done[name, seed] for seed in self.seeds]


def split(bursts: Bursts, known: int, test_share: float) -> tuple[Bursts, Bursts]:
    """The first transmitters' earlier sessions to train on, and everyone's later ones to test."""
    transmitters = np.unique(bursts["identity"], return_inverse=True)[1]
    is_late = np.zeros(len(bursts), bool)
    for transmitter in np.unique(transmitters):
        own = transmitters == transmitter
        sessions = np.unique(bursts["group"][own], return_inverse=True)[1]
        is_late[own] = sessions >= round((sessions.max() + 1) * (1 - test_share))
    return bursts.take((transmitters < known) & ~is_late), bursts.take(is_late)


def figures_of(model: Model, test: Bursts) -> Figures:
    """By the model's own rule, and by its best score alone."""
    judged, _, best_score = judge(model, test)
    by_score = judged._replace(novelty=-best_score).figures(0)
    return {
        **judged.figures(model.manifest.rule["threshold"]),
        "rejection_at_90_by_score": by_score["rejection_at_90"],
    }


def print_table(
    title: str, columns: Mapping[str, str], rows: Iterable[tuple[str, Sequence[Figures]]]
) -> None:
    """In Markdown. `columns` maps headings to figures, shown in per cent as mean ± deviation."""
    print(f"\n| {title} | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, results in rows:
        cells = [_cell([result.get(key) for result in results]) for key in columns.values()]
        print(f"| {name} | {' | '.join(cells)} |")


def _cell(values: Sequence[float | None]) -> str:
    """A dash if any seed never reached the figure's condition."""
    if None in values:
        return "–"
    percent = 100 * np.array(values)
    return mean_and_deviation(percent)


def mean_and_deviation(values: np.ndarray) -> str:
    return f"{values.mean():,.1f}" + (f" ± {values.std(ddof=1):,.1f}" if len(values) > 1 else "")
