"""100 gateways of 10 devices each, on one table."""

import contextlib
import resource
import time
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from harness import Gateway, wait_until
from harness.simulator import Simulator, temperature
from thriftpy2.rpc import make_client

from ..backlog import warm
from ..lab import Lab, print_table, say
from ..measure import cpu_seconds, peak_bytes, pid_of
from ..regions import rows_by_region
from ..site import Site

GATEWAYS, CONNECTIONS_TRIED = 100, 1200


def connections(port: int) -> int:
    """Those that are established to that port."""
    return Path("/proc/net/tcp").read_text().count(f":{port:04X} 01 ")


def connections_served(lab: Lab) -> str:
    """How many open connections a Thrift server of its own answers."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server, service = lab.hbase.thrift_server(private=True), lab.hbase.types.THBaseService
    with contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        for served in range(CONNECTIONS_TRIED):
            client = make_client(service, "127.0.0.1", server.port, timeout=5000)
            stack.callback(client.close)
            try:
                client.getThriftServerType()
            except TimeoutError:
                return f"{served:,}; the next gets no answer"
    return f"at least {CONNECTIONS_TRIED:,}"


def start_all(lab: Lab, site: Site, table: str) -> list[Gateway]:
    """They start together, so they also race to create the table."""
    text = site.config()
    gateways = [lab.gateway(text, table=table) for _ in range(GATEWAYS)]
    for number, gateway in enumerate(gateways):
        gateway.configure(gateway={"device_prefix": f"site{number}-"})
        gateway.start(wait=False)
    for gateway in gateways:
        wait_until(gateway.socket.exists, "the control socket")
        gateway.wait_stored(3 * site.devices)
    return gateways


def check_rows(lab: Lab, site: Site, table: str) -> tuple[list[bytes], int]:
    """Compares each value with what was served. Returns the keys, and the seconds without one."""
    keys, times = [], defaultdict(list)
    for row in lab.hbase.scan(table):
        _, ms, device = row.row.decode().split(".")
        cells = {cell.qualifier.decode(): cell.value.decode() for cell in row.columnValues}
        assert cells.pop("deviceid") == device and len(cells) == site.points, row
        for point, value in cells.items():
            assert Decimal(value) == temperature(device.split("-")[1], point, int(ms)), row
        keys.append(row.row)
        times[device].append(int(ms) // 1000)
    assert len(times) == GATEWAYS * site.devices
    return keys, sum(seen[-1] - seen[0] + 1 - len(seen) for seen in times.values())


def run(lab: Lab) -> None:
    warm(lab)
    site, table = Site(devices=10, points=6, units_per_link=10), lab.hbase.new_table()
    servers = [int(Path(lab.hbase.directory, f"{n}.pid").read_text()) for n in ("master", "thrift")]
    seconds = 2 * lab.options.seconds
    with Simulator(lab.gateway(site.config()).config):
        gateways = start_all(lab, site, table)
        pids = [*servers, *(pid_of(gateway) for gateway in gateways)]
        say(f"{GATEWAYS} gateways, {seconds} s")
        time.sleep(seconds / 2)
        before = list(map(cpu_seconds, pids))
        time.sleep(seconds / 2)
        cores = [2 * (cpu_seconds(p) - b) / seconds for p, b in zip(pids, before, strict=True)]
        peak, connected = max(map(peak_bytes, pids[2:])), connections(lab.hbase.port)
    # With the devices gone, the counts are final.
    for gateway in gateways:
        gateway.run("flush")
    counts = [gateway.status()["readings"] for gateway in gateways]
    for gateway in gateways:
        gateway.stop()

    keys, gaps = check_rows(lab, site, table)
    acquired = sum(count["acquired"] for count in counts)
    assert acquired == len(keys), f"{acquired} readings, and {len(keys)} rows"
    shares = [count / len(keys) for count in rows_by_region(lab, table, keys)]
    print_table(
        ["", "Measured"],
        {
            "Readings taken; rows found, each value checked": f"{acquired:,}; {len(keys):,}",
            "Seconds missing from a device's rows": gaps,
            f"Share of each of {len(shares)} regions": f"{min(shares):.1%} to {max(shares):.1%}",
            "Connections to the Thrift server": connected,
            "Connections that one Thrift server serves": connections_served(lab),
            "CPU of HBase; of the Thrift server": f"{cores[0]:.2f}; {cores[1]:.2f} cores",
            "CPU of all gateways": f"{sum(cores[2:]):.2f} cores",
            "Peak memory of the largest": f"{peak / 1e6:.1f} MB",
        }.items(),
    )
    lab.hbase.drop(table)
