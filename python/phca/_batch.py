"""Whole logs in, reports out."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from . import _native
from ._logs import Log, sources
from ._model import Model, Path
from ._options import BeliefLogOptions, PageOptions, RecoverLogOptions, TrackLogOptions, Unpack
from ._pictures import Page
from ._recovery import Recovery, question
from ._reports import Reports


def track(model: Model | Path, log: Log, **options: Unpack[TrackLogOptions]) -> Reports:
    """Finds what is wrong, how sure that is, and since when.

    Args:
        model: A `Model`, or the path of a .phca file, a Livingstone 2 model or a compiled plan.
        log: A path, an open file, or a table from pandas, polars or pyarrow. A list of them is
            merged by time.
        order: "probability" gives faults with their probabilities, and "history" gives the
            likeliest single sequences of states. "history" is implied by `within`, `horizon`,
            `keep`, `prove`, a `distinct` other than "faults", and rank scoring.
        best: The most candidate answers (estimates) in a report: 5, or no limit with `within`.
        within: List every history that is at most this many times less likely than the best.
        distinct: What two listed histories must differ in: "faults", "states" or "trajectories".
        horizon: How many of a history's latest transitions may still be revised. If it is left
            out, it comes from the model.
        keep: Keep only the states of this many best histories. This can lose the true one.
        prove: Also bound the weight of every history, which can prove the first the best.
        max_work: The most new hypotheses that one step may try. A step that reaches the limit
            gives its best answer so far, and its report is `bounded`.
        scoring: "likelihood", "consistency" or "rank", in place of the model's own.
        report: Which rows get a report: "changes", "every" or "last".
        keep_going: Warn of a bad cell, line or time, and go on.
        time_column: The column that holds the time, or two with a comma between them.
        time_unit: The unit of plain numbers as times: "s", "ms", "us", "ns", "min", "h" or "d".
        time_format: How dates are written, as for strptime: "%d/%m/%Y".
        time_zone: The zone of dates that give no offset, such as "Europe/Berlin".
        no_time: No column is the time, so each row is a step.
        max_gap: The most steps that may pass with no sample.
        sort: Put the log in order of time first.
        decimal_comma: A comma in a number is the decimal mark, even in 1,234.
        drop_late: Drop every row that is stamped well before the one above it.
        clock_resets: Count steps afresh where the time leaps back or far ahead.
        merge: Merge logs even if they give one signal over the same time.
        cell_units: The units to which cells such as "400 mV" are converted.
        missing: More words or numbers that mean no reading, such as "65535".
        header: The columns' names, for a file that has no header.
        name_column: Where each row is one sample, the column of the signals' names.
        value_column: Where each row is one sample, the column of the values.
        quality_column: The column that says whether a row's readings are good, or "none".
        encoding: A file's encoding, if it is not UTF-8.
        sheet: The sheet to read in a workbook.

    Raises:
        Error: Input was refused. If it was the log, the error's `reports` has the reports up to
            that point.
    """
    return _follow("track", model, log, dict(options))


def belief(model: Model | Path, log: Log, **options: Unpack[BeliefLogOptions]) -> Reports:
    """Finds how likely each fault and each state is now.

    It takes the arguments of `track`, except `order`, `within`, `distinct` and `horizon`, and also:

    Args:
        alert: Report when a probability crosses a threshold: `{"battery.Low": 0.25}`.
        alert_clear: An alert ends only below this share of its threshold: 0.5 if left out.
        alert_dwell: An alert begins or ends only once this many consecutive rows call for it.
        keep: Keep only this many of the likeliest states after each row.
    """
    return _follow("belief", model, log, dict(options))


def report(model: Model | Path, log: Log, **options: Unpack[PageOptions]) -> Page:
    """Tracks a log, and makes the page of `phca report`: its timeline, diagnoses and reasons.

    It takes `track`'s `order`, `best`, `horizon`, `max_work` and `scoring`, and its options for
    reading a log.
    """
    model = Model(model, scoring=options.pop("scoring", None))
    text, notes = _native.report(model._plan, sources(log), options)
    for note in notes:
        warnings.warn(note, _native.LogWarning, stacklevel=2)
    return Page(text)


def recover(
    model: Model | Path,
    log: Log | None = None,
    *,
    goal: str | None = None,
    avoid: str | Sequence[str] = (),
    max_work: int | None = None,
    **options: Unpack[RecoverLogOptions],
) -> Recovery:
    """Finds the cheapest commands that reach a goal. It sends nothing.

    It takes `track`'s `scoring` and its options for reading, and also:

    Args:
        log: The log so far. If it is left out, the commands begin from the model's start.
        goal: A condition, or a goal that the model names. If it is left out, the model must name
            exactly one.
        avoid: One or more conditions that must be false at every step on the way.
        max_work: The work that the search may do, in the solver's calls and conflicts.
    """
    model = Model(model, scoring=options.pop("scoring", None))
    keywords = {**options, **question(goal, avoid, max_work)}
    line, notes = _native.recover(model._plan, None if log is None else sources(log), keywords)
    for note in notes:
        warnings.warn(note, _native.LogWarning, stacklevel=2)
    return Recovery.from_json(line)


def _follow(command: str, model: Model | Path, log: Log, options: dict[str, Any]) -> Reports:
    model = Model(model, scoring=options.pop("scoring", None))
    outcome = _native.follow(command, model._plan, sources(log), options)
    reports = Reports(outcome["lines"], outcome["notes"])
    for note in reports.notes:
        warnings.warn(note, _native.LogWarning, stacklevel=3)
    if outcome["error"] is not None:
        error = _native.Error(outcome["error"])
        error.reports = reports
        raise error
    return reports
