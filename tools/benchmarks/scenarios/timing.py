"""How long after its tick a request leaves, at 10 devices of 6 points."""

import contextlib
import selectors
import socket
import struct
import time

from harness import Gateway, free_port

from ..backlog import fill_spool, warm
from ..lab import Lab, print_table, say
from ..site import Site

SO_TIMESTAMPNS, TIMESPEC = 35, struct.Struct("ll")
# More than HBase takes in a second.
BACKLOG_ROWS_A_SECOND = 200_000


def answer(connection: socket.socket) -> float:
    """Serves zeros. Returns the ms past the second at which the kernel saw the request."""
    request, [(_, _, stamp)], _, _ = connection.recvmsg(12, socket.CMSG_SPACE(TIMESPEC.size))
    size = 2 * request[-1]
    connection.sendall(request[:5] + bytes([3 + size, *request[6:8], size]) + bytes(size))
    return float(TIMESPEC.unpack(stamp)[1] / 1e6)


def watch(gateway: Gateway, site: Site, seconds: int) -> list[float]:
    """Plays the devices, and returns the delay of each request."""
    delays = []
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", p))) for p in site.ports
        ]
        for listener in listeners:
            listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        gateway.start()
        for listener in listeners:
            connection = stack.enter_context(listener.accept()[0])
            selector.register(connection, selectors.EVENT_READ, connection)
        end = int(time.time()) + seconds + 0.9
        while (left := end - time.time()) > 0:
            delays += [answer(key.data) for key, _ in selector.select(left)]
        status = gateway.status()
        gateway.stop()
    assert status["readings"]["queued"] > site.devices, "the backlog ran out"
    assert not any(device["missed_polls"] for device in status["devices"]), "a poll was missed"
    return sorted(delays)


def run(lab: Lab) -> None:
    warm(lab)
    site, seconds = Site(devices=10, points=6), 2 * lab.options.seconds
    say(f"{seconds} s with HBase down, and as long draining")
    down = lab.gateway(site.config(), servers=f"127.0.0.1:{free_port()}")
    draining = lab.gateway(site.config())
    results = {"HBase down": watch(down, site, seconds)}
    fill_spool(draining, site.devices, seconds * BACKLOG_ROWS_A_SECOND // site.devices)
    results["draining a backlog"] = watch(draining, site, seconds)
    lab.hbase.drop(draining.table)
    print_table(
        ["", "Requests", "Within 10 ms", "Median", "99th percentile", "Worst"],
        (
            [
                name,
                len(delays),
                f"{sum(delay <= 10 for delay in delays) / len(delays):.1%}",
                *(f"{delays[int(share * (len(delays) - 1))]:.1f} ms" for share in (0.5, 0.99, 1)),
            ]
            for name, delays in results.items()
        ),
    )
