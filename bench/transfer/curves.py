"""Curves of result against evaluations and against time, for every target. Lower is better."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

import figures

MARKERS = "osD^vP"


class Point(NamedTuple):
    evals: float
    seconds: float
    value: float


Curves = Mapping[str, Sequence[Sequence[Point]]]
"""For each method, a curve for each seed. The curves of a method have equally many points."""


def mean_curve(seeds: Sequence[Sequence[Point]]) -> list[Point]:
    return [Point(*map(mean, zip(*alike, strict=True))) for alike in zip(*seeds, strict=True)]


def draw_panel(axes: Axes, curves: Curves, across: str, methods: Sequence[str]) -> None:
    for method, seeds in curves.items():
        style, middle = methods.index(method), mean_curve(seeds)
        colour, marker = f"C{style}", MARKERS[style % len(MARKERS)] if len(middle) < 20 else ""
        x, y = [getattr(p, across) for p in middle], [p.value for p in middle]
        axes.plot(x, y, color=colour, marker=marker, markersize=3, linewidth=1.2, label=method)
        values = [[p.value for p in alike] for alike in zip(*seeds, strict=True)]
        low, high = [min(v) for v in values], [max(v) for v in values]
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set_xscale("log", nonpositive="mask")
    left, right = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right > 8 * left else range(1, 10)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(linewidth=0.3)


def draw(path: Path, rows: Mapping[str, Curves], ylabel: str, time: str = "wall time, s") -> None:
    """A line is the mean of the seeds, and its band is their range. The suffix picks the format."""
    figures.set_style("transfer")
    figure = Figure((9, 0.4 + 2.7 * len(rows)), layout="constrained")
    methods = list(dict.fromkeys(method for curves in rows.values() for method in curves))
    legend: dict[object, Line2D] = {}
    panels = figure.subplots(len(rows), 2, sharey="row", squeeze=False)
    for (title, curves), (left, right) in zip(rows.items(), panels, strict=True):
        draw_panel(left, curves, "evals", methods)
        draw_panel(right, curves, "seconds", methods)
        left.set(title=title, xlabel="evaluations", ylabel=ylabel)
        right.set(title=title, xlabel=time)
        legend |= {line.get_label(): line for line in left.get_lines()}
    figure.legend(
        handles=list(legend.values()), loc="outside lower center", ncols=len(legend), frameon=False
    )
    figures.save(figure, path)
