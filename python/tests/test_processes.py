"""Threads, Ctrl-C and a cluster."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import phca
import pytest
from conftest import COMMAND, LOG, MODEL, PROJECT


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "log.csv")
    return tmp_path / "log.csv"


def test_other_threads_run_during_a_call(camera, pipe):
    # The call cannot end until this thread has written, for which it needs the GIL.
    with ThreadPoolExecutor() as pool:
        call = pool.submit(phca.track, camera, pipe)
        pipe.write_bytes(LOG.read_bytes())
        assert call.result() == phca.track(camera, LOG)


@pytest.mark.parametrize(
    "start",
    [[COMMAND, "track"], [sys.executable, "-c", "import phca, sys; phca.track(*sys.argv[1:])"]],
)
def test_ctrl_c_ends_a_call_that_would_never_end(start, pipe):
    with (
        subprocess.Popen(
            [*start, MODEL, pipe],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # A job in the background inherits a SIGINT that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        pipe.open("w") as log,
    ):
        print(LOG.read_text(), file=log, flush=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == -signal.SIGINT


def test_the_fleet_example_runs_on_two_worker_processes(tmp_path):
    bad = tmp_path / "bad.csv"
    bad.write_text("volts\nhigh\n")
    logs = ["broken-sensor.csv", bad, "nominal.csv", "low-battery.csv"]
    done = subprocess.run(
        [sys.executable, "../fleet.py", "camera.phca", *logs, "--workers", "2"],
        cwd=PROJECT / "examples/camera",
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout.splitlines() == [
        "broken-sensor.csv: sensor.Broken since step 0",
        "nominal.csv: no fault",
        "low-battery.csv: battery.Low since step 10",
    ], done.stderr
    assert done.returncode == 2 and "bad.csv:2: `high` is not" in done.stderr
