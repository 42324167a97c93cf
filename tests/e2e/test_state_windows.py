"""The daemon's state counts, as `states` reads them back."""

import json
import time

from harness import Unit, free_port


def test_each_state_is_counted_and_a_restart_adds_up(gateway, modbus):
    plc = modbus({1: Unit(holding=[0, 2, 8])})
    text = f"[modbus line]\nurl = {plc.url}\n[modbus dead]\nurl = tcp://127.0.0.1:{free_port()}\n"
    text += (
        "[profile p]\nstandby_when = mode == 2\nerror_when = mode in 7,8\npoint.mode = holding 0\n"
    )
    states = {"online": ("line", 0), "standby": ("line", 1), "error": ("line", 2)}
    for state, (link, address) in (states | {"offline": ("dead", 0)}).items():
        text += f"[device {state}]\nlink = {link}\nprofile = p\ninterval = 200ms\n"
        text += f"point.mode = holding {address}\n"
    site = gateway(text, state_table=None, state_interval="1h", state_buckets=2)

    least = most = 0
    for _ in range(2):
        launched = time.monotonic()
        site.start()
        ready = time.monotonic()
        site.wait_stored(1)
        time.sleep(3)
        least += time.monotonic() - ready
        site.stop()
        most += time.monotonic() - launched

    output = site.run("states", "--from", "-2h", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    for device in "online", "standby", "error", "offline":
        counts = {
            state: sum(row["values"][state] for row in rows if row["device"] == device)
            for state in ("online", "standby", "error", "offline")
        }
        assert least - 1 <= counts.pop(device) <= most + 1
        assert set(counts.values()) == {0}
