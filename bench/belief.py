"""Measures `phca belief`, and prints the tables and draws the plots of docs/belief.md."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import agrum
from common import cost, duration, peer_result, print_table, run_sections
from figures import figure
from plants import Plant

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
    run_sections(__doc__, keep, peer)
