"""What the page says must be so."""

import csv
import io
import random

from live import Server

from plants import (
    ADAPT,
    CAMERA,
    EXAMPLES,
    LAMP,
    POWER,
    ROOT,
    TANK,
    column,
    page,
    phca,
    power_plant,
    saved,
)

HEADLINE = "[document.body.dataset.tone, words('h1')[0]]"


def every_cause_has_its_probability(browser):
    log = EXAMPLES / "camera/broken-sensor.csv"
    browser.open(page(CAMERA, log, "--step", "2"))
    assert browser.ask(HEADLINE) == ["bad", "battery.Low (65.2%), or 2 other causes"]
    assert browser.ask("words('.cause')") == [
        "65.2% battery.Low since step 0",
        "or 29.3% camera.Broken since step 2",
        "or 6.5% sensor.Broken since step 0",
    ]
    assert {box[0] for box in browser.ask("boxes()").values()} == {"possible"}
    # The likeliest history has no probabilities of its own, and is not stated as fact either.
    browser.open(page(CAMERA, log, "--step", "2", "--order", "history"))
    assert browser.ask(HEADLINE) == ["bad", "battery.Low (65.2%)"]


def a_sure_finding_comes_before_vague_ones(browser):
    # Ten bulbs in series fail together, as far as one reading can tell.
    text = (
        LAMP
        + """component Bulb() { start Good; mode Good { goto Blown @ 0.001; } fault Blown; }
        component Chain(out on: bool) {
          part bulb[i in 1..10] = Bulb();
          holds on == all(i in 1..10: bulb[i].Good);
        }
        observe on[i in 1..5]: bool;
        part chain[i in 1..5] = Chain(on[i]);"""
    )
    header = ",".join(f"on[{i}]" for i in range(1, 6)) + ",lit\n"
    log = saved("log.csv", header + "1,1,1,1,1,1\n" * 2 + ",,,,,1\n" * 4 + "0,0,0,0,0,0\n")
    browser.open(page(saved("chains.phca", text), log))
    assert browser.ask(HEADLINE) == ["bad", "6 findings"]
    cards = browser.ask("every('.card').map((card) => card.querySelector('.cause').textContent)")
    assert len(cards) == 6 and "lamp.Loose since step 6" in cards[0], cards
    assert all(card.startswith("10.") and "90% within steps" in card for card in cards[1:]), cards
    browser.click("place(saying('.more', 'Show all 10 possible causes'))")
    assert browser.ask("every('.card')[1].querySelectorAll('.cause').length") == 10


def only_a_run_that_shows_health_is_green(browser):
    rigid = saved(
        "rigid.phca",
        "component C(out lit: bool) { holds lit; } observe lit: bool; part c = C(lit);",
    )
    lamp = saved("lamp.phca", LAMP + "command go: bool = false;")
    for model, name, cells, expected in [
        (lamp, "lit", "111", ["good", "No fault found"]),
        (lamp, "lit", "11000111", ["doubt", "Recovered from lamp.Loose"]),
        (lamp, "go", "000", ["doubt", "No readings"]),
        (rigid, "lit", "000", ["doubt", "The model cannot explain 3 of 3 rows"]),
        (rigid, "lit", "101", ["doubt", "The model cannot explain 1 of 3 rows"]),
    ]:
        browser.open(page(model, column(name, cells)))
        assert browser.ask(HEADLINE) == expected


def a_latent_fault_is_put_down_to_what_the_text_says(browser):
    text = """component Valve(probe: bool, out odd: bool) {
          start Good;
          mode Good { holds probe or not odd; holds not odd @ 0.9; goto Worn @ 0.001; }
          fault Worn { holds odd iff probe; }
        }
        command probe: bool = false; observe odd: bool; part valve = Valve(probe, odd);"""
    model = saved("valve.phca", text)
    for rows, why in [("0,0\n" * 1000, "alone"), ("0,0\n" * 105 + "1,1\n", "and weak evidence")]:
        log = saved("log.csv", "probe,odd\n" + rows)
        line = phca("track", model, log, "--report=last").partition("latent")[2]
        browser.open(page(model, log))
        assert browser.ask("words('.latent .cause')[0]").split() == line.split()
        said = " ".join(browser.ask("words('h1, #caveats li')"))
        assert f"1 latent fault is likely, by age {why}" in said, said


def a_wrong_first_guess_hides_no_symptom(browser):
    browser.open(page(CAMERA, EXAMPLES / "camera/broken-sensor.csv"))
    marked = "[0, 1, 2, 3, 4, 5, 6].filter((step) => signalAt(laneRow('volts').lane, step).isOff)"
    assert browser.ask(marked) == [2, 3, 4, 5, 6]
    assert "not blamed" in browser.ask("partAt(laneRow('camera').lane, 3).note")
    # What is left over is a broken camera, and no healthy plant.
    assert "healthy" not in browser.ask("words('#reasons')[0]")


def a_fault_behind_another_has_evidence(browser):
    text = (
        POWER
        + """var bus: bool; observe a: bool; observe b: bool; observe c: bool;
        component Gauge(actual: bool, out reading: bool) {
          start Working;
          mode Working { holds reading == actual; goto High @ 1e-6; }
          fault High { holds reading; }
        }
        command idle: Order = none;
        part breaker = Breaker(true, bus);
        part one = Gauge(bus, a); part two = Gauge(bus, b); part three = Gauge(bus, c);"""
    )
    log = saved("log.csv", "a,b,c,idle\n1,1,1,none\n0,0,0,none\n0,0,0,none\n1,0,0,none\n")
    model, chips = saved("gauges.phca", text), "words('.evidence .chip')"
    # A live page, like that of a long run, has no explanation to take it from.
    with Server(model, log) as server:
        server.reaches(4)
        browser.open(server.url)
        assert "a = true at step 3" in browser.ask(chips)
    browser.open(page(model, log))
    assert "a = true at step 3, expected false" in browser.ask(chips)
    assert browser.ask("every('.sent').length") == 0, "a default is drawn as a command"


def a_goal_gets_its_recovery(browser):
    model, log = EXAMPLES / "imu/imu.phca", EXAMPLES / "imu/stuck-until-reset.csv"
    browser.open(page(model, log))
    assert browser.ask("words('.recovery pre')") == [phca("recover", model, log).strip()]


def a_fault_changes_just_what_two_simulations_differ_in(browser):
    model = power_plant(buses=3, loads=4)
    for seed in range(3):
        options = ["--steps", "40", "--seed", f"{seed}", "--no-random-faults"]
        faulty = phca("simulate", model, *options, "--inject", f"breaker{seed}.Tripped@10")
        log = saved("log.csv", faulty)
        healthy = phca("simulate", model, "--commands", log, "--no-random-faults")
        rows = zip(*(csv.DictReader(io.StringIO(it)) for it in [faulty, healthy]), strict=True)
        differing = [sorted(name for name in a if a[name] != b[name]) for a, b in rows]
        browser.open(page(model, log))
        marked = browser.ask("""[...Array(40).keys()].map((step) =>
            run.signals.filter((it) => signalAt(it, step).isOff).map((it) => it.name).sort())""")
        assert marked == differing and len(marked[-1]) > 1, (seed, marked, differing)


def a_stuck_relay_darkens_only_its_own_bank(browser):
    log = ROOT / "../shared/adapt/run441.csv"
    if not log.exists():
        print("There is no ../shared/adapt, so its run is not checked.")
        return
    browser.open(page(ADAPT, log))
    assert browser.ask("words('h1')[0]") in [
        f"EY160_relay.StuckOpen ({it}%)" for it in [">99.9", 100]
    ]
    assert browser.ask("isInDiagram('.fault')") and not browser.ask("clashes()")
    after = browser.ask("boxes()")
    changed = {name for name, box in after.items() if box[0] == "changed"}
    assert {"INV1", "LGT400", "FAN415", "E161_sensor", "E165_sensor", "E167_sensor"} <= changed
    # Their bulbs have gone out, so they should no longer rise.
    assert {"TE500_sensor", "TE501_sensor", "TE502_sensor"} <= changed
    # The pump was switched off, so it lost nothing.
    spared = {"BAT1", "BAT2", "BAT3", "INV2", "E142_sensor", "E261_sensor", "PMP425"}
    assert spared <= set(after) - changed and len(changed) <= 23, changed
    browser.click("placeInLane('E165', 90)")
    before = browser.ask("boxes()")
    assert all(box[0] == "" for box in before.values()), before
    assert float(before["E165_sensor"][1]) > 100 > 7 > float(after["E165_sensor"][1])
    browser.click("place(saying('#sheets button', 'Around the faults'))")
    near = set(browser.ask("boxes()"))
    assert changed | {"EY160_relay", "CB162", "CB166", "EY170_relay"} <= near and "INV2" not in near


def numbers_are_plotted_with_their_range_or_bands(browser):
    dice = random.Random(1)
    levels = [round(dice.gauss(50 if step < 70_000 else 30, 1), 2) for step in range(100_000)]
    levels[12_345] = 61.5
    browser.open(page(saved("tank.phca", TANK), column("level", levels)))
    shapes = "[...laneRow('level').querySelectorAll('path')].map((it) => it.classList[0])"
    assert {"line", "range", "stray"} <= set(browser.ask(shapes))
    assert browser.ask("words('.scale')[0]") in ["61.5", "62"], "the spike is lost"
    browser.click("place('.evidence .chip')")
    for _ in range(7):
        browser.click("place('#zoom-in')")
    browser.hover("placeInLane('level', 70003)")
    tip = [f"level: {levels[70_003]:g}", "expected 47.2 to 52.8", "step 70003"]
    assert browser.ask("words('#tip > *')") == tip

    browser.open(page(CAMERA, EXAMPLES / "camera/broken-sensor.csv"))
    assert browser.ask("words('.band')") == ["zero", "nominal"]
    assert browser.ask("laneValue('volts')") == "0.1 · zero expected nominal"


def markup_stays_text(browser):
    markup = "</script><img src=x onerror=alert(1)><!--&amp;"
    text = CAMERA.read_text().replace("volts: Power", 'volts: Power from "<s>volts</s>"')
    rows = f"time,order,<s>volts</s>,{markup}\n" + f"{markup},turn_on,0,{markup}\n" * 3
    browser.open(page(saved("<u>.phca", text), saved("<s>.csv", rows)) + "#filter=<u>,volts")
    browser.hover("placeInLane('volts', 1)")
    assert browser.ask("every('img, u, s').length") == 0
    summary, evidence, notes, tip = browser.ask("words('#summary, .card pre, #notes, #tip')")
    assert "<s>.csv" in summary and "<u>.phca" in summary, summary
    assert markup in evidence, evidence
    assert "</script><img" in notes and "</script><img" in tip, (notes, tip)


CHECKS = [
    every_cause_has_its_probability,
    a_sure_finding_comes_before_vague_ones,
    only_a_run_that_shows_health_is_green,
    a_latent_fault_is_put_down_to_what_the_text_says,
    a_wrong_first_guess_hides_no_symptom,
    a_fault_behind_another_has_evidence,
    a_goal_gets_its_recovery,
    a_fault_changes_just_what_two_simulations_differ_in,
    a_stuck_relay_darkens_only_its_own_bank,
    numbers_are_plotted_with_their_range_or_bands,
    markup_stays_text,
]
