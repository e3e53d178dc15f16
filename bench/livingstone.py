"""Runs NASA's Livingstone 2 scenarios, times them, and checks every difference from L2's answers.

The checker shares no code with phca: it reads the models itself and asks a SAT solver.
"""

import argparse
import contextlib
import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import SHARED, binary, cost, duration, phca, print_table, reports
from l2_checker import Checker, Row, read_model

PITEX, REGRESSION = SHARED / "livingstone/pitex", SHARED / "livingstone/regression"
REGRESSION_RUNS = [
    ("cb/cb.xmpl", "cb/cb.scr", "cb-cbfs.5-1000-0"),
    ("misc/AngleSensor.l2", "misc/AngleSensor.scr", "misc.AngleSensor"),
    ("x37/x37V1p6.l2", "x37/Nominal.scr", "x37.nominal-full-3"),
    ("x37/x37V1p6.l2", "x37/RVDTFail.scr", "x37.rvdtfail-full-1"),
]
SAME = "the same top rank"
CHEAPER = "ours is consistent and cheaper"
NONE = "ours is consistent, and L2 has no candidate"
HIDDEN = "L2's is inconsistent, in a way that unit propagation misses"
LOST = "L2's is inconsistent even by unit propagation: it had lost a mode"
CONTRADICTORY = "no modes at all fit the readings; ours is consistent without the fewest"


@dataclass
class Candidate:
    """A diagnosis: every failure in its history, and their total rank."""

    failures: list[str]
    rank: int


def l2_candidates(output: Path) -> list[list[Candidate]]:
    """L2's candidates at each `fc`."""
    shown = []
    for report in re.split(r"^Step \d+;", output.read_text(), flags=re.MULTILINE)[1:]:
        blocks = re.split(r"Candidate \d+\)", report)[1:]
        found = [re.findall(r"#(\S+)\.modeTransition=(\S+) :(\d+)", block) for block in blocks]
        shown.append(
            [
                Candidate([f"{part}.{mode}" for part, mode, _ in f], sum(int(r) for *_, r in f))
                for f in found
            ]
        )
    return shown


def our_candidate(estimate: dict[str, Any]) -> Candidate:
    faults = estimate["faults"] + estimate.get("cleared", [])
    return Candidate([fault["location"] for fault in faults], estimate["rank"])


def command(model: Path, script: Path) -> list[str]:
    return ["livingstone", str(model), str(script), "--best", "10", "--format", "json"]


def without(row: Row, names: list[str]) -> Row:
    return frozenset(cell for cell in row if cell[0] not in names)


def explain(checker: Checker, row: Row, report: dict[str, Any], theirs: list[Candidate]) -> str:
    """Why the top ranks are as they are. It fails unless our answer is right."""
    leader = report["estimates"][0]
    ours, rest = our_candidate(leader), without(row, report.get("conflict", []))
    sets = [tuple(fault["location"] for fault in e["faults"]) for e in report["estimates"]]
    assert len(set(sets)) == len(sets), "a diagnosis is listed twice"
    assert len(leader["marking"]) == len(checker.model.initial), "a mode is lost"
    assert checker.rank(ours.failures, rest, leader["marking"]) == ours.rank, "ours is inconsistent"
    if rest != row:
        assert not checker.fits_any_modes(row), "readings were set aside needlessly"
        return CONTRADICTORY
    if not theirs:
        return NONE
    top = min(candidate.rank for candidate in theirs)
    if top >= ours.rank:
        return SAME if top == ours.rank else CHEAPER
    cheaper = [candidate for candidate in theirs if candidate.rank < ours.rank]
    for candidate in cheaper:
        rank = checker.rank(candidate.failures, row)
        assert rank is None or rank >= ours.rank, f"L2 has a better answer: {candidate}"
    leaders = [candidate for candidate in cheaper if candidate.rank == top]
    passing = [checker.rank(c.failures, row, propagate_only=True) for c in leaders]
    return HIDDEN if any(rank is not None and rank <= top for rank in passing) else LOST


def check(model: Path, script: Path, output: Path) -> tuple[list[str], list[list[Candidate]], int]:
    """The kind of each `fc`, our last candidates and L2's, and how many reports are exact."""
    run = subprocess.run(
        [binary(), *command(model, script)], capture_output=True, text=True, check=True
    )
    shown = [json.loads(line) for line in run.stdout.splitlines()]
    set_aside = dict(re.findall(r"nothing explains step (\d+); set aside: (.*)", run.stderr))
    checker, theirs = Checker(read_model(model)), l2_candidates(output)
    kinds: list[str] = []
    for verb, row in checker.model.read_script(script):
        if verb == "progress":
            rest = without(row, set_aside.get(str(len(checker.rows)), "").split(", "))
            assert rest == row or not checker.fits_any_modes(row)
            checker.rows.append(rest)
        # L2's output for one regression script stops early.
        elif len(kinds) < len(theirs):
            kinds.append(explain(checker, row, shown[len(kinds)], theirs[len(kinds)]))
    last = [our_candidate({**e, "cleared": []}) for e in shown[-1]["estimates"]]
    return kinds, [last, theirs[-1]], sum(report["exact"] for report in shown[: len(kinds)])


def leads(named: str, candidates: list[Candidate]) -> bool:
    """Whether a candidate of the top rank has every named fault, such as `pv03.stuckClosed`."""
    top = min((candidate.rank for candidate in candidates), default=0)

    def has(candidate: Candidate, fault: str) -> bool:
        return any(set(fault.split(".")) <= set(f.split(".")) for f in candidate.failures)

    return any(c.rank == top and all(has(c, fault) for fault in named.split()) for c in candidates)


def time_scenarios(answers: list[dict[str, str]]) -> bool:
    times = {}
    for answer in answers:
        arguments = command(PITEX / "pitex.xmpl", PITEX / "scenarios" / f"{answer['scenario']}.scr")
        with warnings_hidden():
            times[answer["scenario"]] = (cost(*arguments).seconds, int(answer["l2_cpu_ms"]) / 1e3)
    by_time = sorted(times.items(), key=lambda item: item[1])
    total = (sum(ours for ours, _ in times.values()), sum(l2 for _, l2 in times.values()))
    rows = [by_time[len(by_time) // 2], by_time[-1], (f"all {len(times)}", total)]
    print_table(
        ["scenario (median, slowest)", "phca", "L2", "ratio"],
        ([name, duration(ours), duration(l2), f"{l2 / ours:.0f}"] for name, (ours, l2) in rows),
    )
    return True


@contextlib.contextmanager
def warnings_hidden() -> Iterator[None]:
    """Many scripts have lines that are passed over, which is no news here."""
    shown = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(shown, 2)
            os.close(shown)


def time_hazard(answers: list[dict[str, str]]) -> bool:
    """The imported model, without and with a hazard on a mode and a reading."""
    text, model = phca("import", PITEX / "pitex.xmpl"), read_model(PITEX / "pitex.xmpl")
    reading = min(model.observed)
    hazard = f"hazard risk = `test.sv32`.open or `{reading}` == {model.domains[reading][0]};"
    times = []
    for source in (text, text + hazard):
        with tempfile.NamedTemporaryFile("w", suffix=".phca") as file, warnings_hidden():
            print(source, file=file, flush=True)
            scripts = [PITEX / "scenarios" / f"{answer['scenario']}.scr" for answer in answers]
            times.append([cost(*command(Path(file.name), script)).seconds for script in scripts])
    worst = max(after / before for before, after in zip(*times, strict=True))
    totals = [duration(sum(seconds)) for seconds in times]
    print_table(["without", "with a hazard", "worst ratio"], [[*totals, f"{worst:.1f}"]])
    return bool(worst <= 3)


def compare_belief(answers: list[dict[str, str]]) -> bool:
    """At each scenario's end, how far a fault's probability is from its share of the ties."""
    path = PITEX / "pitex.xmpl"
    model, results = read_model(path), []
    for answer in answers:
        steps = list(model.read_script(PITEX / "scenarios" / f"{answer['scenario']}.scr"))
        rows = [row for verb, row in steps[:-1] if verb == "progress"] + [steps[-1][1]]
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as log, warnings_hidden():
            writer = csv.DictWriter(log, sorted({name for row in rows for name, _ in row}))
            writer.writeheader()
            writer.writerows(map(dict, rows))
            log.flush()
            arguments = [path, log.name, "--report", "last"]
            [belief], [ties] = (reports(verb, *arguments) for verb in ("belief", "track"))
            seconds = cost("belief", *arguments, runs=1).seconds
        only = {fault["location"]: 1.0 for fault in ties["estimates"][0]["faults"]}
        shares = ties.get("ambiguity", {}).get("shares", only)
        marginals = belief["marginals"]
        gap = max(abs(marginals.get(f, 0) - shares.get(f, 0)) for f in {*marginals, *shares})
        results.append((gap, answer["scenario"], seconds))
    results.sort()
    shown = [results[len(results) // 2], *results[-3:], max(results, key=lambda one: one[2])]
    print_table(
        ["scenario (median, three furthest, slowest)", "furthest from a share", "time"],
        ([name, f"{gap:.3f}", duration(seconds)] for gap, name, seconds in shown),
    )
    return True


def check_scenarios(answers: list[dict[str, str]]) -> bool:
    kinds: Counter[str] = Counter()
    named: Counter[str] = Counter()
    exact = 0
    for answer in answers:
        name = answer["scenario"]
        script, output = PITEX / "scenarios" / f"{name}.scr", PITEX / "l2-output" / f"{name}.out"
        found, last, proven = check(PITEX / "pitex.xmpl", script, output)
        kinds.update(found)
        exact += proven
        if differences := Counter(kind for kind in found if kind != SAME):
            print(f"{name}: {dict(differences)}")
        if fault := answer["named_fault"]:
            ours, theirs = (leads(fault, candidates) for candidates in last)
            named.update(scenarios=1, phca=ours, L2=theirs)
            if not (ours and theirs):
                print(f"{name}: {fault} has the top rank: phca {ours}, L2 {theirs}")
    for model, script_name, result in REGRESSION_RUNS:
        output = REGRESSION / "l2-output" / f"{result}.out"
        found, *_ = check(REGRESSION / model, REGRESSION / script_name, output)
        print(f"{script_name}: {dict(Counter(found))}")
    print(f"\nPITEX: {kinds.total()} reports, {exact} exact; the named fault leads: {dict(named)}")
    print_table(["at an fc", "reports"], kinds.most_common())
    return named["phca"] >= named["L2"]


def simulate_runs(seed: int) -> bool:
    """Random commands and failures. A leader that ranks worse than the truth has lost it."""
    lost = []

    def row(model: Path, steps: int, faults: int) -> list[object]:
        run = list(Checker(read_model(model)).simulate(steps, faults, seed))
        with tempfile.NamedTemporaryFile("w", suffix=".scr") as script:
            script.writelines(lines for lines, _ in run)
            script.flush()
            found = list(reports(*command(model, Path(script.name))[:-2]))
            used = cost(*command(model, Path(script.name)), runs=1)
        ranks = [
            r["estimates"][0]["rank"] if r["status"] == "explained" else math.inf for r in found
        ]
        lost.append(sum(rank > truth for rank, (_, truth) in zip(ranks, run, strict=True)))
        exact = sum(report["exact"] for report in found)
        each, memory = duration(used.seconds / len(run)), f"{used.megabytes:.0f} MB"
        return [model.stem, len(run), faults, exact, lost[-1], each, memory]

    models = [PITEX / "pitex.xmpl", REGRESSION / "x37/x37V1p6.l2", REGRESSION / "cb/cb.xmpl"]
    print_table(
        ["model", "steps", "failures", "exact", "truth lost", "a step and its fc", "memory"],
        (row(model, *size) for model in models for size in [(200, 4), (200, 12), (5000, 6)]),
    )
    return not any(lost)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = {
        "time": time_scenarios,
        "check": check_scenarios,
        "hazard": time_hazard,
        "belief": compare_belief,
    }
    parser.add_argument("task", choices=[*tasks, "simulate"])
    parser.add_argument("--seed", type=int, default=1, help="for simulate")
    arguments = parser.parse_args()
    if arguments.task == "simulate":
        return int(not simulate_runs(arguments.seed))
    with (PITEX / "answers.csv").open() as file:
        answers = list(csv.DictReader(file))
    return int(not tasks[arguments.task](answers))


if __name__ == "__main__":
    sys.exit(main())
