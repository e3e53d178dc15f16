"""The page by mouse and keyboard, on a telephone, in the dark and on paper."""

import functools
import re

from plants import ADAPT, CAMERA, EXAMPLES, page, phca, power_plant, saved

VIEW = "[view.step, view.from, view.to, words('.lane .name'), view.sheet]"


@functools.cache
def adapt():
    return page(ADAPT, EXAMPLES / "adapt/relay-stuck.csv")


def choosing_a_moment_marks_the_diagram(browser):
    browser.open(page(CAMERA, EXAMPLES / "camera/broken-sensor.csv"))
    browser.click("placeInLane('camera', 1)")
    assert browser.ask("boxes().camera")[:3] == ["", "Off", "turn_on"]
    browser.click("placeInLane('image', 3)")
    assert browser.ask("boxes().battery") == ["withdrawn", "Low"]
    browser.click("placeInLane('volts', 6)")
    assert browser.ask("boxes().camera")[1] == "On.Processing.Valid"
    assert browser.ask("boxes().sensor") == ["fault", "Broken", "zero"]
    assert not browser.ask("clashes()")


def the_slider_lines_up_with_the_axis(browser):
    for width in [1400, 400]:
        browser.open(adapt(), width=width)
        for step in [0, 20, 60]:
            tick = f"every('.tick').find((it) => parseInt(it.textContent) === {step})"
            browser.click(f"[place({tick}, 0)[0], place('#step')[1]]")
            assert browser.ask("view.step") == step
            assert abs(browser.ask(f"place('.cursor')[0] - place({tick}, 0)[0]")) < 1


def the_address_holds_the_view_and_zoom_keeps_the_fault(browser):
    browser.open(adapt())
    since = browser.ask("run.problems[0].causes[0].faults[0].since")
    for _ in range(3):
        browser.click("place('#zoom-in')")
        assert browser.ask(f"view.from <= {since} && {since} < view.to")
    browser.click("place(saying('#sheets button', 'Around the faults'))")
    browser.click("place('#filter')")
    browser.press(*"inv1")
    browser.until("location.hash.includes('inv1')")
    address, view = browser.ask(f"[location.href, {VIEW}]")
    assert view[2] - view[1] == 8
    browser.open(address)
    assert browser.ask(VIEW) == view
    browser.open(adapt() + "#step=99999&from=x&to=-1&sheet=length")
    assert browser.ask("[view.step, view.to - view.from, view.sheet]") == [79, 80, "0"]


def the_filter_finds_a_parts_signals_and_its_box(browser):
    browser.open(adapt(), width=400, height=800)
    browser.click("place('#filter')")
    browser.press(*"  inv2 ")
    assert sorted(browser.ask("words('.lane .name')")) == ["E265", "INV2", "ST265"]
    assert browser.ask("boxes().INV2[0]") == " match" and browser.ask("isInDiagram('.match')")
    # Evidence shows its lane, although the filter hid it.
    name = browser.ask("words('.evidence b')[0].split(' ')[0]")
    browser.click("place('.evidence .chip')")
    assert browser.ask(f"isOnScreen(laneRow('{name}')) && laneRow('{name}').matches(':focus')")
    assert "expected" in browser.ask(f"laneValue('{name}')")


def a_keyboard_and_a_screen_reader_reach_everything(browser):
    browser.open(adapt())
    browser.press("Tab", "Enter")
    assert browser.ask("document.activeElement.matches('#modes .is-fault')")
    browser.ask("byId('zoom-all').focus()")
    browser.press("Tab", "Home", "ArrowRight", "ArrowRight", "+")
    assert browser.ask("[view.step, view.to, byId('step').ariaValueText.slice(0, 6)]") == [
        2,
        27,
        "step 2",
    ]
    browser.press("End", "Tab", "Enter")
    assert browser.ask("[view.step, document.activeElement.ariaExpanded]") == [79, "true"]
    assert browser.ask("every('#signals .lane').length === run.signals.length")
    nodes = browser.send("Accessibility.getFullAXTree")["nodes"]
    nodes = [(it["role"]["value"], it["name"]["value"]) for it in nodes if not it["ignored"]]
    controls = ["button", "slider", "searchbox", "heading"]
    assert all(name for role, name in nodes if role in controls)
    assert any(role == "button" and "StuckOpen, fault" in name for role, name in nodes)
    assert any(role == "StaticText" and name.startswith("changed by") for role, name in nodes)


def it_fits_a_telephone_the_dark_and_paper(browser):
    for width, scheme in [(1400, "light"), (400, "dark")]:
        browser.open(adapt(), width=width, height=800, scheme=scheme)
        assert browser.ask("[overflowing(), faint(), isInDiagram('.fault')]") == [[], [], True]
    colour = "getComputedStyle(document.body).backgroundColor"
    assert browser.ask(colour) == "rgb(18, 22, 28)"
    assert len(re.findall(rb"/Type /Page\b", browser.pdf())) <= 3
    browser.open(adapt(), width=700, height=500, scheme="dark")
    browser.ask("dispatchEvent(new Event('beforeprint'))")
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    browser.send("Emulation.setEmulatedMedia", media="print", features=dark)
    assert browser.ask(f"[overflowing(), {colour}]") == [[], "rgb(255, 255, 255)"]
    assert browser.ask(
        "isInDiagram('svg') && every('.lane').every((it) => it.querySelector('svg'))"
    )


def a_thousand_parts_open_on_an_overview(browser):
    model = power_plant(buses=32, loads=10)
    options = ["--steps", "12", "--no-random-faults", "--inject", "breaker20.Tripped@5"]
    browser.open(page(model, saved("log.csv", phca("simulate", model, *options))))
    assert browser.ask("every('#canvas [data-sheet]').length") == 32
    assert browser.ask("isInDiagram('svg')") and not browser.ask("clashes()")
    browser.click("place('#canvas .fault')")
    boxes = browser.ask("boxes()")
    assert len(boxes) == 32 and boxes["breaker20"][:2] == ["fault", "Tripped"], boxes
    browser.click("place(saying('.more', 'Show all 1,024 parts'))")
    assert browser.ask("every('#modes .lane').length") == 1024
    assert browser.ask("every('#modes svg').length") < 200, "lanes out of sight are drawn"
    browser.click("place('#filter')")
    browser.press(*"heater7_3")
    assert browser.ask("boxes().heater7_3[0]") == " match"


CHECKS = [
    choosing_a_moment_marks_the_diagram,
    the_slider_lines_up_with_the_axis,
    the_address_holds_the_view_and_zoom_keeps_the_fault,
    the_filter_finds_a_parts_signals_and_its_box,
    a_keyboard_and_a_screen_reader_reach_everything,
    it_fits_a_telephone_the_dark_and_paper,
    a_thousand_parts_open_on_an_overview,
]
