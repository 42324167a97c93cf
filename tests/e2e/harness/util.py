"""Waiting, names, ports and child processes."""

import random
import re
import secrets
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def wait_until(condition, what="the condition", timeout=60, interval=0.1):
    """Returns the first true result of condition(), or fails the test after `timeout` seconds."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}; last result: {result!r}")
        time.sleep(interval)
    return result


def unique(stem):
    """A name that no other test or run uses, such as a device id in a shared table."""
    return f"{stem}{secrets.token_hex(4)}"


def _sockets():
    return "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))


def listening(port):
    """Whether something listens on the TCP port. It is not connected to."""
    return re.search(rf":{port:04X} 0+:0000 0A ", _sockets()) is not None


def free_port():
    """An unused port below the ephemeral range, so it stays free while its server restarts."""
    used = _sockets()
    while f":{(port := random.SystemRandom().randrange(10000, 32000)):04X} " in used:
        pass
    return port


class Server:
    """A child process that listens on self.port. It can be stopped and started again."""

    def __init__(self, command, port, log):
        self.command, self.port, self.log_path = [str(part) for part in command], port, Path(log)
        self.address = f"127.0.0.1:{port}"
        self.process = None

    def start(self):
        """Returns once the port is open."""
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

        def ready():
            assert self.process.poll() is None, f"{self.command[0]} ended:\n{self.log()}"
            return listening(self.port)

        wait_until(ready, f"{self.command[0]} to listen", timeout=180)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait(60)

    def log(self):
        return self.log_path.read_text(errors="replace")
