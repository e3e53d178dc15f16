"""Measures `phca belief`, and prints the tables and draws the plots of docs/belief.md."""

import bisect
import csv
import math
from collections.abc import Iterator
from pathlib import Path

import agrum
from common import cost, duration, peer_result, print_table, reports, run_sections
from figures import figure
from plants import Plant, Run, tabulate, workloads

# What pyAgrum is allowed for one log.
PEER_SECONDS = 30


def keep(folder: Path) -> None:
    """Belief state enumeration against trajectory enumeration, as S grows."""
    run = Plant("power", 12, 1).write(folder, frailty=100)
    run.simulate(30, 1, "--no-random-faults")
    # With no readings, all trajectories together have probability 1.
    with run.log.open() as file:
        log = list(csv.DictReader(file))
    with run.log.open("w") as file:
        writer = csv.DictWriter(file, log[0])
        writer.writeheader()
        writer.writerows({k: v for k, v in row.items() if not k.startswith("seen")} for row in log)
    sizes = [4**power for power in range(5)]

    def states(size: int) -> tuple[str, list[object], float]:
        options: list[object] = ["--keep", size]
        return "belief", options, 1 - run.last("belief", *options)["pruned"]

    def trajectories(size: int) -> tuple[str, list[object], float]:
        options = ["--keep", size, "--best", size, "--horizon", 0, "--distinct", "states"]
        estimates = run.last("track", *options)["estimates"]
        return "track", options, sum(math.exp(estimate["log_weight"]) for estimate in estimates)

    with figure("keep", 3) as panels:
        for method in (states, trajectories):
            points = []
            for command, options, kept in map(method, sizes):
                used = cost(command, run.model, run.log, "--report", "last", *options)
                points.append((kept, used.seconds * 1e3, used.megabytes))
            for panel, series in zip(panels, zip(*points, strict=True), strict=True):
                panel.plot(sizes, series, "o-", label=f"{command} --keep S")
            rows = (
                [s, f"{p:.3f}", f"{t:.1f}", f"{m:.1f}"]
                for s, (p, t, m) in zip(sizes, points, strict=True)
            )
            print_table([f"S {method.__name__}", "probability kept", "ms", "MB"], rows)
        titles = ["Probability kept after 30 rows", "Time (ms)", "Peak memory (MB)"]
        for panel, title in zip(panels, titles, strict=True):
            panel.set(xscale="log", xlabel="S", title=title)
        panels[0].set_ylim(0, 1)
        panels[1].set_yscale("log")
        panels[2].set_ylim(0, 1.1 * panels[2].get_ylim()[1])
        panels[0].legend(loc="upper left")


def forecasts(folder: Path, shape: str, count: int) -> Iterator[tuple[float, bool]]:
    """Each fault's marginal at the end of each of many runs, and whether it was there."""
    run = Plant(shape, 25, 1, noise=0.002).write(folder, frailty=20)
    logs, truths = [], []
    for seed in range(count):
        run.simulate(100, seed)
        logs.append(run.log.rename(folder / f"{seed}.csv"))
        truths.append({fault for _, faults in run.truth() for fault in faults})
    ends = reports("belief", run.model, *logs, "--each", "--jobs", 1, "--report", "last")
    for report, truth in zip(ends, truths, strict=True):
        for fault in truth | report["marginals"].keys():
            yield report["marginals"].get(fault, 0.0), fault in truth


def calibration(folder: Path) -> None:
    """How often faults that were given probability p were there."""
    edges = [0.001, 0.01, 0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 0.99]
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(len(edges) + 1)]
    for shape, count in {"power": 150, "mesh": 300}.items():
        for probability, there in forecasts(folder, shape, count):
            bins[bisect.bisect(edges, probability)].append((probability, there))
    counts = [len(events) for events in bins if events]
    given = [sum(p for p, _ in events) / len(events) for events in bins if events]
    found = [sum(there for _, there in events) / len(events) for events in bins if events]
    rows = ([n, f"{p:.5f}", f"{f:.5f}"] for n, p, f in zip(counts, given, found, strict=True))
    print_table(["marginals", "mean probability", "share that were there"], rows)
    spread = [2 * math.sqrt(p * (1 - p) / n) for p, n in zip(given, counts, strict=True)]
    with figure("calibration", 2) as panels:
        for panel, scale in zip(panels, ("linear", "log"), strict=True):
            panel.plot([given[0], 1], [given[0], 1], color="0.6", linewidth=0.8, label="perfect")
            panel.errorbar(given, found, spread, fmt="o", label="measured, ±2 s.e.")
            panel.set(xscale=scale, yscale=scale, xlabel="Probability given")
        panels[0].set_ylabel("Share of faults that were there")
        panels[0].legend()


def long(folder: Path) -> None:
    """Whether true faults are still carried, on the workloads and on logs of 30,000 rows."""

    def row(run: Run) -> list[object]:
        truth = run.truth()
        changes = list(reports("belief", run.model, run.log))
        final = [changes[-1]["marginals"].get(f, 0.0) for _, faults in truth for f in faults]
        unexplained = sum(report["status"] != "explained" for report in changes)
        likely = sum(probability > 0.5 for probability in final)
        least, pruned = f"{min(final):.2g}", f"{changes[-1]['pruned']:.2g}"
        return [len(truth), unexplained, len(final), likely, least, pruned]

    fresh = [Plant(shape, 40, 2).generate(folder, 30_000, 4) for shape in ("power", "imaging")]
    header = ["rows", "unexplained", "faults", "above 0.5", "least marginal", "pruned"]
    tabulate(header, row, workloads() + fresh)


def speed(folder: Path) -> None:
    """The cost of a step against that of `track`, whole process."""

    def row(run: Run) -> list[object]:
        steps = len(run.truth())
        track, belief = (cost(command, run.model, run.log) for command in ("track", "belief"))
        times = [duration(used.seconds / steps) for used in (track, belief)]
        return [
            *times,
            f"{belief.seconds / track.seconds:.1f}",
            f"{belief.megabytes:.0f} MB",
        ]

    tabulate(["track", "belief", "ratio", "memory"], row, workloads())


def peer(folder: Path) -> None:
    """Agreement and speed against pyAgrum's exact inference, on plants up to its limit."""
    steps = 30

    def rows() -> Iterator[list[object]]:
        failures = 0
        plants = {len(p.parts): p for p in (Plant("power", 5 + n // 3, n) for n in range(300))}
        for parts, plant in sorted(plants.items()):
            run = plant.generate(folder, steps, 2)
            filtered = peer_result(agrum.filter_log, run.log, plant.parts, seconds=PEER_SECONDS)
            if filtered is None:
                yield [parts, "past its limits"]
                failures += 1
                if failures == 3:
                    return
                continue
            exact, seconds = filtered
            ours = run.last("belief")["marginals"]
            faults = ours.keys() | {fault for part in plant.faults for fault in part}
            error = max(abs(exact[fault] - ours.get(fault, 0.0)) for fault in faults)
            used = cost("belief", run.model, run.log).seconds
            times = [duration(seconds / steps), duration(used / steps)]
            yield [parts, *times, f"{seconds / used:.0f}", f"{error:.1e}"]

    print_table(["parts", "pyAgrum, a step", "phca, a step", "ratio", "largest difference"], rows())


if __name__ == "__main__":
    run_sections(__doc__, keep, calibration, long, speed, peer)
