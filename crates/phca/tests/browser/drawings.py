"""The wiring and the statecharts."""

import itertools
import re
import subprocess

from use import adapt

from plants import ADAPT, CAMERA, EXAMPLES, PHCA, phca, saved


def drawings_are_tidy_and_use_the_models_words(browser):
    drawings = [phca("draw", model) for model in sorted(EXAMPLES.glob("*/*.phca"))]
    drawings.append(phca("draw", CAMERA, "--decomposition", "--horizon", "3"))
    browser.open(saved("all.html", '<meta charset="utf-8">' + "".join(drawings)).as_uri())
    assert browser.ask("every('svg').length") == len(drawings) > 5
    assert browser.ask("clashes()") == []
    texts = browser.ask("words('svg text, svg title')")
    assert not [text for text in texts if re.search(r"\bline\d|#\d", text)]
    assert "\u2039when flash\u203a" in texts
    charts = """every('svg').map((svg) =>
        [...svg.querySelectorAll('.component + g')]
            .map((it) => it.querySelector('text').textContent))"""
    titles = browser.ask(charts)
    assert any("Valve" in own for own in titles) and all(len(set(it)) == len(it) for it in titles)


def a_wire_can_be_followed_from_battery_to_load(browser):
    browser.open(saved("adapt.svg", phca("draw", ADAPT, "--wiring")).as_uri())
    assert browser.ask("isOnScreen(every('svg')[0], {top: 0, left: 0, right: 1900, bottom: 1600})")
    browser.open(adapt())
    wires = browser.ask("every('[data-ends]').map((it) => it.dataset.tip.split(': ').pop())")
    way = "BAT1 CB136 EY141_relay bus1 EY160_relay CB162 INV1 CB166 EY171_relay FAN415"
    assert all(" → ".join(pair) in wires for pair in itertools.pairwise(way.split())), wires
    browser.hover("placeOnWire('INV1 → CB166')")
    assert browser.ask("words('#tip')") == ["ac1: INV1 → CB166"]
    lit = "every('[data-lit]').map((it) => it.querySelector('.name')?.textContent ?? 'wire').sort()"
    assert browser.ask(lit) == ["CB166", "INV1", "wire"]


def no_file_gets_a_name_that_promises_another_format(_):
    log = EXAMPLES / "camera/nominal.csv"
    for command, name in [(["draw", CAMERA], "x.PNG"), (["report", CAMERA, log], "x.pdf")]:
        path = saved("empty", "").with_name(name)
        done = subprocess.run([PHCA, *command, "-o", path], capture_output=True, text=True)
        assert done.returncode == 2 and "name the file ." in done.stderr and not path.exists()


CHECKS = [
    drawings_are_tidy_and_use_the_models_words,
    a_wire_can_be_followed_from_battery_to_load,
    no_file_gets_a_name_that_promises_another_format,
]
