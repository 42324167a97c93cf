"""A minimal Debian 12 in a folder, which can be booted with systemd as its PID 1. Needs root."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from .util import unique, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "saltgate"
ENTER = Path(__file__).with_name("enter-root")
UNSHARE = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"]
APT_INSTALL = "apt-get -qq -y --no-install-recommends install"


def need_privileges():
    """Skips the test where namespaces cannot be made."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to make a Debian root and its namespaces")
    trial = subprocess.run([*UNSHARE, "--mount-proc", "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"cannot make namespaces here: {trial.stderr}")


def minimal_debian():
    """The folder of an untouched `debootstrap --variant=minbase`, made once and cached."""
    base = CACHE / "debian-12"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "debian-12.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not base.exists():
            part = CACHE / unique("debian-12.part-")
            command = ["unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", part]
            subprocess.run(command, check=True)
            part.rename(base)
    return base


def _own_cgroup():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    mount = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if not mount or not os.access(mount, os.W_OK):
        pytest.skip("systemd needs a writable cgroup2 hierarchy")
    return Path(mount + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())


class DebianRoot:
    """A fresh copy of the minimal root at `path`. It shares this machine's network."""

    def __init__(self, path):
        need_privileges()
        self.path, self._init = path, None
        subprocess.run(["cp", "-a", minimal_debian(), path], check=True)
        for name in ("hosts", "resolv.conf"):
            shutil.copyfile(f"/etc/{name}", path / "etc" / name)
        self.run("apt-get -qq update")

    def run(self, script, code=0):
        """Runs a shell script inside and returns its output; it must exit with `code`."""
        __tracebackhide__ = True
        if self._init:
            enter = ["nsenter", f"--target={self._init}", "--mount", "--pid", "--uts", "--cgroup"]
            enter += ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8"]
        else:
            enter = [*UNSHARE, ENTER, self.path, ""]
        result = subprocess.run(
            [*enter, "sh", "-ec", script], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert code in (None, result.returncode), (
            f"{script} exited {result.returncode}:\n{result.stdout[-6000:]}{result.stderr[-6000:]}"
        )
        return result.stdout.strip()

    def write(self, name, text):
        path = self.path / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    @contextlib.contextmanager
    def booted(self, serial_port=""):
        """Runs systemd inside; the terminal `serial_port` appears there as /dev/ttyUSB0."""
        self.run("systemctl mask timers.target")
        self.cgroup = _own_cgroup() / unique("saltgate-test-")
        self.cgroup.mkdir()
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.cgroup]
        init = ["/lib/systemd/systemd", "--unit=basic.target"]
        outer = subprocess.Popen(
            [*join, *UNSHARE, ENTER, self.path, serial_port, *init], stdin=subprocess.DEVNULL
        )
        try:
            scope = self.cgroup / "init.scope/cgroup.procs"
            wait_until(lambda: scope.exists() and scope.read_text(), "systemd to start")
            self._init = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
            wait_until(lambda: self.unit("basic.target", "ActiveState") == "active", "the boot")
            yield self
        finally:
            if self._init:
                print(self.run("journalctl --no-pager --lines 60", code=None))
            os.kill(self._init or outer.pid, signal.SIGKILL)
            outer.wait()
            self._init = None
            events = self.cgroup / "cgroup.events"
            wait_until(lambda: "populated 0" in events.read_text(), "its processes to end")
            for folder, _, _ in os.walk(self.cgroup, topdown=False):
                os.rmdir(folder)

    def unit(self, name, field):
        """One property of a unit, from `systemctl show`."""
        return self.run(f"systemctl show --value --property={field} {name}", code=None)

    def remove(self):
        shutil.rmtree(self.path)
