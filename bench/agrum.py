"""A power plant as a dynamic Bayesian network, filtered exactly by pyAgrum.

The components of parts.phca are written out again here, so that agreement checks their meaning too.
"""

import csv
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy
import pyagrum

Chances = dict[str, float]
VOLTS = ["dead", "live"]
HEAT = ["cold", "warm", "hot"]


@dataclass
class Component:
    """Its modes, the first being its start; its output and next mode, given a mode and inputs."""

    modes: list[str]
    values: list[str]
    output: Callable[..., str | None]
    step: Callable[..., Chances]


def failing(healthy: str, **rates: float) -> Callable[..., Chances]:
    """The step of a part that can only fail, and stays failed."""
    fate = {healthy: 1 - sum(rates.values()), **rates}
    return lambda mode, *_: fate if mode == healthy else {mode: 1}


def relay(mode: str, feed: str, order: str) -> Chances:
    sound = 1 - 1e-5
    if mode == "Closed" and order == "open":
        return {"StuckOpen": 1e-5, "Open": sound * 0.998, "StuckClosed": sound * 0.002}
    if mode == "Open" and order == "close":
        return {"Closed": 0.997, "StuckOpen": 0.003}
    return failing("Closed", StuckOpen=1e-5)(mode)


def heater(mode: str, feed: str) -> Chances:
    colder = {"Hot": "Fading", "Fading": "Warm", "Warm": "Cold", "Cold": "Cold"}
    warmer = {"Hot": "Hot", "Fading": "Hot", "Warm": "Hot", "Cold": "Warm"}
    if mode == "Burnt":
        return {mode: 1}
    return {"Burnt": 3e-5, (warmer if feed == "live" else colder)[mode]: 1 - 3e-5}


# An output of None is any value, each as likely as another.
COMPONENTS = {
    "Battery": Component(
        ["Good", "Flat", "Unknown"],
        VOLTS,
        {"Good": "live", "Flat": "dead"}.get,
        failing("Good", Flat=2e-5, Unknown=1e-6),
    ),
    "Breaker": Component(
        ["Closed", "Tripped"],
        VOLTS,
        lambda mode, feed: feed if mode == "Closed" else "dead",
        failing("Closed", Tripped=5e-5),
    ),
    "Relay": Component(
        ["Closed", "Open", "StuckOpen", "StuckClosed"],
        VOLTS,
        lambda mode, feed, _: feed if mode.endswith("Closed") else "dead",
        relay,
    ),
    "Tie": Component(["Tie"], VOLTS, lambda _, *feeds: max(feeds), failing("Tie")),
    "Heater": Component(
        ["Hot", "Fading", "Warm", "Cold", "Burnt"],
        HEAT,
        lambda mode, _: {"Hot": "hot", "Fading": "hot", "Warm": "warm"}.get(mode, "cold"),
        heater,
    ),
    "Voltmeter": Component(
        ["Working", "StuckLow", "StuckHigh", "Unknown"],
        VOLTS,
        lambda mode, v: {"Working": v, "StuckLow": "dead", "StuckHigh": "live"}.get(mode),
        failing("Working", StuckLow=4e-5, StuckHigh=1.5e-5, Unknown=2e-6),
    ),
    "Thermometer": Component(
        ["Working", "StuckCold", "Unknown"],
        HEAT,
        lambda mode, heat: {"Working": heat, "StuckCold": "cold"}.get(mode),
        failing("Working", StuckCold=2.5e-5, Unknown=3e-6),
    ),
}


class Network:
    """A network being unrolled over a log."""

    def __init__(self) -> None:
        self.net = pyagrum.BayesNet()
        self.values: dict[str, list[str]] = {}

    def add(
        self, name: str, values: list[str], given: list[str], chances: Callable[..., Chances]
    ) -> None:
        """Adds a node. Each of `given` is a node's name or a fixed value."""
        self.values[name] = values
        self.net.add(pyagrum.LabelizedVariable(name, "", values))
        rows = []
        for case in itertools.product(*(self.values.get(node, [node]) for node in given)):
            rows.append([chances(*case).get(value, 0.0) for value in values])
        # A parent that changes nothing gets no arc, so that the network is as sparse as it can be.
        table = numpy.array(rows).reshape([len(self.values.get(n, [n])) for n in given] + [-1])
        parents = [axis for axis in range(len(given)) if numpy.diff(table, axis=axis).any()]
        table = table[tuple(slice(None) if a in parents else 0 for a in range(len(given)))]
        for axis in reversed(parents):
            self.net.addArc(given[axis], name)
        self.net.cpt(name).fillWith(table.flatten().tolist())

    def add_part(self, kind: str, name: str, ports: list[str], rows: list[dict[str, str]]) -> None:
        """Adds a part's mode and output at every step."""
        component = COMPONENTS[kind]

        def given(step: int) -> list[str]:
            inputs = (rows[step][p] if p.startswith("order") else f"{p}@{step}" for p in ports[:-1])
            return [f"{name}@{step}" if len(component.modes) > 1 else kind, *inputs]

        def output(*case: str) -> Chances:
            value = component.output(*case)
            return (
                dict.fromkeys(component.values, 1 / len(component.values))
                if value is None
                else {value: 1}
            )

        for step in range(len(rows)):
            if len(component.modes) > 1 and step == 0:
                self.add(f"{name}@0", component.modes, [], lambda: {component.modes[0]: 1})
            elif len(component.modes) > 1:
                self.add(f"{name}@{step}", component.modes, given(step - 1), component.step)
            self.add(f"{ports[-1]}@{step}", component.values, given(step), output)


def filter_log(log: Path, parts: list[tuple[str, str, list[str]]]) -> tuple[Chances, float]:
    """Each mode's probability at the last row, and the processor time of inference alone."""
    with log.open() as file:
        rows = list(csv.DictReader(file))
    network = Network()
    for kind, name, ports in parts:
        network.add_part(kind, name, ports, rows)
    readings = {
        f"{column}@{step}": cell
        for step, row in enumerate(rows)
        for column, cell in row.items()
        if column.startswith("seen")
    }
    targets = {name: f"{name}@{len(rows) - 1}" for kind, name, _ in parts if kind != "Tie"}
    pyagrum.setNumberOfThreads(1)
    start = time.process_time()
    inference = pyagrum.LazyPropagation(network.net)
    inference.setEvidence(readings)
    inference.setTargets(set(targets.values()))
    try:
        inference.makeInference()
    except Exception as error:
        if "bad_alloc" in str(error):
            raise MemoryError from error
        raise
    marginals = {
        f"{name}.{mode}": probability
        for name, node in targets.items()
        for mode, probability in zip(
            network.values[node], inference.posterior(node).tolist(), strict=True
        )
    }
    return marginals, time.process_time() - start
