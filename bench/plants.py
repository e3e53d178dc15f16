"""Seeded plants of several shapes, and simulated logs of them."""

import csv
import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from common import SHARED, Report, TooSlow, phca, print_table, reports

# The faults of each component that need no command to begin.
FAULTS = {
    "Battery": ["Flat", "Unknown"],
    "Breaker": ["Tripped"],
    "Relay": ["StuckOpen"],
    "Heater": ["Burnt"],
    "Voltmeter": ["StuckLow", "StuckHigh", "Unknown"],
    "Thermometer": ["StuckCold", "Unknown"],
    "Imager": ["Degraded", "Dark"],
    "Stage": ["Blocked", "Backfed"],
    "Task": ["Hung"],
}


def frail(model: str, frailty: float) -> str:
    """A model's text with its rates of failure, the numbers that have exponents, multiplied."""
    return re.sub(r"[\d.]+e-\d+", lambda rate: f"{float(rate[0]) * frailty:g}", model)


class Plant:
    """A model, built a part at a time."""

    def __init__(self, shape: str, size: int, seed: int, noise: float = 0.0) -> None:
        """A plant of about `size` parts."""
        self.name = f"{shape}-{size}{'-noisy' if noise else ''}-s{seed}"
        self.random = random.Random(seed)
        self.noise = f" noise {noise}" if noise else ""
        self.lines: list[str] = []
        self.faults: list[list[str]] = []
        self.parts: list[tuple[str, str, list[str]]] = []
        self.build(shape, size)

    def build(self, shape: str, size: int) -> None:
        self.lines.append(Path(__file__).with_name("parts.phca").read_text())
        SHAPES[shape](self, size)

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def write(self, folder: Path, frailty: float = 1.0) -> "Run":
        """Writes the model, with each rate of failure multiplied by `frailty`."""
        run = Run(folder, self.name)
        run.model.write_text(frail(self.text(), frailty))
        return run

    def generate(self, folder: Path, steps: int, faults: int, frailty: float = 1.0) -> "Run":
        """Writes the model, and a log whose only faults are these many injected ones."""
        run = self.write(folder, frailty)
        victims = self.random.sample(self.faults, min(faults, len(self.faults)))
        onsets = [f"{self.random.choice(v)}@{self.random.randrange(1, steps)}" for v in victims]
        injections = [f"--inject={onset}" for onset in onsets]
        run.simulate(steps, self.random.getrandbits(32), "--no-random-faults", *injections)
        return run

    def wire(self, kind: str, read: bool = False) -> str:
        """Declares a variable."""
        name = f"{'seen' if read else 'wire'}{len(self.lines)}"
        self.lines.append(
            f"observe {name}: {kind}{self.noise};" if read else f"var {name}: {kind};"
        )
        return name

    def command(self, kind: str) -> str:
        """Declares a command."""
        name = f"order{len(self.lines)}"
        self.lines.append(f"command {name}: {kind} = none;")
        return name

    def part(self, component: str, *ports: str) -> str:
        """Adds a part, and gives its last port."""
        name = f"{component.lower()}{len(self.parts)}"
        self.parts.append((component, name, list(ports)))
        self.lines.append(f"part {name} = {component}({', '.join(ports)});")
        if component in FAULTS:
            self.faults.append([f"{name}.{fault}" for fault in FAULTS[component]])
        return ports[-1]

    def supply(self, component: str, *inputs: str) -> str:
        """Adds a part that gives volts."""
        return self.part(component, *inputs, self.wire("Volts"))

    def meter(self, bus: str, chance: float = 1.0) -> None:
        """Perhaps adds a voltmeter."""
        if self.random.random() < chance:
            self.part("Voltmeter", bus, self.wire("Volts", read=True))

    def heater(self, bus: str) -> None:
        """Adds a switched heater with its thermometer."""
        heat = self.part(
            "Heater", self.supply("Relay", bus, self.command("Order")), self.wire("Heat")
        )
        self.part("Thermometer", heat, self.wire("Heat", read=True))


def power(plant: Plant, size: int) -> None:
    """A tree of breakers with switched heaters, where some buses have two feeds."""
    buses = [plant.supply("Breaker", plant.supply("Battery")) for _ in range(2 + size // 400)]
    while len(plant.parts) < size:
        first, second = plant.random.sample(buses, 2)
        feed = plant.supply("Tie", first, second) if plant.random.random() < 0.15 else first
        buses.append(plant.supply("Breaker", feed))
        plant.meter(buses[-1], 0.7)
        for _ in range(plant.random.randint(1, 4)):
            plant.heater(buses[-1])


def imaging(plant: Plant, size: int) -> None:
    """A tree of supplies with imagers, whose faults show only in their drivers' late verdicts."""
    buses = [plant.supply("Battery")]
    while len(plant.parts) < size:
        buses.append(plant.supply("Breaker", plant.random.choice(buses)))
        plant.meter(buses[-1])
        for _ in range(plant.random.randint(2, 3)):
            frame = plant.part("Imager", buses[-1], plant.wire("Frame"))
            plant.part("Driver", plant.command("Request"), frame, plant.wire("Verdict", read=True))


def mesh(plant: Plant, size: int) -> None:
    """A grid in which each bus is fed by two of the layer before, so that faults mask."""
    width = max(2, round((size / 5) ** 0.5))
    layer = [plant.supply("Battery") for _ in range(width)]
    while len(plant.parts) < size:
        feeds = [plant.supply("Relay", bus, plant.command("Order")) for bus in layer]
        ties = [plant.supply("Tie", feeds[i - 1], feeds[i]) for i in range(width)]
        layer = [plant.supply("Breaker", tie) for tie in ties]
        for bus in layer:
            plant.meter(bus, 0.8)
            if plant.random.random() < 0.4:
                plant.heater(bus)


def pipeline(plant: Plant, size: int) -> None:
    """Long chains of stages with few sensors, so that symptoms come many steps late."""
    bus = plant.supply("Battery")
    while len(plant.parts) < size:
        flow = plant.supply("Relay", bus, plant.command("Order"))
        for _ in range(plant.random.randint(3, 6)):
            for _ in range(plant.random.randint(2, 6)):
                flow = plant.supply("Stage", flow)
            plant.meter(flow)


def software(plant: Plant, size: int) -> None:
    """Stacks of nested tasks that call down to a driver, with only some replies logged."""
    battery = plant.supply("Battery")
    while len(plant.parts) < size:
        bus = plant.supply("Breaker", battery)
        plant.meter(bus, 0.5)
        request, verdict = plant.command("Request"), plant.wire("Verdict", read=True)
        for _ in range(plant.random.randint(2, 4)):
            call, reply = plant.wire("Request"), plant.wire("Verdict", plant.random.random() < 0.5)
            plant.part("Task", request, reply, call, verdict)
            request, verdict = call, reply
        plant.part("Driver", request, plant.part("Imager", bus, plant.wire("Frame")), verdict)


SHAPES: dict[str, Callable[[Plant, int], None]] = {
    shape.__name__: shape for shape in (power, imaging, mesh, pipeline, software)
}


@dataclass(frozen=True)
class Run:
    """A model, a log of it and the log's truth, in files that share a stem."""

    folder: Path
    name: str

    @property
    def model(self) -> Path:
        return self.folder / f"{self.name}.phca"

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.csv"

    @property
    def truth_file(self) -> Path:
        return self.folder / f"{self.name}.truth.csv"

    def truth(self) -> list[tuple[float, list[str]]]:
        """For each step, the log weight of what happened and the faults that began."""
        with self.truth_file.open() as file:
            return [(float(r["log_weight"]), r["new_faults"].split()) for r in csv.DictReader(file)]

    def last(self, command: str, *options: object) -> Report:
        """What `track` or `belief` says at the log's end."""
        (report,) = reports(command, self.model, self.log, "--report", "last", *options)
        return report

    def simulate(self, steps: int, seed: int, *options: object) -> None:
        """Writes the log and its truth."""
        files = ("--output", self.log, "--truth", self.truth_file)
        phca("simulate", self.model, "--steps", steps, "--seed", seed, *files, *options)


def workloads() -> list[Run]:
    """The fixed plants beside the project, smallest first."""
    models = sorted((SHARED / "workloads").glob("*.phca"), key=lambda path: path.stat().st_size)
    return [Run(model.parent, model.stem) for model in models]


def tabulate(header: list[str], row: Callable[[Run], list[object]], runs: Iterable[Run]) -> None:
    """Prints a table with a row for each run, which says so if the run was too slow."""

    def named(run: Run) -> list[object]:
        try:
            return [run.name, *row(run)]
        except TooSlow as stopped:
            return [run.name, stopped]

    print_table(["plant", *header], map(named, runs))
