# SPDX-License-Identifier: GPL-3.0-or-later
"""An evaluation as one HTML page that needs nothing else."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Report = dict[str, Any]

_MOST_NAMED_CLASSES, _MOST_ROWS = 30, 100
_HEADLINE = {
    "accuracy": "Accuracy, rejecting nothing",
    "known_accuracy": "Accuracy at the threshold",
    "promised_false_positives": "False positives, promised",
    "false_positives": "False positives, measured",
    "unknowns_rejected": "Unknowns rejected at the threshold",
    "rejection_at_90": "Unknowns rejected at 90% accuracy",
    "auroc": "AUROC",
    "eer": "Equal error rate",
    "oscr": "OSCR",
}
_BREAKDOWN = ("accuracy", "false_positives", "unknowns_rejected", "auroc")
_LEAKS = {
    "model": "The model, on the bursts that these checks use",
    "chance": "Always naming the commonest transmitter",
    "carrier_only": "Carrier offset only",
    "level_only": "Level only",
    "bits_only": "Bits only",
    "level_changed": "The model, with levels changed by up to 10 dB",
    "addresses_swapped": "The model, with addresses swapped (Mode S)",
    "follows_address": "… and how often it then named the address's owner",
}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
.cards, .plots { display: grid; gap: .8rem }
.cards { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }
.plots { grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
.cards div { background: #f1f4f8; border-radius: 6px; padding: .5rem .9rem }
.cards b { display: block; font-size: 1.5rem }
.warning { background: #fff4d6; border-left: 4px solid #d99000; padding: .5rem .9rem }
img { width: 100%; max-width: 34rem }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #d8dee6; padding: .25rem .8rem; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
"""


def headline(report: Report) -> dict[str, str]:
    return {name: _shown(key, report[key]) for key, name in _HEADLINE.items()}


def report_page(report: Report, title: str) -> str:
    model, data = report["model"], report["data"]
    recipe = model["recipe"] or {}
    method = ", ".join(f"{recipe[part]} {part}" for part in ("network", "loss", "rule") if recipe)
    summary = (
        f"{len(model['labels']):,} transmitters; {model['features']} features, {method}. Tested on "
        f"{data['known_bursts']:,} bursts of known transmitters and {data['unknown_bursts']:,} of "
        f"{data['unknown_transmitters']:,} unknown ones."
    )
    plots = {"Confusion": _confusion, "Embedding": _embedding}
    if report["curves"]:
        plots |= {"Open-set curves": _curves, "Delay against false alarms": _delays}
    cards = (f"<div><b>{value}</b>{name}</div>" for name, value in headline(report).items())
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1><p>{escape(summary)}</p>",
        *(f'<p class="warning">{escape(text)}</p>' for text in report["warnings"]),
        f'<section class="cards">{"".join(cards)}</section>',
        '<h2>Plots</h2><section class="plots">',
        *(_picture(name, draw, report) for name, draw in plots.items()),
        "</section>",
        _leaks(report["leaks"]),
        _breakdown("SNR", "From (dB)", report["by_snr"]),
        _breakdown("group", "Group", report["by_group"]) * (len(report["by_group"]) > 1),
        "</html>",
    ]
    return "\n".join(parts)


def _shown(key: str, value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}" if key in ("auroc", "oscr") else f"{value:.1%}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"


def _leaks(checks: Report | None) -> str:
    if not checks:
        return "<h2>Leak checks</h2><p>They need bursts of two known transmitters.</p>"
    rows = ((name, _shown(key, checks[key])) for key, name in _LEAKS.items())
    return (
        "<h2>Leak checks</h2><p>A clue that alone comes near the model's accuracy is a short cut "
        "that these data offer. A model that reads the hardware keeps its accuracy when the level "
        f"or the address changes.</p>{_table(('Classifier', 'Accuracy'), rows)}"
    )


def _breakdown(name: str, heading: str, parts: list[Report]) -> str:
    rows = (
        (part["value"], part["bursts"], *(_shown(key, part[key]) for key in _BREAKDOWN))
        for part in parts[:_MOST_ROWS]
    )
    more = "<p>The JSON report has the rest.</p>" * (len(parts) > _MOST_ROWS)
    headings = heading, "Bursts", *(_HEADLINE[key] for key in _BREAKDOWN)
    return f"<h2>By {name}</h2>{_table(headings, rows)}{more}"


def _picture(title: str, draw: Callable[[Axes, Report], None], report: Report) -> str:
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):  # labels are text
        figure = Figure((5.4, 4.4), layout="constrained")
        draw(figure.add_subplot(title=title), report)
        figure.savefig(image := io.BytesIO(), format="png", dpi=150)
    encoded = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/png;base64,{encoded}">'


def _confusion(axes: Axes, report: Report) -> None:
    counts = np.array(report["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the row")
    axes.set(xlabel="named as", ylabel="sent by")
    if len(counts) <= _MOST_NAMED_CLASSES:
        names = [ascii(label[-16:])[1:-1] for label in (*report["model"]["labels"], "unknown")]
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)


def _embedding(axes: Axes, report: Report) -> None:
    points, classes = (np.array(report["embedding"][part]) for part in ("points", "classes"))
    x, y, is_known = points[:, 0], points[:, -1], classes >= 0
    axes.scatter(x[~is_known], y[~is_known], 8, "0.6", marker="x", linewidths=0.6, label="unknown")
    colours = matplotlib.colormaps["tab10"](classes[is_known] % 10)
    axes.scatter(x[is_known], y[is_known], 6, colours, linewidths=0, label="known, by transmitter")
    axes.set(xlabel="first principal component", ylabel="second")
    axes.legend()


def _curves(axes: Axes, report: Report) -> None:
    known, unknown = 1 - np.array(report["curves"]["roc"])
    axes.plot(unknown, known, label="let in (ROC)")
    axes.plot(*report["curves"]["oscr"], "--", label="let in by their name (OSCR)")
    axes.plot(1 - report["unknowns_rejected"], report["known_accuracy"], "ko", label="threshold")
    axes.set(xlabel="unknown bursts let in", ylabel="known bursts")
    axes.legend()


def _delays(axes: Axes, report: Report) -> None:
    for name, points in report["delays"].items():
        points = [point for point in points if point["delay"]]
        intervals = [p["bursts_between_false_alarms"] or p["bursts_watched"] for p in points]
        (line,) = axes.plot(intervals, [point["delay"] for point in points], ".-", label=name)
        for interval, point in zip(intervals, points, strict=True):
            if point["bursts_between_false_alarms"] is None:
                axes.plot(interval, point["delay"], ">", color=line.get_color())
    axes.set(xscale="log", xlim=(1, 3e5), ylabel="mean bursts to an alarm")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("mean bursts between false alarms (▶ none was seen)")
    axes.legend()
