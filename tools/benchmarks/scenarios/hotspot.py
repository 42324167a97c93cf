"""Salted keys against keys that start with the time, under 5,000 rows a second."""

import statistics
import time

from harness import Gateway
from harness.simulator import Simulator

from ..backlog import drain, fill_spool, warm
from ..commands import Sheet, Timing, time_once
from ..lab import Lab
from ..regions import rows_by_region
from ..site import Site

REGIONS, HISTORY_S, RANGE_S, PREFIX = 10, 3600, 300, "load-"


def split_by_time(lab: Lab, table: str, first_ms: int) -> None:
    """With one bucket, each key is "00." and then the time. A region has a tenth of the past."""
    types = lab.hbase.types
    family = types.TColumnFamilyDescriptor(
        name=b"fdata",
        compressionType=types.TCompressionAlgorithm.GZ,
        bloomnFilterType=types.TBloomFilterType.ROW,
    )
    splits = [b"00.%d" % (first_ms + n * HISTORY_S * 1000 // REGIONS) for n in range(1, REGIONS)]
    lab.hbase.createTable(types.TTableDescriptor(lab.hbase.table_name(table), [family]), splits)


def latencies(reader: Gateway, end_ms: int, seconds: float) -> dict[str, str]:
    """Asks for the last five minutes of the history, again and again."""
    query = ["query", "--from", end_ms - RANGE_S * 1000, "--to", end_ms, "--format", "jsonl"]
    one: list[Timing] = []
    every: list[Timing] = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(one) < 2:
        one.append(time_once(reader, *query, "device3"))
        every.append(time_once(reader, *query))
        assert (one[-1].lines, every[-1].lines) == (RANGE_S, 10 * RANGE_S)
    results = {}
    for name, runs in ("one device", one), ("ten devices", every):
        cuts = statistics.quantiles((run.seconds * 1000 for run in runs), n=20)
        results[name] = f"{cuts[9]:.0f} ms; {cuts[18]:.0f} ms"
    return results


def measure(lab: Lab, sheet: Sheet, site: Site, buckets: int) -> None:
    reader = lab.gateway(buckets=buckets)
    first_ms = fill_spool(reader, 10, HISTORY_S)
    end_ms = first_ms + HISTORY_S * 1000
    if buckets == 1:
        split_by_time(lab, str(reader.table), first_ms)
        reader.start().wait_stored(10 * HISTORY_S)
        reader.stop()
    else:
        drain(reader)
    latencies(reader, end_ms, 3)
    idle = latencies(reader, end_ms, lab.options.seconds / 4)

    writer = lab.gateway(site.config(), table=reader.table, buckets=buckets)
    writer.configure(gateway={"device_prefix": PREFIX})
    writer.start().wait_stored(site.devices)
    loaded = latencies(reader, end_ms, lab.options.seconds / 2)
    writer.stop()

    keys = (row.row for row in lab.hbase.scan(reader.table) if PREFIX.encode() in row.row)
    counts = rows_by_region(lab, str(reader.table), keys)
    sheet.add("Regions that took writes", f"{sum(map(bool, counts))} of {len(counts)}")
    sheet.add("The busiest region's share", f"{max(counts) / sum(counts):.1%} of {sum(counts):,}")
    for state, results in ("idle", idle), ("under load", loaded):
        for name, text in results.items():
            sheet.add(f"Five minutes of {name}, {state}: median; 95th percentile", text)
    lab.hbase.drop(reader.table)


def run(lab: Lab) -> None:
    warm(lab)
    site, sheet = Site(devices=500, points=6, interval_ms=100, units_per_link=10), Sheet()
    with Simulator(lab.gateway(site.config()).config):
        for buckets in 1, REGIONS:
            measure(lab, sheet, site, buckets)
    sheet.print(["Time first, split by time", "Salted"])
