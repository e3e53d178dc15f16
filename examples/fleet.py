"""Diagnoses a fleet's logs on a Dask cluster, and prints each one's leading faults.

    python examples/fleet.py examples/camera/camera.phca examples/camera/*.csv

The model is compiled once and sent to the workers. They read the logs, so on several machines the
logs must be on storage that all of them see.
"""

# mypy: allow-untyped-calls

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import phca
from dask.distributed import Client, LocalCluster


def diagnose(
    client: Client, model: phca.Model, logs: Sequence[Path]
) -> Iterator[phca.Reports | phca.Error]:
    """Each log's last report, in order, or the reason why the log was refused."""
    shared = client.scatter(model, broadcast=True)
    runs = [client.submit(phca.track, shared, log, report="last", pure=False) for log in logs]
    for run in runs:
        try:
            yield run.result()
        except phca.Error as error:
            yield error


def summary(reports: phca.Reports) -> str:
    """The leading explanation, in a line."""
    if not reports:
        return "no rows"
    faults = reports[-1].estimates[0].faults
    return ", ".join(f"{fault.location} since step {fault.since}" for fault in faults) or "no fault"


def main() -> int:
    parser = argparse.ArgumentParser(description="Diagnoses many logs on a Dask cluster.")
    parser.add_argument("model", type=Path)
    parser.add_argument("logs", type=Path, nargs="+")
    parser.add_argument("--scheduler", help="a cluster's address [default: start a local one]")
    parser.add_argument("--workers", type=int, default=2, help="processes in a local cluster")
    arguments = parser.parse_args()

    model = phca.Model(arguments.model)
    cluster = arguments.scheduler or LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    status = 0
    with Client(cluster) as client:
        results = diagnose(client, model, [log.resolve() for log in arguments.logs])
        for log, result in zip(arguments.logs, results, strict=True):
            if isinstance(result, phca.Error):
                print(result, file=sys.stderr)
                status = 2
            else:
                print(f"{log}: {summary(result)}")
    if not arguments.scheduler:
        cluster.close()
    return status


if __name__ == "__main__":
    sys.exit(main())
