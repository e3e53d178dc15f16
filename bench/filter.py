"""Measures the filter's accuracy and cost, and prints the tables of docs/families.md."""

import argparse
import bisect
import os
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from common import SHARED, Report, TooSlow, print_table, reports, said, say, write_results
from costs import scaling, speed
from families import FAMILIES, HELD_OUT
from findings import findings, healthy, onsets
from histories import histories
from logs import exact, present, rare, reported, small
from plants import Run
from study import Forecasts, Study

# The upper ends of the bins of calibration.
EDGES = [0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0]
# A fault lasts, so that rows closer than this would tell little more.
STRIDE = 25


def probabilities(report: Report) -> dict[str, float]:
    return {**report["marginals"], **report.get("hazards", {})}


@dataclass(frozen=True, order=True)
class Miss:
    """How far `belief` was from the flat filter on one log."""

    error: float
    where: str
    last_error: float
    pruned: float
    # Rows that were called exact though wrong, or unexplained though the flat filter explains them.
    misreported: int


def miss(run: Run, scoring: str, floor: float = 1e-20) -> Miss:
    """The largest difference in any fault's or hazard's probability, over all rows."""
    given = reports("belief", run.model, run.log, "--report=every", f"--scoring={scoring}")
    errors, misreported = [], 0
    for report, truth in zip(given, exact(run, scoring, floor=floor), strict=True):
        found = probabilities(report)
        # With the best valuation taken, a hazard has no one probability.
        names = [name for name in truth if "." in name or scoring == "likelihood"]
        error, name = max((abs(found.get(name, 0.0) - truth[name]), name) for name in names)
        errors.append((error, f"{run.name}: {name} at {report['step']}"))
        misreported += report["status"] != "explained" or (report["exact"] and error > 1e-6)
    return Miss(*max(errors), errors[-1][0], report["pruned"], misreported)


def accuracy(study: Study) -> None:
    """The error of `belief` on small plants, against the flat filter."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for model in sorted((SHARED / "noisy" / "small").glob("*.phca")):
        if (family := model.stem.split("-")[0]) in study.families:
            groups[f"{family}, fixed"].append(Run(model.parent, model.stem))
    for family, run in small(study.families, study.seed):
        groups[family].append(run)
    misses: list[Miss] = []

    def row(group: str) -> list[object]:
        each = [miss(run, study.scoring) for run in groups[group]]
        misses.extend(each)
        worst, median = max(each), statistics.median(one.error for one in each)
        figures = [f"{x:.2g}" for x in (median, worst.error, worst.last_error, worst.pruned)]
        return [group, *figures, sum(one.misreported for one in each), worst.where]

    header = ["median log", "worst log", "its last row", "its `pruned`", "rows misreported"]
    print_table(["family", *header, "worst at"], map(row, groups))
    errors = [one.error for one in misses]
    say(
        f"\nOf {len(errors)} logs, {sum(error > 0.05 for error in errors)} have an error over 0.05."
        f" The worst is {max(errors):.2g}, and the median log's is {statistics.median(errors):.2g}."
    )
    limits = [1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1.0]
    bins: dict[float, list[Miss]] = defaultdict(list)
    for one in sorted(misses, key=lambda one: one.pruned):
        bins[limits[bisect.bisect_left(limits[:-1], one.pruned)]].append(one)

    def beside(limit: float) -> list[object]:
        series = [one.last_error for one in bins[limit]], [one.error for one in bins[limit]]
        figures = [f"{pick(of):.2g}" for of in series for pick in (statistics.median, max)]
        return [f"{limit:g}", len(bins[limit]), *figures]

    header = ["last row's error: median", "worst", "any row's error: median", "worst"]
    print_table(["last `pruned`, up to", "logs", *header], map(beside, bins))


def rarity(study: Study) -> None:
    """The same error where faults are far rarer: all of them, or only some."""

    def row(family: str) -> Iterator[object]:
        yield family
        for factors in ([1e-6], [1, 1, 1e-3, 1e-6]):
            runs = rare(family, study.seed, factors)
            yield f"{max(miss(run, study.scoring, 1e-36) for run in runs).error:.2g}"

    header = ["family", "all a million times rarer", "some a thousand or a million times"]
    print_table(header, (list(row(family)) for family in study.families))


def calibration(study: Study) -> None:
    """How often faults and hazards that were given probability p were there, on large plants."""
    pooled = [Forecasts() for _ in EDGES]

    def rows() -> Iterator[list[object]]:
        for family in study.families:
            bins, unexplained, stopped, logs = [Forecasts() for _ in EDGES], 0, 0, 0
            for run in study.chance_logs(family):
                names, truth = reported(run.model), present(run)
                try:
                    given = list(reports("belief", run.model, run.log, "--report=every"))
                except TooSlow:
                    stopped += 1
                    continue
                logs += 1
                unexplained += sum(report["status"] != "explained" for report in given)
                for report in given[STRIDE - 1 :: STRIDE]:
                    found = probabilities(report)
                    for name in names:
                        probability = found.get(name, 0.0)
                        at = bisect.bisect_left(EDGES[:-1], probability)
                        for forecasts in (bins[at], pooled[at]):
                            forecasts.add(run, probability, name in truth[report["step"]])
            worst = max((one.deviation() for one in bins if one.count), key=abs, default=0.0)
            yield [family, logs, f"{worst:+.1f}", unexplained, stopped]

    header = ["family", "logs", "worst bin, in s.e.", "rows unexplained", "logs stopped"]
    print_table(header, rows())
    header = ["up to", "marginals", "mean probability", "share that were there", "s.e."]
    print_table(header, ([edge, *one.cells()] for edge, one in zip(EDGES, pooled, strict=True)))


def main() -> None:
    every = (accuracy, rarity, calibration, speed, scaling, findings, onsets, healthy, histories)
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the phca to measure")
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--baseline", metavar="PATH", help="another phca, to time beside it")
    parser.add_argument("--remeasure", action="store_true", help="ignore the baseline's kept times")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed of plants and logs")
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    only = "only the families that the filter was not tuned on"
    parser.add_argument(
        "--held-out", dest="families", action="store_const", const=HELD_OUT, help=only
    )
    scorings = ["likelihood", "consistency"]
    parser.add_argument("--scoring", choices=scorings, default=scorings[0], help="for accuracy")
    parser.add_argument("--quick", action="store_true", help="use fewer, smaller, shorter logs")
    most = "the processor time after which a family gets no more large logs"
    parser.add_argument("--seconds", type=float, default=600, help=most)
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    given = parser.parse_args()
    os.environ["PHCA"] = given.binary
    study = Study(
        given.families,
        given.seed,
        given.scoring,
        given.baseline,
        given.remeasure,
        given.quick,
        given.seconds,
    )
    for section in (sections[name] for name in given.sections):
        said.clear()
        print(f"\n## {section.__doc__}", flush=True)
        section(study)
        if given.write:
            write_results(f"bench/filter.py {section.__name__}")


if __name__ == "__main__":
    main()
