"""A run's reports: a sequence that turns into text or a frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _native
from ._notebook import timeline
from ._report import Report

if TYPE_CHECKING:
    import pandas


class Reports(Sequence[Report]):
    """A run's reports, in order. `str` gives the command's text.

    Attributes:
        notes: What the command would say about the log on standard error.
    """

    def __init__(self, lines: Iterable[str], notes: Iterable[str] = ()) -> None:
        """Takes the lines of the command's JSON output. Each is parsed when it is first used."""
        self._lines = list(lines)
        self._parsed: dict[int, Report] = {}
        self.notes = list(notes)

    def __len__(self) -> int:
        return len(self._lines)

    @overload
    def __getitem__(self, index: int) -> Report: ...
    @overload
    def __getitem__(self, index: slice) -> Reports: ...
    def __getitem__(self, index: int | slice) -> Report | Reports:
        if isinstance(index, slice):
            return Reports(self._lines[index], self.notes)
        line = self._lines[index]
        index %= len(self)
        if index not in self._parsed:
            self._parsed[index] = Report.from_json(line)
        return self._parsed[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reports | list) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reports, (self._lines, self.notes)

    def __repr__(self) -> str:
        return f"<phca.Reports: {len(self)} reports>"

    def __str__(self) -> str:
        return _native.text(self._lines).rstrip()

    def _repr_html_(self) -> str | None:
        return timeline(self) + self[-1]._repr_html_() if self else None

    def to_frame(
        self, of: Literal["estimates", "faults", "findings", "marginals"] = "estimates"
    ) -> pandas.DataFrame:
        """The reports as a table. Each row starts with its report's step, time, status and exact.

        Args:
            of: What gets a row. "estimates": each estimate, numbered from 0 for the best, with
                its weight and its faults' names. "faults": each fault of each estimate, with
                `since`. "findings": each fault of each finding, with its probability and onset.
                "marginals": under belief, each fault with its probability.
        """
        import pandas

        if of not in _COLUMNS:
            raise ValueError(f"`of` must be one of {', '.join(_COLUMNS)}, not {of!r}")
        rows = (
            (report.step, report.time, report.status, report.exact, *cells)
            for report in self
            for cells in _cells(report, of)
        )
        frame = pandas.DataFrame(rows, columns=["step", "time", "status", "exact", *_COLUMNS[of]])
        is_belief = bool(self) and self[0].marginals is not None
        unused = ["log_weight", "since"] if is_belief else []
        if of in ("estimates", "faults") and frame["probability"].isna().all():
            unused.append("probability")
        return frame.drop(columns=unused, errors="ignore")


_COLUMNS = {
    "estimates": ["estimate", "log_weight", "probability", "faults", "hazards"],
    "faults": ["estimate", "log_weight", "probability", "location", "since"],
    "findings": [
        *("finding", "standing", "noticed", "location", "probability"),
        *("since", "earliest", "latest"),
    ],
    "marginals": ["location", "probability"],
}


def _cells(report: Report, of: str) -> Iterator[tuple[object, ...]]:
    if of == "marginals":
        yield from (report.marginals or {}).items()
        return
    if of == "findings":
        for place, finding in enumerate(report.findings or ()):
            for fault in finding.faults:
                dates = (fault.since, *(fault.onset or (None, None)))
                found = (place, finding.status, finding.noticed)
                yield (*found, fault.location, fault.probability, *dates)
        return
    for place, estimate in enumerate(report.estimates):
        start = (place, estimate.log_weight, estimate.probability)
        if of == "faults":
            yield from ((*start, fault.location, fault.since) for fault in estimate.faults)
        else:
            faults = ", ".join(fault.location for fault in estimate.faults)
            yield (*start, faults, ", ".join(estimate.hazards))
