"""A real HBase with Kerberos and access control, through SASL and through HTTPS with SPNEGO."""

import csv
import datetime
import io
import os
import re
import socket
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import pytest
from harness import Feed, Gateway, free_port, unique, wait_until
from harness.clusters import SecureHBase
from harness.simulator import Simulator, reference_site, temperature

TICKET_LIFE_S = 8
DEVICES = [f"device{n}" for n in range(10)]
# Namespaces: in the first the gateway has RW and the reader R; in the second they have nothing.
SITE, BARE = "site", "bare"


def start_cluster(directory, ticket_life_s):
    cluster = SecureHBase(directory, f"{ticket_life_s}s")
    try:
        for namespace in SITE, BARE:
            office = Gateway(hbase=cluster.keys("admin") | {"table": f"{namespace}:first"})
            office.configure(hbase={"buckets": 1, "state_table": ""})
            office.run("table", "create", env=cluster.env)
            office.close()
        cluster.run("grant", "gateway", "RW", f"@{SITE}", "saltgate_claims")
        cluster.run("grant", "reader", "R", f"@{SITE}")
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    yield from start_cluster(tmp_path_factory.mktemp("kerberos"), TICKET_LIFE_S)


@pytest.fixture
def slow_cluster(tmp_path):
    yield from start_cluster(tmp_path / "kerberos", 60)


@pytest.fixture
def user(cleanup, monkeypatch):
    """user(cluster, name, way="sasl", text="", **keys) gives a Gateway that logs in as `name`."""

    def make(cluster, name, way="sasl", text="", **keys):
        monkeypatch.setenv("KRB5_CONFIG", cluster.env["KRB5_CONFIG"])
        monkeypatch.setenv("KRB5CCNAME", f"FILE:{cluster.directory / 'no-ticket'}")
        defaults = {"table": f"{SITE}:first", "buckets": 1, "state_table": ""}
        made = Gateway(text, hbase=cluster.keys(name, way) | defaults | keys)
        cleanup.callback(made.close)
        return made

    return make


def changed_krb5_conf(cluster, directory, old, new):
    path = directory / "krb5.conf"
    path.write_text(Path(cluster.env["KRB5_CONFIG"]).read_text().replace(old, new))
    return {"KRB5_CONFIG": str(path)}


def shifted_clock(shift):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": shift,
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def assert_every_second_is_stored(reader, first_s, last_s):
    span = ["--from", first_s * 1000, "--to", last_s * 1000]
    output = reader.run("query", *DEVICES, *span, "--format", "csv").stdout
    found = {}
    for row in csv.DictReader(io.StringIO(output)):
        device = row.pop("device")
        ms = int(datetime.datetime.fromisoformat(row.pop("time")).timestamp() * 1000)
        found[device, ms] = sorted(Decimal(value) for value in row.values() if value)
    assert found == {
        (device, s * 1000): sorted(temperature(device, f"zone{z}", s * 1000) for z in range(1, 7))
        for device in DEVICES
        for s in range(first_s, last_s)
    }


@pytest.mark.parametrize(
    ("which", "seconds"),
    [("cluster", TICKET_LIFE_S + 2), pytest.param("slow_cluster", 300, marks=pytest.mark.long)],
)
def test_the_reference_site_outlives_its_tickets_and_the_kdc(
    request, user, mosquitto, proxy, cleanup, which, seconds
):
    cluster = request.getfixturevalue(which)
    wire = proxy(cluster.port)
    sites, readers = [], []
    for way, route in ("sasl", {"servers": f"localhost:{wire.port}"}), ("https", {}):
        table = f"{SITE}:{unique('t')}"
        keys = {"table": table, "buckets": 2, "state_table": f"{table}_STATE", "state_buckets": 1}
        user(cluster, "admin", way, **keys).run("table", "create")
        site = user(cluster, "gateway", way, reference_site(mosquitto()), **keys, **route)
        cleanup.enter_context(Simulator(site.config))
        sites.append(site.start())
        readers.append(user(cluster, "reader", way, **keys))

    def wait_for_all(condition, what):
        wait_until(lambda: all(condition(site.status()) for site in sites), what, 120)

    wait_for_all(lambda s: all(d["readings"] for d in s["devices"]), "every device")
    wait_for_all(lambda s: s["health"] == "ok" and s["readings"]["stored"], "the first rows")
    first_s = int(time.time()) + 1
    for _ in range(seconds):
        time.sleep(1)
        wire.drop()  # A SASL connection needs a ticket only to begin.
    assert ["Kerberos" in site.log() for site in sites] == [False, False]

    def waits_for_kdc(site):
        lines = site.log().splitlines()
        return any("readings wait" in line and "KDC cannot be reached" in line for line in lines)

    cluster.run("kill", "kdc")
    try:
        wait_until(
            lambda: wire.drop() or all(waits_for_kdc(site) for site in sites),
            "the tickets to run out",
            timeout=120,
            interval=1,
        )
    finally:
        cluster.run("restart", "kdc")
    assert all("cannot be renewed" in site.log() for site in sites)
    wait_for_all(lambda s: s["health"] == "ok", "health")
    last_s = int(time.time()) - 1
    for site, reader in zip(sites, readers, strict=True):
        site.run("flush")
        counts = site.status()["readings"]
        assert (counts["rejected"], counts["dropped"]) == (0, 0)
        assert_every_second_is_stored(reader, first_s, last_s)


@pytest.mark.parametrize("protection", ["authentication", "integrity", "privacy"])
def test_large_requests_and_replies_pass_each_protection(
    cluster, user, broker, cleanup, protection
):
    port, device = cluster.port, unique("d")
    if protection != "privacy":
        server = cluster.thrift_server(f"hbase.thrift.security.qop={protection}")
        cleanup.callback(server.kill)
        port = server.start().port
    route = {"servers": f"localhost:{port}", "flush_interval": "500ms"}
    fed = Feed(lambda text, **_: user(cluster, "gateway", text=text, **route), broker)
    for _ in range(200):
        ms = fed.send("x" * 4000, device, wait=False)
    fed.wait_for(stored=200)
    found = fed.site.run("query", device, "--from", "-1h", "--to", ms + 1, "--format", "csv")
    assert found.stdout.count("x" * 4000) == 200


def test_each_fault_of_the_login_has_its_own_message(cluster, user, hbase, tmp_path):
    old_keytab = tmp_path / "old.keytab"
    entry = "addent -password -p gateway -k 2 -e aes256-cts\nan old password\n"
    script = f"{entry}wkt {old_keytab}\n"
    subprocess.run(["ktutil"], input=script, text=True, env=os.environ | cluster.env, check=True)
    anonymous = {"principal": None, "keytab": None}
    https_port = cluster.servers["https"].removeprefix("https://")
    for way, keys, words in [
        ("sasl", anonymous | {"timeout": "500ms"}, "wants a Kerberos login (SASL)"),
        ("https", anonymous, "wants a Kerberos login;"),
        ("sasl", {"servers": https_port}, "write https://HOST:PORT"),
        ("sasl", {"servers": f"localhost:{hbase.port}", "timeout": "1s"}, "does not use Kerberos"),
        ("sasl", {"keytab": tmp_path / "none"}, "cannot read the keytab"),
        ("sasl", {"principal": "reader"}, "the keytab has no key for this principal"),
        ("sasl", {"keytab": old_keytab}, "the key in the keytab is wrong or old"),
        ("sasl", {"service": "hive"}, 'does not know this server; correct "service"'),
        ("sasl", {"service": "HTTP"}, "refused the Kerberos ticket"),
        ("https", {"service": "hbase/localhost"}, "refused the Kerberos ticket"),
        ("sasl", anonymous | {"kerberos": "yes"}, "you have no ticket; run kinit"),
    ]:
        assert words in user(cluster, "gateway", way, **keys).run("table", "show", code=1).stderr


def test_the_callers_own_ticket_serves_until_it_expires(cluster, user, tmp_path):
    office = user(cluster, "admin", principal=None, keytab=None, kerberos="yes")
    env = {"KRB5CCNAME": f"FILE:{tmp_path / 'ticket'}"}
    kinit = ["kinit", "-l", "1h", "-k", "-t", cluster.directory / "admin.keytab", "admin"]
    subprocess.run(kinit, env=os.environ | env, check=True)
    office.run("table", "show", env=env)
    later = office.run("table", "show", env=env | shifted_clock("+2h"), code=1)
    assert "ticket has expired; run kinit" in later.stderr


@pytest.mark.parametrize("way", ["sasl", "https"])
def test_a_wrong_clock_is_made_up_for_or_else_named(cluster, user, tmp_path, way):
    office = user(cluster, "admin", way)
    office.run("table", "show", env=shifted_clock("+3h"))
    strict = changed_krb5_conf(cluster, tmp_path, "rdns", "kdc_timesync = 0\nrdns")
    refused = office.run("table", "show", env=shifted_clock("+3h") | strict, code=1)
    assert "clock differs too much" in refused.stderr


def test_a_silent_kdc_ends_at_the_deadline(cluster, user, tmp_path, cleanup):
    address = "127.0.0.1", free_port()
    cleanup.enter_context(socket.create_server(address))
    cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(address)
    env = changed_krb5_conf(cluster, tmp_path, "kdc = 127", f"kdc = 127.0.0.1:{address[1]}\n#")
    # The library by itself waits for about half a minute.
    result = user(cluster, "admin", timeout="500ms").run(
        "table", "show", env=env | {"LD_DEBUG": "files"}, code=1, timeout=15
    )
    assert "the KDC does not answer in time" in result.stderr
    # The loader names each destructor that it runs. The library's must not run beside its thread.
    assert re.search("calling init: .*libkrb5", result.stderr)
    assert not re.search("calling fini: .*libkrb5", result.stderr)


def feed_as(user, cluster, broker, name, **keys):
    return Feed(lambda text, **usual: user(cluster, name, text=text, **usual | keys), broker)


def test_a_missing_right_is_named_and_sets_no_row_aside(cluster, user, broker):
    fed = feed_as(user, cluster, broker, "reader")
    fed.send(device=unique("d"))
    fed.wait_problem("access is denied", "user=reader", "table grants")
    fed.site.configure(hbase=cluster.keys("gateway"))
    fed.site.run("reload")
    fed.wait_for(stored=1, rejected=0)


def test_the_layout_and_the_ttl_guard_a_user_who_cannot_read_the_descriptor(cluster, user, broker):
    table = {"table": f"{SITE}:{unique('t')}", "buckets": 2}
    admin = user(cluster, "admin", **table, ttl="1d")
    admin.run("table", "create")
    admin.run("table", "set-ttl", "1h", "--yes")
    fed = feed_as(user, cluster, broker, "gateway", **table, layout="device-first")
    fed.send()
    fed.wait_problem("layout = time-first")
    fed.site.configure(hbase={"layout": None})
    fed.site.run("reload")
    fed.wait_for(stored=1)
    fed.send(ms=int(time.time() - 7200) * 1000)
    wait_until(lambda: (n := fed.counts())["acquired"] == 2 and not n["queued"], "the old row")
    assert fed.counts()["stored"] == 1
    reader = user(cluster, "reader", table=table["table"], buckets=7, layout="device-first")
    assert "d1" in reader.run("query", "d1", "--from", "-1h", "--format", "csv").stdout


def test_the_layout_is_inferred_without_a_right_on_the_catalog(cluster, user, broker):
    table = f"{BARE}:{unique('t')}"
    first = feed_as(user, cluster, broker, "admin", table=table, buckets=3, layout="device-first")
    first.send(device="older")
    first.wait_for(stored=1)
    cluster.run("grant", "gateway", "RW", table, f"{table}_marks")
    fed = feed_as(user, cluster, broker, "gateway", table=table, buckets=2)
    fed.send()
    fed.wait_problem("buckets = 3", "layout = device-first")
    fed.site.configure(hbase={"buckets": 3, "layout": "device-first"})
    fed.site.run("reload")
    fed.wait_for(stored=1)
    assert "TTL" in fed.site.log()


def test_the_printed_grants_are_enough_and_other_commands_name_the_right_they_need(
    cluster, user, tmp_path
):
    keys = {"table": unique("t"), "state_table": None, "state_buckets": 1}
    admin, writer, reader = (user(cluster, name, **keys) for name in ("admin", "gateway", "reader"))
    assert "right C (create)" in writer.run("table", "create", code=1).stderr
    admin.run("table", "create", "--ttl", "30d")
    grants = re.findall(r"grant '(.*)', '(.*)', '(.*)'", admin.run("table", "grants").stdout)

    def grant(role, name, rights):
        tables = [table for who, what, table in grants if (who, what) == (role, rights)]
        cluster.run("grant", name, rights, *tables)

    grant("gateway", "gateway", "RW")
    grant("reader", "reader", "R")
    path = tmp_path / "in.csv"
    path.write_text(f"time,device,t\n{int(time.time()) - 86400},d,1\n2020-01-01,d,2\n")
    assert "stored 1 row, 1 past the TTL" in writer.run("load", path, code=1).stdout
    assert reader.run("table", "show").stdout.count("TTL          30d") == 2
    reader.run("query", "d", "--from", "-2d", "--every", "1h")
    for args in ["set-ttl 1d --yes", "set-expiry +1d", "drop --yes"]:
        assert "right C (create)" in writer.run("table", *args.split(), code=1).stderr
    purge = ["table", "purge", "--before", "now", "--yes"]
    assert "access is denied" in reader.run(*purge, code=1).stderr

    grant("office", "gateway", "RW")
    writer.run("summarize")
    assert "deleted 1 row " in writer.run(*purge).stdout
