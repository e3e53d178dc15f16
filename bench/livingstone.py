"""Runs NASA's Livingstone 2 scenarios, times them, and checks every difference from L2's answers.

The checker shares no code with phca: it reads the models itself and asks a SAT solver.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import SHARED, binary, cost
from l2_checker import Checker, Row, read_model

REGRESSION = [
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
    reports = []
    for report in re.split(r"^Step \d+;", output.read_text(), flags=re.MULTILINE)[1:]:
        blocks = re.split(r"Candidate \d+\)", report)[1:]
        found = [re.findall(r"#(\S+)\.modeTransition=(\S+) :(\d+)", block) for block in blocks]
        reports.append(
            [
                Candidate([f"{part}.{mode}" for part, mode, _ in f], sum(int(r) for *_, r in f))
                for f in found
            ]
        )
    return reports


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
    reports = [json.loads(line) for line in run.stdout.splitlines()]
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
            kinds.append(explain(checker, row, reports[len(kinds)], theirs[len(kinds)]))
    last = [our_candidate({**e, "cleared": []}) for e in reports[-1]["estimates"]]
    return kinds, [last, theirs[-1]], sum(report["exact"] for report in reports[: len(kinds)])


def leads(named: str, candidates: list[Candidate]) -> bool:
    """Whether a candidate of the top rank has every named fault, such as `pv03.stuckClosed`."""
    top = min((candidate.rank for candidate in candidates), default=0)

    def has(candidate: Candidate, fault: str) -> bool:
        return any(set(fault.split(".")) <= set(f.split(".")) for f in candidate.failures)

    return any(c.rank == top and all(has(c, fault) for fault in named.split()) for c in candidates)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["time", "check"])
    arguments = parser.parse_args()
    pitex, regression = SHARED / "livingstone/pitex", SHARED / "livingstone/regression"
    with (pitex / "answers.csv").open() as file:
        answers = {answer["scenario"]: answer for answer in csv.DictReader(file)}
    scripts = {name: pitex / "scenarios" / f"{name}.scr" for name in answers}

    if arguments.task == "time":
        times = {n: cost(*command(pitex / "pitex.xmpl", s)).seconds for n, s in scripts.items()}
        for name in sorted(times, key=lambda name: times[name], reverse=True)[:5]:
            print(f"{name:40} {times[name] * 1e3:7.1f} ms, L2 {answers[name]['l2_cpu_ms']} ms")
        cpu = sum(times.values())
        l2 = sum(int(answer["l2_cpu_ms"]) for answer in answers.values()) / 1e3
        print(f"all {len(times)}: {cpu:.2f} s of CPU, L2 {l2:.1f} s: {l2 / cpu:.0f}x")
        return 0

    kinds: Counter[str] = Counter()
    named: Counter[str] = Counter()
    exact = 0
    for name, script in scripts.items():
        output = pitex / "l2-output" / f"{name}.out"
        found, last, proven = check(pitex / "pitex.xmpl", script, output)
        kinds.update(found)
        exact += proven
        if differences := Counter(kind for kind in found if kind != SAME):
            print(f"{name}: {dict(differences)}")
        if fault := answers[name]["named_fault"]:
            ours, theirs = (leads(fault, candidates) for candidates in last)
            named.update(scenarios=1, phca=ours, L2=theirs)
            if not (ours and theirs):
                print(f"{name}: {fault} has the top rank: phca {ours}, L2 {theirs}")
    print(f"\nPITEX: {kinds.total()} reports, {exact} exact; the named fault leads: {dict(named)}")
    for kind, count in kinds.most_common():
        print(f"{count:5} {kind}")
    for model, script_name, result in REGRESSION:
        output = regression / "l2-output" / f"{result}.out"
        found, *_ = check(regression / model, regression / script_name, output)
        print(f"{script_name}: {dict(Counter(found))}")
    return int(named["phca"] < named["L2"])


if __name__ == "__main__":
    sys.exit(main())
