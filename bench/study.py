"""What the sections of filter.py share: their settings, their large logs, and statistics."""

import math
import os
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from families import NoisyPlant
from logs import Recipe, simulate
from plants import Run


@dataclass(frozen=True)
class Study:
    """The command line's choices."""

    families: Sequence[str]
    seed: int
    scoring: str
    baseline: str | None
    remeasure: bool
    quick: bool
    seconds: float

    def scaled(self, count: int) -> int:
        """How many rows or logs to use, where a full run has `count`."""
        return max(2, count // 10) if self.quick else count

    def chance_logs(self, family: str) -> Iterator[Run]:
        """Logs of large plants, whose faults all begin at the model's own, raised, rates.

        They stop early once those so far have taken the study's `seconds`.
        """
        start = os.times().children_user
        for index in range(self.scaled(21)):
            if os.times().children_user > start + self.seconds:
                return
            plant = NoisyPlant(family, (40, 80, 150)[index % 3], self.seed + index)
            yield simulate(plant, Recipe(300, self.seed + index, frailty=10, witnessed=True))


class Forecasts:
    """Probabilities that were given, set against what was true."""

    def __init__(self) -> None:
        self.count = 0
        self.given = 0.0
        self.true = 0
        self.variance = 0.0
        # For each log, how many more came true than were expected.
        self.excess: dict[Run, float] = {}

    def add(self, run: Run, probability: float, true: bool) -> None:
        self.count += 1
        self.given += probability
        self.true += true
        self.variance += max(0.0, probability * (1 - probability))
        self.excess[run] = self.excess.get(run, 0.0) + true - probability

    def error(self) -> float:
        """The standard error of the share that came true.

        One log's forecasts are not independent, so it is judged by how the logs differ.
        """
        excess = list(self.excess.values())
        between = len(excess) * statistics.variance(excess) if len(excess) > 1 else 0.0
        return math.sqrt(max(between, self.variance)) / self.count

    def cells(self) -> list[object]:
        """The count, the mean probability, the share that came true, and its standard error."""
        if not self.count:
            return [0, "", "", ""]
        shares = (self.given / self.count, self.true / self.count)
        return [self.count, *(f"{share:.4g}" for share in shares), f"{self.error():.1g}"]

    def deviation(self) -> float:
        """By how many standard errors more came true than were expected."""
        return (self.true - self.given) / self.count / max(self.error(), 1e-12)


def share(outcomes: Sequence[bool]) -> str:
    return f"{statistics.fmean(outcomes):.1%} of {len(outcomes)}" if outcomes else "none"
