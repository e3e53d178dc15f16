"""Measures the papers' systems, and prints the tables and draws the plot of docs/examples.md."""

from pathlib import Path

from common import PROJECT, Report, cost, duration, phca, print_table, reports, run_sections
from figures import figure

HORIZONS = range(1, 11)
SHOWN = (1, 4, 10)
ROWS = 2000
# Each system, with the fault that begins halfway through its log.
SYSTEMS = {
    "camera": "sensor.Broken",
    "spheres-5": "thruster.StuckOpen",
    "spheres-18": "thruster[3].StuckOpen",
    "eo1": "ali_cover.StuckShut",
}


def model(system: str) -> Path:
    return PROJECT / "examples" / system / f"{system}.phca"


def window(system: str, horizon: int) -> Report:
    size: Report = next(reports("check", model(system), "--horizon", horizon))["window"]
    return size


def step_seconds(system: str, log: Path, horizon: int) -> float:
    options = ["--best", 1, "--horizon", horizon, "--report", "last"]
    return cost("track", model(system), log, *options).seconds / ROWS


def camera(_: Path) -> None:
    """The camera's constraint problem, beside the thesis's Table 5.1."""
    sizes = {n: window("camera", n) for n in HORIZONS}
    # The thesis's table lies on these two lines, but for a misprint at N=8.
    rows = (
        [n, size["variables"], 28 + 68 * n, size["constraints"], 21 + 70 * n, size["width"]]
        for n, size in sizes.items()
    )
    print_table(["N", "variables", "thesis", "constraints", "thesis", "width"], rows)


def systems(folder: Path) -> None:
    """Size and time against the horizon, as in the thesis's Figures 5-2 and 5-5."""
    rows = []
    with figure("thesis", 3) as panels:
        for system, fault in SYSTEMS.items():
            log = folder / f"{system}.csv"
            faults = ["--no-random-faults", "--inject", f"{fault}@{ROWS // 2}"]
            phca("simulate", model(system), "--steps", ROWS, *faults, "--output", log)
            sizes = {n: window(system, n) for n in HORIZONS}
            times = {n: step_seconds(system, log, n) for n in HORIZONS}
            for panel, key in zip(panels, ("variables", "constraints"), strict=False):
                panel.plot(HORIZONS, [size[key] for size in sizes.values()], "o-", label=system)
            panels[2].plot(HORIZONS, [seconds * 1e6 for seconds in times.values()], "o-")
            for n in SHOWN:
                counts = [sizes[n]["variables"], sizes[n]["constraints"]]
                rows.append([system, n, *counts, duration(times[n])])
        titles = ["Variables", "Constraints", "Time for a step, K=1 (µs)"]
        for panel, title in zip(panels, titles, strict=True):
            panel.set(xlabel="horizon N", title=title, ylim=(0, None))
        panels[0].legend()
    print_table(["system", "N", "variables", "constraints", "time for a step"], rows)


if __name__ == "__main__":
    run_sections(__doc__, camera, systems)
