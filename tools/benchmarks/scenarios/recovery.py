"""How soon after an outage a current reading is in HBase, with a backlog behind it."""

import time

from harness import Gateway, row_key, wait_until
from harness.simulator import Simulator

from ..backlog import fill_spool, warm
from ..lab import Lab, print_table
from ..site import Site

BACKLOG_SECONDS = 200_000
OUTAGES, OUTAGE_S = 3, 8.3


def wait_for_row(lab: Lab, gateway: Gateway, ms: int) -> None:
    get = lab.hbase.types.TGet(row_key("device0", ms).encode())
    wait_until(lambda: lab.hbase.get(gateway.table.encode(), get).row, interval=0.02)


def run(lab: Lab) -> None:
    warm(lab)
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
        wait_for_row(lab, gateway, int(restored) * 1000)
        seconds, queued = time.time() - restored, gateway.status()["readings"]["queued"]
        results.append([outage, f"{seconds:.2f}", f"{queued:,}"])
    gateway.stop()
    lab.hbase.drop(gateway.table)
    print_table(["Outage", "Seconds until the newest reading", "Rows still queued then"], results)
