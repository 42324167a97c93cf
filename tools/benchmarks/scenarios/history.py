"""Reading, copying and purging the history of the reference site."""

from harness import Gateway

from ..backlog import drain, fill_spool
from ..commands import Sheet, time_command, time_once
from ..lab import Lab, say

DEVICES, HOUR_S, SPANS_S = 10, 3600, (8640, 86_400)


def read(sheet: Sheet, gateway: Gateway, first_ms: int, seconds: int) -> None:
    middle_ms, rows = first_ms + seconds // 2 * 1000, seconds * DEVICES
    hour = f"--from {middle_ms} --to {middle_ms + HOUR_S * 1000}"
    instants = ",".join(str(first_ms + n * seconds // 20 * 1000) for n in range(20))
    whole = f"--from {first_ms} --to {first_ms + seconds * 1000}"
    commands = {
        "`query`, one device's hour": (f"query device3 {hour} --format csv", HOUR_S + 1),
        "`query`, all rows as `jsonl`": (f"query {whole} --format jsonl", rows),
        "`query`, all rows as `csv`": (f"query {whole} --format csv", rows + 1),
        "`query --wide`": (f"query {whole} --format csv --wide", seconds + 1),
        "`query --every 5m`": (f"query {whole} --format csv --every 5m --agg avg,max", None),
        "`query --plot`, one device": (f"query device3 {whole} --plot", None),
        "`query --at`, 20 instants": (f"query --at {instants} --format jsonl", 20 * DEVICES),
        "`latest`": ("latest --format jsonl", DEVICES),
        "`table show`": ("table show", None),
    }
    for name, (command, lines) in commands.items():
        sheet.add(name, time_command(gateway, *command.split(), lines=lines))


def measure(lab: Lab, sheet: Sheet, seconds: int) -> None:
    say(f"storing {seconds:,} s of ten devices")
    gateway, copy = lab.gateway(), lab.hbase.new_table()
    first_ms = fill_spool(gateway, DEVICES, seconds)
    drain(gateway)
    read(sheet, gateway, first_ms, seconds)
    sheet.add("`table copy`, verified", time_once(gateway, "table", "copy", copy))
    lab.hbase.drop(copy)
    sheet.add(
        "`table purge`, all rows", time_once(gateway, "table", "purge", "--before=now", "--yes")
    )
    assert not any(lab.hbase.scan(gateway.table)), "the purge left rows"
    lab.hbase.drop(gateway.table)


def run(lab: Lab) -> None:
    sheet = Sheet()
    # The first round compiles HBase's paths.
    measure(lab, Sheet(), SPANS_S[0])
    for seconds in SPANS_S:
        measure(lab, sheet, seconds)
    sheet.print([f"{seconds * DEVICES:,} rows" for seconds in SPANS_S])
