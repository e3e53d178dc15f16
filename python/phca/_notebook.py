"""A run's reports as a picture, for notebooks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from ._report import Report

_MOST_LANES = 20
# A timeline is this many units wide, and needs no more reports than that.
_WIDTH = 600
_SHADES = 20


def timeline(reports: Sequence[Report]) -> str:
    """A lane for each fault: when the leader had it or, under belief, how likely it was."""
    shown = [reports[i] for i in [*range(0, len(reports) - 1, len(reports) // _WIDTH + 1), -1]]
    shown.sort(key=lambda report: report.step)
    first, last = shown[0].step, shown[-1].step
    blame = [_blame(report) for report in shown]
    names = list(dict.fromkeys(name for one in reversed(blame) for name in one if one[name]))
    steps = [report.step for report in shown] + [last + 1]
    edges = [(step - first) * _WIDTH / (last + 1 - first) for step in steps]
    lanes = "".join(
        f'<tr><th>{escape(name)}</th><td><svg width="{_WIDTH}" height="14">'
        + "".join(_bars([one.get(name, 0) for one in blame], edges))
        + "</svg></td></tr>"
        for name in names[:_MOST_LANES]
    )
    what = "Leading faults" if shown[0].marginals is None else "Probability of each fault"
    caption = f"{what} as reported from step {first} to {last}" + ("" if names else ": none")
    if len(names) > _MOST_LANES:
        caption += f" (the latest {_MOST_LANES} of {len(names)})"
    if len(shown) < len(reports):
        caption += f", sampled at {len(shown)} of {len(reports)} reports"
    return f"<table><caption>{caption}</caption>{lanes}</table>"


def _blame(report: Report) -> dict[str, int]:
    """Each fault's shade."""
    if report.marginals is not None:
        return {name: round(_SHADES * share) for name, share in report.marginals.items()}
    return {fault.location: _SHADES for leader in report.estimates[:1] for fault in leader.faults}


def _bars(shades: Sequence[int], edges: Sequence[float]) -> Iterator[str]:
    end = 0
    for shade, run in groupby(shades):
        start, end = end, end + len(list(run))
        if shade:
            width = max(edges[end] - edges[start], 2)
            yield (
                f'<rect x="{min(edges[start], _WIDTH - width):.1f}" width="{width:.1f}" '
                f'height="14" fill="#d1453b" opacity="{shade / _SHADES}"/>'
            )
