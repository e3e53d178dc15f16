"""What Python, C and plans cost beside the command. Needs the package installed, and pandas."""

import csv
import os
import pickle
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pandas
import phca

from common import PROJECT, SHARED, binary, duration, print_table, run_sections
from plants import Plant

PLANTS = ("power-30", "power-1000")
ROUNDS = 9


def files(plant: str) -> tuple[Path, Path]:
    return SHARED / "workloads" / f"{plant}.phca", SHARED / "workloads" / f"{plant}.csv"


def child(*command: object) -> Callable[[], float]:
    """Times a whole process."""

    def run() -> float:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([*map(str, command)], stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise RuntimeError(f"{command} failed")
        return usage.ru_utime + usage.ru_stime

    return run


def call(function: Callable[..., object], *arguments: object) -> Callable[[], float]:
    """Times a call, on all of this process's threads."""

    def run() -> float:
        start = time.process_time()
        function(*arguments)
        return time.process_time() - start

    return run


def quickest(*runs: Callable[[], float]) -> list[float]:
    """Each run's least processor time. They take turns, so that noise falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def build_replay(folder: Path) -> Path:
    """A C program that feeds a log through the static library that is beside the command."""
    crate, library = PROJECT / "crates/phca-c", Path(binary()).with_name("libphca.a")
    if "PHCA" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "-qp", "phca-c"], cwd=PROJECT, check=True)
    sources = [f"-I{crate}/include", f"{crate}/tests/replay.c", str(library)]
    subprocess.run(["cc", "-O2", *sources, "-lm", "-o", f"{folder}/replay"], check=True)
    return folder / "replay"


def batch(folder: Path) -> None:
    """Tracking a whole log, from loading the model to the last report"""
    replay = build_replay(folder)

    def row(plant: str) -> list[str]:
        model, log = files(plant)
        command, *others = quickest(
            child(binary(), "track", model, log, "--format", "json"),
            call(lambda source: phca.track(model, source)[-1], log),
            call(lambda source: phca.track(model, source)[-1], pandas.read_csv(log)),
            child(replay, "track", model, log),
        )
        ratios = [f"{duration(other)} ({other / command:.2f}x)" for other in others]
        return [plant, duration(command), *ratios]

    print_table(["plant", "command", "Python, path", "Python, frame", "C"], map(row, PLANTS))


def rows(folder: Path) -> None:
    """A row at a time from Python, beside the command's time for a row"""

    def row(plant: str) -> list[object]:
        path, log = files(plant)
        model, lines = phca.Model(path), log.read_text().splitlines()
        cells = [{key: cell for key, cell in one.items() if cell} for one in csv.DictReader(lines)]
        # Start-up is timed on one row, since a log with none is refused.
        (folder / "first.csv").write_text("\n".join(lines[:2]) + "\n")

        def feed(rows: list[dict[str, str]]) -> None:
            tracker = model.tracker()
            for one in rows:
                tracker.step(one)

        whole, loading, python = quickest(
            child(binary(), "track", path, log, "--report", "last"),
            child(binary(), "track", path, folder / "first.csv", "--report", "last"),
            call(feed, cells),
        )
        readings = sum(len(one) - 1 for one in cells) / len(cells)
        command, python = (whole - loading) / (len(cells) - 1), python / len(cells)
        added, goal = f"{(python - command) * 1e6:.1f} µs", duration(5e-6 + 50e-9 * readings)
        return [plant, round(readings), duration(command), duration(python), added, goal]

    print_table(["plant", "readings", "command", "Python", "added", "goal"], map(row, PLANTS))


def plans(folder: Path) -> None:
    """Loading a model and starting a tracker: from its text, and from its plan"""
    replay, plan, log = build_replay(folder), folder / "model.plan", folder / "empty.csv"

    def row(path: Path) -> list[object]:
        model = phca.Model(path)
        model.save(plan)
        # A log with no rows is refused, so the command and C also take one whose cells are empty.
        names = [*model.readings, *model.commands]
        log.write_text(",".join(names) + "\n" + "," * (len(names) - 1) + "\n")
        times = quickest(
            *(child(binary(), "track", source, log) for source in (path, plan)),
            *(child(replay, "track", source, log) for source in (path, plan)),
            *(call(lambda one: phca.Model(one).tracker(), source) for source in (path, plan)),
            call(lambda data: pickle.loads(data).tracker(), pickle.dumps(model)),
        )
        cells = [", then ".join(map(duration, times[at : at + 2])) for at in range(0, 7, 2)]
        return [path.name, f"{plan.stat().st_size / 1e6:.1f} MB", *cells]

    models = [
        files("power-1000")[0],
        Plant("power", 10_000, 1).write(folder).model,
        SHARED / "livingstone/pitex/pitex.xmpl",
        SHARED / "circuits/c7552.phca",
    ]
    print_table(["model", "plan", "command", "C", "Python", "pickle"], map(row, models))


if __name__ == "__main__":
    run_sections(__doc__, batch, rows, plans)
