"""Simulated logs with all that was true at each row, and exact answers. Both are kept on disk."""

import csv
import functools
import hashlib
import os
import random
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common import PROJECT, phca
from families import NoisyPlant
from plants import Run, frail

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target"))
CACHE = Path(os.environ.get("PHCA_BENCH_CACHE", TARGET / "bench"))

# The chance that each command is sent in a step.
COMMAND_CHANCE = 0.03
# The simulator's own truth does not say when a fault ends, so a witness reads each one instead.
WITNESS = "component Witness(there: bool, out seen: bool) { holds seen == there; }\n"

Table = list[dict[str, float]]


@functools.cache
def reference() -> str:
    """The flat filter: $PHCA_EXACT, or else a fresh build."""
    if "PHCA_EXACT" in os.environ:
        return os.environ["PHCA_EXACT"]
    build = ["cargo", "build", "--quiet", "--profile", "quick", "--package", "phca-exact"]
    subprocess.run(build, cwd=PROJECT, check=True)
    return str(TARGET / "quick" / "phca-exact")


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def reported(model: Path) -> list[str]:
    """The names of a model's faults, which have dots, and of its hazards."""
    return subprocess.check_output([reference(), model], text=True).strip().split(",")[1:]


def read_table(path: Path) -> Table:
    """Each step's probabilities by name."""
    with path.open() as file:
        return [
            {k: float(v) for k, v in row.items() if k != "step"} for row in csv.DictReader(file)
        ]


@dataclass(frozen=True)
class Recipe:
    """How a log is made."""

    rows: int
    seed: int
    injected: int = 0
    # Whether faults also begin at the model's own rates.
    chance: bool = True
    # What those rates are multiplied by, in the model too.
    frailty: float = 1.0
    # Whether to record what was present at each row.
    witnessed: bool = False


def simulate(plant: NoisyPlant, recipe: Recipe, group: str = "logs") -> Run:
    return simulate_text(plant.name, plant.text(), recipe, plant.empty, group)


def simulate_text(
    name: str, text: str, recipe: Recipe, empty: float = 0, group: str = "logs"
) -> Run:
    """A model and its log, in which a share of the readings is left empty."""
    text = frail(text, recipe.frailty)
    run = Run(CACHE / group / f"{name}-{digest(text, recipe, empty)}", name)
    if run.log.exists():
        return run
    run.folder.mkdir(parents=True, exist_ok=True)
    run.model.write_text(text)
    dice, names = random.Random(f"{name} {recipe.seed}"), reported(run.model)
    commands = re.findall(r"^command (\w+)", text, re.MULTILINE)
    options = [f"--command-rate={COMMAND_CHANCE * len(commands)}"]
    options += [] if recipe.chance else ["--no-random-faults"]
    parts: dict[str, list[str]] = {}
    for fault in (name for name in names if "." in name):
        parts.setdefault(fault.split(".")[0], []).append(fault)
    for faults in dice.sample(list(parts.values()), min(recipe.injected, len(parts))):
        onset = dice.randrange(recipe.rows // 10, recipe.rows * 9 // 10)
        options.append(f"--inject={dice.choice(faults)}@{onset}")
    witnesses = {f"present{i}": name for i, name in enumerate(names) if recipe.witnessed}
    text += WITNESS + "".join(
        f"observe {column}: bool; part {column}_witness = Witness({name}, {column});\n"
        for column, name in witnesses.items()
    )
    with tempfile.TemporaryDirectory(dir=run.folder) as folder:
        whole, kept = Run(Path(folder), "whole"), Path(folder) / "kept.csv"
        whole.model.write_text(text)
        options += [f"--steps={recipe.rows}", f"--seed={dice.getrandbits(32)}"]
        phca("simulate", whole.model, "--output", whole.log, *options)
        with whole.log.open() as source, kept.open("w") as log, presence(run).open("w") as truth:
            rows, writer = csv.reader(source), csv.writer(log, lineterminator="\n")
            header = next(rows)
            shown = [i for i, column in enumerate(header) if column not in witnesses]
            seen = [
                (i, witnesses[column]) for i, column in enumerate(header) if column in witnesses
            ]
            lossy = [i for i in shown[1:] if empty and header[i] not in commands]
            writer.writerow(header[i] for i in shown)
            for row in rows:
                for i in lossy:
                    row[i] = "" if dice.random() < empty else row[i]
                writer.writerow([row[i] for i in shown])
                if seen:
                    print(*(name for i, name in seen if row[i] == "true"), file=truth)
        kept.rename(run.log)
    return run


def presence(run: Run) -> Path:
    return run.folder / f"{run.name}.present.txt"


def present(run: Run) -> list[set[str]]:
    """The faults and hazards that were there at each row of a witnessed log."""
    return [set(line.split()) for line in presence(run).read_text().splitlines()]


def small(families: Iterable[str], seed: int) -> Iterator[tuple[str, Run]]:
    """Six logs of each family: four with injected faults, one of them quiet, and two frail."""
    for family in families:
        for index in range(6):
            plant = NoisyPlant(family, 7 + index % 2, seed + index, quiet=index == 3)
            injected, frailty = (1 + index % 3, 1) if index < 4 else (0, 30)
            recipe = Recipe(200, seed + index, injected, frailty=frailty, witnessed=True)
            yield family, simulate(plant, recipe, "small")


def rare(family: str, seed: int, factors: list[float]) -> Iterator[Run]:
    """Three logs with two injected faults. Each rate is multiplied by one of `factors`."""
    for index in range(3):
        plant = NoisyPlant(family, 7 + index % 2, seed + index, quiet=index == 2)
        dice, pieces = random.Random(index), re.split(r"([\d.]+e-\d+)", plant.text())
        pieces[1::2] = [frail(rate, dice.choice(factors)) for rate in pieces[1::2]]
        text = "".join(pieces)
        yield simulate_text(plant.name, text, Recipe(100, seed + index, 2), plant.empty, "rare")


def exact(
    run: Run, scoring: str = "likelihood", onsets: bool = False, floor: float = 1e-20
) -> Table:
    """The flat filter's marginals at each row, or its onsets given the whole log."""
    folder = run.folder
    if not folder.is_relative_to(CACHE):
        folder = CACHE / "answers" / digest(run.model.read_bytes(), run.log.read_bytes())
    stem = run.name if scoring == "likelihood" else f"{run.name}.{scoring}"
    marginals, began = (folder / f"{stem}.{kind}.csv" for kind in ("marginals", "onsets"))
    wanted = began if onsets else marginals
    if not wanted.exists():
        folder.mkdir(parents=True, exist_ok=True)
        options = [f"--log-weight={folder / stem}.log-weight.txt", f"--floor={floor}"]
        options += [f"--onsets={began}"] if onsets else []
        options += ["--consistency"] if scoring == "consistency" else []
        marginals.write_bytes(subprocess.check_output([reference(), run.model, run.log, *options]))
    return read_table(wanted)
