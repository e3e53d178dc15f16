"""Simulates the ADAPT testbed in volts and amps, and writes this folder's logs.

Run it from this folder. The figures are typical of the real testbed, but no row is real.
"""

import csv
import math
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

Row = dict[str, float | str]

# Each load's outlet, watts and sensor.
LOADS: dict[str, tuple[int, float, str | None]] = {
    "LGT400": (170, 27, "TE500"),
    "LGT401": (170, 27, "TE501"),
    "LGT402": (170, 27, "TE502"),
    "FAN415": (171, 89, "ST515"),
    "FAN480": (172, 22, None),
    "LGT481": (173, 63, None),
    "PMP425": (174, 21, "FT525"),
    "LGT411": (175, 66, "TE511"),
    "PMP420": (270, 24, "FT520"),
    "LGT410": (271, 74, "TE510"),
    "FAN483": (272, 23, None),
    "LGT484": (273, 68, None),
    "LGT405": (274, 26, "TE505"),
    "LGT406": (274, 26, "TE506"),
    "LGT407": (274, 26, "TE507"),
    "FAN416": (275, 103, "ST516"),
}
# A load's sensor: its reading when off and when on, the share of the gap closed a row, its noise.
RESPONSES: dict[str, tuple[float, float, float, float]] = {
    **{f"TE50{n}": (70, 130, 0.003, 0.01) for n in (1, 2, 5, 7)},
    **{f"TE50{n}": (70, 165, 0.0045, 0.01) for n in (0, 6)},
    **{f"TE51{n}": (70, 200, 0.008, 0.02) for n in (0, 1)},
    "ST515": (0, 590, 0.17, 0.5),
    "ST516": (0, 720, 0.17, 0.5),
    "FT520": (0, 181, 0.7, 0.5),
    "FT525": (0, 188, 0.7, 0.5),
}
TAPS = [100 * battery + tap for battery in (1, 2, 3) for tap in (41, 44)]
RELAYS = TAPS + [100 * bank + n for bank in (1, 2) for n in (60, *range(70, 76), 83, 84)]
BREAKERS = [136, 236, 336, 162, 166, 180, 262, 266, 280]
BATTERY_THERMOMETERS = [128, 129, 133, 228, 229, 328, 329]


class Testbed:
    """The testbed's state. A part in `failed` passes no power."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.commanded: set[int] = set()
        self.failed: set[str] = set()
        self.supplied_for = {1: 0, 2: 0}
        self.lagging = {sensor: response[0] for sensor, response in RESPONSES.items()}

    def noisy(self, value: float, deviation: float) -> float:
        return round(self.random.gauss(value, deviation), 2)

    def closed(self, relay: int) -> bool:
        return relay in self.commanded and f"EY{relay}" not in self.failed

    def works(self, *parts: str) -> bool:
        return self.failed.isdisjoint(parts)

    def read(self) -> Row:
        """Advances by one row, and reads every sensor."""
        row: Row = {}
        for relay in RELAYS:
            suffix = "A" if relay % 100 < 70 else ""
            row[f"ESH{relay}{suffix}"] = int(self.closed(relay))
        row |= {f"ISH{n}": int(self.works(f"CB{n}")) for n in BREAKERS}
        row |= {f"TE{n}": self.noisy(71.5, 0.02) for n in BATTERY_THERMOMETERS}
        amps = {1: 0.0, 2: 0.0, 3: 0.0}
        for bank, tap in ((1, 41), (2, 44)):
            live = (n for n in amps if self.works(f"BAT{n}", f"CB{n}36"))
            battery = next((n for n in live if self.closed(100 * n + tap)), None)
            drawn = self.read_bank(bank, battery is not None, row)
            if battery:
                amps[battery] += drawn
        for n, current in amps.items():
            volts = (25.3 - 0.06 * current) * self.works(f"BAT{n}")
            row[f"E{n}35"] = self.noisy(volts, 0.02)
            row[f"E{n}40"] = self.noisy(volts * self.works(f"CB{n}36"), 0.03)
            row[f"IT{n}40"] = self.noisy(current, 0.02)
        return row

    def read_bank(self, bank: int, bus: bool, row: Row) -> float:
        feeder = bus and self.closed(100 * bank + 60)
        supplied = feeder and self.works(f"CB{bank}62", f"INV{bank}")
        self.supplied_for[bank] = self.supplied_for[bank] + 1 if supplied else 0
        ac = self.supplied_for[bank] > 12
        outlets = ac and self.works(f"CB{bank}66")
        watts, bulbs = 0.0, 0
        for load, (outlet, rating, sensor) in LOADS.items():
            if outlet // 100 != bank:
                continue
            on = outlets and self.closed(outlet) and self.works(load)
            watts += rating * on
            bulbs += on and outlet in (170, 274)
            if sensor:
                rest, full, rate, noise = RESPONSES[sensor]
                self.lagging[sensor] += rate * ((full if on else rest) - self.lagging[sensor])
                row[sensor] = self.noisy(self.lagging[sensor], noise)
        idle, watts_per_amp, light = (28, 152, "LT500") if bank == 1 else (24, 131, "LT505")
        power = (idle + watts) * supplied
        volts = (25.3 + math.sqrt(25.3**2 - 4 * 0.06 * power)) / 2
        row[f"E{bank}42"] = self.noisy(volts * bus, 0.03)
        row[f"E{bank}61"] = self.noisy(volts * feeder, 0.03)
        row[f"E{bank}81"] = self.noisy(volts * (feeder and self.works(f"CB{bank}80")), 0.03)
        row[f"E{bank}65"] = self.noisy(120.4 * ac, 0.05)
        row[f"E{bank}67"] = self.noisy(120.4 * outlets, 0.05)
        row[f"ST{bank}65"] = self.noisy(60.3 if ac else 0.3, 0.08)
        row[f"IT{bank}61"] = self.noisy(power / volts, 0.02)
        row[f"IT{bank}67"] = self.noisy(watts / watts_per_amp, 0.01)
        row[f"IT{bank}81"] = self.noisy(0, 0.004)
        row[light] = self.noisy(12 + 11 * bulbs, 0.2)
        return power / volts


def run(relays: Iterable[int], failed: Iterable[str] = (), rows: int = 100) -> Iterator[Row]:
    """Closes the relays in turn. The parts in `failed` fail at row 60."""
    testbed = Testbed(seed=1)
    plan = dict(zip((4, 8, *range(26, 60, 3)), relays, strict=False))
    for step in range(rows):
        if step == 60:
            testbed.failed.update(failed)
        commands = {f"EY{n}": "close" if plan.get(step) == n else "" for n in RELAYS}
        yield {"time": step / 2, **commands, **testbed.read()}
        if step in plan:
            testbed.commanded.add(plan[step])


def write(path: Path, rows: Iterable[Row]) -> None:
    table = list(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)


def main() -> None:
    bank = [141, 160, 170, 171, 172, 173]
    write(Path("nominal.csv"), run(bank, rows=70))
    write(Path("relay-stuck.csv"), run(bank, ["EY172"], rows=80))
    misread = (row | {"ESH172": 0} if n >= 60 else row for n, row in enumerate(run(bank, rows=80)))
    write(Path("position-sensor-stuck.csv"), misread)


if __name__ == "__main__":
    main()
