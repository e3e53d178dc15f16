"""The diagnosis competition's circuits, side by side with the RC2 MaxSAT solver.

leaders       the smallest diagnosis of each scenario, checked, and timed with and without rivals
groups        each scenario's whole ambiguity group, within a second
belief        each fault's probability, beside exact counting and its share of the ties
variants      those probabilities under noise, unequal priors and `likelihood`, beside exact sums
rows          made-up logs of 20 rows with the same faults, on every circuit
surveys       on parts of those logs, the default shares of the ties beside their full count
observations  all the smallest diagnoses of logs of 100 rows, beside the times of HSD
"""

import argparse
import contextlib
import csv
import functools
import gc
import graphlib
import itertools
import json
import math
import multiprocessing
import random
import re
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from dd.autoref import BDD, Function
from numpy.typing import NDArray
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from pysat.solvers import Solver

import common

CIRCUITS = common.SHARED / "circuits"
OBSERVATIONS = common.SHARED / "observations"
# The probability of each gate's fault in the models.
PRIOR = 0.001
Row = dict[str, bool]


@dataclass(frozen=True)
class Variant:
    """Another model of a circuit. Its gates take the priors in turn, and its outputs have noise."""

    scoring: str
    priors: tuple[float, ...]
    noise: float


VARIANTS = {
    "as published": Variant("consistency", (PRIOR,), 0),
    "unequal priors": Variant("consistency", (0.01, 0.003, 0.001), 0),
    "noise": Variant("consistency", (0.001, 0.002), 0.01),
    "likelihood": Variant("likelihood", (PRIOR,), 0),
    "likelihood and noise": Variant("likelihood", (0.003, 0.001), 0.01),
}


@dataclass(frozen=True)
class Gate:
    """One part of a circuit: an `and` or an `xor`, with its inputs or its output negated."""

    name: str
    inputs: tuple[str, ...]
    output: str
    xor: bool
    negated_inputs: bool
    negated_output: bool

    def value(self, wires: Row) -> bool:
        inputs = [wires[wire] != self.negated_inputs for wire in self.inputs]
        return (inputs[0] != inputs[1] if self.xor else all(inputs)) != self.negated_output

    def clauses(self, number: dict[str, int]) -> list[list[int]]:
        inputs = [number[wire] * (-1 if self.negated_inputs else 1) for wire in self.inputs]
        y = number[self.output] * (-1 if self.negated_output else 1)
        if self.xor:
            a, b = inputs
            return [[-a, -b, -y], [a, b, -y], [a, -b, y], [-a, b, y]]
        return [[a, -y] for a in inputs] + [[-a for a in inputs] + [y]]


class Circuit:
    """A circuit, read from its model's text without the help of phca."""

    def __init__(self, name: str) -> None:
        self.path = CIRCUITS / f"{name}.phca"
        text = self.path.read_text()
        rules = dict(re.findall(r"component (\w+)\(.*?holds y iff ([^;]*);", text, re.DOTALL))
        self.observed = re.findall(r"observe (\w+):", text)
        self.gates = []
        for part, kind, ports in re.findall(r"part (\w+) = (\w+)\((.*)\);", text):
            *inputs, output = ports.split(", ")
            xor, either, negated = (
                " iff " in rules[kind],
                " or " in rules[kind],
                "not" in rules[kind],
            )
            self.gates.append(
                Gate(part, tuple(inputs), output, xor, either, negated != (either or xor))
            )
        self.wires = sorted({*self.observed, *(gate.output for gate in self.gates)})
        self.copies: list[list[list[int]]] = []

    def numbers(self, copy: int) -> dict[str, int]:
        """Each wire's variable in one copy of the circuit."""
        first = len(self.gates) + 1 + copy * len(self.wires)
        return {wire: first + at for at, wire in enumerate(self.wires)}

    def formula(self, rows: Sequence[Row]) -> WCNF:
        """The plain encoding: a soft unit for each gate's health, and a copy of the wires a row."""
        formula = WCNF()
        for index, row in enumerate(rows):
            number = self.numbers(index)
            if index == len(self.copies):
                gates = enumerate(self.gates, 1)
                self.copies.append([[*c, -at] for at, gate in gates for c in gate.clauses(number)])
            formula.hard += self.copies[index]
            formula.hard += [[number[wire] * (1 if value else -1)] for wire, value in row.items()]
        formula.nv = len(self.gates) + len(rows) * len(self.wires)
        formula.soft = [[sound] for sound in range(1, len(self.gates) + 1)]
        formula.wght = [1] * len(self.gates)
        formula.topw = len(self.gates) + 1
        return formula

    def explains(self, formula: WCNF, estimate: common.Report) -> bool:
        faulty = {fault["location"].split(".")[0] for fault in estimate["faults"]}
        sound = [at for at, gate in enumerate(self.gates, 1) if gate.name not in faulty]
        with Solver(bootstrap_with=formula.hard) as solver:
            return bool(solver.solve(assumptions=sound))

    def marginals(self, row: Row) -> dict[str, float]:
        """Each gate's exact probability, by counting over a decision diagram of all diagnoses."""
        bdd = BDD()
        makers = {gate.output: gate for gate in self.gates}
        order: dict[str, Gate] = {}

        def place(wire: str) -> None:
            if (gate := makers.get(wire)) and wire not in order:
                for source in gate.inputs:
                    place(source)
                order[wire] = gate

        for wire in self.observed:
            place(wire)
        last_read = {wire: gate for gate in order.values() for wire in gate.inputs}
        bdd.declare(*(name for wire, gate in order.items() for name in (gate.name, wire)))

        def truth(wire: str) -> Function:
            return (bdd.true if row[wire] else bdd.false) if wire in row else bdd.var(wire)

        fits = bdd.true
        for wire, gate in order.items():
            inputs = [~truth(w) if gate.negated_inputs else truth(w) for w in gate.inputs]
            value = functools.reduce(
                lambda a, b: bdd.apply("xor" if gate.xor else "and", a, b), inputs
            )
            sound = truth(wire).equiv(~value if gate.negated_output else value)
            done = [w for w in gate.inputs if last_read[w] is gate and w not in row]
            fits = bdd.exist(done, fits & (sound | bdd.var(gate.name)))

        @functools.cache
        def weight(node: Function, faulty: str | None) -> float:
            if node.var is None:
                return float(node == bdd.true)
            low, high = (node.bdd.let({node.var: value}, node) for value in (False, True))
            chance = 1 if node.var == faulty else PRIOR
            return (1 - chance) * weight(low, faulty) + chance * weight(high, faulty)

        chances = {g.name: PRIOR * weight(fits, g.name) / weight(fits, None) for g in self.gates}
        weight.cache_clear()  # No node may outlive its diagram.
        return chances

    def text(self, variant: Variant) -> str:
        noise = f" noise {variant.noise}" if variant.noise else ""
        outputs = {gate.output for gate in self.gates}
        lines = [f"scoring {variant.scoring};"]
        for wire in self.wires:
            seen = wire in self.observed
            tail = noise if seen and wire in outputs else ""
            lines.append(f"{'observe' if seen else 'var'} {wire}: bool{tail};")
        for gate, prior in zip(self.gates, itertools.cycle(variant.priors)):
            ports = [f"a{at}" for at in range(len(gate.inputs))]
            terms = [f"not {port}" if gate.negated_inputs else port for port in ports]
            rule = "not (a0 iff a1)" if gate.xor else " and ".join(terms)
            lines += [
                f"component G{gate.name}({''.join(f'{p}: bool, ' for p in ports)}out y: bool) {{",
                f"start Sound @ {1 - prior} | Faulty @ {prior}; fault Faulty;",
                f"mode Sound {{ holds y iff {'not ' * gate.negated_output}({rule}); }} }}",
                f"part {gate.name} = G{gate.name}({', '.join(gate.inputs)}, {gate.output});",
            ]
        return "\n".join(lines)

    def summed(self, variant: Variant, log: Sequence[Row]) -> dict[str, float]:
        """Each gate's probability, by weighing every set of up to five faults."""
        has, pairs = subsets(len(self.gates), 5)
        weights = np.ones(len(has[0]))
        for faulty, prior in zip(has, itertools.cycle(variant.priors)):
            weights[faulty] *= prior / (1 - prior)
        makers = {gate.output: (gate, own) for gate, own in zip(self.gates, has, strict=True)}
        graph = {gate.output: gate.inputs for gate in self.gates}
        for row in log:
            # At first, a set stands for the gates that give the wrong value.
            wires, fits = {}, np.ones(len(weights))
            for wire in graphlib.TopologicalSorter(graph).static_order():
                if wire not in makers:
                    wires[wire] = np.full(len(weights), row[wire])
                    continue
                gate, wrong = makers[wire]
                inputs = [wires[source] ^ gate.negated_inputs for source in gate.inputs]
                value = functools.reduce(np.logical_xor if gate.xor else np.logical_and, inputs)
                wires[wire] = value ^ gate.negated_output ^ wrong
                if wire in row:
                    fits *= np.where(wires[wire] == row[wire], 1 - variant.noise, variant.noise)
            for with_gate, without in pairs:
                both = np.stack([fits[with_gate], fits[without]])
                fits[with_gate] = both.mean(0) if variant.scoring == "likelihood" else both.max(0)
            weights *= fits
            weights /= weights.sum()
        return {f"{gate.name}.Faulty": weights[own].sum() for gate, own in makers.values()}

    def simulate(self, faulty: Collection[Gate], rng: random.Random) -> Row:
        """A row with random inputs, in which each faulty gate gives a random output."""
        makers = {gate.output: gate for gate in self.gates}
        wires = {wire: rng.random() < 0.5 for wire in self.observed if wire not in makers}
        graph = {gate.output: gate.inputs for gate in self.gates}
        for wire in graphlib.TopologicalSorter(graph).static_order():
            if gate := makers.get(wire):
                wires[wire] = rng.random() < 0.5 if gate in faulty else gate.value(wires)
        return {wire: wires[wire] for wire in self.observed}

    def log(self, faults: int, seed: int) -> list[Row]:
        """Twenty such rows, with the same random faults."""
        rng = random.Random(f"{seed} {self.path.stem} {faults}")
        faulty = rng.sample(self.gates, faults)
        return [self.simulate(faulty, rng) for _ in range(20)]

    @contextlib.contextmanager
    def written(self, log: Sequence[Row]) -> Iterator[str]:
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            writer = csv.DictWriter(file, self.observed)
            writer.writeheader()
            writer.writerows({wire: int(value) for wire, value in row.items()} for row in log)
            file.flush()
            yield file.name


Indices = NDArray[np.intp]


@functools.cache
def subsets(size: int, most: int) -> tuple[list[NDArray[np.bool_]], list[tuple[Indices, Indices]]]:
    """For each member, which of the small sets have it, and where those are with and without it."""
    sets, counts = np.zeros(1, np.int64), np.zeros(1, np.int64)
    for at in range(size):
        room = counts < most
        sets, counts = np.append(sets, sets[room] | 1 << at), np.append(counts, counts[room] + 1)
    has = [sets >> at & 1 == 1 for at in range(size)]
    without = [np.searchsorted(sets, sets[own] ^ 1 << at) for at, own in enumerate(has)]
    return has, list(zip(map(np.flatnonzero, has), without, strict=True))


def read_rows(path: Path) -> list[Row]:
    with path.open() as file:
        return [{k: v == "true" for k, v in row.items()} for row in csv.DictReader(file)]


def rc2(formula: WCNF, patience: float) -> tuple[int | None, float]:
    """The optimum, and the time that RC2 takes to solve, with loading the formula left out.

    After `patience` seconds of processor time it is stopped, and there is no optimum.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def solve() -> None:
        solver = RC2(formula)
        signal.setitimer(signal.ITIMER_PROF, patience)
        start = time.thread_time()
        solver.compute()
        sender.send((solver.cost, time.thread_time() - start))

    gc.freeze()  # Or collections in the child would copy all the parent's pages.
    child = multiprocessing.get_context("fork").Process(target=solve)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGPROF)
    return receiver.recv() if receiver.poll() else (None, patience)


def scenarios(names: Sequence[str]) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {}
    with (CIRCUITS / "answers.csv").open() as file:
        for answer in csv.DictReader(file):
            if answer["circuit"] in names:
                answer["log"] = str(CIRCUITS / answer["circuit"] / f"{answer['scenario']}.csv")
                found.setdefault(answer["circuit"], []).append(answer)
    return found


def leaders(names: Sequence[str], patience: float) -> Iterator[list[object]]:
    totals = [0.0] * 4
    for name, answers in scenarios(names).items():
        circuit, logs = Circuit(name), [answer["log"] for answer in answers]
        command = ["track", circuit.path, *logs, "--each", "--jobs", 1]
        options = [[], ["--best", "1"], ["--scoring", "rank"]]
        times = [common.cost(*command, *o, "--format", "json").seconds for o in options]
        theirs, stopped = 0.0, 0
        histories = common.reports(*command, "--order", "history")
        for answer, report in zip(answers, histories, strict=True):
            formula = circuit.formula(read_rows(Path(answer["log"])))
            fewest, seconds = rc2(formula, patience)
            theirs, stopped = theirs + seconds, stopped + (fewest is None)
            size = len(report["estimates"][0]["faults"])
            assert size == int(answer["fewest_faults"]) and fewest in (None, size), answer
            assert report["exact"], answer
            assert all(circuit.explains(formula, one) for one in report["estimates"]), answer
        times.append(theirs)
        yield [name, len(circuit.gates), len(logs), *(f"{t:.3f}" for t in times), stopped]
        totals = [total + seconds for total, seconds in zip(totals, times, strict=True)]
    yield ["all", "", "", *(f"{total:.3f}" for total in totals), ""]


def furthest(found: dict[str, float], right: dict[str, float]) -> float:
    return max(abs(found.get(fault, 0) - right.get(fault, 0)) for fault in {*found, *right})


def belief(names: Sequence[str], every: int) -> Iterator[list[object]]:
    for name, answers in scenarios(names).items():
        circuit, exact, shared, times = Circuit(name), [], [], []
        for answer in answers[::every]:
            report, seconds = timed("belief", circuit.path, answer["log"])
            ties, _ = timed("track", circuit.path, answer["log"], "--within", 1, "--best", 1)
            only = {fault["location"]: 1.0 for fault in ties["estimates"][0]["faults"]}
            shared.append(
                furthest(report["marginals"], ties.get("ambiguity", {}).get("shares", only))
            )
            times.append(seconds)
            if name.startswith("74"):
                right = circuit.marginals(read_rows(Path(answer["log"]))[0])
                exact.append(
                    furthest(report["marginals"], {f"{g}.Faulty": right[g] for g in right})
                )
        worst = f"{max(exact):.4f}" if exact else ""
        yield [name, len(times), worst, f"{max(shared):.3f}", common.duration(max(times))]


def variants(names: Sequence[str], seed: int) -> Iterator[list[object]]:
    """The worst errors on logs of 2, 5 and 20 rows with three faults, each beside its `pruned`."""
    for title, variant in VARIANTS.items():
        results: dict[str, list[tuple[float, float, float]]] = {"belief": [], "track": []}
        for name, length in itertools.product(names, (2, 5, 20)):
            circuit, rng = Circuit(name), random.Random(seed + length)
            log = circuit.log(3, seed + length)[:length]
            for row, gate in itertools.product(log, circuit.gates):
                if gate.output in row:
                    row[gate.output] ^= rng.random() < variant.noise
            right = circuit.summed(variant, log)
            with (
                circuit.written(log) as path,
                tempfile.NamedTemporaryFile("w", suffix=".phca") as model,
            ):
                print(circuit.text(variant), file=model, flush=True)
                for command, own in results.items():
                    report, seconds = timed(command, model.name, path, "--report", "last")
                    named = [*report["estimates"], *report.get("findings", [])]
                    found = report.get("marginals") or {
                        fault["location"]: fault["probability"]
                        for one in named
                        for fault in one["faults"]
                    }
                    error = max((abs(found[fault] - right[fault]) for fault in found), default=0)
                    own.append((error, report["pruned"], seconds))
        cells: list[object] = [title]
        for own in results.values():
            cells += [
                *(f"{figure:.4f}" for figure in max(own)[:2]),
                common.duration(max(s for *_, s in own)),
            ]
        yield cells


def observations() -> Iterator[list[object]]:
    totals: dict[str, list[float]] = {}
    with (OBSERVATIONS / "answers.csv").open() as file:
        for answer in csv.DictReader(file):
            files = [OBSERVATIONS / f"{answer['circuit']}.{kind}" for kind in ("phca", "csv")]
            command = ["track", *files, "--within", 1]
            *_, report = common.reports(*command)
            sizes = [len(estimate["faults"]) for estimate in report["estimates"]]
            assert sizes == [int(answer["fewest_faults"])] * int(answer["diagnoses"]), answer
            own = [
                1,
                common.cost(*command, "--format", "json").seconds,
                float(answer["hsd_seconds"]),
            ]
            for key in (answer["circuit"].split("mut")[0], "all"):
                totals[key] = [a + b for a, b in zip(totals.pop(key, [0] * 3), own, strict=True)]
    for key, (logs, ours, theirs) in totals.items():
        yield [key, logs, common.duration(ours), common.duration(theirs), f"{theirs / ours:.1f}"]


def groups(names: Sequence[str], every: int) -> None:
    table = []
    for name, answers in scenarios(names).items():
        known, others, slowest, largest = [], [], 0.0, 0
        for answer in answers[::every]:
            command = ["track", CIRCUITS / f"{name}.phca", answer["log"], "--within", 1]
            if expected := answer["diagnoses_of_that_size"]:
                report, seconds = timed(*command)
                assert len(report["estimates"]) == int(expected) == count(report), answer
                known.append(seconds < 1)
                slowest = max(slowest, seconds)
            else:
                report, seconds = timed(*command, "--best", 1, limit=1)
                others.append(seconds < 1 and count(report) > 1)
                largest = max(largest, count(report) * others[-1])
        done = [f"{sum(kind)} of {len(kind)}" for kind in (known, others)]
        table.append([name, done[0], f"{slowest:.2f}", done[1], f"{largest:.2g}"])
    headings = ["circuit", "known, listed", "slowest, s", "others, factored", "largest group"]
    common.print_table(headings, table)


def count(report: common.Report) -> int:
    group = report.get("ambiguity")
    return int(group["count"]) if group and group["complete"] else 1


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(*arguments: object, limit: int = 60) -> tuple[common.Report, float]:
    """The last report of one run, and its processor time. Past `limit` seconds, there is none."""
    before = children_seconds()
    command = ["prlimit", f"--cpu={limit}", common.binary(), *map(str, arguments)]
    done = subprocess.run([*command, "--format", "json"], capture_output=True)
    if done.returncode > 0:
        raise RuntimeError(done.stderr.decode())
    report = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {}
    return report, children_seconds() - before


def surveys(
    names: Sequence[str], sizes: Sequence[int], seed: int, patience: float
) -> Iterator[list[object]]:
    for name in names:
        circuit, errors, counted, uncounted = Circuit(name), [], 0, 0
        for size, length in itertools.product(sizes, (2, 5, 20)):
            with circuit.written(circuit.log(size, seed)[:length]) as path:
                command = ["track", circuit.path, path, "--report", "last"]
                found = timed(*command)[0].get("ambiguity", {"complete": True})
                if found["complete"]:
                    counted += 1
                    continue
                whole, _ = timed(*command, "--within", 1, "--best", 1, limit=math.ceil(patience))
            if count(whole) > 1:
                errors.append(furthest(found["shares"], whole["ambiguity"]["shares"]))
            else:
                uncounted += 1
        yield [name, counted, len(errors), f"{max(errors):.3f}" if errors else "", uncounted]


def rows(names: Sequence[str], sizes: Sequence[int], seed: int, patience: float) -> None:
    table = []
    for name in names:
        circuit = Circuit(name)
        for size in sizes:
            log = circuit.log(size, seed)
            with circuit.written(log) as path:
                report, ours = timed("track", circuit.path, path, "--best", 1)
                _, default = timed("track", circuit.path, path)
                _, last = timed("track", circuit.path, path, "--report", "last")
            formula, leader = circuit.formula(log), report["estimates"][0]
            assert circuit.explains(formula, leader), (name, size)
            fewest, seconds = rc2(formula, patience)
            assert fewest in (None, len(leader["faults"])) or not report["exact"], (name, size)
            theirs = f"{'over ' if fewest is None else ''}{seconds:.3f}"
            found = f"{len(leader['faults'])}{'' if report['exact'] else ', unproven'}"
            table.append([name, size, found, *(f"{t:.3f}" for t in (default, last, ours)), theirs])
    headings = ["circuit", "injected", "fewest", "default, s", "--report last, s"]
    headings += ["--best 1, s", "RC2, s"]
    common.print_table(headings, table)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parts = ["leaders", "groups", "belief", "variants", "rows", "surveys", "observations"]
    parser.add_argument("part", choices=parts)
    parser.add_argument("circuits", nargs="*", help="all of them if left out")
    parser.add_argument(
        "--faults", type=int, nargs="+", default=[3, 6, 10], help="injected by `rows` and `surveys`"
    )
    parser.add_argument(
        "--every", type=int, default=1, help="`groups` and `belief` take one scenario in this many"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--patience", type=float, default=60, help="seconds that RC2, or a full count, is given"
    )
    arguments = parser.parse_args()
    names = arguments.circuits or sorted(path.stem for path in CIRCUITS.glob("*.phca"))
    if arguments.part == "rows":
        rows(names, arguments.faults, arguments.seed, arguments.patience)
    elif arguments.part == "surveys":
        headings = ["circuit", "counted", "surveyed", "worst error", "not checked"]
        table = surveys(names, arguments.faults, arguments.seed, arguments.patience)
        common.print_table(headings, table)
    elif arguments.part == "variants":
        headings = [
            "model",
            *(
                f"{verb}: {what}"
                for verb in ("belief", "track")
                for what in ("worst error", "pruned", "slowest")
            ),
        ]
        common.print_table(
            headings, variants(arguments.circuits or ["74L85", "74283"], arguments.seed)
        )
    elif arguments.part == "groups":
        groups(names, arguments.every)
    elif arguments.part == "belief":
        headings = ["circuit", "scenarios", "worst error", "furthest from a share", "slowest"]
        common.print_table(headings, belief(names, arguments.every))
    elif arguments.part == "observations":
        common.print_table(["circuit", "logs", "phca", "HSD", "ratio"], observations())
    else:
        headings = [
            "circuit",
            "parts",
            "scenarios",
            "default, s",
            "--best 1, s",
            "rank, s",
            "RC2, s",
            "stopped",
        ]
        common.print_table(headings, leaders(names, arguments.patience))


if __name__ == "__main__":
    main()
