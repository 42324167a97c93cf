"""`spool send`, with the real HBase."""

import json
import shutil
import time

from harness import ROOT, Unit, free_port, row_key, unique, wait_until

GOLDEN = ROOT / "tests/unit/golden"


def old_rows():
    """What release 0.1.0 exports from its own spool; of two messages, the later wins."""
    rows = {}
    for line in (GOLDEN / "spool-1-crashed.rows").read_text().splitlines():
        device, ms, *cells = line.split()
        rows[row_key(device, int(ms))] = dict(c.split("=") for c in cells) | {"deviceid": device}
    return rows


def test_an_old_card_is_sent_from_the_office(hbase, gateway, tmp_path):
    card = shutil.copytree(GOLDEN / "spool-1-crashed", tmp_path / "card")
    office = gateway(buckets=10)
    expected = old_rows()
    ms = int(next(key for key in expected if key.endswith("meter")).split(".")[1])
    other = tmp_path / "other.csv"
    other.write_text(f"time,device,t\n{ms},meter,99\n")
    office.run("load", other)

    refused = office.run("spool", "send", "--dir", card, code=1)
    assert 'device "meter" already has t = 99' in refused.stderr
    assert "1 have other values than the table" in refused.stderr
    assert hbase.rows(office.table, "meter")[row_key("meter", ms)]["t"] == "99"
    assert "1 of them over" in office.run("spool", "send", "--dir", card, "--overwrite").stdout
    again = office.run("spool", "send", "--dir", card)
    assert "stored 0 readings" in again.stdout
    assert "no spool files" not in again.stderr
    for command in "show", "export", "send":
        assert "no spool files" in office.run("spool", command, "--dir", card.parent).stderr
    stored = {}
    for device in "meter", "plug", "probe":
        stored |= hbase.rows(office.table, device)
    assert stored == expected
    assert {p.name: p.read_bytes() for p in card.iterdir()} == {
        p.name: p.read_bytes() for p in (GOLDEN / "spool-1-crashed").iterdir()
    }


def test_rows_of_an_unconfirmed_clock_need_a_shift(hbase, gateway, modbus, proxy):
    device, wire = unique("dev"), proxy(hbase.port)
    wire.cut()
    text = f"""
        [modbus line]
        url = {modbus({1: Unit(holding=[215])}).url}
        [device {device}]
        link = line
        unit = 1
        interval = 100ms
        point.t = holding 0 int16 scale=0.1
    """
    site = gateway(text, {"clock_wait": "7d"}, servers=wire.address, buckets=10)
    site.start()
    wait_until(lambda: site.status()["readings"]["queued"] >= 5, "a backlog")
    unconfirmed = site.status()["clock"] == "waiting"
    site.stop()
    lines = site.run("spool", "export", "--format", "jsonl").stdout.splitlines()
    wire.restore()

    if unconfirmed:
        assert "add --shift" in site.run("spool", "send", code=1).stderr
    assert "in the future" in site.run("spool", "send", "--shift", "3h", code=1).stderr
    assert "--shift" in site.run("spool", "send", "--shift", "soon", code=64).stderr
    site.run("spool", "send", "--shift=-3h", "--dry-run")
    assert hbase.rows(site.table, device) == {}
    site.run("spool", "send", "--shift", "-3h")
    assert set(hbase.rows(site.table, device)) == {
        row_key(device, json.loads(line)["ms"] - 3 * 3600_000) for line in lines
    }


def test_a_shift_moves_the_states_with_the_readings(hbase, gateway, modbus, proxy):
    wire = proxy(hbase.port)
    wire.cut()
    text = f"[modbus line]\nurl = {modbus({1: Unit(holding=[0])}).url}\n"
    text += "[device d]\nlink = line\ninterval = 100ms\npoint.t = holding 0\n"
    site = gateway(
        text, {"clock_wait": "0s"}, servers=wire.address, state_table=None, state_buckets=2
    )
    site.start()
    wait_until(lambda: site.status()["readings"]["queued"] >= 20, "a backlog")
    site.stop()
    wire.restore()

    odd = site.run("spool", "send", "--only", "states", "--shift", "-61m")
    assert "not a multiple of state_interval" in odd.stdout + odd.stderr
    site.run("spool", "send", "--shift", "-3h")
    lines = site.run("states", "--from", "-1d", "--format", "jsonl").stdout.splitlines()
    ages = [time.time() - json.loads(line)["ms"] / 1000 for line in lines]
    assert ages and all(3 * 3600 < age < 3.5 * 3600 for age in ages)


def test_a_gateways_state_row_stands_even_if_it_arrives_during_the_send(
    hbase, gateway, modbus, proxy, saboteur
):
    wire, office = proxy(hbase.port), saboteur()
    wire.cut()
    text = f"[modbus line]\nurl = {modbus({1: Unit(holding=[0, 2])}).url}\n"
    text += "[device d]\nlink = line\ninterval = 200ms\nstandby_when = mode == 2\n"
    keys = {"state_table": None, "state_interval": "1s", "state_buckets": 2}
    trusting = {"clock_wait": "0s"}
    site = gateway(text + "point.mode = holding 0", trusting, servers=wire.address, **keys).start()
    wait_until(lambda: site.status()["readings"]["queued"] >= 8, "a whole window")
    card = gateway(
        text + "point.mode = holding 1", trusting, servers=wire.address, table=site.table, **keys
    ).start()
    wait_until(lambda: card.status()["readings"]["queued"] >= 15, "a backlog")
    card.stop()
    stopped_ms = time.time() * 1000
    time.sleep(2)
    reader = gateway(table=site.table, **keys)

    def states():
        output = reader.run("states", "--from", "-1h", "--format", "jsonl").stdout
        return [json.loads(line) for line in output.splitlines()]

    def let_the_gateway_go_first(call):
        if call.puts_to(f"{site.table.upper()}_STATE"):
            wire.restore()
            wait_until(lambda: any(row["ms"] > stopped_ms for row in states()), interval=0.3)

    office.rule = let_the_gateway_go_first
    sender = gateway(servers=office.address, table=site.table, timeout="90s", **keys)
    sent = sender.run("spool", "send", "--dir", card.spool_dir, "--only", "states")
    assert "state rows" in sent.stdout
    assert {row["values"]["standby"] for row in states()} == {0}
    again = sender.run("spool", "send", "--dir", card.spool_dir, "--only", "states", code=1)
    assert "another gateway has counted too" in again.stderr


def test_a_card_that_never_reached_a_device_does_not_mark_it_offline(gateway, modbus):
    text = "[modbus line]\nurl = {}\n[device d]\nlink = line\ninterval = 200ms\n"
    text += "point.mode = holding 0\n"
    keys = {"state_table": None, "state_interval": "1d", "state_buckets": 2}
    nowhere = f"127.0.0.1:{free_port()}"
    card = gateway(text.format(f"tcp://{nowhere}"), {"clock_wait": "0s"}, servers=nowhere, **keys)
    card.start()
    site = gateway(text.format(modbus({1: Unit(holding=[0])}).url), table=card.table, **keys)
    site.run("table", "create")
    site.start().wait_stored(10)
    site.stop()
    time.sleep(3)
    card.stop()

    def counts():
        output = site.run("states", "--from", "-2d", "--format", "jsonl").stdout
        return json.loads(output.splitlines()[-1])["values"]

    before = counts()
    assert before["online"] >= 1

    for options in (["--dry-run"], []):
        sent = site.run("spool", "send", "--dir", card.spool_dir, *options, code=1)
        assert "but disagree with them" in sent.stderr
    assert counts() == before

    site.run("spool", "send", "--dir", card.spool_dir, "--overwrite", code=None)
    assert counts()["online"] == 0 and counts()["offline"] > before["online"]
