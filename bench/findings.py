"""The sections of filter.py that judge what `track` names, against the simulated truth."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from common import Report, TooSlow, print_table, reports
from families import NoisyPlant
from logs import Recipe, exact, present, simulate, simulate_text, small
from plants import Run, workloads
from study import Forecasts, Study, share

# A fault is lasting once it has been there for this many rows.
LASTING = 20
# Reports are judged this many rows apart.
STRIDE = 50


def named(findings: Iterable[Report]) -> dict[str, Report]:
    """The faults of some findings, by name."""
    return {fault["location"]: fault for finding in findings for fault in finding["faults"]}


def blamed(report: Report) -> set[str]:
    return {fault["location"] for fault in report["estimates"][0]["faults"]}


@dataclass
class Tally:
    """What came of the claims in some logs."""

    leaders: Forecasts = field(default_factory=Forecasts)
    named: list[bool] = field(default_factory=list)
    listed: list[bool] = field(default_factory=list)
    covered: list[bool] = field(default_factory=list)
    sharp: list[bool] = field(default_factory=list)

    def add(self, run: Run, tracked: list[Report], believed: list[Report]) -> None:
        truth = present(run)
        began: dict[str, int] = {}
        # Each stretch of a fault counts once, as it stood when it was last judged.
        latest: dict[tuple[str, int], Report] = {}
        for step, report in enumerate(tracked):
            began = {name: began.get(name, step) for name in truth[step] if "." in name}
            if (step + 1) % STRIDE:
                continue
            latest.update(dict.fromkeys(began.items(), report))
            if shown := named(f for f in report["findings"] if f["status"] == "shown"):
                right = blamed(report) == truth[step] & shown.keys()
                self.leaders.add(run, report["estimates"][0]["probability"], right)
        for (name, onset), report in latest.items():
            before, at_once, now = (
                believed[step]["marginals"].get(name, 0.0)
                for step in (max(0, onset - 1), onset, report["step"])
            )
            fault = named(report["findings"]).get(name)
            if report["step"] - onset + 1 >= LASTING and now >= 0.2:
                latent = any(other["location"] == name for other in report["latent"])
                self.named.append(fault is not None)
                self.listed.append(fault is not None or latent)
            if fault is not None:
                first, last = fault["onset"]
                self.covered.append(first <= onset <= last)
                if before < 1e-4 and at_once > 0.9:
                    self.sharp.append(first == last)

    def cells(self) -> list[object]:
        shares = map(share, (self.named, self.listed, self.covered, self.sharp))
        return [*self.leaders.cells(), *shares]


def findings(study: Study) -> None:
    """Whether the leading set, the findings and the onsets are as right as they claim."""

    def groups() -> Iterator[tuple[str, Iterable[Run]]]:
        for fixed in workloads():
            text, seeds = fixed.model.read_text(), range(study.seed, study.seed + study.scaled(10))
            recipes = [Recipe(500, seed, frailty=5, witnessed=True) for seed in seeds]
            yield fixed.name, [simulate_text(fixed.name, text, recipe) for recipe in recipes]
        yield from ((family, study.chance_logs(family)) for family in study.families)

    def rows() -> Iterator[list[object]]:
        total = Tally()
        for name, runs in groups():
            tally, stopped = Tally(), 0
            for run in runs:
                try:
                    tracked, believed = (
                        list(reports(command, run.model, run.log, "--report=every"))
                        for command in ("track", "belief")
                    )
                except TooSlow:
                    stopped += 1
                    continue
                for each in (tally, total):
                    each.add(run, tracked, believed)
            yield [name, *tally.cells(), stopped]
        yield ["all", *total.cells()]

    leaders = ["leading sets", "claimed", "right", "s.e."]
    faults = ["lasting faults named", "named or latent", "onsets covered", "sudden, one step wide"]
    print_table(["plants", *leaders, *faults, "logs stopped"], rows())


def onsets(study: Study) -> None:
    """The last report's findings on small plants, against the flat filter."""

    def row(family: str) -> list[object]:
        errors, masses, sharp = [], [], []
        for _, run in small([family], study.seed):
            began, marginals = exact(run, onsets=True), exact(run)[-1]
            for name, fault in named(run.last("track")["findings"]).items():
                errors.append(abs(fault["probability"] - marginals[name]))
                if marginals[name] >= 0.05:
                    first, last = fault["onset"]
                    spread = [step[name] / marginals[name] for step in began]
                    masses.append(sum(spread[first : last + 1]))
                    if max(spread) > 0.96:
                        sharp.append(first == last)
        if not masses:
            return [family, len(errors)]
        held = [f"{mass:.2f}" for mass in (sum(masses) / len(masses), min(masses))]
        return [family, len(errors), f"{max(errors):.2g}", *held, share(sharp)]

    header = ["faults named", "worst error", "mass in the interval: mean", "least"]
    print_table(["family", *header, "sudden, one step wide"], map(row, study.families))


def healthy(study: Study) -> None:
    """Blame on logs with no fault: from age alone where readings are sure, else from chance too."""

    def logs() -> Iterator[tuple[Run, Recipe]]:
        fixed = {run.name: run.model.read_text() for run in workloads()}
        sure: dict[str, str] = {
            name: fixed[name] for name in ("power-30", "imaging-60") if name in fixed
        }
        quiet = NoisyPlant("avionics", 20, study.seed, quiet=True)
        sure[quiet.name] = quiet.text()
        for name, text in sure.items():
            for frailty in (1, 30):
                rows = study.scaled(1_000_000 if name == "power-30" else 100_000)
                recipe = Recipe(rows, study.seed, chance=False, frailty=frailty)
                yield simulate_text(name, text, recipe), recipe
        recipe = Recipe(study.scaled(10_000), study.seed, chance=False)
        if name := next((name for name in fixed if "noisy" in name), ""):
            yield simulate_text(name, fixed[name], recipe), recipe
        for family in study.families:
            yield simulate(NoisyPlant(family, 40, study.seed), recipe), recipe

    def row(run: Run, recipe: Recipe) -> list[object]:
        head = [run.name, f"{recipe.frailty:g}", f"{recipe.rows:,}"]
        try:
            changes = [(r["step"], bool(blamed(r))) for r in reports("track", run.model, run.log)]
        except TooSlow as stopped:
            return [*head, stopped]
        turns = [next(same) for _, same in itertools.groupby(changes, lambda change: change[1])]
        ends = [step for step, _ in turns[1:]] + [recipe.rows]
        spells = [end - step for (step, blame), end in zip(turns, ends, strict=True) if blame]
        lasts = "yes" if changes[-1][1] else "no"
        return [
            *head,
            f"{sum(spells) / recipe.rows:.3%}",
            len(spells),
            max(spells, default=0),
            lasts,
        ]

    header = ["plant", "rates times", "rows", "blamed", "spells", "longest", "at the end"]
    print_table(header, itertools.starmap(row, logs()))
