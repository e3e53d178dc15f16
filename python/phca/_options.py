"""The command's options, as keywords. `None` is the same as leaving one out."""

import sys
from typing import Literal, TypedDict

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack

Scoring = Literal["likelihood", "consistency", "rank"]
Order = Literal["probability", "history"]
Reporting = Literal["changes", "every", "last"]


class _Common(TypedDict, total=False):
    best: int | None
    keep: int | None
    max_work: int | None
    scoring: Scoring | None


class TrackOptions(_Common, total=False):
    order: Order | None
    within: float | None
    horizon: int | None
    distinct: Literal["faults", "states", "trajectories"] | None
    prove: bool | None


class BeliefOptions(_Common, total=False):
    alert: dict[str, float] | None
    alert_clear: float | None
    alert_dwell: int | None


class LogOptions(TypedDict, total=False):
    keep_going: bool
    time_column: str | None
    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "d"] | None
    max_gap: int | None
    sort: bool
    decimal_comma: bool
    no_time: bool
    drop_late: bool
    clock_resets: bool
    merge: bool
    time_format: str | None
    time_zone: str | None
    name_column: str | None
    value_column: str | None
    quality_column: str | None
    encoding: str | None
    sheet: str | None
    cell_units: list[str] | None
    missing: list[str] | None
    header: list[str] | None


class PageOptions(LogOptions, total=False):
    order: Order | None
    best: int | None
    horizon: int | None
    max_work: int | None
    scoring: Scoring | None


class RecoverLogOptions(LogOptions, total=False):
    scoring: Scoring | None


class TrackLogOptions(TrackOptions, LogOptions, total=False):
    report: Reporting | None


class BeliefLogOptions(BeliefOptions, LogOptions, total=False):
    report: Reporting | None
