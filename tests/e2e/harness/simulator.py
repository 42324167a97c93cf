"""saltgate-sim, and the values that it serves, computed as docs/simulator.md gives them."""

import subprocess
import tempfile
import zlib
from decimal import Decimal
from pathlib import Path

from .gateway import assert_no_report, program
from .util import ROOT, free_port, wait_until


def temperature(device, point, ms):
    """What a point with the unit °C reads at that time."""
    seed = zlib.crc32(f"{device}/{point}".encode())
    half = 600 + seed % 600
    phase = (ms // 1000 + seed) % (2 * half)
    return Decimal(180 + 80 * abs(phase - half) // half + phase % 3 - 1) / 10


def plant(*options):
    """The links, profiles and devices of a generated plant."""
    command = [program("saltgate-sim"), "--print-config", *map(str, options)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def reference_site(broker):
    """The links, profiles and devices of conf/reference-site.conf, on free ports."""
    text = (ROOT / "conf/reference-site.conf").read_text()
    text = text[text.index("[profile") :]
    for port, free in ("1883", broker.port), ("15020", free_port()), ("15021", free_port()):
        text = text.replace(f":{port}\n", f":{free}\n")
    return text


class Simulator:
    """Plays the devices of a configuration file, for as long as the `with` lasts."""

    def __init__(self, config, *options):
        self._command = [program("saltgate-sim"), "-c", config, *options]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(self._command, stderr=self._log)

        def ready():
            assert self.process.poll() is None, self.log()
            return "simulating" in self.log()

        wait_until(ready, "the simulator")
        return self

    def log(self):
        return Path(self._log.name).read_text()

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()
        assert_no_report(self.log())
        self._log.close()
