"""Measures explain, report, analyze and check."""

from pathlib import Path

from common import PROJECT, SHARED, cost, duration, print_table, run_sections
from plants import workloads


def explaining(_: Path) -> None:
    """Explaining and reporting a log, beside tracking it"""
    commands = ["track", "belief", "explain", "report"]
    runs = [(run.name, run.model, run.log) for run in workloads()]
    adapt = PROJECT / "examples/adapt/adapt.phca"
    runs.append(("ADAPT run 441", adapt, SHARED / "adapt/run441.csv"))
    print_table(
        ["plant", *commands],
        (
            [name, *(duration(cost(command, model, log).seconds) for command in commands)]
            for name, model, log in runs
        ),
    )


def designing(_: Path) -> None:
    """Analysing and checking a model"""
    commands = ["analyze", "check"]
    names = ["workloads/power-150.phca", "workloads/imaging-300.phca", "workloads/power-1000.phca"]
    names += ["livingstone/pitex/pitex.xmpl", "circuits/c880.phca"]
    print_table(
        ["model", *commands],
        (
            [model.stem, *(duration(cost(command, model).seconds) for command in commands)]
            for model in (SHARED / name for name in names)
        ),
    )


if __name__ == "__main__":
    run_sections(__doc__, explaining, designing)
