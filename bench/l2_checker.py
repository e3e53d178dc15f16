"""What a Livingstone 2 model and script mean, by a SAT solver and nothing of phca's."""

import itertools
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pysat.formula import IDPool
from pysat.solvers import Minisat22

NAMED_RANKS = {"likely": 1, "lessLikely": 2, "unlikely": 3, "rare": 4, "unknownFaultRank": 10}
BARE = ("progress", "bare")

# Its sign, a variable, and a value or else another variable.
Term = tuple[bool, str, str]
Row = frozenset[tuple[str, str]]
# The value of each mode variable, in the order of `Model.initial`.
State = tuple[str, ...]


@dataclass
class Model:
    domains: dict[str, list[str]] = field(default_factory=dict)
    clauses: list[list[Term]] = field(default_factory=list)
    # The mode variable, from, to, and the clauses of which one must be false.
    nominal: list[tuple[str, str, str, list[list[Term]]]] = field(default_factory=list)
    # By name, such as `test.pv03.pv.stuckClosed`. The public models guard none.
    failures: dict[str, int] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    observed: list[str] = field(default_factory=list)
    initial: dict[str, str] = field(default_factory=dict)

    def read_script(self, path: Path) -> Iterator[tuple[str, Row]]:
        """Each `progress` and `fc`, with the readings and commands that it sees."""
        held = dict.fromkeys(self.commands, "noCommand")
        signals = {*self.commands, *self.observed}
        for line in path.read_text().splitlines():
            verb, _, rest = line.strip().partition(" ")
            pairs = re.findall(r"(\S+?)\s*=\s*(\S+)", rest)
            good = itertools.takewhile(
                lambda p: p[0] in signals and p[1] in self.domains[p[0]], pairs
            )
            if verb == "assign":
                held.update(good)
            elif verb == "unassign":
                held.pop(rest.strip(), None)
            elif verb == "progress":
                yield verb, frozenset((held | dict(pairs or [BARE])).items())
            elif verb == "fc":
                yield verb, frozenset(held.items())


@cache
def read_model(path: Path) -> Model:
    return read_xmpl(path) if path.suffix == ".xmpl" else read_l2(path)


def read_xmpl(path: Path) -> Model:
    files = [
        file for suffix in (".xmpl", ".hrn", ".ini") if (file := path.with_suffix(suffix)).exists()
    ]
    root = ElementTree.Element("all")
    root.extend([ElementTree.fromstring(file.read_text().replace("ci:", "")) for file in files])
    types = {t.attrib["name"]: t.attrib["members"].split() for t in root.iter("attributetype")}
    model = Model()

    def clauses(element: ElementTree.Element, prefix: str) -> list[list[Term]]:
        def term(text: str) -> Term:
            left, right = text.removeprefix("!").split("=")
            is_value = right in model.domains[prefix + left]
            return text[0] != "!", prefix + left, right if is_value else prefix + right

        return [[term(t.text or "") for t in clause] for clause in element.findall("clause")]

    for component in root.iter("component"):
        prefix = component.attrib["name"] + "."
        for attribute in component.findall("attribute"):
            model.domains[prefix + attribute.attrib["name"]] = types[attribute.attrib["type"]]
        model.clauses += clauses(component, prefix)
        for step in component.findall("transition"):
            to, guard = step.attrib["to"], clauses(step, prefix)
            if probability := step.get("probability"):
                assert not guard
                rank = NAMED_RANKS.get(probability) or int(0.5 - math.log10(float(probability)))
                model.failures[prefix + to] = rank
            else:
                model.nominal.append((prefix + "mode", step.attrib["from"], to, guard))
    model.commands = [command.attrib["name"] for command in root.iter("cmd")]
    model.observed = [reading.attrib["name"] for reading in root.iter("obs")]
    model.initial = dict(assign.attrib["eq"].split("=") for assign in root.iter("assign"))
    return model


def read_l2(path: Path) -> Model:
    blocks = path.read_text().removeprefix("L211\n").strip().split("\n\n")
    lines = [[line.split() for line in block.splitlines()] for block in blocks]
    section = {block[0][0].removeprefix("dbg_"): block[1:] for block in lines}
    model = Model()
    model.domains = {name: section["enums"][1 + int(t)][2:] for t, name in section["variables"][1:]}
    names = list(model.domains)

    def value(variable: str, index: str) -> str:
        return model.domains[names[int(variable)]][int(index)]

    kinds = [
        kind for kind, count in enumerate(section["propositions"][0]) for _ in range(int(count))
    ]
    terms = [
        (kind % 2 == 0, names[int(left)], value(left, right) if kind < 2 else names[int(right)])
        for kind, (left, right) in zip(kinds, section["propositions"][1:], strict=True)
    ]
    clauses = [[terms[int(term)] for term in line[1:]] for line in section["clauses"][1:]]
    model.clauses = [clauses[int(index)] for (index,) in section["background"][1:]]
    nominal = int(section["transitions"][0][0])
    for index, (_, mode, source, to, *rest) in enumerate(section["transitions"][2:]):
        if index < nominal:
            guard = [clauses[int(clause)] for clause in rest]
            model.nominal.append((names[int(mode)], value(mode, source), value(mode, to), guard))
        else:
            (rank,) = rest
            model.failures[names[int(mode)].removesuffix("mode") + value(mode, to)] = int(rank)
    model.commands = [names[int(index)] for index in section["commands"][0]]
    model.observed = [names[int(index)] for index in section["observed"][0]]
    model.initial = {names[int(mode)]: value(mode, to) for mode, to in section["initial"][1:]}
    return model


class Checker:
    """Finds the cheapest history of the rows so far that has only the given failures."""

    def __init__(self, model: Model) -> None:
        self.model, self.pool, self.solver = model, IDPool(), Minisat22()
        self.rows: list[Row] = []
        self.reached: dict[tuple[frozenset[str], bool], tuple[int, dict[State, int]]] = {}
        self.successors = cache(self.find_successors)
        for name, values in model.domains.items():
            literals = [self.literal((True, name, value)) for value in values]
            self.solver.append_formula(
                [literals, *([-a, -b] for a, b in itertools.combinations(literals, 2))]
            )
        self.solver.append_formula(
            [[self.literal(term) for term in clause] for clause in model.clauses]
        )
        modes = list(model.initial)
        self.changes = [
            (modes.index(mode), source, to, self.fires(guard or [[]]))
            for mode, source, to, guard in model.nominal
            if source != to
        ]

    def literal(self, term: Term) -> int:
        positive, left, right = term
        is_new = (left, right) not in self.pool.obj2id
        atom: int = self.pool.id((left, right))
        if is_new and right not in self.model.domains[left]:
            for value in self.model.domains[left]:
                a, b = self.pool.id((left, value)), self.pool.id((right, value))
                self.solver.append_formula([[-atom, -a, b], [-atom, a, -b], [atom, -a, -b]])
        return atom if positive else -atom

    def either(self, literals: list[int]) -> int:
        atom: int = self.pool.id()
        self.solver.append_formula(
            [[-atom, *literals], *([atom, -literal] for literal in literals)]
        )
        return atom

    def fires(self, guard: list[list[Term]]) -> int:
        return self.either(
            [-self.either([self.literal(term) for term in clause]) for clause in guard]
        )

    def cells(self, row: Row) -> list[int]:
        return [self.pool.id(cell) for cell in row - {BARE}]

    def fits_any_modes(self, row: Row) -> bool:
        return bool(self.solver.solve(self.cells(row)))

    def find_successors(self, state: State, row: Row, propagate_only: bool) -> set[State]:
        """Where the guards can lead with no failure: nowhere, unless the state fits the row."""
        given = self.cells(row) + [
            self.pool.id(cell) for cell in zip(self.model.initial, state, strict=True)
        ]
        changes = [
            change for change in self.changes if state[change[0]] == change[1] and BARE not in row
        ]
        found, choices = set(), [(given, state, changes)]
        while choices:
            assumed, reached, left = choices.pop()
            if not (
                self.solver.propagate(assumed)[0] if propagate_only else self.solver.solve(assumed)
            ):
                continue
            if not left:
                found.add(reached)
                continue
            (index, _, to, fires), *left = left
            choices.append(([*assumed, -fires], reached, left))
            choices.append(([*assumed, fires], (*reached[:index], to, *reached[index + 1 :]), left))
        return found

    def failed(self, ranks: dict[State, int], failures: frozenset[str]) -> dict[State, int]:
        """The states after any of these failures, or none."""
        ranks = dict(ranks)
        for failure in failures:
            part, _, mode = failure.rpartition(".")
            index = list(self.model.initial).index(f"{part}.mode")
            for state, rank in list(ranks.items()):
                after, rank = (
                    (*state[:index], mode, *state[index + 1 :]),
                    rank + self.model.failures[failure],
                )
                ranks[after] = min(rank, ranks.get(after, rank))
        return ranks

    def rank(
        self,
        failures: list[str],
        row: Row,
        marking: list[str] | None = None,
        propagate_only: bool = False,
    ) -> int | None:
        """The least rank with `row` next, ending in `marking` if given. Onsets are free."""
        key = (frozenset(failures), propagate_only)
        done, ranks = self.reached.get(key, (0, {tuple(self.model.initial.values()): 0}))
        for past in self.rows[done:]:
            before, ranks = self.failed(ranks, key[0]), {}
            for state, rank in before.items():
                for after in self.successors(state, past, propagate_only):
                    ranks[after] = min(rank, ranks.get(after, rank))
        self.reached[key] = (len(self.rows), ranks)

        def is_wanted(state: State) -> bool:
            names = (
                name.removesuffix("mode") + mode
                for name, mode in zip(self.model.initial, state, strict=True)
            )
            return marking is None or sorted(names) == marking

        last = self.failed(ranks, key[0]).items()
        return min(
            (
                r
                for s, r in last
                if is_wanted(s) and self.successors(s, row | {BARE}, propagate_only)
            ),
            default=None,
        )

    def simulate(self, steps: int, faults: int, seed: int) -> Iterator[tuple[str, int]]:
        """For each step of a random run, its part of a script and the true rank so far."""
        model, chance = self.model, random.Random(seed)
        state, rank, onsets = dict(model.initial), 0, chance.sample(range(steps), faults)
        for step in range(steps):
            command = chance.choice(model.commands)
            sent = dict.fromkeys(model.commands, "noCommand")
            sent[command] = chance.choice(model.domains[command])
            while step in onsets:
                failure = chance.choice(list(model.failures))
                part, _, mode = failure.rpartition(".")
                failed = state | {f"{part}.mode": mode}
                if self.fits_any_modes(frozenset((failed | sent).items())):
                    state, rank = failed, rank + model.failures[failure]
                    break
            self.solver.set_phases([chance.choice((-a, a)) for a in range(1, self.pool.top + 1)])
            if not self.fits_any_modes(frozenset((state | sent).items())):
                return
            true = set(self.solver.get_model())
            cells = [(name, value) for name in model.observed for value in model.domains[name]]
            readings = " ".join("=".join(cell) for cell in cells if self.pool.id(cell) in true)
            yield f"assign {readings}\nfc\nprogress {command}={sent[command]}\n", rank
            modes = list(state.items())
            for index, source, to, fires in self.changes:
                if modes[index][1] == source and fires in true:
                    state[modes[index][0]] = to
