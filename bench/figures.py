"""Plots for the docs, in one style."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from common import DOCS

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "phca",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.markersize": 4,
}


@contextmanager
def figure(name: str, panels: int) -> Iterator[list[Axes]]:
    """Panels side by side, saved as docs/figures/NAME.svg."""
    with matplotlib.rc_context(STYLE):
        page = Figure(figsize=(0.4 + 3.2 * panels, 3.0), layout="constrained")
        yield [page.add_subplot(1, panels, index + 1) for index in range(panels)]
        (DOCS / "figures").mkdir(exist_ok=True)
        page.savefig(DOCS / "figures" / f"{name}.svg", metadata={"Date": None, "Creator": None})
