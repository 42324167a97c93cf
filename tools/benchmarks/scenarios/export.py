"""A day of one device as CSV."""

import csv
import filecmp
import statistics
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from harness import bucket_of, program

from ..backlog import drain, fill_spool
from ..lab import Lab, print_table, say

DAY_S, DEVICE, ROUNDS = 86_400, "device3", 5


def timed(work: Callable[[], None]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def run(lab: Lab) -> None:
    say("storing a day of ten devices")
    gateway = lab.gateway()
    first_ms = fill_spool(gateway, 10, DAY_S)
    end_ms = first_ms + DAY_S * 1000
    drain(gateway)
    ours, theirs = (Path(gateway.directory, name) for name in ("ours.csv", "theirs.csv"))

    def query() -> None:
        command = [program(), "-c", gateway.config, "query", DEVICE, "--format", "csv"]
        command += ["--from", str(first_ms), "--to", str(end_ms), "--tz", "UTC"]
        with ours.open("wb") as file:
            subprocess.run(command, stdout=file, check=True)

    def scan() -> None:
        start, stop = (f"{bucket_of(DEVICE):02}.{ms}." for ms in (first_ms, end_ms))
        with theirs.open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["time", "device", *(f"{DEVICE}zone{n}" for n in range(1, 7))])
            for row in lab.hbase.scan(gateway.table, start, stop):
                moment = datetime.fromtimestamp(int(row.row[3:16]) / 1000, UTC)
                stamp = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
                *values, device = (cell.value.decode() for cell in row.columnValues)
                writer.writerow([stamp, device, *values])

    # The first rounds compile HBase's read path.
    rounds = [(timed(query), timed(scan)) for _ in range(2 + ROUNDS)][2:]
    assert filecmp.cmp(ours, theirs, shallow=False), "the two files differ"
    assert len(ours.read_text().splitlines()) == 1 + DAY_S
    medians = [statistics.median(runs) for runs in zip(*rounds, strict=True)]
    print_table(
        ["", "Seconds, median", "Rows a second", "× saltgate"],
        (
            [name, f"{seconds:.2f}", f"{DAY_S / seconds:,.0f}", f"{seconds / medians[0]:.1f}"]
            for name, seconds in zip(["`saltgate query`", "a thriftpy2 scan"], medians, strict=True)
        ),
    )
    lab.hbase.drop(gateway.table)
