"""The models and logs that the checks make pages from."""

import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
PHCA = os.environ.get("PHCA", ROOT / "target/debug/phca")
EXAMPLES = ROOT / "examples"
CAMERA = EXAMPLES / "camera/camera.phca"
ADAPT = EXAMPLES / "adapt/adapt.phca"
FOLDER = tempfile.TemporaryDirectory()

LAMP = """
component Lamp(out lit: bool) {
  start Good;
  mode Good { holds lit; goto Loose @ 0.001; }
  fault Loose { holds not lit; goto Good @ 0.01; }
}
observe lit: bool;
part lamp = Lamp(lit);
"""

TANK = """
component Tank(out level: number) {
  start Sound;
  mode Sound { holds level ~ student(50, 1, 4); goto Leaking @ 1e-6; }
  fault Leaking { holds level ~ student(30, 1, 4); }
}
observe level: number;
part tank = Tank(level);
"""

POWER = """
type Order = none | open | close;
component Breaker(feed: bool, out power: bool) {
  start Closed;
  mode Closed { holds power == feed; goto Tripped @ 1e-4; }
  fault Tripped { holds not power; }
}
component Relay(feed: bool, order: Order, out power: bool) {
  start Closed;
  mode Closed { holds power == feed; when order == open goto Open; }
  mode Open { holds not power; when order == close goto Closed; }
}
component Heater(feed: bool, out hot: bool) {
  start Hot;
  mode Hot { holds hot; when not feed goto Cooling; }
  mode Cooling { holds hot; when feed goto Hot; goto Cold; }
  mode Cold { holds not hot; when feed goto Hot; }
}
component Meter(actual: bool, out reading: bool) {
  start Working;
  mode Working { holds reading == actual; goto Dead @ 1e-7; }
  fault Dead { holds not reading; }
}
"""


def phca(*arguments):
    return subprocess.run([PHCA, *arguments], check=True, capture_output=True, text=True).stdout


def saved(name, text):
    path = Path(FOLDER.name, name)
    path.write_text(text, encoding="utf-8")
    return path


def page(model, log, *options):
    """The address of a report."""
    path = Path(FOLDER.name, f"{len(os.listdir(FOLDER.name))}.html")
    phca("report", model, log, "--output", path, *options)
    return path.as_uri()


def column(name, cells):
    return saved("log.csv", f"time,{name}\n" + "".join(f"{t},{it}\n" for t, it in enumerate(cells)))


def power_plant(buses, loads):
    """Each bus has a breaker and a meter, and each of its loads a relay, a heater and a meter."""
    text = POWER
    for b in range(buses):
        text += f"""var bus{b}: bool; part breaker{b} = Breaker(true, bus{b});
            observe volts{b}: bool; part voltmeter{b} = Meter(bus{b}, volts{b});"""
        for n in (f"{b}_{load}" for load in range(loads)):
            text += f"""command order{n}: Order = none; var power{n}: bool; var hot{n}: bool;
                part relay{n} = Relay(bus{b}, order{n}, power{n});
                part heater{n} = Heater(power{n}, hot{n});
                observe warm{n}: bool; part thermometer{n} = Meter(hot{n}, warm{n});"""
    return saved("power.phca", text)
