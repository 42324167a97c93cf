"""Other shapes of load: short intervals, wide rows, large payloads and TLS."""

import json
import time
from collections.abc import Callable, Iterator

from harness import Broker, Certificates, Gateway, free_port
from harness.certificates import tls_proxy
from harness.simulator import Simulator

from ..backlog import warm
from ..lab import Lab, print_table, say
from ..measure import cpu_seconds, peak_bytes, pid_of
from ..race import PHASE_S, sleep_until
from ..site import Site

MESSAGES = 100


def cost(lab: Lab, gateway: Gateway, work: Callable[[], None]) -> list[object]:
    """What the running gateway spends during `work`. It is stopped afterwards."""
    pid = pid_of(gateway)
    sleep_until(int(time.time()) + 1 + PHASE_S)
    before, cpu_before = gateway.status(), cpu_seconds(pid)
    work()
    cpu, after = cpu_seconds(pid) - cpu_before, gateway.status()
    gateway.wait_stored(after["readings"]["acquired"])
    peak = peak_bytes(pid)
    gateway.stop()
    lab.hbase.drop(gateway.table)
    readings = after["readings"]["acquired"] - before["readings"]["acquired"]
    missed = [sum(device["missed_polls"] for device in s["devices"]) for s in (before, after)]
    return [
        f"{readings:,}",
        f"{cpu / readings * 1e6:,.1f} µs",
        f"{peak / 1e6:.1f} MB",
        missed[1] - missed[0],
    ]


def start(lab: Lab, text: str, **hbase_keys: object) -> Gateway:
    gateway = lab.gateway(text, **hbase_keys)
    gateway.run("table", "create")
    gateway.start()
    return gateway


def steady(lab: Lab, site: Site, text: str = "", **hbase_keys: object) -> list[object]:
    """`text` is the gateway's view of the site, if that is not the simulator's."""
    with Simulator(lab.gateway(site.config()).config):
        gateway = start(lab, text or site.config(), **hbase_keys)
        gateway.wait_stored(site.devices)
        return cost(lab, gateway, lambda: time.sleep(max(lab.options.seconds // 5, 1)))


def large_payloads(lab: Lab, size: int) -> list[object]:
    """Six values, after a log of which nothing is wanted."""
    site = Site(devices=1, points=6, broker=lab.broker())
    entry = {"at": "2027-01-02T10:00:00Z", "code": 17, "level": 21.5}
    payload = json.dumps(
        {"log": [entry] * (size // len(json.dumps(entry) + ", "))}
        | {f"zone{n + 1}": 20.5 + n for n in range(site.points)}
    )
    assert site.broker
    publisher = site.broker.publisher()
    gateway = start(lab, site.config().replace("time = json /time", ""))

    def publish() -> None:
        for _ in range(MESSAGES):
            publisher.publish("plant/device0", payload)
        gateway.wait_stored(MESSAGES)

    return cost(lab, gateway, publish)


def with_tls(lab: Lab) -> Iterator[tuple[str, list[object]]]:
    certificates, port = Certificates(lab.directory), free_port()
    proxy = tls_proxy(lab.directory, lab.hbase.address, certificates.good)
    broker = Broker(lab.directory, f"listener {port} 127.0.0.1", tls=certificates.good)
    for server in proxy, broker:
        lab.cleanup.callback(server.kill)
        server.start()
    secure = f"{broker.url}\nca_file = {certificates.ca}"
    broker.url = f"mqtt://127.0.0.1:{port}"
    site = Site(devices=100, points=6, interval_ms=100, broker=broker)
    yield "MQTT, 100 × 6 at 100 ms", steady(lab, site)
    yield (
        "The same, TLS to the broker",
        steady(lab, site, site.config().replace(broker.url, secure)),
    )
    keys = {"servers": proxy.address, "tls": "yes", "ca_file": certificates.ca}
    yield "The same, TLS to HBase", steady(lab, site, "", **keys)


def cases(lab: Lab) -> Iterator[tuple[str, list[object]]]:
    for devices, interval_ms in (50, 100), (500, 100), (10, 10):
        site = Site(devices, 30, interval_ms)
        yield f"Modbus, {devices} × 30 at {interval_ms} ms", steady(lab, site)
    for name, broker in ("Modbus", None), ("MQTT", lab.broker()):
        for points in 1000, 10_000:
            yield f"{name}, 10 × {points:,} at 1 s", steady(lab, Site(10, points, broker=broker))
    for size in 100_000, 1_000_000:
        yield f"MQTT, 6 values in {size // 1000:,} kB", large_payloads(lab, size)
    yield from with_tls(lab)


def run(lab: Lab) -> None:
    warm(lab)
    rows = []
    for name, cells in cases(lab):
        say(f"{name}: {cells[1]}")
        rows.append([name, *cells])
    print_table(
        ["Devices × points", "Readings", "CPU per reading", "Peak memory", "Missed polls"], rows
    )
