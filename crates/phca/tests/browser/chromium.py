"""Drives one headless Chromium through its DevTools pipe, with a real mouse and keyboard."""

import base64
import json
import os
import select
import subprocess
import tempfile
import time
from pathlib import Path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}
PATIENCE = 120


class Browser:
    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = ["chromium", *FLAGS, *sandbox, f"--user-data-dir={self.folder.name}/user"]
        # Chromium reads commands from descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(shell + command, stdin=pipe, stdout=pipe, bufsize=0)
        self.pending, self.count, self.session, self.errors = bytearray(), 0, None, []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        attached = self.send("Target.attachToTarget", targetId=target, flatten=True)
        self.session = attached["sessionId"]
        for domain in ["Runtime", "Page", "Log"]:
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)
        checks = Path(__file__).with_name("checks.js").read_text()
        self.send("Page.addScriptToEvaluateOnNewDocument", source=checks)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self.folder.cleanup()

    def receive(self):
        while (end := self.pending.find(0)) < 0:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has quit"
            self.pending += chunk
        message = json.loads(self.pending[:end])
        del self.pending[: end + 1]
        if message.get("method") == "Runtime.exceptionThrown":
            self.errors.append(message["params"]["exceptionDetails"])
        # A live page goes on asking a server that has stopped.
        if (
            message.get("method") == "Log.entryAdded"
            and message["params"]["entry"]["source"] != "network"
        ):
            self.errors.append(message["params"]["entry"])
        return message

    def send(self, method, **params):
        self.count += 1
        message = {"id": self.count, "method": method, "params": params}
        if self.session:
            message["sessionId"] = self.session
        os.write(self.process.stdin.fileno(), json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        assert "error" not in answer, (method, answer)
        return answer["result"]

    def open(self, url, width=1400, height=1000, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        scheme = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("Emulation.setEmulatedMedia", media="", features=scheme)
        # A change of the fragment alone would load nothing.
        for address in ["about:blank", url]:
            self.send("Page.navigate", url=address)
            while self.receive().get("method") != "Page.loadEventFired":
                pass

    def ask(self, expression):
        """An expression's value, once the page has drawn all that it was going to."""
        script = f"settled().then(() => ({expression}))"
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, (expression, answer["exceptionDetails"])
        assert not self.errors, self.errors
        return answer["result"].get("value")

    def until(self, expression):
        deadline = time.monotonic() + PATIENCE / 4
        while not self.ask(expression):
            assert time.monotonic() < deadline, f"never true: {expression}"
            time.sleep(0.05)

    def hover(self, place):
        """Moves the mouse to the `[x, y]` that an expression gives."""
        x, y = self.ask(place)
        self.ask("0")
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        return x, y

    def click(self, place):
        x, y = self.hover(place)
        for kind in ["mousePressed", "mouseReleased"]:
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self):
        self.ask("0")
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def pdf(self):
        paper = {"paperWidth": 8.27, "paperHeight": 11.69}
        return base64.b64decode(self.send("Page.printToPDF", **paper)["data"])
