"""Changing the configuration of a running gateway."""

import json
import signal
from itertools import pairwise

import pytest
from harness import SANITIZED, Unit, wait_until


def device(name, address=0):
    return f"[device {name}]\nlink = line\ninterval = 500ms\npoint.t = holding {address}\n"


def test_a_bad_file_changes_nothing_and_a_good_one_costs_no_tick(hbase, gateway, modbus):
    plc = modbus({1: Unit(holding=[1, 2])})
    link = f"[modbus line]\nurl = {plc.url}\n"
    site = gateway(link + device("same") + device("moved") + device("gone")).start()
    site.wait_stored(6)

    site.configure(link + device("same") + "[device new]\nlink = lnie\nunti = 2\n")
    errors = site.run("reload", code=78).stderr
    assert f"{site.config}:" in errors
    assert '"lnie"' in errors
    assert '"unti"' in errors
    site.process.send_signal(signal.SIGHUP)
    wait_until(lambda: site.log().count("not reloaded") == 2)
    assert [d["id"] for d in site.status()["devices"]] == ["gone", "moved", "same"]
    site.run("health")

    site.configure(
        link + device("same") + device("moved", 1) + device("new"), {"spool_max": "2GiB"}
    )
    answer = site.run("reload").stdout
    assert "1 device added, 1 changed, 1 removed, 1 unchanged" in answer
    assert "needs a restart: [gateway] spool_max" in answer
    wait_until(lambda: [d["id"] for d in site.status()["devices"]] == ["moved", "new", "same"])
    wait_until(lambda: site.device("new")["readings"] > 2)
    site.stop()
    assert list(hbase.rows(site.table, "moved").values())[-1]["t"] == "2"
    ticks = [int(key.split(".")[1]) for key in hbase.rows(site.table, "same")]
    assert {b - a for a, b in pairwise(ticks)} == {500}


def test_links_that_would_take_every_open_file_are_refused(gateway, modbus):
    plc, limit = modbus({1: Unit(holding=[1])}), ["prlimit", "--nofile=70"]
    text = f"[modbus line]\nurl = {plc.url}\n" + device("d")
    site = gateway(text).start(prefix=limit)
    for n in range(10):
        text += f"[modbus m{n}]\nurl = {modbus({}).url}\n"
        text += f"[device d{n}]\nlink = m{n}\npoint.t = holding 0\n"
    site.configure(text)
    assert "needs 75 open files, but the limit is 70" in site.run("reload", code=78).stderr
    site.wait_stored(2)
    site.stop()
    site.start(prefix=limit, wait=False)
    assert site.process.wait(60) == 78
    site.process = None
    assert site.log().count("needs 75 open files") == 2


def test_a_corrected_server_address_delivers_the_backlog(hbase, gateway, modbus, proxy):
    nowhere = proxy(hbase.port)
    nowhere.cut()
    plc = modbus({1: Unit(holding=[1])})
    site = gateway(f"[modbus line]\nurl = {plc.url}\n" + device("d"), servers=nowhere.address)
    site.start()
    queued = wait_until(lambda: (n := site.status()["readings"]["queued"]) > 2 and n)
    site.configure(hbase={"servers": hbase.address})
    site.run("reload")
    site.run("flush")
    assert len(hbase.rows(site.table)) >= queued


@pytest.mark.parametrize("reloads", [150, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("states", [True, False])
def test_reloads_leave_memory_and_descriptors_flat(gateway, modbus, broker, reloads, states):
    steady, changing = (modbus({1: Unit(holding=[1] * 10)}) for _ in range(2))

    def text(n):
        # A removed device's state counts are kept until its window is over, so its id recurs.
        n = n % 20 if states else n
        return (
            f"[modbus line]\nurl = {steady.url}\n{device('same')}{device(f'd{n}')}"
            f"[modbus other{n}]\nurl = {changing.url}\n"
            f"[device e]\nlink = other{n}\npoint.t = holding {n % 10}\n"
            f"[mqtt site]\nurl = {broker.url}\n"
            f"[device m{n}]\nlink = site\ntopic = t/{n}\npoint.v = payload\n"
        )

    def settled_use():
        wait_until(lambda: site.device("e").get("readings") and site.status()["health"] == "ok")
        site.run("flush")
        return site.memory_kib("RssAnon"), site.descriptors()

    site = gateway(text(0), state_table=None if states else "").start()
    for n in range(1, 50 + reloads + 1):
        site.configure(text(n) + "oops\n" * (n % 7 == 3), hbase={"batch_rows": 100 + n // 10})
        assert json.loads(site.ask("reload"))["ok"] == (n % 7 != 3)
        if n == 50:
            memory, descriptors = settled_use()
    wait_until(lambda: settled_use()[1] <= descriptors + 1, "descriptors to be closed")
    print(f"anonymous KiB and descriptors: {memory, descriptors}, then {settled_use()}")
    if not SANITIZED:
        assert settled_use()[0] <= memory + 400
    assert site.device("same")["missed_polls"] == 0
    site.stop()
