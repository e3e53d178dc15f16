"""`phca serve`, on a free port of this machine."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import time

from plants import CAMERA, EXAMPLES, LAMP, PHCA, TANK, column, phca, saved


class Server(contextlib.AbstractContextManager):
    def __init__(self, *arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [PHCA, "serve", *arguments, "--port", "0"]
        self.process = subprocess.Popen(command, text=True, **pipes)
        self.url = self.process.stdout.readline().split()[-1]
        assert self.url.startswith("http://127.0.0.1:")
        self.port = int(self.url.strip("/").rpartition(":")[2])

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def feed(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def get(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 30)) as client:
            client.request(method, path, headers=headers)
            response = client.getresponse()
            return response.status, response.read().decode()

    def metrics(self):
        lines = [line for line in self.get("/metrics")[1].splitlines() if line[0] != "#"]
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}

    def reaches(self, rows):
        deadline = time.monotonic() + 30
        while self.metrics()["phca_rows_total"] < rows:
            assert time.monotonic() < deadline, f"it did not take {rows} rows"
            time.sleep(0.05)
        return json.loads(self.get("/report.json")[1])


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def last_report(model, log, *options):
    return json.loads(phca("track", model, log, "--format=json", "--report=last", *options))


def the_page_follows_a_growing_file(browser):
    lines = (EXAMPLES / "camera/broken-sensor.csv").read_text().splitlines(keepends=True)
    log = saved("growing.csv", "".join(lines[:4]))
    os.utime(log, (time.time() - 7500,) * 2)
    with Server(CAMERA, log) as server:
        server.reaches(3)
        browser.open(server.url + "#filter=volts")
        browser.until("words('#pulse')[0] === 'Waiting · last row 2 h ago'")
        assert browser.ask("words('h1')[0]").startswith("battery.Low (65.2%)")
        # A line may be written in two pieces.
        rest = "".join(lines[4:])
        append(log, rest[:-4])
        assert server.reaches(6)["step"] == 5
        assert json.loads(server.get("/status.json")[1])["unfinished"]
        append(log, rest[-4:])
        assert server.reaches(7) == last_report(CAMERA, log)
        browser.until("words('h1')[0] === 'sensor.Broken (99.5%)'")
        assert browser.ask("words('#pulse')[0]").startswith("Live · last row")
        assert browser.ask("[view.step, words('#signals .name')]") == [6, ["volts"]]
        assert browser.ask("laneValue('volts')") == "0.1 · zero expected nominal"
        metrics = server.metrics()
        broken = metrics['phca_fault_probability{fault="sensor.Broken",part="sensor"}']
        assert abs(broken - 0.995) < 0.001 and metrics["phca_last_row_age_seconds"] < 60
        assert metrics["phca_unread_bytes"] == 0
        assert metrics['phca_fault_probability{fault="battery.Low",part="battery"}'] < 0.001
        log.write_text("")
        assert server.process.wait(30) == 2 and "cut short" in server.process.stderr.read()
    browser.until("words('#pulse')[0].includes('out of date')")


def it_is_read_only_and_knows_its_own_names(browser):
    with Server(saved("lamp.phca", LAMP), "-", "--allow-host", "rig.example") as server:
        assert server.get("/report.json")[0] == 503
        assert not any("probability" in name for name in server.metrics())
        browser.open(server.url)
        assert browser.ask("words('h1')") == ["No rows yet"]
        for path in ["/", "/page.json", "/status.json", "/report.json", "/metrics"]:
            assert server.get(path, Host="other.example")[0] == 403
            assert server.get(path, "POST")[0] == 405
        assert server.get(server.url, Host="other.example")[0] == 403
        for host in [f"localhost:{server.port}", "rig.example"]:
            assert server.get("/", Host=host)[0] == 200
        assert server.get("/lamp.phca")[0] == 404
        server.feed("lit\n1\n1\n0\n")
        server.process.stdin.close()
        browser.until("words('#pulse')[0].startsWith('The input has ended') && run.rows === 3")
        assert browser.ask("boxes().lamp") == ["fault", "Loose", "false"]


def names_stay_text_on_the_page_and_in_the_metrics(browser):
    name = '<img src=x> "a\\b"}'
    text = LAMP.replace("part lamp", f"part `{name}`") + f"goal `{name} on` = lit;"
    with Server(saved("odd.phca", text), saved("odd.csv", "lit\n1\n0\n")) as server:
        server.reaches(2)
        fault, part = json.dumps(f"{name}.Loose"), json.dumps(name)
        assert server.metrics()[f"phca_fault_probability{{fault={fault},part={part}}}"] == 1
        browser.open(server.url)
        assert browser.ask("[words('h1')[0], every('img').length]") == [f"{name}.Loose (100%)", 0]
        assert "error" not in browser.ask("words('.recovery pre')[0]")


def a_stalled_client_delays_nothing_and_old_rows_are_forgotten(_):
    with Server(saved("tank.phca", TANK), "-", "--history", "100") as server:
        with socket.create_connection(("127.0.0.1", server.port)) as stalled:
            stalled.sendall(b"GET / HTTP/1.1\r\nHost: local")
            rows = (f"{step / 2},{50 if step < 30 else 30}\n" for step in range(20_000))
            server.feed("time,level\n" + "".join(rows))
            assert server.reaches(20_000)["findings"][0]["faults"][0]["since"] == 30
        page = json.loads(server.get("/page.json")[1])
        assert (page["first"], len(page["signals"][0]["plot"]["values"])) == (19_900, 100)
        assert page["old_times"]["30"] == "15.0" and len(page["probabilities"]["steps"]) <= 101


def a_long_file_is_not_called_live_until_it_is_read(browser):
    with Server(
        saved("lamp.phca", LAMP), saved("long.csv", "lit\n" + "1\n" * 10_000_000)
    ) as server:
        browser.open(server.url)
        browser.until("words('#pulse')[0].startsWith('Catching up')")
        assert server.metrics()["phca_unread_bytes"] > 0


def silence_gets_a_provisional_report(_):
    text = "period 0.1 s;" + LAMP.replace("lit: bool;", "lit: bool hold 0.2 s else false;")
    model = saved("radio.phca", text.replace("bool hold", "bool bands [5] hold"))
    os.mkfifo(path := model.with_name("pipe"))
    with Server(model, path) as server, path.open("w", buffering=1) as pipe:
        pipe.write("time,lit\n0,9\n0.1,9\n0.2,9\n")
        deadline = time.monotonic() + 30
        while not server.reaches(2)["findings"]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert server.reaches(2)["provisional"] and server.metrics()["phca_provisional"] == 1
        assert "lamp.Loose" in json.loads(server.get("/page.json")[1])["headline"]["text"]


def it_shares_its_checkpoints_with_track(_):
    log = column("volts", [0, 0, 0])
    state = log.with_name("run.state")
    options = ["--checkpoint", state, "--resume", state]
    last_report(CAMERA, log, *options)
    append(log, "3,9\n4,9\n")
    with Server(CAMERA, log, *options) as server:
        assert server.reaches(5) == last_report(CAMERA, log)
        assert json.loads(server.get("/page.json")[1])["first"] == 3
        server.process.terminate()
        assert server.process.wait(30) == -signal.SIGTERM
    rest = saved("rest.csv", "time,volts\n5,0\n")
    append(log, "5,0\n")
    assert last_report(CAMERA, rest, "--resume", state) == last_report(CAMERA, log)


CHECKS = [
    the_page_follows_a_growing_file,
    it_is_read_only_and_knows_its_own_names,
    names_stay_text_on_the_page_and_in_the_metrics,
    a_stalled_client_delays_nothing_and_old_rows_are_forgotten,
    a_long_file_is_not_called_live_until_it_is_read,
    silence_gets_a_provisional_report,
    it_shares_its_checkpoints_with_track,
]
