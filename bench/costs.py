"""The sections of filter.py that measure time and memory."""

import hashlib
import json
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import LIMIT_SECONDS, PROJECT, SHARED, Cost, TooSlow, cost, duration, print_table
from families import GIVEN, NoisyPlant
from logs import CACHE, Recipe, digest, simulate, simulate_text
from plants import Plant, Run, workloads
from study import Study

# The lengths that a noisy plant's log may have. The baseline's pace on the first picks one.
LENGTHS = (40, 120, 400, 2000)
BASELINE_SECONDS = 3.0


@dataclass(frozen=True)
class Timing:
    """A whole run's processor time. That of a run that was `stopped` is a lower bound."""

    seconds: float
    stopped: bool = False

    def a_step(self, rows: int) -> str:
        return "> " * self.stopped + duration(self.seconds / rows)


def timing(command: str, model: Path, log: Path, program: str | None = None) -> Timing:
    try:
        return Timing(cost(*command.split(), model, log, program=program).seconds)
    except TooSlow:
        return Timing(LIMIT_SECONDS, stopped=True)


def baseline(study: Study, model: Path, log: Path, command: str = "belief") -> Timing | None:
    """The baseline's time, which is kept, since it can be long."""
    if study.baseline is None:
        return None
    files = (Path(study.baseline), model, log)
    hashes = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    kept = CACHE / "baseline" / digest(command, *hashes)
    if study.remeasure or not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(vars(timing(command, model, log, study.baseline))))
    return Timing(**json.loads(kept.read_text()))


def affordable(study: Study, make: Callable[[int], Run]) -> Run:
    """The longest log that the baseline should get through in a few seconds."""
    probe = make(LENGTHS[0])
    used = baseline(study, probe.model, probe.log)
    most = BASELINE_SECONDS / used.seconds * LENGTHS[0] if used else LENGTHS[-2]
    return make(max((rows for rows in LENGTHS if rows <= most), default=LENGTHS[0]))


def cases(study: Study) -> Iterator[tuple[str, str, Path, Path]]:
    """Each case's group, name, model and log."""

    def noisy(plant: NoisyPlant, rows: int) -> Run:
        return simulate(plant, Recipe(rows, study.seed, injected=4))

    for family in study.families:
        for size in (40, 80, 150) if family in GIVEN and not study.quick else (40,):
            run = affordable(study, partial(noisy, NoisyPlant(family, size, study.seed + size)))
            group = "the first four families" if family in GIVEN else "the other families"
            yield group, run.name, run.model, run.log
    for fixed in workloads():
        truth = fixed.truth()
        faults = sum(len(began) for _, began in truth)
        recipe = Recipe(len(truth), study.seed, faults, chance=False)
        run = simulate_text(fixed.name, fixed.model.read_text(), recipe)
        yield "workloads", run.name, run.model, run.log
    for log in sorted((SHARED / "adapt").glob("run*.csv"))[:: 5 if study.quick else 1]:
        yield "ADAPT", f"adapt-{log.stem}", PROJECT / "bench/adapt-banded.phca", log
    for size in (100, 300, 1000):
        plant = Plant("mesh", size, study.seed)
        run = simulate_text(plant.name, plant.text(), Recipe(1000, study.seed, 4, chance=False))
        yield "mesh", run.name, run.model, run.log


def speed(study: Study) -> None:
    """The time of a step of `belief`, whole process, beside the baseline's on the same rows."""
    ratios: dict[str, list[tuple[float, str]]] = {}

    def row(group: str, name: str, model: Path, log: Path) -> list[object]:
        rows = log.read_bytes().count(b"\n") - 1
        ours, theirs = timing("belief", model, log), baseline(study, model, log)
        if theirs is None:
            return [name, rows, ours.a_step(rows)]
        ratio = theirs.seconds / ours.seconds
        ratios.setdefault(group, []).append((ratio, name))
        bound = "< " * ours.stopped + "> " * theirs.stopped
        return [name, rows, ours.a_step(rows), theirs.a_step(rows), f"{bound}{ratio:.3g}"]

    def summary(group: str) -> list[object]:
        mean = statistics.geometric_mean(ratio for ratio, _ in ratios[group])
        return [group, f"{mean:.3g}", "{:.3g} on {}".format(*min(ratios[group]))]

    header = ["plant", "rows", "a step", "baseline", "times faster"]
    print_table(header, (row(*case) for case in cases(study)))
    if ratios:
        print_table(["plants", "times faster, geometric mean", "at worst"], map(summary, ratios))


def scaling(study: Study) -> None:
    """How time and peak memory grow with the rows, and with the parts."""

    def used(shape: str, size: int, rows: int) -> tuple[Cost, int]:
        noisy = shape in study.families
        plant = NoisyPlant(shape, size, study.seed) if noisy else Plant(shape, size, study.seed)
        empty = plant.empty if isinstance(plant, NoisyPlant) else 0.0
        run = simulate_text(plant.name, plant.text(), Recipe(rows, study.seed, 4, False), empty)
        return cost("belief", run.model, run.log), len(plant.parts)

    def table(header: list[str], cells: Callable[[str], Iterator[str]]) -> None:
        def row(shape: str) -> list[object]:
            line: list[object] = [shape]
            try:
                for cell in cells(shape):
                    line.append(cell)
            except TooSlow as stopped:
                line.append(stopped)
            return line

        print_table(["plant", *header], map(row, ["power", "mesh", *study.families]))

    rows = study.scaled(2000)
    sizes = (100, 1000) if study.quick else (100, 1000, 10_000)

    def by_rows(shape: str) -> Iterator[str]:
        (short, _), (long, _) = used(shape, 40, rows), used(shape, 40, 10 * rows)
        yield from (f"{duration(one.seconds)}, {one.megabytes:.0f} MB" for one in (short, long))
        yield f"{long.seconds / short.seconds:.1f}"

    def by_parts(shape: str) -> Iterator[str]:
        for size in sizes:
            whole, parts = used(shape, size, 200)
            yield f"{duration(whole.seconds / 200 / parts)}, {whole.megabytes:.0f} MB"

    table([f"{rows:,} rows of 40 parts", f"{10 * rows:,} rows", "ratio of times"], by_rows)
    table([f"a part's step, of {size:,}" for size in sizes], by_parts)
