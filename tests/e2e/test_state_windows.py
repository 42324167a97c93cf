"""The daemon's state counts, as `states` reads them back."""

import json
import signal
import time

import pytest
from harness import Saboteur, Unit, free_port, wait_until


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


def test_the_time_of_a_freeze_is_not_counted(gateway, modbus):
    text = f"[modbus line]\nurl = {modbus({1: Unit(holding=[0])}).url}\n"
    text += "[device d]\nlink = line\ninterval = 200ms\npoint.mode = holding 0\n"
    site = gateway(text, state_table=None, state_interval="1s", state_buckets=2)
    site.start()
    site.wait_stored(10)
    site.process.send_signal(signal.SIGSTOP)
    frozen = int(time.time() + 1) * 1000
    time.sleep(7)
    site.process.send_signal(signal.SIGCONT)
    time.sleep(3)
    site.stop()

    output = site.run("states", "--from", "-1h", "--format", "jsonl").stdout
    counted = [json.loads(line)["ms"] for line in output.splitlines()]
    assert min(counted) < frozen < max(counted)
    assert [ms for ms in counted if frozen <= ms < frozen + 5000] == []


@pytest.mark.parametrize("answers", [False, True], ids=["offline", "standby"])
def test_another_sites_device_with_the_same_id_changes_no_state(gateway, modbus, answers):
    plc = modbus({1: Unit(holding=[0, 2])})
    text = "[modbus line]\nurl = {}\n[device boiler]\nlink = line\ninterval = 200ms\n"
    text += "standby_when = mode == 2\npoint.mode = holding {}\n"
    keys = {"state_table": None, "state_interval": "1s", "state_buckets": 2}
    first = gateway(text.format(plc.url, 0), **keys).start()
    first.wait_stored(5)
    url = plc.url if answers else f"tcp://127.0.0.1:{free_port()}"
    second = gateway(text.format(url, 1), table=first.table, **keys).start()
    time.sleep(3)
    wait_until(lambda: "set device_prefix on one of two" in second.log(), "the clash", timeout=90)
    first.run("flush")
    second.run("flush", code=None)
    second.stop()
    second.run("spool", "send", "--overwrite", code=1)
    first.stop()

    output = first.run("states", "--from", "-1h", "--format", "jsonl").stdout
    rows = [json.loads(line)["values"] for line in output.splitlines()]
    assert sum(row["online"] for row in rows) >= 3
    assert sum(row["offline"] + row["standby"] for row in rows) == 0


def test_another_sites_device_changes_no_state_of_a_window_that_is_open(gateway, modbus):
    plc = modbus({1: Unit(holding=[0, 2])})
    text = f"[modbus line]\nurl = {plc.url}\n[device boiler]\nlink = line\ninterval = 200ms\n"
    text += "standby_when = mode == 2\npoint.mode = holding {}\n"
    keys = {"state_table": None, "state_interval": "1d", "state_buckets": 2}
    first = gateway(text.format(0), **keys)
    first.run("table", "create")
    first.start().wait_stored(5)
    second = gateway(text.format(1), table=first.table, **keys).start()
    wait_until(lambda: second.status()["readings"]["acquired"] >= 15, "three seconds of standby")
    second.stop()

    output = first.run("states", "--from", "-2d", "--format", "jsonl").stdout
    assert not any(json.loads(line)["values"]["standby"] for line in output.splitlines())
    first.stop()
    output = first.run("states", "--from", "-2d", "--format", "jsonl").stdout
    assert sum(json.loads(line)["values"]["online"] for line in output.splitlines()) >= 3


def test_states_of_an_unreached_device_wait_for_the_claims_and_say_so(gateway, saboteur):
    proxy = saboteur()
    text = f"[modbus dead]\nurl = tcp://127.0.0.1:{free_port()}\n"
    text += "[device d]\nlink = dead\npoint.t = holding 0\n"
    keys = {"state_table": None, "state_interval": "1s", "state_buckets": 2, "timeout": "3s"}
    site = gateway(text, servers=proxy.address, **keys).start()

    def newest_ms():
        output = site.run("states", "--from", "-1h", "--format", "jsonl", code=None).stdout
        return max((json.loads(line)["ms"] for line in output.splitlines()), default=0)

    wait_until(newest_ms, interval=0.5)
    proxy.rule = lambda call: Saboteur.SILENCE if b"saltgate_claims" in call.data else None
    wait_until(lambda: "state rows wait" in site.run("health", code=None).stdout, interval=0.5)
    assert "saltgate_hbase_up 1" in site.run("metrics").stdout
    proxy.rule, back_ms = lambda _call: None, time.time() * 1000
    wait_until(lambda: newest_ms() > back_ms, interval=0.5)
    assert "rejected:" not in site.log()
