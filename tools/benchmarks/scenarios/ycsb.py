"""YCSB workload A, on a stock unsplit table and on a pre-split one with conf/hbase-site.xml."""

import re
import statistics
import subprocess
from pathlib import Path

from harness import ROOT, Thrift
from harness.hbase import TOOL, tool

from ..commands import Sheet
from ..lab import Lab, say

RECORDS, THREADS, REGIONS, WINDOWS = 50_000, 16, 10, 5
WORKLOAD_A = {
    "workload": "site.ycsb.workloads.CoreWorkload",
    "readallfields": "true",
    "readproportion": 0.5,
    "updateproportion": 0.5,
    "requestdistribution": "zipfian",
    "recordcount": RECORDS,
    "operationcount": 10**9,
}


def ycsb(directory: Path, phase: str, properties: dict[str, int]) -> str:
    """Returns the status lines. Every operation must succeed."""
    command = [TOOL, "ycsb", "--dir", directory, "--", phase, "-s", "-threads", THREADS]
    for name, value in (WORKLOAD_A | properties).items():
        command += ["-p", f"{name}={value}"]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    outcomes = set(re.findall(r"Return=(\w+)", result.stdout))
    assert outcomes == {"OK"}, result.stdout + result.stderr
    return result.stderr


def create_table(hbase: Thrift, regions: int) -> None:
    """A key is "user" and a hash below 2^63, so nearly all start with 1000 to 9223."""
    splits = [b"user%d" % (1000 + n * 8223 // regions) for n in range(1, regions)]
    family = hbase.types.TColumnFamilyDescriptor(name=b"f")
    table = hbase.types.TTableDescriptor(hbase.table_name("usertable"), [family])
    hbase.createTable(table, splits or None)


def measure(lab: Lab, sheet: Sheet, site: Path, regions: int) -> None:
    directory, window_s = lab.directory / "ycsb", max(lab.options.seconds * 2 // 5, 1)
    lab.cleanup.callback(tool, "down", "--dir", directory)
    address = tool("up", "--dir", directory, "--port", "free", "--heap", "4g", "--site", site)
    create_table(Thrift(address), regions)
    say(f"loading {RECORDS:,} records, then {2 * WINDOWS * window_s} s of the workload")
    ycsb(directory, "-load", {})
    timed = {"maxexecutiontime": 2 * WINDOWS * window_s + 1, "status.interval": window_s}
    status = ycsb(directory, "-t", timed)
    tool("down", "--dir", directory)

    # The first half warms the JVMs, and the last line is for a part of a window.
    windows = "\n".join(re.findall(r".*current ops/sec.*", status)[-WINDOWS - 1 : -1])
    figures = {"Operations a second": (r"([\d.]+) current ops", 1)}
    for operation in "Read", "Update":
        for name, field in ("mean", "Avg"), ("99th percentile", "99"):
            pattern = rf"\[{operation.upper()}:[^]]* {field}=([\d.]+)"
            figures[f"{operation}, {name}, ms"] = (pattern, 1000)
    for name, (pattern, unit) in figures.items():
        values = [float(value) / unit for value in re.findall(pattern, windows)]
        form = ",.0f" if unit == 1 else ".1f"
        middle, low, high = statistics.median(values), min(values), max(values)
        sheet.add(name, f"{middle:{form}} ({low:{form}} to {high:{form}})")


def run(lab: Lab) -> None:
    stock, sheet = lab.directory / "stock-site.xml", Sheet()
    stock.write_text("<configuration>\n</configuration>\n")
    measure(lab, sheet, stock, 1)
    measure(lab, sheet, ROOT / "conf/hbase-site.xml", REGIONS)
    sheet.print(["Stock, one region", f"Tuned, {REGIONS} regions"])
