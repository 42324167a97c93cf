"""Backlogs of the reference site: ten devices of six zones, read each second."""

import functools
import json
import subprocess
import time

from harness import Gateway, program

from .lab import Lab, say

WARM_UP_SECONDS = 60_000


def fill_spool(gateway: Gateway, devices: int, seconds: int) -> int:
    """Leaves a stopped gateway the spool of an outage that ends now. Returns its start in ms."""
    command = [program("outage"), gateway.spool_dir, str(devices), str(seconds)]
    return int(json.loads(subprocess.check_output(command))["first_ms"])


def drain(gateway: Gateway) -> float:
    """Runs the gateway until its spool is in HBase. Returns rows a second, its start included."""
    gateway.run("table", "create")
    began = time.monotonic()
    gateway.start()
    while (counts := gateway.status()["readings"])["queued"]:
        time.sleep(0.02)
    seconds = time.monotonic() - began
    gateway.stop()
    assert counts["stored"] == counts["recovered"] > 0, counts
    return float(counts["stored"] / seconds)


@functools.cache
def warm(lab: Lab) -> None:
    """Gives HBase's JVMs work until their write path is compiled, once in a run."""
    say("warming HBase")
    gateway = lab.gateway()
    fill_spool(gateway, 10, WARM_UP_SECONDS)
    drain(gateway)
    lab.hbase.drop(gateway.table)
