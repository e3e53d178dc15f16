"""What the benchmarks share: paths, running and timing `phca`, and tables."""

import argparse
import functools
import hashlib
import json
import os
import re
import resource
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

PROJECT = Path(__file__).resolve().parent.parent
SHARED = PROJECT.parent / "shared"
DOCS = PROJECT / "docs"

# The processor time after which a measured run is stopped.
LIMIT_SECONDS = int(os.environ.get("PHCA_LIMIT", "60"))
PEER_BYTES = 8 << 30

T = TypeVar("T")
Report = dict[str, Any]
said: list[str] = []


class TooSlow(Exception):
    """A run passed the limit on processor time."""

    def __str__(self) -> str:
        return f"stopped after {LIMIT_SECONDS} s"


def limit_time() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (LIMIT_SECONDS, LIMIT_SECONDS))


def check_status(command: list[str], status: int) -> None:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        raise TooSlow
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} ended with status {status}")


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
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=limit_time) as process:
        assert process.stdout is not None
        yield from map(json.loads, process.stdout)
    check_status(command, process.returncode)


@dataclass(frozen=True, order=True)
class Cost:
    """What a whole process used: processor time, and peak resident memory."""

    seconds: float
    megabytes: float


def cost(*arguments: object, runs: int = 3, program: str | None = None) -> Cost:
    """The cost of the quickest of several runs of the command, or of one run if that is long."""
    measured = [program or binary(), *map(str, arguments)]

    def once() -> Cost:
        # A child's peak memory starts at its parent's, so a small parent must stand between.
        with tempfile.NamedTemporaryFile("r") as peak:
            command = ["time", "-q", "-f", "%M", "-o", peak.name, *measured]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=limit_time)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            check_status(command, process.returncode)
            return Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)

    costs = [once()]
    while len(costs) < runs and costs[0].seconds < 0.5:
        costs.append(once())
    return min(costs)


def peer_result(function: Callable[..., T], problem: Path, *more: object, seconds: int) -> T | None:
    """What a peer gives for a problem, in a process of its own, unless it passes its limits.

    The peers are slow, so $PHCA_PEER_CACHE may name a folder that keeps their results between runs.
    """
    key = hashlib.sha256(problem.read_bytes() + repr((more, seconds)).encode()).hexdigest()
    kept = Path(os.environ.get("PHCA_PEER_CACHE", problem.parent)) / f"{key}.json"
    if not kept.exists():
        with ProcessPoolExecutor(1, initializer=limit_peer, initargs=(seconds,)) as pool:
            try:
                result = pool.submit(function, problem, *more).result()
            except (BrokenProcessPool, MemoryError):
                result = None
        kept.write_text(json.dumps(result))
    return cast("T | None", json.loads(kept.read_text()))


def limit_peer(seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))


def duration(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is ready."""
    say("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        say("| " + " | ".join(map(str, [*row, *[""] * (len(header) - len(row))])) + " |")


def say(text: str) -> None:
    """Prints a result, and keeps it for the docs."""
    print(text, flush=True)
    said.append(text)


def write_results(name: str) -> None:
    """Puts what has been said between the docs' `<!-- NAME -->` and `<!-- end -->` lines."""
    block = re.compile(f"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    results = "\n".join(said) + "\n\n"
    for page in DOCS.glob("*.md"):
        text, found = block.subn(lambda match: match[1] + results + match[2], page.read_text())
        if found:
            page.write_text(text)


def run_sections(description: str | None, *sections: Callable[[Path], None]) -> None:
    """Runs the sections that the command line names, or all, each with a scratch folder."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(
        description=description,
        epilog="\n".join(f"{name}: {section.__doc__}" for name, section in named.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    arguments = parser.parse_args()
    for name in arguments.only:
        said.clear()
        print(f"\n## {named[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            named[name](Path(folder))
        if arguments.write:
            write_results(f"bench/{Path(parser.prog).name} {name}")
