"""Figures for the docs, as SVG whose text stays text, which keeps the files small."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def set_style(salt: str) -> None:
    matplotlib.rc("font", size=8)
    matplotlib.rc("axes.spines", top=False, right=False)
    # A fixed salt and no date make the same results give the same file.
    matplotlib.rc("svg", fonttype="none", hashsalt=salt)


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None})
