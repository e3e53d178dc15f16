"""What `recover` says. Its attributes are the keys of the JSON output."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._report import _make


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """The commands that reach a goal, or why there are none. It prints as a procedure.

    Attributes:
        status: "found", "impossible", or "unknown" if the search reached its limits.
        optimal: The steps are `certain`, and it is proven that no cheaper steps are.
        steps: For each step, the commands to send. The goal holds at the step after the last.
            With `branches` they are a test, whose readings are taken at its last step.
        first_step: The number of the first of those steps.
        cost: What the steps cost.
        certain: The goal is reached under every likely cause, barring new faults.
        probability: The probability that it is reached, barring new and unlikely faults.
        expected: For each step, the readings that will have changed at the next step.
        rests_on: What success depends on, in words.
        branches: How to go on after each outcome of a test.
        reason: Why nothing was found.
        prevented_by: The faults that prevent the goal.
        partial: The part of an impossible goal that can be reached.
    """

    status: Literal["found", "impossible", "unknown"]
    optimal: bool
    steps: list[dict[str, str]]
    first_step: int
    cost: float
    certain: bool
    probability: float
    expected: list[dict[str, str]]
    rests_on: list[str] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    reason: str | None = None
    prevented_by: list[str] = field(default_factory=list)
    partial: Partial | None = None
    _line: str = field(repr=False, compare=False)

    @classmethod
    def from_json(cls, line: str) -> Recovery:
        """Reads the command's JSON output."""
        keys = json.loads(line)
        keys["branches"] = [_make(Branch, _opened(own)) for own in keys.get("branches", ())]
        if "partial" in keys:
            keys["partial"] = _make(Partial, _opened(keys["partial"]))
        return _make(cls, keys | {"_line": line.rstrip()})

    def to_json(self) -> str:
        """The line that the command would print."""
        return self._line

    def __str__(self) -> str:
        return _native.procedure(self._line).rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True)
class Branch:
    """One outcome of a test.

    Attributes:
        readings: The readings at the test's last step.
        probability: The probability of those readings.
        faults: The faults that are then more likely than not.
        recovery: What to do from the next step on.
    """

    readings: dict[str, str]
    probability: float
    faults: list[str]
    recovery: Recovery


@dataclass(frozen=True)
class Partial:
    """The part of a goal that can be reached.

    Attributes:
        reached: As many as can be reached together of the conditions that the goal joins with
            `and`. Earlier ones take priority.
        given_up: The others.
        recovery: How to reach those in `reached`.
    """

    reached: list[str]
    given_up: list[str]
    recovery: Recovery


def question(goal: str | None, avoid: str | Sequence[str], max_work: int | None) -> dict[str, Any]:
    """The keywords that the native module takes."""
    return {
        "goal": goal,
        "avoid": [avoid] if isinstance(avoid, str) else avoid,
        "max_work": max_work,
    }


def _opened(keys: dict[str, Any]) -> dict[str, Any]:
    return keys | {"recovery": Recovery.from_json(json.dumps(keys["recovery"]))}
