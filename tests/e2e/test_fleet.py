"""The catalog: what gateways write into it, and what `fleet` and `describe` make of that."""

import json
import time

import pytest
from harness import free_port, saltgate, unique, wait_until

SITE = """
    [mqtt site]
    url = {url}
    [device boiler]
    link = site
    topic = {topic}
    tag.floor = 2
    point.power = json /power unit={unit} description="Power, total"
    point.mode = json /mode labels=0:off,1:heating
    point.raw = json /raw store=no
    alarm.high = power > 90
"""


def office(site, tmp_path):
    """Runs commands with only the site's [hbase] section."""
    text = site.config.read_text()
    path = tmp_path / "office.conf"
    path.write_text(text[text.index("[hbase]") :].split("\n\n")[0])
    return lambda *args, **options: saltgate("-c", path, *args, **options)


def gateways(run):
    output = run("fleet", "--json", code=None).stdout
    return {g["name"]: g for g in json.loads(output)["gateways"]} if output else {}


def devices(run, *args):
    output = run("describe", "--json", *args, code=None).stdout
    return {d["id"]: d for d in json.loads(output)["devices"]} if output else {}


@pytest.fixture
def boiler(gateway, broker):
    def start(name, unit="W", **keys):
        topic = unique("t")
        text = SITE.format(url=broker.url, topic=topic, unit=unit)
        own = {"name": name, "device_prefix": f"{name}-", "tag.site": name}
        site = gateway(text, own | {"sync_interval": "30s"}, **keys).start()
        site.text = text
        wait_until(lambda: site.status()["links"][0]["connected"])
        site.publish = lambda **values: broker.publisher().publish(topic, values)
        return site

    return start


def test_the_office_sees_each_gateway_and_its_devices(boiler, tmp_path):
    north = boiler("north")
    north.publish(power=95, mode=1, raw=7)
    north.wait_stored(1)
    south = boiler("south", table=north.table)
    south.publish(power=5)
    run = office(north, tmp_path)
    wait_until(lambda: gateways(run).get("north", {}).get("alarms"), "the alarm")
    wait_until(lambda: [g["health"] for g in gateways(run).values()] == ["ok", "ok"])

    record = gateways(run)["north"]
    assert record["alarms"] == [{"device": "north-boiler", "name": "high"}]
    assert (record["devices"], record["devices_down"], record["backlog"]) == (1, 0, 0)
    assert record["tags"] == {"site": "north"}
    assert abs(record["seen_ms"] - time.time() * 1000) < 60_000
    assert abs(record["clock_offset_ms"]) < 2000
    assert 'north: alarm "high" of device "north-boiler" is on' in run("fleet").stdout

    device = wait_until(lambda: devices(run).get("north-boiler"))
    assert (device["gateway"], device["tags"]) == ("north", {"floor": "2", "site": "north"})
    power, mode, alarm = device["columns"]
    assert (power["name"], power["unit"], power["description"]) == ("power", "W", "Power, total")
    assert (mode["labels"], alarm["name"]) == ({"0": "off", "1": "heating"}, "alarm.high")
    assert (
        list(devices(run, "sou*")) == list(devices(run, "--tag", "site=south")) == ["south-boiler"]
    )
    assert "0:off, 1:heating" in run("describe", "north-boiler").stdout
    assert "west" in run("describe", "west", code=1).stderr

    south.stop()
    assert "south: it was stopped" in run("fleet", code=2).stdout
    assert gateways(run)["south"]["health"] == "silent"
    run("fleet", "forget", "south")
    assert list(gateways(run)) == ["north"]
    assert "south" in run("fleet", "forget", "south", code=1).stderr
    assert devices(run)["south-boiler"]["last_ms"]


def test_a_changed_unit_holds_only_for_newer_rows(boiler, tmp_path):
    site = boiler("north")
    run = office(site, tmp_path)
    site.publish(power=1500)
    site.wait_stored(1)
    before_ms = wait_until(lambda: devices(run).get("north-boiler", {}).get("last_ms"))
    site.configure(site.text.replace("unit=W", "unit=kW"))
    site.run("reload")
    reloaded_ms = time.time() * 1000

    old, new = wait_until(lambda: devices(run)["north-boiler"]["columns"][0].get("units"))
    assert (old["unit"], new["unit"]) == ("W", "kW")
    assert before_ms < new["from_ms"] <= reloaded_ms + 2
    assert "kW (W before " in run("describe").stdout


def test_a_gateway_that_cannot_store_still_reports_why(boiler, tmp_path):
    first = boiler("north")
    run = office(first, tmp_path)
    wait_until(lambda: gateways(run))
    boiler("south", table=first.table, buckets=3)
    wait_until(lambda: "buckets = 2" in str(gateways(run).get("south")))
    assert "south: " in run("fleet", code=1).stdout


def test_silence_is_judged_by_age_and_foreign_text_stays_text(hbase, gateway):
    site = gateway()
    site.run("table", "create")
    now_ms = int(time.time() * 1000)
    for key, age_s in ("g0.gone", 89), ("g1.here\x1b[2J", 60):
        status = json.dumps({"health": "ok", "problems": ["\x1b]0;title\x07"]})
        hbase.put(f"{site.table}_catalog", {key: {"status": status}}, "c", now_ms - age_s * 1000)
    assert [g["health"] for g in gateways(site.run).values()] == ["silent", "ok"]
    assert "\x1b" not in site.run("fleet", code=2).stdout


def test_without_a_catalog_or_a_server_the_commands_say_so(hbase, gateway):
    old = gateway(table=hbase.create(hbase.new_table()))
    assert json.loads(old.run("fleet", "--json").stdout) == {"gateways": []}
    assert "--adopt" in old.run("describe").stderr
    assert "does not exist" in gateway().run("fleet", code=3).stderr
    away = gateway(servers=f"127.0.0.1:{free_port()}")
    assert "cannot connect" in away.run("fleet", code=3).stderr
    away.run("fleet", "north", code=64)


def test_readings_are_stored_without_the_right_to_the_catalog(feed, saboteur):
    denied = "org.apache.hadoop.hbase.security.AccessDeniedException"
    proxy = saboteur(lambda call: call.io_error(denied) if b"_catalog" in call.data else None)
    fed = feed(servers=proxy.address)
    for count in 1, 2:
        fed.send(device=f"d{count}")
        fed.wait_for(stored=count)
    fed.wait_healthy()
    assert fed.site.log().count("the catalog cannot be written") == 1


def test_rows_sent_again_after_a_purge_can_be_read(hbase, feed):
    fed = feed()
    ms = int(time.time() * 1000) - 3600_000
    for count in 1, 2, 3:
        fed.send(str(count), ms=ms)
        fed.wait_for(stored=count)
        assert [row["v"] for row in hbase.rows(fed.table).values()] == [str(count)]
        fed.site.run("table", "purge", "--before=-1m", "--yes")
        assert hbase.rows(fed.table) == {}


@pytest.mark.long
def test_a_killed_gateway_is_silent_within_90_seconds(boiler, tmp_path):
    site = boiler("north", flush_interval="10s")
    run = office(site, tmp_path)
    wait_until(lambda: gateways(run))
    for _ in range(20):
        time.sleep(5)
        assert gateways(run)["north"]["health"] != "silent"
    site.kill()
    wait_until(lambda: gateways(run)["north"]["health"] == "silent", timeout=90, interval=1)


def test_gateways_with_one_name_do_not_hide_each_other(hbase, gateway):
    first = gateway("", {"name": "north"}).start()

    def north():
        return gateways(first.run).get("north", {})

    def restart_after_crash(site):
        site.kill()
        began_ms = time.time() * 1000
        site.start()
        wait_until(lambda: north()["seen_ms"] > began_ms, "a new report")

    wait_until(lambda: north().get("health") == "ok")
    restart_after_crash(first)
    wait_until(lambda: north()["health"] == "ok")

    second = gateway("", {"name": "north"}, table=first.table).start()
    wait_until(lambda: second.status()["hbase"]["connected"])

    def both_report():
        for site in first, second:
            site.run("flush")
        return "2 gateways" in str(north()["problems"])

    wait_until(both_report, timeout=20)
    assert "north: 2 gateways report under this name" in first.run("fleet", code=1).stdout

    # One of them dies, and its last report grows old.
    second.kill()
    restart_after_crash(first)
    assert north()["health"] == "degraded"
    catalog = f"{first.table}_catalog"
    row = next(hbase.scan(catalog, "g"))
    cells = (cell for cell in row.columnValues if cell.qualifier.startswith(b"run."))
    newest = max(cells, key=lambda cell: cell.timestamp)
    first.kill()
    later = {newest.qualifier: "ok", "status": '{"health":"ok"}'}
    hbase.put(catalog, {row.row: later}, "c", newest.timestamp + 90_000)
    assert "fleet forget" in first.run("fleet", code=2).stdout
    assert north()["health"] == "failing"


def test_a_gateway_that_replaces_a_dead_one_takes_its_record(gateway):
    old = gateway("", {"name": "north"}).start()
    wait_until(lambda: gateways(old.run))
    old.kill()
    new = gateway("", {"name": "north", "tag.card": "new"}, table=old.table).start()
    wait_until(lambda: gateways(new.run)["north"]["tags"])
    wait_until(lambda: gateways(new.run)["north"]["health"] == "ok")


def test_the_last_report_has_the_backlog_that_is_left(feed):
    fed = feed(flush_interval="30s", gateway={"sync_interval": "1m"})
    fed.send()
    fed.wait_for(stored=1)
    fed.send()

    def reported():
        return gateways(fed.site.run)[fed.site.name]

    fed.wait_for(queued=1)
    # The daemon hands the writer a report every three seconds.
    time.sleep(3.5)
    fed.site.stop()
    assert "2 readings stored, 0 queued" in fed.site.log()
    assert (reported()["stopped"], reported()["backlog"]) == (True, 0)
