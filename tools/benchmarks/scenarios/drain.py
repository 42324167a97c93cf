"""Draining a backlog of 7-cell rows."""

import socket
import statistics
import struct
import time

from harness import row_key

from ..backlog import drain, fill_spool, warm
from ..lab import Lab, print_table, say

DEVICES, BATCH_ROWS, ROUNDS = 10, 1000, 5
ROWS, ROWS_FAR, ROWS_SINGLY = 400_000, 150_000, 10_000

# Thrift's binary protocol.
I64, STRING, STRUCT, LIST = 10, 11, 12, 15
CALL, REPLY, STOP = 0x80010001, 0x80010002, b"\0"


def string(field: int, text: str) -> bytes:
    return struct.pack(">bhi", STRING, field, len(text)) + text.encode()


def structs(field: int, items: list[bytes]) -> bytes:
    return struct.pack(">bhbi", LIST, field, STRUCT, len(items)) + STOP.join(items) + STOP


def message(kind: int, fields: bytes) -> bytes:
    return struct.pack(">Ii11si", kind, 11, b"putMultiple", 0) + fields + STOP


def put(device: str, ms: int) -> bytes:
    cells = {"deviceid": device} | {f"{device}zone{n}": "1021.50" for n in range(1, 7)}
    columns = [string(1, "fdata") + string(2, c) + string(3, v) for c, v in cells.items()]
    return string(1, row_key(device, ms)) + structs(2, columns) + struct.pack(">bhq", I64, 3, ms)


def encode_batches() -> list[bytes]:
    """The rows of a backlog, as the second argument of putMultiple."""
    first = int(time.time()) - ROWS // DEVICES
    puts = [put(f"device{n % DEVICES}", (first + n // DEVICES) * 1000) for n in range(ROWS)]
    return [structs(2, puts[n : n + BATCH_ROWS]) for n in range(0, ROWS, BATCH_ROWS)]


def free_client(lab: Lab, batches: list[bytes]) -> float:
    """Sends requests that were encoded beforehand, one after the other."""
    gateway = lab.gateway()
    gateway.run("table", "create")
    requests = [message(CALL, string(1, str(gateway.table)) + batch) for batch in batches]
    success = message(REPLY, b"")
    with socket.create_connection(("127.0.0.1", lab.hbase.port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        began = time.monotonic()
        for request in requests:
            connection.sendall(request)
            assert connection.recv(len(success), socket.MSG_WAITALL) == success
        seconds = time.monotonic() - began
    lab.hbase.drop(gateway.table)
    return ROWS / seconds


def saltgate(lab: Lab, rows: int, **hbase_keys: object) -> float:
    gateway = lab.gateway("", **hbase_keys)
    fill_spool(gateway, DEVICES, rows // DEVICES)
    rate = drain(gateway)
    lab.hbase.drop(gateway.table)
    return rate


def run(lab: Lab) -> None:
    warm(lab)
    batches = encode_batches()
    say(f"{ROUNDS} rounds of {ROWS:,} rows each way")
    rounds = [(free_client(lab, batches), saltgate(lab, ROWS)) for _ in range(ROUNDS)]
    far = lab.proxy(round_trip_s=0.05).address
    rates = {
        "saltgate": [ours for _, ours in rounds],
        "a client that costs nothing": [free for free, _ in rounds],
        "saltgate over a 50 ms round trip": [
            saltgate(lab, ROWS_FAR, servers=far) for _ in range(3)
        ],
        "saltgate with `batch_rows = 1`": [
            saltgate(lab, ROWS_SINGLY, batch_rows=1) for _ in range(3)
        ],
    }
    ours = statistics.median(rates["saltgate"])
    print_table(
        ["", "Rows a second, median", "Range", "saltgate ÷ this"],
        (
            [
                name,
                f"{statistics.median(runs):,.0f}",
                f"{min(runs):,.0f} to {max(runs):,.0f}",
                f"{ours / statistics.median(runs):.2f}",
            ]
            for name, runs in rates.items()
        ),
    )
