"""The chart of whole programs' gains in docs/benchmarks.md."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure


def draw_gains(gains: dict[str, list[float]], settings: list[str], path: Path) -> None:
    """A group of bars for each program, with a bar for each setting that it ran under."""
    programs = sorted(gains, key=gains.__getitem__, reverse=True)
    figure = Figure(figsize=(7.5, 1.2 + 0.17 * len(programs) * len(settings)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(settings)
    for index, setting in enumerate(settings):
        ratios = np.array([gains[program][index] for program in programs])
        positions = np.arange(len(programs)) - 0.4 + (index + 0.5) * height
        # Bars start at 1, so that a loss points left.
        axes.barh(positions, ratios - 1, height, left=1, label=setting)
    axes.set_yticks(range(len(programs)), programs)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", alpha=0.3)
    axes.set_xlabel("Times as fast under tensorsmith run as under python")
    axes.legend(loc="lower right")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
