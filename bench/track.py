"""Measures `phca track` beside toulbar2, and prints the tables and plot of docs/benchmarks.md."""

import contextlib
import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytoulbar2

from common import (
    TooSlow,
    binary,
    cost,
    duration,
    peer_result,
    phca,
    print_table,
    reports,
    run_sections,
    say,
)
from figures import figure
from plants import SHAPES, Plant, Run, tabulate, workloads

HORIZON = 10
OPTIONS = ("--order", "history", "--best", 5, "--horizon", HORIZON)
# What toulbar2 is allowed for one window.
PEER_SECONDS = 20


def toulbar2(problem: Path) -> tuple[float, float]:
    """A problem's least cost, and the processor time of solving it, without reading it."""
    solver = pytoulbar2.CFN(resolution=7)
    solver.Read(str(problem))
    start = time.process_time()
    _, optimum, _ = solver.Solve()
    return optimum, time.process_time() - start


def window(run: Run, folder: Path, step: int, horizon: int, limit: int) -> float:
    """toulbar2's time on the window that ends at `step`, or infinity past the limit.

    Its optimum must be the weight of the leader that `phca track` has at that step.
    """
    log, problem = folder / "head.csv", folder / "window.cfn"
    log.write_text("".join(run.log.read_text().splitlines(keepends=True)[: step + 2]))
    common = (run.model, log, "--scoring", "consistency", "--horizon", horizon)
    phca("export", *common, "--output", problem)
    solved = peer_result(toulbar2, problem, seconds=limit)
    if solved is None:
        return math.inf
    optimum, seconds = solved
    (report,) = reports("track", *common, "--order", "history", "--report", "last")
    ours = report["estimates"][0]["log_weight"]
    assert abs(optimum + ours) < 1e-3, f"{run.name}, step {step}: {-optimum} is not {ours}"
    return seconds


def windows(run: Run, folder: Path) -> float:
    """toulbar2's median time on three windows, or on one where they are slow.

    The second ends just after the first fault.
    """
    truth = run.truth()
    onset = next(step for step, (_, faults) in enumerate(truth) if faults)
    times: list[float] = []
    for step in (len(truth) // 10, min(onset + 4, len(truth) - 1), len(truth) // 2):
        if sum(times) < 3:
            times.append(window(run, folder, step, HORIZON, PEER_SECONDS))
    return statistics.median(times)


def peer(folder: Path) -> None:
    """A step, whole process, against toulbar2 solving one window."""
    timer = Path(binary()).parent / "examples" / "step_times"
    ratios: dict[str, list[float]] = {}

    def row(run: Run) -> list[object]:
        used, rows = cost("track", run.model, run.log), len(run.truth())
        history = cost("track", run.model, run.log, *OPTIONS)
        p99 = json.loads(subprocess.check_output([timer, run.model, run.log]))["p99"]
        theirs = windows(run, folder)
        over, theirs = "> " * (theirs > PEER_SECONDS), min(theirs, PEER_SECONDS)
        times = [used.seconds / rows, p99, history.seconds / rows]
        ratios[run.name] = [theirs / ours for ours in times]
        cells = [cell for ours in times for cell in (duration(ours), f"{over}{theirs / ours:,.0f}")]
        return [over + duration(theirs), *cells, f"{used.megabytes:.0f} MB"]

    fixed = workloads()
    fresh = [Plant(shape, 40, 7).generate(folder, 1000, 4) for shape in SHAPES]
    header = ["toulbar2", "a step", "ratio", "99th percentile", "ratio", "by history", "ratio"]
    tabulate([*header, "memory"], row, fixed + fresh)
    if fixed:
        each = zip(*(ratios.get(run.name, [0, 0, 0]) for run in fixed), strict=True)
        usual, _, history = map(statistics.median, each)
        say(
            f"\nThe median ratio over the workloads is {usual:,.0f}, and {history:,.0f} by history."
        )


def proofs(folder: Path) -> None:
    """How many rows `--prove` proves, and what it costs."""

    def row(run: Run) -> list[object]:
        start, proven = os.times().children_user, list[bool]()
        every = reports("track", run.model, run.log, "--prove", "--best", 1, "--report", "every")
        with contextlib.suppress(TooSlow):
            for report in every:
                proven.append(report["proven"])
        faults = sum(len(began) for _, began in run.truth()[: len(proven)])
        seconds = (os.times().children_user - start) / max(1, len(proven))
        return [f"{len(proven):,} of {len(run.truth()):,}", faults, sum(proven), duration(seconds)]

    fresh = (
        Plant(shape, 40, 7, noise).generate(folder, 400, 6)
        for shape in SHAPES
        for noise in (0.0, 0.002)
    )
    tabulate(["rows taken", "faults", "rows proven", "a step"], row, [*workloads(), *fresh])


def scaling(folder: Path) -> None:
    """The cost of a step against the plant's size and the horizon."""
    steps, sizes, horizons = 300, [30, 100, 300, 1000], [1, 3, 10, 30]

    def step(run: Run, *options: object) -> float:
        try:
            return cost("track", run.model, run.log, *options, runs=1).seconds / steps
        except TooSlow:
            return math.nan

    with figure("scaling", 2) as (by_size, by_horizon):
        rows = []
        for shape in SHAPES:
            own = [*sizes, 10_000] if shape == "power" else sizes
            runs = [Plant(shape, size, 8).generate(folder, steps, 2) for size in own]
            times = [step(run, *OPTIONS) for run in runs]
            by_size.plot(own, times, "o-", label=shape)
            finished = [] if math.isnan(times[1]) else horizons
            by_horizon.plot(
                finished,
                [step(runs[1], "--order", "history", "--horizon", n) for n in finished],
                "o-",
            )
            rows.append([shape, *(TooSlow() if math.isnan(t) else duration(t) for t in times)])
        print_table(["shape", *(f"{size:,} parts" for size in [*sizes, 10_000])], rows)
        runs = [Run(folder, Plant("power", size, 8).name) for size in sizes[:3]]
        by_size.plot(
            sizes[:3],
            [window(r, folder, 100, HORIZON, 3) for r in runs],
            "ks--",
            label="toulbar2, power",
        )
        by_horizon.plot(horizons, [window(runs[1], folder, 100, n, 3) for n in horizons], "ks--")
        by_size.set(xscale="log", yscale="log", xlabel="Parts (horizon 10)")
        by_horizon.set(xscale="log", yscale="log", xlabel="Horizon (100 parts)")
        by_size.set_ylabel("Seconds a step")
        by_horizon.sharey(by_size)
        by_size.figure.legend(loc="outside upper center", ncols=6)


def service(folder: Path) -> None:
    """Long healthy logs: nothing is blamed, memory is flat, and the weight does not drift."""

    def row(run: Run) -> list[object]:
        leader, truth = run.last("track", "--order", "history")["estimates"][0], run.truth()
        steps, excess = len(truth), leader["log_weight"] - truth[-1][0]
        memory = cost(
            "track", run.model, run.log, "--order", "history", "--format", "json", runs=1
        ).megabytes
        return [f"{steps:,}", len(leader["faults"]), f"{excess:.1e}", f"{memory:.1f} MB"]

    def runs() -> Iterator[Run]:
        yield from (Plant(shape, 40, 9).generate(folder, 20_000, 0) for shape in SHAPES)
        for frailty, suffix in ((0.01, "-sturdy"), (1.0, "")):
            for steps in (100_000, 1_000_000):
                plant = Plant("power", 30, 9)
                plant.name += suffix
                yield plant.generate(folder, steps, 0, frailty)

    header = ["rows", "faults blamed", "leader's log weight less the truth's", "memory"]
    tabulate(header, row, runs())


if __name__ == "__main__":
    run_sections(__doc__, peer, proofs, scaling, service)
