"""Resumes runs that an older phca began, and compares them with unbroken runs of this one.

The older command compiles each model and saves a checkpoint partway through the log. This one then
goes on from that plan and that checkpoint, with the whole log and with its new rows alone. It exits
with 1 if a diagnosis differs.
"""

import argparse
import json
import math
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import PROJECT, SHARED, Report, binary, print_table

# The bound that `belief` is held to against exact answers.
TOLERANCE = 0.05
# Estimates whose probabilities are within this factor tie, and either may lead.
TIE = 1.001


@dataclass(frozen=True)
class Case:
    model: Path
    log: Path
    # The share of the log that the older command reads.
    share: float


def cases(folder: Path) -> Iterator[Case]:
    camera, adapt = PROJECT / "examples/camera", PROJECT / "examples/adapt"
    for log in sorted(camera.glob("*.csv")):
        yield Case(camera / "camera.phca", log, 0.5)
    # Long enough that the fault is older than any row that a checkpoint holds.
    simulator = runpy.run_path(str(adapt / "simulate.py"))
    rows = simulator["run"]([141, 160, 170, 171, 172, 173], ["EY172"], rows=1600)
    simulator["write"](folder / "long-relay-stuck.csv", rows)
    for log in [adapt / "relay-stuck.csv", folder / "long-relay-stuck.csv"]:
        yield Case(PROJECT / "bench/adapt-banded.phca", log, 0.9)
    for log in sorted((SHARED / "adapt").glob("run*.csv")):
        yield Case(PROJECT / "bench/adapt-banded.phca", log, 0.5)
    for model in sorted((SHARED / "workloads").glob("*.phca")):
        for share in (0.5, 0.8):
            yield Case(model, model.with_suffix(".csv"), share)


def run(command: str, *arguments: object) -> list[Report]:
    line = [command, *map(str, arguments), "--format", "json"]
    done = subprocess.run(line, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(line)}\n{done.stderr}")
    return [json.loads(report) for report in done.stdout.splitlines()]


def names(estimate: Report) -> list[str]:
    return [fault["location"] for fault in estimate["faults"]]


def leader(reports: list[Report], step: int) -> list[str]:
    """The faults that lead at a step, given the reports on changes."""
    latest = [report for report in reports if report["step"] <= step][-1]
    return names(latest["estimates"][0])


def onsets(report: Report) -> list[int | None]:
    return [fault.get("since") for fault in report["estimates"][0]["faults"]]


def chances(report: Report) -> dict[str, float]:
    faults = [fault for one in report.get("findings", []) for fault in one["faults"]]
    named = {fault["location"]: fault["probability"] for fault in faults}
    return {**named, **report.get("marginals", {})}


def ties(ours: Report, theirs: Report) -> bool:
    """Whether our leader is one that ties with theirs."""
    best = theirs["estimates"][0].get("probability", math.inf)
    tied = (one for one in theirs["estimates"] if one.get("probability", 0) * TIE >= best)
    return any(names(one) == names(ours["estimates"][0]) for one in tied)


def compare(resumed: list[Report], unbroken: list[Report]) -> tuple[list[object], bool]:
    """Cells of the table, and whether the two runs end with one diagnosis."""
    steps = range(resumed[0]["step"] + 1, unbroken[-1]["step"] + 1)
    differing = sum(leader(resumed, step) != leader(unbroken, step) for step in steps)
    ours, theirs = resumed[-1], unbroken[-1]
    verdict = "tied" if ties(ours, theirs) else "DIFFERENT"
    verdict = "same" if leader(resumed, steps[-1]) == leader(unbroken, steps[-1]) else verdict
    shifts = [abs((a or 0) - (b or 0)) for a, b in zip(onsets(ours), onsets(theirs), strict=False)]
    found, wanted = chances(ours), chances(theirs)
    error = max((abs(found.get(n, 0) - wanted.get(n, 0)) for n in {*found, *wanted}), default=0)
    cells = [f"{steps[0]} of {steps[-1] + 1}", len(onsets(theirs)), verdict, differing]
    agrees = ours["step"] == theirs["step"] and verdict != "DIFFERENT" and error <= TOLERANCE
    return [*cells, max(shifts, default=0), f"{error:.1g}"], agrees


def resumes(old: str, case: Case, verb: list[str], folder: Path) -> dict[str, list[Report]]:
    """By what the resumed run is given, the older command's last report and then that run's."""
    plan, state = folder / "old.plan", folder / "old.state"
    start, rest = folder / "start.csv", folder / "rest.csv"
    lines = case.log.read_text().splitlines(keepends=True)
    cut = 1 + round(case.share * (len(lines) - 1))
    start.write_text("".join(lines[:cut]))
    rest.write_text("".join(lines[:1] + lines[cut:]))
    state.unlink(missing_ok=True)
    subprocess.run([old, "compile", case.model, "-o", plan], capture_output=True, check=True)
    saved = run(old, verb[0], plan, start, "--checkpoint", state, "--report", "last")
    return {
        "whole log": saved + run(binary(), *verb, plan, case.log, "--resume", state),
        "new rows": saved + run(binary(), *verb, plan, rest, "--resume", state, "--new-rows"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="the older phca command")
    parser.add_argument("--only", default="", help="only the logs whose paths hold this text")
    parser.add_argument("--track", default="", metavar="OPTIONS", help="more options for `track`")
    arguments = parser.parse_args()
    verbs = [["track", *arguments.track.split()], ["belief"]]
    verdicts = []

    def rows(folder: Path) -> Iterator[list[object]]:
        for case in (case for case in cases(folder) if arguments.only in str(case.log)):
            for verb in verbs:
                unbroken = run(binary(), *verb, case.model, case.log)
                for given, resumed in resumes(arguments.old, case, verb, folder).items():
                    cells, agrees = compare(resumed, unbroken)
                    verdicts.append(agrees)
                    yield [case.log.stem, " ".join(verb), given, *cells]

    header = ["log", "command", "given", "resumed at", "faults", "last leader"]
    header += ["rows led otherwise"]
    with tempfile.TemporaryDirectory() as folder:
        print_table([*header, "shift in an onset", "error in a marginal"], rows(Path(folder)))
    sys.exit(0 if verdicts and all(verdicts) else 1)


if __name__ == "__main__":
    main()
