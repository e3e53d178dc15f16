"""One report. Its attributes are the keys of the JSON output."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from . import _native

Status = Literal["explained", "unexplained"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Fault:
    """A fault in an explanation.

    Attributes:
        location: Its full name.
        since: From `track`: the step at which it most likely began, or began in this history.
        until: For a cleared fault, the first step at which it was no longer present.
        probability: When ordered by probability, the probability that it is present.
        onset: When ordered by probability, the first and last step of a 90% interval for `since`.
    """

    location: str
    since: int | None = None
    until: int | None = None
    probability: float | None = field(default=None, compare=False)
    onset: list[int] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Cause:
    """Faults that would explain a finding, and the probability that just these are present."""

    faults: list[str]
    probability: float


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One problem that the readings point to, with its alternative causes.

    Attributes:
        status: "shown" from a probability of 0.9, and "suspected" from 0.5.
        probability: The probability that one of its faults is present, beyond the chance that a
            part has failed unseen through age alone.
        noticed: The step at which it was first suspected.
        causes: Its likeliest causes, likeliest first.
        faults: Every fault that may be among its causes.
    """

    status: Literal["suspected", "shown"]
    probability: float
    noticed: int
    causes: list[Cause]
    faults: list[Fault]


@dataclass(frozen=True)
class Latent:
    """A fault that no reading shows, but that is probable because it has had time to happen.

    `beyond_age` is the part of its probability that is due to readings, too little to suspect it.
    `test` says in words what would show whether it is present, if that is known.
    """

    location: str
    probability: float
    beyond_age: float = 0.0
    test: str | None = None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """One candidate answer: a set of faults, a history, or from `belief`, a state.

    Its lists of names are sorted.

    Attributes:
        log_weight: From `track`: the natural log of its unnormalised probability, from step 0.
        probability: The probability that, of the shown findings' faults, exactly these are
            present. From `belief`, the probability of the state. A history has none.
        rank: Under rank scoring, its weight as a count of factors of ten. Lower is likelier.
        faults: The faults that are present.
        marking: The state: the innermost modes and faults that the parts are in.
        cleared: Faults that were present and have ended.
        hazards: The hazards present.
        trajectory: With `distinct="trajectories"`, the window's markings, oldest first.
    """

    log_weight: float | None = None
    probability: float | None = None
    rank: int | None = None
    faults: list[Fault]
    marking: list[str]
    cleared: list[Fault] = field(default_factory=list)
    hazards: list[str] = field(default_factory=list)
    trajectory: list[list[str]] | None = None


@dataclass(frozen=True)
class Alert:
    """A probability that rose to its threshold (`raised`), or fell back below it."""

    location: str
    threshold: float
    probability: float
    raised: bool


@dataclass(frozen=True, kw_only=True)
class Ambiguity:
    """The sets of faults that tie for the best estimate.

    Attributes:
        count: How many sets there are. Unless `complete`, it is only a lower bound.
        complete: True when no tied set is left out.
        sets: The sets, as nested `all_of`, `one_of` and `fault` dicts, unless too long to give.
        shares: For each fault, the share of the sets that have it.
    """

    count: int
    complete: bool
    sets: dict[str, Any] | None = None
    shares: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Report:
    """The best explanations of a log up to one row. `str` gives the command's text.

    Attributes:
        step: The row's number, from 0.
        time: The row's time as the log gives it.
        status: "unexplained" if no history fits the row, else "explained".
        exact: True only when the estimates are proven to be the whole-log answer.
        proven: With `prove`, whether no history is heavier than the first estimate.
        upper_bound: With `prove`, a log weight that no history exceeds, if one is known.
        bounded: True when `max_work` cut this step short.
        conflict: If the row is unexplained, the readings that had to be ignored.
        unread_since: If the row has no reading, the step since which there has been none.
        estimates: The candidate answers, best first.
        findings: Under the order "probability", the separate problems, surest first.
        latent: Under that order, the faults that are probable, but in no finding.
        ambiguity: The sets of faults that tie for the best estimate, if any do.
        marginals: Belief only: each fault's probability. An absent one is below 1e-9.
        hazards: Belief only: each hazard's probability.
        pruned: An estimate of the worst error in a fault's probability.
        alerts: Belief only: the thresholds crossed at this step.
    """

    step: int
    time: float | str | None = None
    status: Status
    exact: bool
    proven: bool | None = None
    upper_bound: float | None = None
    bounded: bool = False
    conflict: list[str] = field(default_factory=list)
    unread_since: int | None = None
    estimates: list[Estimate]
    findings: list[Finding] | None = None
    latent: list[Latent] | None = None
    ambiguity: Ambiguity | None = None
    marginals: dict[str, float] | None = None
    hazards: dict[str, float] = field(default_factory=dict)
    pruned: float | None = None
    alerts: list[Alert] = field(default_factory=list)
    _line: str = field(repr=False, compare=False)

    @classmethod
    def from_json(cls, line: str) -> Report:
        """Reads one line of the command's JSON output."""
        keys = json.loads(line)
        keys["estimates"] = [_estimate(estimate) for estimate in keys["estimates"]]
        keys["alerts"] = [_make(Alert, alert) for alert in keys.get("alerts", ())]
        if "findings" in keys:
            keys["findings"] = [_finding(finding) for finding in keys["findings"]]
            keys["latent"] = [_make(Latent, latent) for latent in keys.get("latent", ())]
        if ties := keys.get("ambiguity"):
            keys["ambiguity"] = _make(Ambiguity, ties | {"count": int(ties["count"])})
        return _make(cls, keys | {"_line": line.rstrip()})

    def to_json(self) -> str:
        """The line that the command would print."""
        return self._line

    def __str__(self) -> str:
        return _native.text([self._line]).rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _estimate(keys: dict[str, Any]) -> Estimate:
    for name in ("faults", "cleared"):
        keys[name] = [_make(Fault, fault) for fault in keys.get(name, ())]
    return _make(Estimate, keys)


def _finding(keys: dict[str, Any]) -> Finding:
    keys["causes"] = [_make(Cause, cause) for cause in keys["causes"]]
    keys["faults"] = [_make(Fault, fault) for fault in keys["faults"]]
    return _make(Finding, keys)


def _make(kind: type[_T], keys: dict[str, Any]) -> _T:
    """Skips keys that it does not know, since the JSON may gain some."""
    return kind(**{key: value for key, value in keys.items() if key in kind.__annotations__})
