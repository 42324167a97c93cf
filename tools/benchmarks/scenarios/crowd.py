"""Reading 20 seconds of many devices, in both layouts."""

from ..backlog import drain, fill_spool
from ..commands import Sheet, time_command
from ..lab import Lab

SIZES, SECONDS = (500, 5000), 20


def measure(lab: Lab, sheet: Sheet, devices: int, layout: str) -> None:
    gateway = lab.gateway(layout=layout)
    first_ms = fill_spool(gateway, devices, SECONDS)
    drain(gateway)
    whole = f"--from {first_ms} --to {first_ms + SECONDS * 1000}"
    commands = {
        "`query`, one device": (f"query device3 {whole}", SECONDS),
        "`query`, all": (f"query {whole}", devices * SECONDS),
        "`latest`, one device": ("latest device3", 1),
        "`latest`, all": ("latest", devices),
    }
    for name, (command, lines) in commands.items():
        timing = time_command(gateway, *command.split(), "--format", "jsonl", lines=lines)
        sheet.add(f"{name}, {layout}", timing)
    lab.hbase.drop(gateway.table)


def run(lab: Lab) -> None:
    sheet = Sheet()
    for devices in SIZES:
        for layout in "time-first", "device-first":
            measure(lab, sheet, devices, layout)
    sheet.print([f"{devices:,} devices" for devices in SIZES])
