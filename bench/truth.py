"""Checks that the likeliest history never loses the truth, on plants and logs not seen before.

A leader that weighs less than what really happened has lost it. The status is 1 if one did.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import reports, say, write_results
from families import FAMILIES, GIVEN, NoisyPlant
from plants import SHAPES, Plant, Run, tabulate, workloads

# Truth files have six decimals.
TOLERANCE = 2e-6

# Plants as shape, parts, seed, noise and rows, each with what its 12 faults take to follow.
HARD = [
    ("imaging", 30, 129, 0.0, 300),  # a pair that one look back finds, and the next must keep
    ("imaging", 30, 22, 0.002, 1500),  # a pair that is far off once another has taken the lead
    ("imaging", 30, 126, 0.002, 300),  # a wrong fault that only later payments give away
    ("imaging", 45, 386, 0.002, 200),  # a flat battery behind two stuck voltmeters
    ("imaging", 20, 525, 0.0, 600),  # the same, with no reading that is a surprise
    ("imaging", 30, 11, 0.002, 2000),  # two hidden faults under a battery that predicts nothing
]


@dataclass
class Score:
    """How one log went."""

    rows: int
    faults: int
    lost: list[tuple[int, float]]
    exact: int


def score(run: Run, *options: object) -> Score:
    """Compares the leader with the truth on every row."""
    truth = run.truth()
    result = Score(len(truth), sum(len(faults) for _, faults in truth), [], 0)
    every = reports(
        "track", run.model, run.log, "--order", "history", "--report", "every", *options
    )
    for report, (weight, _) in zip(every, truth, strict=True):
        shortfall = weight - report["estimates"][0]["log_weight"]
        if shortfall > TOLERANCE or report["status"] != "explained":
            result.lost.append((report["step"], shortfall))
        result.exact += report["exact"]
    return result


def chance_run(plant: NoisyPlant, folder: Path, rows: int) -> Run:
    """A log in which faults begin by chance, at ten times their usual rates."""
    run = plant.write(folder, 10)
    run.simulate(rows, plant.random.getrandbits(32))
    return run


def runs(folder: Path, arguments: argparse.Namespace) -> Iterator[Run]:
    """The plants and logs that the arguments ask for."""
    if not arguments.quick and not arguments.shapes:
        yield from workloads()
    for shape, size, seed, noise, steps in [] if arguments.shapes else HARD:
        yield Plant(shape, size, seed, noise).generate(folder, steps, 12)
    for family in [] if arguments.shapes else GIVEN if arguments.quick else FAMILIES:
        yield chance_run(NoisyPlant(family, 14, arguments.seed), folder, 100)
    for seed in range(arguments.seed, arguments.seed + arguments.seeds):
        for shape in arguments.shapes or SHAPES:
            for size in arguments.sizes:
                for noise in (0.0, 0.002):
                    yield Plant(shape, size, seed, noise).generate(
                        folder, arguments.steps, arguments.faults
                    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use fewer plants, as CI does")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES)
    parser.add_argument("--sizes", nargs="+", type=int, default=[40], help="parts in a plant")
    parser.add_argument("--steps", type=int, default=400, help="rows in a log")
    parser.add_argument("--faults", type=int, default=12, help="faults injected into a log")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1, help="how many seeds")
    parser.add_argument("--folder", type=Path, help="keep the models and logs here")
    parser.add_argument("--write", action="store_true", help="put the table into the docs")
    parser.add_argument("options", nargs="*", help="options for `phca track`, after --")
    arguments = parser.parse_args()
    tried: list[Run] = []
    scores: list[Score] = []

    def row(run: Run) -> list[object]:
        tried.append(run)
        result = score(run, *arguments.options)
        scores.append(result)
        lost = str(len(result.lost))
        if result.lost:
            lost += f", from step {result.lost[0][0]}, by {max(by for _, by in result.lost):.3g}"
        return [result.rows, result.faults, lost, f"{result.exact / result.rows:.0%}"]

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        tabulate(["rows", "faults", "rows lost", "exact"], row, runs(folder, arguments))
    lost, rows = sum(len(s.lost) for s in scores), sum(s.rows for s in scores)
    exact = sum(s.exact for s in scores)
    say(f"\nOf {rows:,} rows, the truth was lost on {lost:,}, and {exact:,} were proven exact.")
    if arguments.write:
        write_results("bench/truth.py")
    return int(lost > 0 or len(scores) < len(tried))


if __name__ == "__main__":
    sys.exit(main())
