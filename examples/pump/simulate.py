"""Writes this folder's logs of a pump, whose errors persist from row to row. Run it from here."""

import math
import random
from collections.abc import Iterator
from pathlib import Path

ROWS, ONSET = 400, 250
FAULTS = ["", "", "filter", "filter", "bearing", "bearing"]


def errors(dice: random.Random, spread: float, correlation: float) -> Iterator[float]:
    error = dice.gauss(0, spread)
    while True:
        yield error
        error = correlation * error + dice.gauss(0, spread * math.sqrt(1 - correlation**2))


def log(seed: int, fault: str) -> str:
    dice = random.Random(seed)
    sources = errors(dice, 150, 0.99), errors(dice, 0.6, 0.9), errors(dice, 0.1, 0.8)
    lines = ["time,rpm,Flow (l/min),amps"]
    for time, demand, ripple, hum in zip(range(ROWS), *sources, strict=False):
        rpm, present = 1500 + demand, fault if time >= ONSET else ""
        flow = rpm * (0.017 if present == "filter" else 0.02) + ripple
        amps = 1 + 2 * (rpm / 1000) ** 2 + 0.5 * (present == "bearing") + hum
        lines.append(f"{time},{rpm:.0f},{flow:.1f},{amps:.2f}")
    return "\n".join(lines) + "\n"


def main() -> None:
    labels = ["log,fault,from,until"]
    for run, fault in enumerate(FAULTS, 1):
        Path(f"run{run}.csv").write_text(log(run, fault))
        labels.append(f"run{run}.csv,{fault},{ONSET if fault else ''},")
    Path("labels.csv").write_text("\n".join(labels) + "\n")


if __name__ == "__main__":
    main()
