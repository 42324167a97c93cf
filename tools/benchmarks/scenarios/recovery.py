"""How soon after an outage a current reading is in HBase, with a backlog behind it."""

import time

from harness import Gateway, wait_until
from harness.simulator import Simulator

from ..backlog import fill_spool
from ..lab import Lab, print_table, say
from ..site import Site

BACKLOG_SECONDS = 100_000
OUTAGES, OUTAGE_S = 3, 8.3


def wait_for_row_since(lab: Lab, gateway: Gateway, second: int) -> None:
    """Keys sort by time within a bucket."""
    start, stop = f"00.{second * 1000}".encode(), b"00|"
    wait_until(lambda: next(lab.hbase.scan(gateway.table, start, stop), None), interval=0.02)


def run(lab: Lab) -> None:
    site, wire = Site(devices=10, points=6), lab.proxy()
    gateway = lab.gateway(site.config(), servers=wire.address)
    gateway.run("table", "create")
    fill_spool(gateway, site.devices, BACKLOG_SECONDS)
    lab.cleanup.enter_context(Simulator(gateway.config))
    gateway.start()
    results = []
    for outage in range(1, OUTAGES + 1):
        wire.cut()
        time.sleep(OUTAGE_S)
        wire.restore()
        restored = time.time()
        wait_for_row_since(lab, gateway, int(restored))
        seconds, queued = time.time() - restored, gateway.status()["readings"]["queued"]
        results.append([outage, f"{seconds:.2f}", f"{queued:,}"])
        say(f"outage {outage} of {OUTAGES}: {seconds:.2f} s")
    gateway.stop()
    lab.hbase.drop(gateway.table)
    print_table(["Outage", "Seconds until a current reading", "Rows still queued then"], results)
