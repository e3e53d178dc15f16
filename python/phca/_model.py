"""Compiled models, and the trackers that they make."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._options import BeliefOptions, Scoring, TrackOptions, Unpack
from ._pictures import Drawing
from ._recovery import Recovery, question
from ._report import Report, Status

Path: TypeAlias = str | os.PathLike[str]


class Model:
    """A compiled model. It never changes, so threads can share it, and it pickles whole."""

    _plan: _native.Plan

    def __init__(
        self,
        source: Path | Model,
        *,
        scoring: Scoring | None = None,
        constants: Mapping[str, float | str] | None = None,
    ) -> None:
        """Loads a .phca file, a Livingstone 2 model or a plan.

        `scoring` replaces the model's own. `constants` gives some of its constants other values,
        as in `{"delay": "2 s"}`.
        """
        if isinstance(source, str) and ";" in source and "\n" in source:
            raise _native.Error("error: this is a model's text, not a path; use `Model.parse`")
        if not isinstance(source, Model):
            self._plan = _native.Plan.load(source, scoring)
        elif scoring is None or scoring == source.scoring:
            self._plan = source._plan
        else:
            self._plan = source._plan.rescored(scoring)
        if constants:
            values = [(name, str(value)) for name, value in constants.items()]
            self._plan = self._plan.with_constants(values)

    @classmethod
    def _of(cls, plan: _native.Plan) -> Model:
        model = cls.__new__(cls)
        model._plan = plan
        return model

    @classmethod
    def parse(cls, text: str, *, scoring: Scoring | None = None) -> Model:
        """Compiles a model's text, which may import only the standard library."""
        return cls._of(_native.Plan.parse(text, scoring))

    def save(self, path: Path) -> None:
        """Writes the compiled model to a file, called a plan, as `phca compile` does."""
        self._plan.save(path)

    def draw(self, component: str | None = None) -> Drawing:
        """Draws the wiring and every statechart, or only that of one component or part."""
        return Drawing(_native.draw(self._plan, component))

    def _repr_svg_(self) -> str:
        return self.draw().text

    def tracker(self, **options: Unpack[TrackOptions]) -> Tracker:
        """Starts `phca.track` on rows that come one at a time."""
        return Tracker("track", self, dict(options))

    def belief_tracker(self, **options: Unpack[BeliefOptions]) -> Tracker:
        """Starts `phca.belief` on rows that come one at a time."""
        return Tracker("belief", self, dict(options))

    @property
    def scoring(self) -> Scoring:
        """How the model's numbers are turned into weights."""
        return self._plan.scoring()

    @property
    def commands(self) -> dict[str, list[str]]:
        """Each command, with its values."""
        return dict(self._plan.signals(commands=True))

    @property
    def readings(self) -> dict[str, list[str]]:
        """Each reading, with its values. A `number` has none."""
        return dict(self._plan.signals(commands=False))

    @property
    def faults(self) -> list[str]:
        """Every fault's full name."""
        return self._plan.faults()

    @property
    def warnings(self) -> list[str]:
        """The compiler's warnings."""
        return self._plan.warnings()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._plan == other._plan

    def __hash__(self) -> int:
        return hash(self._plan.name())

    def __repr__(self) -> str:
        return f"<phca.Model {self._plan.name()!r}: {len(self.faults)} faults, {self.scoring}>"


class Update(NamedTuple):
    """What a step did, without the cost of a report.

    Attributes:
        step: The row's number, from 0.
        status: "unexplained" if no history fits the row, else "explained".
        changed: True for the first row, and after a change in the status, in the best estimate's
            faults or hazards, or in an alert.
    """

    step: int
    status: Status
    changed: bool


class Tracker:
    """One run, fed a row at a time. `Model.tracker` and `Model.belief_tracker` make them.

    One thread may use it at a time. A pickle or a copy goes on from the same row.
    """

    def __init__(
        self,
        command: str,
        model: Model,
        options: Mapping[str, Any],
        saved: tuple[bytes, bytes] | None = None,
    ) -> None:
        options = dict(options)
        model = Model(model, scoring=options.pop("scoring", None))
        self._arguments = (command, model, options)
        self._stepper = _native.Stepper(command, model._plan, options, saved)

    def step(self, row: Mapping[str, Any]) -> Update:
        """Takes one step's readings and commands, by name.

        A value is a name, a number or a bool. A signal that is left out, None, NaN or "" is not
        read or sent. If a value is refused, no step is taken.
        """
        cells = row if type(row) is dict else dict(row.items())
        return tuple.__new__(Update, self._stepper.step(cells))

    def report(self) -> Report:
        """The estimates after the last row. Before any row, there are none."""
        return Report.from_json(self._stepper.report())

    def recover(
        self,
        goal: str | None = None,
        *,
        avoid: str | Sequence[str] = (),
        max_work: int | None = None,
    ) -> Recovery:
        """Runs `phca.recover` from the step after the last row. It changes no later report."""
        plan = self._arguments[1]._plan
        return Recovery.from_json(self._stepper.recover(plan, question(goal, avoid, max_work)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tracker, (*self._arguments, self._stepper.save())
