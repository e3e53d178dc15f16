"""Fitting a model to logs, scoring it against labels, and seeing the rows that it reads."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from . import _native
from ._logs import Log, Native, Source, sources
from ._model import Model, Path
from ._options import LogOptions, Unpack


@dataclass(frozen=True)
class Label:
    """What was wrong in a stretch of a log.

    Attributes:
        fault: A part, a mode or fault by its full name, or "*" for any fault.
        start: When it began, in the log's own time. `None` is the log's start.
        until: When it was over. `None` is the log's end.
    """

    fault: str
    start: object = None
    until: object = None


@dataclass(frozen=True)
class Example:
    """One log with its labels. The machine was healthy wherever the log has no label."""

    log: Source
    labels: Sequence[Label] = ()


Runs: TypeAlias = Source | Example | Sequence[Source | Example]


@dataclass(frozen=True)
class FittedNumber:
    """One learned number. `error` is its standard error, or `None` if the logs say nothing."""

    name: str
    place: str
    guess: float
    value: float
    error: float | None
    support: Literal["good", "rough", "undetermined"]


@dataclass(frozen=True)
class Fitted:
    """A model with its numbers learned. It prints as `phca fit` does."""

    model: Model
    text: str = field(repr=False)
    logs: int
    rows: int
    converged: bool
    numbers: list[FittedNumber]
    notes: list[str]
    _summary: str = field(repr=False)

    def save(self, path: Path) -> None:
        """Writes the fitted model's text."""
        _native.save_text(path, self.text)

    def __str__(self) -> str:
        return self._summary


@dataclass(frozen=True)
class Evaluation:
    """How a model did. Its fields are the keys of `phca evaluate --format json`."""

    validation: str | dict[str, int]
    right: float | None
    right_at_end: float | None
    named: int
    missed: int
    false_alarms: int
    false_alarms_per_hour: float | None
    median_delay: float | None
    worst_delay: float | None
    unit: Literal["s", "steps"]
    f1: float | None
    healthy_rows_flagged: float | None
    faulty_rows_flagged: float | None
    confusions: list[dict[str, Any]]
    calibration: list[dict[str, Any]]
    logs: list[dict[str, Any]] = field(repr=False)
    notes: list[str] = field(repr=False)
    _summary: str = field(repr=False)

    def __str__(self) -> str:
        return self._summary


def fit(
    model: Model | Path,
    logs: Runs = (),
    *,
    labels: Path | None = None,
    **options: Unpack[LogOptions],
) -> Fitted:
    """Learns the numbers that a model marks with `fit(...)`.

    Args:
        model: A `Model`, or the path of a .phca file or a plan.
        logs: A log or an `Example`, or a list of them. Each is a run of its own.
        labels: A labels file. With no `logs`, those that it names are used.
        options: `track`'s options for reading.
    """
    plan, text, found, summary = _native.fit(Model(model)._plan, _runs(logs), labels, options)
    fields = json.loads(found)
    fields["numbers"] = [FittedNumber(**number) for number in fields["numbers"]]
    _warn(fields["notes"])
    return Fitted(model=Model._of(plan), text=text, _summary=summary, **fields)


def evaluate(
    model: Model | Path,
    logs: Runs = (),
    *,
    labels: Path | None = None,
    folds: int | None = None,
    fit_first: int | None = None,
    **options: Unpack[LogOptions],
) -> Evaluation:
    """Scores a model's diagnoses against labelled logs, which are given as to `fit`.

    Args:
        folds: Cross-validate: split the logs into this many groups, and score each group with a
            model that is fitted to the others.
        fit_first: Fit to this many rows at the start of each log, which are taken to be healthy,
            and score the rest of that log.
    """
    if folds is not None and fit_first is not None:
        raise _native.Error("error: `folds` and `fit_first` cannot both be given")
    runs = _runs(logs)
    found, summary = _native.evaluate(Model(model)._plan, runs, labels, folds, fit_first, options)
    evaluation = Evaluation(_summary=summary, **json.loads(found))
    _warn(evaluation.notes)
    return evaluation


def rows(
    model: Model | Path, log: Log, *, only: Sequence[str] = (), **options: Unpack[LogOptions]
) -> dict[str, list[float | str | None]]:
    """A log as the model reads it: the columns of `phca rows`, ready for `pandas.DataFrame`.

    Args:
        only: The signals and named numbers to give. Left out, all are.
    """
    names = [only] if isinstance(only, str) else list(only)
    columns, notes = _native.rows(Model(model)._plan, sources(log), names, options)
    _warn(notes)
    return dict(columns)


def _runs(logs: Any) -> list[tuple[Native, list[tuple[str, str, str]]]]:
    def text(time: object) -> str:
        return "" if time is None else str(time)

    listed = logs if isinstance(logs, list | tuple) else [logs]
    examples = [log if isinstance(log, Example) else Example(log) for log in listed]
    return [
        (sources([one.log])[0], [(it.fault, text(it.start), text(it.until)) for it in one.labels])
        for one in examples
    ]


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, _native.LogWarning, stacklevel=3)
