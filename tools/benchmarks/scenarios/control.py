"""Starting, asking, reloading and stopping a gateway whose devices have 6 points."""

import time

from harness import Gateway, wait_until
from harness.simulator import Simulator

from ..backlog import warm
from ..commands import Sheet, time_command, time_once
from ..lab import Lab
from ..measure import peak_bytes, pid_of
from ..site import Site

SIZES = 500, 5000


def missed_polls(gateway: Gateway) -> int:
    return sum(device["missed_polls"] for device in gateway.status()["devices"])


def wait_for_health(gateway: Gateway) -> None:
    try:
        wait_until(lambda: gateway.status()["health"] == "ok", "health", interval=1)
    except AssertionError as error:
        error.add_note(gateway.ask("health"))
        raise


def measure(lab: Lab, sheet: Sheet, site: Site) -> None:
    text = site.config()
    gateway = lab.gateway(text)
    sheet.add("`table create`", time_once(gateway, "table", "create"))
    with Simulator(gateway.config):
        sheet.add("`probe`, all devices", time_command(gateway, "probe"))
        began = time.monotonic()
        gateway.start()
        sheet.add("Start, until the socket answers", f"{time.monotonic() - began:.2f} s")
        gateway.wait_stored(3 * site.devices)
        wait_for_health(gateway)

        missed = missed_polls(gateway)
        for command in "health", "status", "status --json", "metrics", "flush":
            sheet.add(f"`{command}`", time_command(gateway, *command.split()))
        sheet.add("`reload`, nothing changed", time_command(gateway, "reload"))
        gateway.configure(text.replace("interval = 1000ms", "interval = 2s", 1))
        sheet.add("`reload`, one device changed", time_once(gateway, "reload"))
        sheet.add("Polls missed meanwhile", missed_polls(gateway) - missed)
        gateway.configure(text.replace("scale=0.1", "scale=0.01"))
        sheet.add("`reload`, every device changed", time_once(gateway, "reload"))
        gateway.wait_stored(gateway.status()["readings"]["acquired"] + site.devices)

        sheet.add("The gateway's peak memory", f"{peak_bytes(pid_of(gateway)) / 1e6:.0f} MB")
        began = time.monotonic()
        gateway.stop()
        sheet.add("Stop", f"{time.monotonic() - began:.2f} s")
    sheet.add(
        "`states`, all devices",
        time_command(
            gateway, "states", "--from=-1h", "--total", "--format=jsonl", lines=site.devices
        ),
    )
    lab.hbase.drop(gateway.table)


def run(lab: Lab) -> None:
    warm(lab)
    sheet = Sheet()
    for devices in SIZES:
        measure(lab, sheet, Site(devices, points=6, units_per_link=10))
    sheet.print([f"{devices:,} devices" for devices in SIZES])
