"""What the tests share. They run against the installed package."""

import subprocess
import sysconfig
from pathlib import Path

import phca
import pytest

PROJECT = Path(__file__).parents[2]
CASES = PROJECT / "crates/phca/tests/cases"
MODEL, LOG = CASES / "camera.phca", CASES / "camera.csv"
COMMAND = Path(sysconfig.get_path("scripts")) / "phca"


def command(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="session")
def camera():
    return phca.Model(MODEL)
