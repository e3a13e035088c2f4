"""Draws KL against bits from the results of compare_quality.py. The same results give the same bytes."""

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib
import quality_results
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from quality_results import OURS, PEER, Row

THOROUGH = "--thorough"
# Colour and marker. The colours stay distinct to colour-blind readers.
SERIES = {
    PEER: ("#c4560a", "s"),
    OURS: ("#3d8fd6", "o"),
    f"{OURS} {THOROUGH}": ("#0b3d75", "D"),
}
LABEL_ROOM = (0.2, 0.045)  # A label's width and height, as shares of a panel.


def series_of(row: Row) -> str:
    return f"{OURS} {THOROUGH}" if THOROUGH in row["label"] else row["engine"]


def label_points(axes: Axes, rows: list[Row], text: str) -> None:
    """From the top down, each label sliding below any that it would cover."""
    axes.autoscale_view()
    to_panel = axes.transData + axes.transAxes.inverted()
    placed: list[tuple[float, float]] = []
    labels = {row["label"] for row in rows}
    for row in sorted(rows, key=lambda row: -row["scores"][text]["kl"]):
        if f"{row['label']} {THOROUGH}" in labels:
            continue  # The point just below it names them both.
        point = (row["layer_bits"], row["scores"][text]["kl"])
        is_peer = row["engine"] == PEER
        x, y = to_panel.transform(point)
        x, y = (x + 0.025, y + 0.02) if is_peer else (x - 0.025, y - 0.02)
        centre = x + (0.08 if is_peer else -0.03)
        for other_centre, other_y in placed:
            if abs(centre - other_centre) < LABEL_ROOM[0] / (1 if is_peer else 2):
                y = min(y, other_y - LABEL_ROOM[1]) if abs(y - other_y) < LABEL_ROOM[1] else y
        placed.append((centre, y))
        name, colour = row["label"].replace(THOROUGH, "").strip(), SERIES[series_of(row)][0]
        side = "left" if is_peer else "right"
        label = axes.text(x, y, name, transform=axes.transAxes, color=colour, size=8, ha=side, va="center")
        label.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3})


def draw_panel(axes: Axes, rows: list[Row], text: str) -> None:
    for name, (colour, marker) in SERIES.items():
        points = sorted((r["layer_bits"], r["scores"][text]["kl"]) for r in rows if series_of(r) == name)
        if points:
            # The line passes by a type that a smaller one beats, as a user would.
            best = [point for i, point in enumerate(points) if all(point[1] <= kl for _, kl in points[:i])]
            style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
            axes.plot(*zip(*best, strict=True), linewidth=1.2, label=name, **style)
            axes.plot(*zip(*points, strict=True), linestyle="none", **style)
    axes.set(yscale="log", title=rows[0]["model"], xlabel="bits per weight in the layers")
    axes.margins(x=0.2, y=0.08)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e4e7eb", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: list[Row], text: str) -> Figure:
    weights = {row["model"]: row["file_bytes"] / row["layer_bits"] for row in rows}
    models = sorted(weights, key=lambda model: weights[model])
    # An opaque white ground reads the same on light and dark pages.
    figure = Figure(figsize=(max(5, 3.6 * len(models)), 4.4), layout="constrained", facecolor="white")
    panels = figure.subplots(1, len(models), sharey=True, squeeze=False)[0]
    groups = [[row for row in rows if row["model"] == model] for model in models]
    for axes, group in zip(panels, groups, strict=True):
        draw_panel(axes, group, text)
    for axes, group in zip(panels, groups, strict=True):  # Only now is the shared scale settled.
        label_points(axes, group, text)
    panels[0].set_ylabel(f"KL from the float model on {text} (lower is better)")
    lines = {str(line.get_label()): line for axes in panels for line in axes.lines[::2]}
    figure.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=3, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=quality_results.DEFAULT_PATH)
    parser.add_argument("--text", default="wiki", help="whose scores to draw (default: wiki)")
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).resolve().parents[1] / "docs/quality.svg"
    )
    options = parser.parse_args()
    if not options.results.is_file():
        sys.exit(f"there is no file {options.results}; compare_quality.py writes it")
    rows = [row for row in quality_results.load(options.results) if options.text in row["scores"]]
    if not rows:
        sys.exit(f"{options.results} has no scores on a text named {options.text}")
    matplotlib.rcParams.update({"svg.hashsalt": "linnet", "font.size": 9})
    draw(rows, options.text).savefig(options.output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
