"""Diagnoses NASA's ADAPT testbed with examples/adapt/adapt.phca, under default options."""

import collections
import csv
import itertools
import random
import runpy
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from common import PROJECT, SHARED, Report, binary, print_table, reports, run_sections

Row = dict[str, Any]

MODEL = PROJECT / "examples/adapt/adapt.phca"
RUNS = SHARED / "adapt"
SIMULATOR = runpy.run_path(str(MODEL.with_name("simulate.py")))

# Faults that the runs show but NASA's record leaves out.
UNLABELLED = {"304": {"LT500", "EY273"}, "305": {"LT500"}, "306": {"LT500"}}

# For each run, the rows before its first fault in which every load is on and settled.
STEADY = {
    "304": (100, 119),
    "305": (85, 101),
    "306": (88, 111),
    "309": (116, 137),
    "311": (82, 107),
    "441": (76, 98),
    "442": (55, 82),
    "445": (58, 78),
    "449": (45, 77),
    "450": (44, 85),
    "452": (42, 74),
}


def read(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def blamed(report: Report) -> set[str]:
    """The hardware that the leading diagnosis names."""
    return {f["location"].split(".")[0].split("_")[0] for f in report["estimates"][0]["faults"]}


def track(rows: Sequence[Row], folder: Path) -> list[Report]:
    SIMULATOR["write"](folder / "log.csv", rows)
    return list(reports("track", MODEL, folder / "log.csv"))


def named_from(part: str, history: Sequence[Report]) -> int | None:
    """The row from which the leader names a part to the end."""
    streak = list(itertools.takewhile(lambda report: part in blamed(report), reversed(history)))
    return int(streak[-1]["step"]) if streak else None


def names(parts: set[str]) -> str:
    return ", ".join(sorted(parts)) or "none"


def recorded(_folder: Path) -> None:
    """The faults that NASA injected"""
    table, delays, count = [], [], 0
    for run, group in itertools.groupby(read(RUNS / "faults.csv"), lambda fault: fault["run"]):
        faults = {f["part"].replace("Hardware", "INV1"): float(f["time"]) for f in group}
        log = RUNS / f"run{run}.csv"
        times, history = [float(r["time"]) for r in read(log)], list(reports("track", MODEL, log))
        cells = []
        for part, onset in faults.items():
            step, count = named_from(part, history), count + 1
            if step is not None:
                delays.append(times[step] - onset)
            cells.append(f"{part} missed" if step is None else f"{part} {delays[-1]:.1f} s")
        real, last = set(faults) | UNLABELLED.get(run, set()), blamed(history[-1])
        passing = set().union(*map(blamed, history)) - real - last
        table.append((run, ", ".join(cells), names(last - real), names(passing)))
    print_table(["run", "fault, and delay to isolation", "false at the end", "on the way"], table)
    median = statistics.median(delays)
    print(f"\nNamed {len(delays)} of {count}, with a median delay of {median:.1f} s.")


def extended(run: str, length: int, order: str = "looped") -> list[Row]:
    """A run up to its first fault, and then its steady rows over again."""
    start, end = STEADY[run]
    rows = read(RUNS / f"run{run}.csv")[:end]
    steady = rows[start:]
    more = {
        "looped": itertools.cycle(steady),
        "mirrored": itertools.cycle(steady[::-1] + steady),
        "held": itertools.repeat(steady[-1]),
    }[order]
    rows += itertools.islice(more, length - end)
    return [row | {"time": step / 2} for step, row in enumerate(rows)]


def healthy(folder: Path) -> None:
    """Healthy stretches, extended"""

    def cases() -> Iterator[Sequence[object]]:
        for order in ("looped", "mirrored", "held"):
            for runs, length in ((list(STEADY), 1000), (["311"], 100_000)):
                ever: set[str] = set()
                for run in runs:
                    history = track(extended(run, length, order), folder)
                    false = set().union(*map(blamed, history)) - UNLABELLED.get(run, set())
                    ever |= {f"{part} ({run})" for part in false}
                yield order, len(runs), length, names(ever)

    print_table(["extension", "runs", "rows", "ever blamed"], cases())


# What each kind of sensor reads when its part is on.
FULL_SCALE = {"IT": 10, "ST": 600, "FT": 180, "LT": 50, "TE": 80, "E": 24}
SPECIAL_SCALE = {"E165": 120, "E167": 120, "ST165": 60, "IT167": 1.6}


def scale(sensor: str) -> float:
    usual = next(size for prefix, size in FULL_SCALE.items() if sensor.startswith(prefix))
    return SPECIAL_SCALE.get(sensor[:-3] + "1" + sensor[-2:], usual)


def sensor_faults(dice: random.Random) -> dict[str, Callable[[float, float, int], float]]:
    """Each gives a reading from the true one, the sensor's scale and the rows since onset."""
    return {
        "stuck at 0": lambda true, size, age: 0,
        "stuck at 60%": lambda true, size, age: 0.6 * size,
        "offset +15%": lambda true, size, age: true + 0.15 * size,
        "offset -15%": lambda true, size, age: true - 0.15 * size,
        "drift +0.5% a row": lambda true, size, age: true + 0.005 * size * age,
        "drift -0.5% a row": lambda true, size, age: true - 0.005 * size * age,
        "noise 5%": lambda true, size, age: dice.gauss(true, 0.05 * size),
    }


def verdict(part: str, found: set[str]) -> str:
    return "alone" if found == {part} else "with another" if part in found else "missed"


def tally(results: dict[str, list[tuple[str, set[str]]]]) -> None:
    table = []
    for kind, cases in results.items():
        counts = collections.Counter(verdict(*case) for case in cases)
        wrong = {f"{p} ({names(found)})" for p, found in cases if verdict(p, found) != "alone"}
        table.append((kind, len(cases), counts["alone"], counts["with another"], names(wrong)))
    print_table(["fault", "cases", "named alone", "with another", "the rest (and blamed)"], table)


def sensors(folder: Path) -> None:
    """Sensor faults, added to real rows for the last 30 s"""
    dice, results = random.Random(0), collections.defaultdict(list)
    on_bank_two = ("E2", "IT2", "ST2", "ST516", "LT505", "TE505", "TE506", "TE507", "ESH2", "ISH2")
    special = {"FT520": "306", "TE510": "306", "FT525": "305", "TE511": "305"}
    bases = {run: extended(run, STEADY[run][1] + 50) for run in STEADY}
    for sensor in (name for name in bases["311"][0] if name[:2] not in ("ti", "EY")):
        usual = "445" if sensor.startswith(on_bank_two) else dice.choice(["311", "442", "450"])
        run = special.get(sensor, usual)
        base, onset, is_switch = bases[run], len(bases[run]) - 60, "SH" in sensor
        flipped = {"position stuck": lambda true, size, age: 1 - true}
        for kind, fault in (flipped if is_switch else sensor_faults(dice)).items():
            size = 1 if is_switch else scale(sensor)
            if kind == "stuck at 0" and abs(float(base[-1][sensor])) < 0.05 * size:
                continue
            late = enumerate(base[onset:])
            rows = [row | {sensor: fault(float(row[sensor]), size, age)} for age, row in late]
            found = blamed(track(base[:onset] + rows, folder)[-1]) - UNLABELLED.get(run, set())
            results[kind].append((sensor, found))
    tally(results)


def lasting(folder: Path) -> None:
    """Offsets that last for 2,000 rows, and dropouts of every reading"""
    base, results = extended("311", 2200, "mirrored"), collections.defaultdict(list)
    sensors = [name for name in base[0] if name[:2] not in ("ti", "EY")]
    for sensor in (name for name in sensors if "SH" not in name and float(base[-1][name]) > 1):
        rows = [row | {sensor: 0.85 * float(row[sensor])} for row in base[200:]]
        results["15% low"].append((sensor, blamed(track(base[:200] + rows, folder)[-1])))
    tally(results)
    for length in (1, 20):
        lost = [row | dict.fromkeys(sensors, 0) for row in base[200 : 200 + length]]
        history = track(base[:200] + lost + base[200 + length : 600], folder)
        ever = names(set().union(*map(blamed, history)))
        print(f"\nEver blamed after a dropout of {length}: {ever}")


def parts(folder: Path) -> None:
    """Each part that carries power, failed in a simulated run"""
    results = collections.defaultdict(list)
    for battery, bank, tap in ((1, 1, 41), (2, 2, 44), (3, 1, 41)):
        relays = [100 * battery + tap, *(100 * bank + n for n in (60, *range(70, 76)))]
        victims = [f"BAT{battery}", f"CB{battery}36", f"EY{relays[0]}"]
        if battery == bank:
            victims += [f"EY{n}" for n in relays[1:]] + [f"CB{bank}{n}" for n in (62, 66, 80)]
            loads = SIMULATOR["LOADS"].items()
            victims += [f"INV{bank}", *(name for name, load in loads if load[0] // 100 == bank)]
        for part in victims:
            history = track(list(SIMULATOR["run"](relays, [part], rows=120)), folder)
            results["fails off"].append((part, blamed(history[-1])))
    tally(results)


def reading(folder: Path) -> None:
    """The cost of reading, with bands alone and with formulas"""
    log, plain = RUNS / "run442.csv", folder / "bands.phca"
    lines = ["type Order = none | open | close;"]
    for name in list(read(log)[0])[1:]:
        is_command = name.startswith("EY")
        kind = (
            f"command {name}: Order = none" if is_command else f"observe {name}: bool bands [0.5]"
        )
        lines.append(kind + ";")
    plain.write_text("\n".join(lines))
    timer = Path(binary()).parent / "examples" / "reading_speed"
    subprocess.run([timer, plain, log, PROJECT / "bench/adapt-banded.phca", log], check=True)


if __name__ == "__main__":
    run_sections(__doc__, recorded, healthy, sensors, lasting, parts, reading)
