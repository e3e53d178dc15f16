"""Measures `phca recover` on networks, beside optimal planners, and on L2's scripts."""

import csv
import importlib.util
import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from common import SHARED, cost, duration, limit_peer, phca, print_table, run_sections

PEER_SECONDS = 10
# Each planner's package, its folder there, and its optimal search that takes axioms.
PLANNERS = {
    "SymK": ("up_symk", "symk", "sym_bd()"),
    "Fast Downward": ("up_fast_downward", "downward", "astar(blind())"),
}

# A name, `part.Mode` or `command=value`, or else "and", "or" or "not" with its operands.
Condition = str | tuple[Any, ...]


@dataclass
class Plant:
    """A plant with no chance in it, which can be written for phca and in PDDL."""

    commands: list[str] = field(default_factory=list)
    # Each part's first mode and its rules: from, to, and a guard or else a delay.
    parts: dict[str, tuple[str, list[tuple[str, str, Condition | int]]]] = field(
        default_factory=dict
    )
    lets: dict[str, Condition] = field(default_factory=dict)
    goal: list[Condition] = field(default_factory=list)
    avoid: list[Condition] = field(default_factory=list)

    def switch(self, name: str, closed: bool = False, enable: Condition = ("and",)) -> str:
        """Adds a switch with a command of its own, and gives the condition that it is on."""
        self.commands.append(f"{name}_order")
        on, off = (("and", f"{name}_order={value}", enable) for value in ("on", "off"))
        self.parts[name] = ("On" if closed else "Off", [("Off", "On", on), ("On", "Off", off)])
        return f"{name}.On"

    def unit(self, name: str, power: Condition, delay: int, start: str = "Off") -> str:
        """Adds a unit that takes time to start. One that has hung must lose power first."""
        rules: list[tuple[str, str, Condition | int]] = [("Off", "Starting", power)]
        rules += [(mode, "Off", ("not", power)) for mode in ("Starting", "Ready", "Hung")]
        self.parts[name] = (start, [*rules, ("Starting", "Ready", delay)])
        return f"{name}.Ready"


def strings(size: int, dice: random.Random) -> Plant:
    """Redundant pairs of units on two cross-strapped buses. Some have hung, and some are dead."""
    plant = Plant()
    sources = [plant.unit("source0", plant.switch("main0", True), 3, "Dead")]
    sources.append(plant.unit("source1", plant.switch("main1"), 3))
    strap = plant.switch("strap")
    for side in (0, 1):
        plant.lets[f"bus{side}"] = ("or", sources[side], ("and", strap, sources[1 - side]))
    plant.avoid.append(("and", strap, "main0.On"))
    for pair in range(size):
        starts = dice.choice([("Hung", "Off"), ("Dead", "Off"), ("Hung", "Dead"), ("Off", "Dead")])
        ready = []
        for side, start in enumerate(starts):
            fed = ("and", f"bus{side}", plant.switch(f"feed{pair}_{side}", side == 0))
            ready.append(plant.unit(f"unit{pair}_{side}", fed, dice.randint(1, 4), start))
        plant.goal.append(("or", *ready))
        plant.avoid.append(("and", *ready))
    return plant


def valves(size: int, dice: random.Random) -> Plant:
    """Valves whose drivers must warm up, must end switched off, and overload their neighbours."""
    plant = Plant()
    for bank in range(size):
        hung = dice.random() < 0.3
        on = plant.switch(f"feed{bank}", hung)
        ready = plant.unit(f"driver{bank}", on, dice.randint(1, 3), "Hung" if hung else "Off")
        opened = [plant.switch(f"valve{bank}_{at}", enable=ready) for at in range(2)]
        plant.goal += [*opened, ("not", on)]
        if bank > 0:
            plant.avoid.append(("and", ready, f"driver{bank - 1}.Ready"))
    return plant


def stages(size: int, dice: random.Random) -> Plant:
    """Stages that each need one of two earlier ones, and trip if they are switched on too soon."""
    plant = Plant()
    ready: list[Condition] = []
    for stage in range(size):
        on = plant.switch(f"feed{stage}")
        supply = ("or", *dice.sample(ready[-3:], min(2, stage))) if ready else ("and",)
        ready.append(plant.unit(f"stage{stage}", ("and", on, supply), dice.randint(1, 4)))
        rules = plant.parts[f"stage{stage}"][1]
        rules.insert(0, ("Off", "Hung", ("and", on, ("not", supply))))
        rules[:] = [rule for rule in rules if rule[0] != "Hung"] + [("Hung", "Off", ("not", on))]
    plant.goal = ready[-2:]
    return plant


def spelled(condition: Condition) -> str:
    if isinstance(condition, str):
        return condition.replace("=", " == ")
    word, *operands = condition
    if word == "not":
        return f"not {spelled(operands[0])}"
    return (
        f"({f' {word} '.join(map(spelled, operands))})" if operands else str(word == "and").lower()
    )


def modes(start: str, rules: list[tuple[str, str, Condition | int]]) -> list[str]:
    return sorted({start, *(mode for rule in rules for mode in rule[:2])})


def as_model(plant: Plant) -> str:
    lines = ["type Order = none | on | off;"]
    lines += [f"command {name}: Order = none;" for name in plant.commands]
    lines += [f"let {name} = {spelled(own)};" for name, own in plant.lets.items()]
    for name, (start, rules) in plant.parts.items():
        guards = [guard for _, _, guard in rules if not isinstance(guard, int)]
        ports = ", ".join(f"g{at}: bool" for at in range(len(guards)))
        lines.append(f"component C_{name}({ports}) {{ start {start};")
        for mode in modes(start, rules):
            own = [
                f"after {guard} goto {to};"
                if isinstance(guard, int)
                else f"when g{guards.index(guard)} goto {to};"
                for source, to, guard in rules
                if source == mode
            ]
            lines.append(
                f"  {'fault' if mode in ('Hung', 'Dead') else 'mode'} {mode} {{ {' '.join(own)} }}"
            )
        lines.append(f"}}\npart {name} = C_{name}({', '.join(map(spelled, guards))});")
    lines.append(f"goal done = {spelled(('and', *plant.goal))};")
    return "\n".join([*lines, f"hazard danger = {spelled(('or', *plant.avoid))};\n"])


def as_pddl(plant: Plant) -> tuple[str, str]:
    """Each command is an action that costs 1 and sets a flag. A free action then takes the step."""
    atoms = set(plant.lets)

    def formula(condition: Condition) -> str:
        if isinstance(condition, str):
            atoms.add(atom := re.sub("[.=]", "-", condition))
            return f"({atom})"
        return f"({' '.join([condition[0], *map(formula, condition[1:])])})"

    effects, actions = [], []
    for name, (start, rules) in plant.parts.items():
        for mode in modes(start, rules):
            own = [rule[1:] for rule in rules if rule[0] == mode]
            delay = max([guard for _, guard in own if isinstance(guard, int)], default=1)
            ages = [f"{name}.{mode}{age or ''}" for age in range(delay)]
            for age, now in enumerate(ages):
                earlier: list[Condition] = []
                for to, guard in own:
                    target = f"{name}.{to}"
                    if isinstance(guard, int):
                        guard, target = ("and",), [*ages, target][age + 1]
                    when = formula(("and", now, guard, *earlier))
                    effects.append(f"(when {when} {formula(('and', target, ('not', now)))})")
                    earlier.append(("not", guard))
    for name in plant.commands:
        flags = [f"{name}={value}" for value in ("on", "off")]
        idle = formula(("and", *(("not", flag) for flag in flags)))
        effects.append(idle)
        actions += [
            f"(:action send-{name}-{at} :parameters () :precondition {idle}"
            f" :effect (and {formula(flag)} (increase (total-cost) 1)))"
            for at, flag in enumerate(flags)
        ]
    safe = formula(("and", *(("not", own) for own in plant.avoid)))
    actions.append(
        f"(:action step :parameters () :precondition (safe) :effect (and {' '.join(effects)}))"
    )
    derived = {**plant.lets, "done": ("and", "safe", *plant.goal)}
    axioms = [f"(:derived ({name}) {formula(own)})" for name, own in derived.items()]
    first = " ".join(formula(f"{name}.{start}") for name, (start, _) in plant.parts.items())
    domain = (
        "(define (domain plant) (:requirements :adl :derived-predicates :action-costs)"
        f" (:predicates (done) {' '.join(f'({atom})' for atom in sorted(atoms))})"
        f" (:functions (total-cost) - number) (:derived (safe) {safe})"
        f" {' '.join(axioms + actions)})"
    )
    problem = (
        f"(define (problem recovery) (:domain plant) (:init {first} (= (total-cost) 0))"
        " (:goal (done)) (:metric minimize (total-cost)))"
    )
    return domain, problem


def plan(planner: str, folder: Path) -> tuple[int, float] | None:
    """A planner's least cost and its processor time, translation included, unless it runs out."""
    package, inner, search = PLANNERS[planner]
    found = importlib.util.find_spec(package)
    assert found and found.origin, f"pip install {package}"
    driver = Path(found.origin).parent / inner / "fast-downward.py"
    command = [sys.executable, str(driver), "domain.pddl", "problem.pddl"]
    # The search for invariants would take nearly all the time, even on the smallest plants.
    command += ["--translate-options", "--invariant-generation-max-candidates", "0"]
    command += ["--search-options", "--search", search]
    (folder / "sas_plan").unlink(missing_ok=True)
    with open(folder / "planner.log", "w") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, preexec_fn=lambda: limit_peer(PEER_SECONDS)
        )
    usage = os.wait4(process.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    if not (folder / "sas_plan").exists():
        assert seconds > 2, (folder / "planner.log").read_text()
        return None
    return (folder / "sas_plan").read_text().count("(send-"), seconds


def recover(*arguments: object) -> tuple[dict[str, Any], float]:
    answer = json.loads(phca("recover", *arguments, "--format", "json"))
    return answer, cost("recover", *arguments).seconds


def networks(_: Path) -> None:
    """The restoration networks, beside the planners' recorded times"""
    rows = list(csv.DictReader((SHARED / "restoration/answers.csv").open()))
    measured = []
    for row in rows:
        path = SHARED / f"restoration/{row['network']}.phca"
        answer, seconds = recover(path, "--goal", "not unserved")
        is_right = answer["optimal"] and answer["cost"] == int(row["fewest_commands"])
        print(row["network"], is_right, duration(seconds), file=sys.stderr)
        measured.append((row, is_right, seconds))

    def line(name: str, low: int, high: int) -> list[object]:
        own = [one for one in measured if low <= int(one[0]["devices"]) <= high]
        times = [seconds for _, _, seconds in own]
        peers = [[one[0][f"{peer}_seconds"] for one in own] for peer in ("symk", "fast_downward")]
        solved = [
            sum(cell not in ("", ">20") for cell in cells) if any(cells) else "not run"
            for cells in peers
        ]
        return [
            name,
            len(own),
            sum(one[1] for one in own),
            duration(median(times)),
            duration(max(times)),
            *solved,
        ]

    header = [
        "switches",
        "networks",
        "fewest, proven",
        "median",
        "slowest",
        *(f"{name} solves" for name in PLANNERS),
    ]
    print_table(header, [line("13 to 62", 0, 62), line("72 to 511", 63, 511)])


def plants(folder: Path) -> None:
    """Generated plants with delays, resets and cross-straps, beside two optimal planners"""

    def lines(family: Callable[[int, random.Random], Plant]) -> Iterator[list[object]]:
        running = set(PLANNERS)
        for size in (2, 4, 8, 16, 32):
            plant = family(size, random.Random(size))
            (folder / "plant.phca").write_text(as_model(plant))
            for name, text in zip(("domain", "problem"), as_pddl(plant), strict=True):
                (folder / f"{name}.pddl").write_text(text)
            answer, seconds = recover(folder / "plant.phca", "--avoid", "danger")
            cells = []
            for planner in PLANNERS:
                result = plan(planner, folder) if planner in running else None
                assert not result or not answer["optimal"] or result[0] == answer["cost"]
                cells.append(
                    duration(result[1])
                    if result
                    else f"over {PEER_SECONDS} s"
                    if planner in running
                    else ""
                )
                running -= set() if result else {planner}
            found = (
                f"{answer['cost']:g} in {len(answer['steps'])}"
                if answer["status"] == "found"
                else answer["status"]
            )
            proven = "yes" if answer["optimal"] else "no"
            yield [family.__name__, len(plant.parts), found, proven, duration(seconds), *cells]

    header = ["plant", "parts", "commands in steps", "proven", "phca", *PLANNERS]
    print_table(header, (line for family in (strings, valves, stages) for line in lines(family)))


def scripts(folder: Path) -> None:
    """Livingstone 2's recovery scripts, and all eight LEDs in two steps"""
    model, recorded = SHARED / "livingstone/regression/cb/cb.xmpl", SHARED / "livingstone/recovery"
    goals = "".join(f"assign cbAndLed.led{led}.ledState=on\n" for led in range(1, 9))
    (folder / "all-eight-2-steps.scr").write_text(f"plan-steps 2\n{goals}fc\n")

    def line(script: Path) -> list[object]:
        answer = json.loads(phca("livingstone", model, script, "--format", "json"))
        outputs = recorded.glob(f"*.{script.stem.split('-')[1]}-on*.out")
        theirs = [str(path.read_text().count("cmdIn=")) for path in outputs] or ["finds none"]
        seconds = cost("livingstone", model, script).seconds
        return [f"`{script.stem}`", f"{answer['cost']:g}", theirs[0], duration(seconds)]

    paths = [*sorted(recorded.glob("*.scr")), *folder.glob("*.scr")]
    print_table(["script", "commands", "L2's", "time"], map(line, paths))


if __name__ == "__main__":
    run_sections(__doc__, networks, plants, scripts)
