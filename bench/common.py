"""What the benchmarks share: paths, running and timing `phca`, and tables."""

import argparse
import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
SHARED = PROJECT.parent / "shared"
DOCS = PROJECT / "docs"

Report = dict[str, Any]


@functools.cache
def binary() -> str:
    """The command to measure: $PHCA, or else a fresh release build."""
    if "PHCA" in os.environ:
        return os.environ["PHCA"]
    build = ["cargo", "build", "--release", "--quiet", "--bins", "--examples"]
    subprocess.run(build, cwd=PROJECT, check=True)
    return str(Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")) / "release" / "phca")


def phca(*arguments: object) -> str:
    """Runs the command, and gives its output."""
    done = subprocess.run([binary(), *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"phca {' '.join(map(str, arguments))}\n{done.stderr}")
    return done.stdout


def reports(*arguments: object) -> Iterator[Report]:
    """Runs the command, and gives its JSON reports as they come."""
    command = [binary(), *map(str, arguments), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        yield from map(json.loads, process.stdout)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} ended with status {process.returncode}")


@dataclass(frozen=True, order=True)
class Cost:
    """What a whole process used: processor time, and peak resident memory."""

    seconds: float
    megabytes: float


def cost(*arguments: object, runs: int = 3) -> Cost:
    """The cost of the quickest of several runs of the command."""

    def once() -> Cost:
        # A child's peak memory starts at its parent's, so a small parent must stand between.
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["time", "-f", "%M", "-o", peak.name, binary(), *map(str, arguments)]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode != 0:
                raise RuntimeError(f"{' '.join(command)} failed")
            return Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)

    return min(once() for _ in range(runs))


def duration(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is ready."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def run_sections(description: str | None, *sections: Callable[[Path], None]) -> None:
    """Runs the sections that the command line names, or all, each with a scratch folder."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(
        description=description,
        epilog="\n".join(f"{name}: {section.__doc__}" for name, section in named.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    for name in parser.parse_args().only:
        print(f"\n## {named[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            named[name](Path(folder))
