"""A real server and a real Chromium, for browser tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch_chromium(playwright):
    # No name but loopback resolves, so a peer's page cannot send its telemetry.
    only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    return playwright.chromium.launch(
        executable_path=chromium_path(), args=["--disable-gpu", "--disable-quic", only_here]
    )


class Server:
    """`command` is given the port, and defaults to "promptreg ui"."""

    def __init__(self, workspace, command=None, cwd=None, env=None, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(workspace).parent / f"server-{self.port}.log"
        self._command = (
            command(self.port)
            if command
            else [sys.executable, "-m", "promptreg", "ui", "--no-browser", "--port", str(self.port)]
        )
        self._options = {
            "cwd": cwd,
            "env": os.environ | {"PROMPTREG_WORKSPACE": str(workspace)} | (env or {}),
        }

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, stdin=subprocess.DEVNULL, **self._options
            )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                direct.open(f"{self.url}/_stcore/health", timeout=5).close()
                return self
            except OSError:
                time.sleep(0.1)
        self.kill()
        raise AssertionError(f"The server did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
