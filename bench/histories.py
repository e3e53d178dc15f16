"""The section of filter.py that measures `track --order history`."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import TooSlow, duration, print_table, say
from costs import baseline, timing
from families import GIVEN, NoisyPlant
from study import Study
from truth import chance_run, score

SIZES = (40, 80, 150)
ROWS = 150


def histories(study: Study) -> None:
    """Whether the best history outweighs the truth, and its time beside the baseline's."""
    ratios: dict[str, list[float]] = {}

    def cells(family: str, size: int, folder: Path) -> tuple[int, str, str]:
        run = chance_run(NoisyPlant(family, size, study.seed + size), folder, ROWS)
        ours = timing("track --order history", run.model, run.log)
        theirs = baseline(study, run.model, run.log, "track")
        ratio = ""
        if theirs is not None:
            group = "the first four families" if family in GIVEN else "the others"
            ratios.setdefault(group, []).append(theirs.seconds / ours.seconds)
            ratio = "< " * ours.stopped + "> " * theirs.stopped + f"{ratios[group][-1]:.3g}"
        lost = 0 if ours.stopped else len(score(run).lost)
        return lost, "> " * ours.stopped + duration(ours.seconds / ROWS), ratio

    def rows(folder: Path) -> Iterator[list[object]]:
        for family in study.families:
            try:
                each = [cells(family, size, folder) for size in SIZES[: 1 if study.quick else None]]
            except TooSlow as stopped:
                yield [family, stopped]
                continue
            lost, times, faster = zip(*each, strict=True)
            yield [family, sum(lost), ", ".join(times), ", ".join(filter(None, faster))]

    sizes = ", ".join(map(str, SIZES))
    with tempfile.TemporaryDirectory() as folder:
        header = [
            "family",
            "rows lost",
            f"a step, at {sizes} parts",
            "times faster than the baseline",
        ]
        print_table(header, rows(Path(folder)))
    for group, own in ratios.items():
        mean = statistics.geometric_mean(own)
        say(f"\nOn {group}, the geometric mean is {mean:.3g} times faster.")
