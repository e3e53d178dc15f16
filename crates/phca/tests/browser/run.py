"""Opens reports and drawings in headless Chromium, and checks what they show."""

import html
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[3]
PHCA = os.environ.get("PHCA", ROOT / "target/debug/phca")
CAMERA = ROOT / "examples/camera/camera.phca"
ADAPT = ROOT / "examples/adapt/adapt.phca"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1200",
    "--dump-dom",
]


def phca(*arguments):
    return subprocess.run([PHCA, *arguments], check=True, capture_output=True, text=True).stdout


def evaluate(page, expression):
    """The value of a JavaScript expression once a page has loaded, with no error on the way."""
    listener = "<script>var errors = []; onerror = (message) => errors.push(message)</script>"
    script = f"""<script>{(HERE / "checks.js").read_text()}
        document.documentElement.textContent = JSON.stringify([{expression}, errors]);</script>"""
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "page.html")
        path.write_text(page.replace("<body>", "<body>" + listener, 1) + script, encoding="utf-8")
        command = ["chromium", *FLAGS, *sandbox, f"--user-data-dir={folder}/user", path.as_uri()]
        dom = subprocess.run(command, check=True, capture_output=True, timeout=300).stdout.decode()
    found = re.search(r"<html[^>]*>(\[.*\])</html>", dom, re.DOTALL)
    assert found, f"the script did not finish: {expression}"
    value, errors = json.loads(html.unescape(found[1]))
    assert not errors, errors
    return value


def choosing_a_moment_marks_the_diagram():
    page = phca("report", CAMERA, ROOT / "examples/camera/broken-sensor.csv")
    headline, early, late, clashes = evaluate(
        page, "[words('headline'), click(1), click(6), clashes()]"
    )
    assert headline == "sensor.Broken"
    assert early["camera"][:3] == ["", "Off", "turn_on"], early
    assert late["camera"][1] == "On.Processing.Valid", late
    assert late["sensor"] == ["faulty", "Broken", "zero"], late
    assert not clashes, clashes


def markup_stays_text():
    markup = "</script><img src=x onerror=errors.push(1)><!--&amp;"
    with tempfile.TemporaryDirectory() as folder:
        model, log = Path(folder, "<u>.phca"), Path(folder, "<s>.csv")
        text = CAMERA.read_text().replace("volts: Power", 'volts: Power from "<b>volts</b>"')
        model.write_text(text)
        log.write_text(f"time,order,<b>volts</b>,{markup}\n" + f"{markup},turn_on,0,{markup}\n" * 3)
        page = phca("report", model, log)
    added, summary, evidence, notes = evaluate(
        page,
        """[document.querySelectorAll('img, u, s, b:not(#moment)').length,
            words('summary'), words('evidence'), words('notes')]""",
    )
    assert added == 0
    assert "<s>.csv" in summary and "<u>.phca" in summary, summary
    assert markup in evidence, evidence
    assert "</script><img" in notes, notes


def a_stuck_relay_shows_with_its_dark_downstream():
    log = ROOT / "../shared/adapt/run441.csv"
    if not log.exists():
        print("There is no ../shared/adapt, so its run is not checked.")
        return
    first, before, after, clashes = evaluate(
        phca("report", ADAPT, log), "[data.parts[0].name, click(90), click(170), clashes()]"
    )
    assert first == "EY160_relay"
    assert after["EY160_relay"][:2] == ["faulty", "StuckOpen"], after
    for sensor in ["E161_sensor", "E165_sensor"]:
        assert before[sensor][:2] == ["", "Working"] and float(before[sensor][2]) > 20, before
        assert after[sensor][:2] == ["downstream", "Working"] and float(after[sensor][2]) < 7, after
    assert not clashes, clashes


def no_text_overlaps_in_a_drawing():
    drawings = [phca("draw", model) for model in sorted(ROOT.glob("examples/*/*.phca"))]
    drawings.append(phca("draw", CAMERA, "--decomposition", "--horizon", "3"))
    count, clashes = evaluate(
        '<!doctype html><meta charset="utf-8"><body>' + "".join(drawings),
        "[document.querySelectorAll('svg').length, clashes()]",
    )
    assert count == len(drawings) > 5
    assert not clashes, clashes


if __name__ == "__main__":
    for check in [
        choosing_a_moment_marks_the_diagram,
        markup_stays_text,
        a_stuck_relay_shows_with_its_dark_downstream,
        no_text_overlaps_in_a_drawing,
    ]:
        check()
        print("ok:", check.__name__.replace("_", " "))
