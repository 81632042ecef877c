"""Headless browsers for pages on disk. They are told to make no connection of their own."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

FLAGS = [
    *("headless", "disable-gpu", "disable-dev-shm-usage", "mute-audio", "no-first-run", "window-size=1100,900"),
    *("disable-background-networking", "disable-component-update", "disable-sync", "disable-quic"),
    "host-resolver-rules=MAP * ~NOTFOUND",
]
PREFERENCES = {
    "marionette.port": 0,  # any that is free
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "media.volume_scale": "0.0",
    "browser.download.folderList": 2,  # the folder that is named
    "browser.download.alwaysOpenPanel": False,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
AXE = Path(__file__).parents[1] / ".venv" / "node_modules" / "axe-core" / "axe.min.js"


def give_up(reason):
    end = pytest.fail if os.environ.get("CSI_REQUIRE_BROWSER") else pytest.skip
    end(f"{reason} On Debian, `make browser` installs what is needed.")


def wait(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "It did not happen in time."
        time.sleep(0.05)
    return result


def accessibility_faults(driver):
    """What axe-core finds in the open page, by all its usual rules."""
    if not AXE.exists():
        give_up("axe-core is not installed.")
    driver.execute_script(AXE.read_text())
    found = driver.execute_async_script("axe.run({resultTypes: ['violations']}).then(arguments[0])")
    return [(each["id"], each["impact"], each["nodes"][0]["html"][:200]) for each in found["violations"]]


@contextmanager
def chromium(downloads):
    program = next(filter(None, map(shutil.which, ["google-chrome", "chromium", "chromium-browser"])), None)
    if not (program and shutil.which("chromedriver")):
        give_up("Chromium and chromedriver are not both on PATH.")

    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS + ["no-sandbox"] * (os.geteuid() == 0):  # as root it does not start with one
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # With the driver's path given, Selenium does not look for one on the network.
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Marionette:
    """Firefox's own protocol, which needs no driver, under the few names of Selenium's that the tests use."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **given):
        message = json.dumps([0, 0, f"WebDriver:{command}", given]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def get(self, url):
        self.call("Navigate", url=url)

    def refresh(self):
        self.call("Refresh")

    def execute_script(self, script, *arguments):
        return self.call("ExecuteScript", script=script, args=arguments)

    def execute(self, _, actions):
        self.call("PerformActions", **actions)


@contextmanager
def firefox(downloads, profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        give_up("Firefox is not on PATH.")
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank"]
    environment = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = int(wait(lambda: told.exists() and told.read_text()))
            with socket.create_connection(("127.0.0.1", port), 300) as connection, connection.makefile("rwb") as stream:
                driver = Marionette(stream)
                driver.call("NewSession")
                driver.call("SetWindowRect", width=1280, height=900)
                yield driver
        finally:
            process.terminate()
