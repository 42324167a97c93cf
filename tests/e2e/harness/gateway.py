"""The program under test."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

from .util import ROOT, unique, wait_until

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: |-CRITICAL ")

# A sanitizer's memory and threads are not the product's.
SANITIZED = os.environ.get("SALTGATE_BUILD", "build").endswith("san")
if SANITIZED:
    # GLib's own allocator would hide blocks from it.
    os.environ["G_SLICE"] = "always-malloc"


def program(name="saltgate"):
    """The path of a built program, in $SALTGATE_BUILD [build]."""
    return ROOT / os.environ.get("SALTGATE_BUILD", "build") / name


def assert_no_report(output):
    __tracebackhide__ = True
    assert not SANITIZER_REPORT.search(output), f"a sanitizer or GLib reported a fault:\n{output}"


def saltgate(*args, code=0, env=None, timeout=120, **options):
    """Runs a command and returns its CompletedProcess, in text.

    The test fails unless it exits with `code`; None allows any. `env` adds to the environment.
    """
    __tracebackhide__ = True
    result = subprocess.run(
        [program(), *map(str, args)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=timeout,
        check=False,
        **options,
    )
    assert_no_report(result.stderr)
    assert code in (None, result.returncode), (
        f"saltgate {args} exited {result.returncode}, not {code}:\n{result.stdout}{result.stderr}"
    )
    return result


class Gateway:
    """A configuration in a folder of its own, and the daemon that runs it.

    `text` holds the links, profiles and devices. `gateway` and `hbase` add keys to those sections;
    None takes one out. It has `.config`, `.directory`, `.spool_dir`, `.socket`, `.name`, `.table`
    and, once started, `.process`.
    """

    def __init__(self, text="", gateway=None, hbase=None):
        # Not pytest's tmp_path, which can be too long for a socket.
        self.directory = Path(tempfile.mkdtemp(prefix="sg-"))
        self.config = self.directory / "saltgate.conf"
        self.spool_dir = self.directory / "spool"
        self.socket = self.directory / "control.sock"
        self.process, self._text = None, ""
        self._log = self.directory / "log"
        self._log.touch()
        self._sections = {
            "gateway": {
                "name": unique("gw-"),
                "spool_dir": self.spool_dir,
                "socket": self.socket,
                "clock_wait": "0s",
            },
            "hbase": {},
        }
        self.configure(text, gateway, hbase)

    def configure(self, text=None, gateway=None, hbase=None):
        """Rewrites the file; what is not given stays."""
        if text is not None:
            self._text = textwrap.dedent(text)
        self._sections["gateway"] |= gateway or {}
        self._sections["hbase"] |= hbase or {}
        self.name = self._sections["gateway"]["name"]
        self.table = self._sections["hbase"].get("table")
        lines = []
        for section, keys in self._sections.items():
            lines += [f"[{section}]", *(f"{k} = {v}" for k, v in keys.items() if v is not None), ""]
        self.config.write_text("\n".join([*lines, self._text, ""]), encoding="utf-8")

    def start(self, wait=True, env=None, prefix=(), executable=None):
        """Starts the daemon, under the command `prefix` if any, and waits for its socket."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*prefix, executable or program(), "-c", self.config, "run"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | (env or {}),
            )
        if wait:
            wait_until(self._answers, "the control socket", interval=0.02)
        return self

    def _answers(self):
        assert self.process.poll() is None, f"exited {self.process.returncode}:\n{self.log()}"
        try:
            return self.ask("health")
        except OSError:
            return False

    def stop(self):
        """SIGTERM; the daemon must exit 0."""
        self.process.terminate()
        code = self.process.wait(60)
        self.process = None
        assert code == 0, f"exited {code}:\n{self.log()}"

    def kill(self):
        self.process.kill()
        self.process.wait(60)
        self.process = None

    def ask(self, request):
        """The control socket's reply, as text."""
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(60)
            client.connect(str(self.socket))
            client.sendall(f"{request}\n".encode())
            with client.makefile(encoding="utf-8") as reply:
                return reply.read()

    def status(self):
        """The `status` reply. Each call also checks that the counts of readings add up."""
        status = json.loads(self.ask("status"))
        n = status["readings"]
        accounted = n["stored"] + n["queued"] + n["dropped"] + n["rejected"]
        assert n["acquired"] + n["recovered"] == accounted, n
        return status

    def device(self, device_id):
        """A device's entry in `status`, or an empty dict."""
        return next((d for d in self.status()["devices"] if d["id"] == device_id), {})

    def wait_stored(self, count, timeout=60):
        """Waits until `count` readings have been stored since the start."""
        wait_until(lambda: self.status()["readings"]["stored"] >= count, f"{count} rows", timeout)

    def run(self, *args, **options):
        """saltgate() with this configuration."""
        __tracebackhide__ = True
        return saltgate("-c", self.config, *args, **options)

    def memory_kib(self, field="VmRSS"):
        """A field of the daemon's /proc status, such as VmHWM or RssAnon."""
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", text)[1])

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def log(self):
        """What the daemon has printed, over all its starts."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def close(self):
        """Ends the daemon, and fails on a crash or a sanitizer's report."""
        code = self.process.poll() if self.process else None
        if self.process and code is None:
            self.process.kill()
            self.process.wait(60)
        log = self.log()
        shutil.rmtree(self.directory)
        print(f"--- log of {self.name} ---\n{log[-20000:]}")
        assert_no_report(log)
        assert code not in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGTRAP), log
