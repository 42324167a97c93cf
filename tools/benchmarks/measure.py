"""What a process costs, and on which machine."""

import ctypes
import os
import platform
import re
import time
from pathlib import Path

from harness import Gateway


def pid_of(gateway: Gateway) -> int:
    assert gateway.process, "the gateway does not run"
    return int(gateway.process.pid)


def cpu_seconds(pid: int) -> float:
    """The process's CPU clock: user and kernel time of all its threads, past ones too."""
    clock = ctypes.c_int()
    if failure := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(failure, os.strerror(failure))
    return time.clock_gettime(clock.value)


def proc_field(path: str, name: str) -> str:
    """The value of the line "name: value" in a file of /proc, or nothing."""
    found = re.search(rf"^{name}\s*:\s*(.*)", Path(path).read_text(), re.MULTILINE)
    return found[1] if found else ""


def _status_bytes(pid: int, name: str) -> int:
    return int(proc_field(f"/proc/{pid}/status", name).split()[0]) * 1024


def anonymous_bytes(pid: int) -> int:
    """What is resident now and is the process's alone: no page of a library counts."""
    return _status_bytes(pid, "RssAnon")


def peak_bytes(pid: int) -> int:
    """The most memory that the process has had resident, library pages included."""
    return _status_bytes(pid, "VmHWM")


def machine() -> str:
    cpu = proc_field("/proc/cpuinfo", "model name") or platform.machine()
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (
        f"{os.cpu_count()} cores of {cpu}, {system}, Linux {platform.release()}; "
        f"load {os.getloadavg()[0]:.1f} at the start"
    )
