"""The writer against the real HBase: what it stores, and how it meets each fault."""

import itertools
import random
import re
import time
from pathlib import Path

import pytest
from harness import SANITIZED, Saboteur, free_port, row_key, unique, wait_until

DIALECTS = {
    ("buffered", "binary"): (),
    ("buffered", "compact"): ("compact",),
    ("framed", "binary"): ("framed",),
    ("framed", "compact"): ("framed", "compact"),
}


def server_for(hbase, dialect):
    return hbase.thrift_server(*DIALECTS[dialect]) if DIALECTS[dialect] else hbase


def values(hbase, table, device):
    return [row["v"] for row in hbase.rows(table, device).values()]


def create_with(hbase, attributes):
    table, types = hbase.new_table(), hbase.types
    family = types.TColumnFamilyDescriptor(name=b"fdata")
    hbase.createTable(types.TTableDescriptor(hbase.table_name(table), [family], attributes), None)
    return table


def first(count, matches, action):
    """A Saboteur's rule that spoils the first `count` matching calls."""
    seen = itertools.count()
    return lambda call: action if matches(call) and next(seen) < count else None


@pytest.fixture
def device():
    return unique("d")


@pytest.mark.parametrize("dialect", DIALECTS, ids="-".join)
def test_cells_and_timestamps_in_every_dialect(hbase, feed, shared_table, device, dialect):
    address = server_for(hbase, dialect).address
    fed = feed(servers=address, table=shared_table, transport=dialect[0], protocol=dialect[1])
    ms = fed.send("温度 ok", device)
    fed.wait_for(stored=1)

    row = hbase.get(shared_table.encode(), hbase.types.TGet(row_key(device, ms, 2).encode()))
    assert [(c.qualifier, c.value.decode(), c.timestamp) for c in row.columnValues] == [
        (b"deviceid", device, ms),
        (b"v", "温度 ok", ms),
    ]
    assert "温度 ok" in fed.site.run("latest", device).stdout
    assert fed.site.status()["hbase"]["connected"]


@pytest.mark.parametrize("dialect", list(DIALECTS)[1:], ids="-".join)
def test_tables_are_managed_in_every_dialect(hbase, gateway, dialect):
    address, buckets = server_for(hbase, dialect).address, 1 if "framed" in dialect else 3
    site = gateway(servers=address, transport=dialect[0], protocol=dialect[1], buckets=buckets)
    site.run("table", "create")
    site.run("table", "set-ttl", "3650d", "--yes")
    (family,) = hbase.getTableDescriptor(hbase.table_name(site.table)).columns
    assert (family.timeToLive, family.compressionType) == (3650 * 86400, 1)
    assert family.configuration["saltgate.buckets"] == str(buckets)
    assert len(hbase.getAllRegionLocations(site.table.encode())) == buckets

    hbase.put(site.table, {row_key("d", 1798000000000, buckets): {"deviceid": "d"}})
    site.run("table", "show")
    site.run("table", "purge", "--before", "1798000000001", "--yes")
    assert hbase.rows(site.table) == {}


def test_a_wrong_framing_or_protocol_is_named(hbase, feed, shared_table, device):
    fed = feed(servers=f"127.0.0.1:{free_port()}", table=shared_table)
    fed.send("kept", device)
    for actual, configured in itertools.permutations(DIALECTS, 2):
        address = server_for(hbase, actual).address
        keys = {"servers": address, "transport": configured[0], "protocol": configured[1]}
        fed.site.configure(hbase=keys)
        fed.site.run("reload")
        fed.wait_problem(address, f"transport = {actual[0]}", f"protocol = {actual[1]}")

    fed.site.configure(hbase={"transport": actual[0], "protocol": actual[1]})
    fed.site.run("reload")
    fed.wait_for(stored=1, queued=0, rejected=0)
    fed.wait_healthy()


@pytest.mark.parametrize(
    ("option", "words"), [("thrift1", ["Thrift1", "thrift2"]), ("read-only", ["read-only", "-ro"])]
)
def test_a_server_that_cannot_take_rows_is_named(hbase, feed, shared_table, device, option, words):
    fed = feed(servers=hbase.thrift_server(option).address, table=shared_table)
    fed.send(device=device)
    fed.wait_problem(*words)
    fed.wait_for(queued=1, rejected=0)
    assert "again" not in fed.site.log()


def test_a_missing_table_is_created_only_until_it_is_written_to(hbase, feed):
    fed = feed(buckets=3, table=f"{unique('ns')}:{hbase.new_table()}")
    fed.send("1")
    fed.wait_for(stored=1)
    regions = hbase.getAllRegionLocations(fed.table.encode())
    assert [r.regionInfo.startKey for r in regions] == [b"", b"00|", b"01|"]

    hbase.drop(fed.table)
    fed.send("2")
    fed.wait_problem(fed.table, "does not exist", "saltgate table create")
    fed.site.stop()
    fed.start()
    fed.wait_problem("does not exist any more")
    assert not hbase.exists(fed.table)

    fed.site.run("table", "create")
    fed.wait_for(stored=1, queued=0)
    fed.wait_healthy()
    assert values(hbase, fed.table, "d1") == ["2"]
    fed.site.stop()
    namespace = fed.table.partition(":")[0]
    for name in hbase.getTableNamesByNamespace(namespace):
        hbase.drop(f"{namespace}:{name.qualifier.decode()}")
    hbase.deleteNamespace(namespace)


def test_a_first_call_that_times_out_does_not_stop_table_create(hbase, gateway, saboteur):
    slow = saboteur(first(1, lambda call: b"tableExists" in call.data, Saboteur.SILENCE))
    site = gateway(servers=slow.address, timeout="5s")
    site.run("table", "create")
    assert hbase.exists(site.table)


def test_no_table_is_created_if_forbidden_or_framed(hbase, feed):
    forbidden = feed(create_tables="no")
    forbidden.wait_problem("does not exist", "create_tables")
    framed = feed(servers=hbase.thrift_server("framed").address, transport="framed")
    framed.wait_problem("framed", "saltgate table create --print")
    assert not hbase.exists(forbidden.table)
    assert not hbase.exists(framed.table)


def test_a_disabled_table_is_named_long_before_the_timeout(hbase, feed):
    fed = feed(timeout="10m")
    fed.send("1")
    fed.wait_for(stored=1)
    hbase.disableTable(hbase.table_name(fed.table))
    fed.send("2")
    fed.wait_problem("is disabled", "enable")

    hbase.enableTable(hbase.table_name(fed.table))
    fed.wait_for(stored=2, queued=0)
    fed.wait_healthy()
    assert fed.site.log().count("is disabled") == 1


def test_a_table_that_does_not_fit_keeps_the_data(hbase, feed):
    recorded = feed(buckets=2)
    recorded.send()
    recorded.wait_for(stored=1)
    cases = [
        (feed(table=recorded.table, buckets=3), ["buckets = 2"]),
        (feed(table=recorded.table, layout="device-first"), ["layout = time-first"]),
        (feed(table=hbase.create(hbase.new_table(), family="other")), ["family", "fdata"]),
        (feed(table=create_with(hbase, {b"READONLY": b"true"})), ["read-only", "READONLY"]),
    ]
    for fed, words in cases:
        fed.send(device="d2")
        fed.wait_problem(*words)
        fed.wait_for(queued=1, stored=0, rejected=0)
    assert hbase.rows(recorded.table, "d2") == {}


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_only_the_row_that_hbase_never_takes_is_set_aside(hbase, feed, proxy, batch_rows):
    wire = proxy(hbase.port)
    wire.cut()
    table = create_with(hbase, {b"hbase.server.keyvalue.maxsize": b"500"})
    fed = feed(servers=wire.address, table=table, batch_rows=batch_rows)
    good = [f"good{i}" for i in range(20)]
    for value in ["x" * 600, *good[:7], "y" * 600, *good[7:]]:
        fed.send(value)
    fed.wait_for(acquired=22)
    wire.restore()

    fed.wait_for(stored=20, rejected=2, queued=0)
    assert values(hbase, table, "d1") == good
    assert "exceeds limit" in fed.site.log()
    fed.site.stop()
    exported = fed.site.run("spool", "export", "--only", "set-aside", "--format", "csv").stdout
    assert sorted(re.findall(r"[xy]{600}|good", exported)) == ["x" * 600, "y" * 600]


def test_the_later_message_wins_in_a_batch_with_a_bad_row(hbase, feed, proxy):
    wire = proxy(hbase.port)
    wire.cut()
    table = create_with(hbase, {b"hbase.server.keyvalue.maxsize": b"500"})
    fed = feed(servers=wire.address, table=table)
    first_ms = fed.send("x" * 600)
    times_ms = [first_ms - 1 - i for i in range(20)]
    for value in "early", "late":
        for ms in times_ms:
            fed.send(value, ms=ms)
    fed.wait_for(acquired=41)
    wire.restore()
    fed.wait_for(stored=40, rejected=1)
    assert values(hbase, table, "d1") == ["late"] * 20


def test_a_row_once_taken_may_be_refused_later(feed, saboteur, shared_table, device):
    proxy = saboteur()
    fed = feed(servers=proxy.address, table=shared_table)
    fed.send("poison", device)
    fed.wait_for(stored=1)
    proxy.rule = lambda call: call.internal_error() if b"poison" in call.data else None
    fed.send("poison", device)
    fed.send("good", device)
    fed.wait_for(stored=2, rejected=1)


def test_a_server_that_refuses_all_or_at_random_condemns_no_row(
    hbase, feed, saboteur, shared_table, device
):
    proxy = saboteur()
    fed = feed(servers=proxy.address, table=shared_table)
    fed.send("0", device)
    fed.wait_for(stored=1)

    proxy.rule = lambda call: call.internal_error() if call.puts_to(shared_table) else None
    fed.send("1", device)
    wait_until(lambda: fed.site.status()["hbase"]["failures"] >= 3)
    fed.wait_problem("Internal error")

    busy = "Failed 1 action: org.apache.hadoop.hbase.RegionTooBusyException: Over limit"
    proxy.rule = lambda call: call.io_error(busy) if b"region" in call.data else None
    fed.send("region", device)
    fed.wait_problem("RegionTooBusy")

    chance = random.Random(1)
    proxy.rule = lambda call: (
        call.internal_error() if call.puts_to(shared_table) and chance.random() < 0.3 else None
    )
    for i in range(3, 40):
        fed.send(str(i), device)
    fed.wait_for(stored=40, rejected=0)
    assert len(values(hbase, shared_table, device)) == 40


def test_an_idle_close_raises_no_alarm(hbase, feed, proxy, shared_table, device):
    wire = proxy(hbase.port)
    fed = feed(servers=wire.address, table=shared_table)
    for count in range(1, 4):
        fed.send(device=device)
        fed.wait_for(stored=count)
        wire.drop()
    assert fed.site.status()["hbase"]["failures"] == 0
    assert "wait in the spool" not in fed.site.log()


@pytest.mark.parametrize("fault", [Saboteur.APPLY_AND_CLOSE, Saboteur.SILENCE, b"HTTP/1.1 400\r\n"])
def test_a_batch_without_its_answer_is_stored_once(hbase, feed, saboteur, device, fault):
    table = hbase.create(hbase.new_table(), maxVersions=5)
    proxy = saboteur(first(2, lambda call: call.puts_to(table), fault))
    fed = feed(servers=proxy.address, table=table, timeout="700ms")
    ms = fed.send("once", device)
    fed.wait_for(stored=1, queued=0)
    fed.wait_healthy()

    get = hbase.types.TGet(row_key(device, ms, 2).encode(), maxVersions=5)
    assert [c.value for c in hbase.get(table.encode(), get).columnValues[1:]] == [b"once"]
    assert sum(call.puts_to(table) for call in proxy.calls) >= 3


def test_failover_passes_dead_silent_and_read_only_servers(
    hbase, feed, proxy, shared_table, device
):
    silent, preferred, spare = (proxy(hbase.port) for _ in range(3))
    silent.stall()
    servers = [f"127.0.0.1:{free_port()}", silent.address]
    servers += [hbase.thrift_server("read-only").address, preferred.address, spare.address]
    fed = feed(servers=", ".join(servers), table=shared_table, timeout="1s")
    fed.send(device=device)
    fed.wait_for(stored=1)
    assert fed.site.status()["hbase"]["server"] == preferred.address

    preferred.cut()
    fed.send(device=device)
    fed.wait_for(stored=2)
    assert fed.site.status()["hbase"]["server"] == spare.address
    fed.wait_healthy()


def test_a_connection_that_died_in_an_outage_is_not_waited_out(
    feed, saboteur, shared_table, device
):
    proxy = saboteur()
    fed = feed(servers=proxy.address, table=shared_table, timeout="10m")
    fed.send(device=device)
    fed.wait_for(stored=1)

    dropped = []
    proxy.rule = lambda call: dropped.append(call.method) or Saboteur.SILENCE
    fed.send(device=device)
    # The gateway knows of the outage once a second connection is silent too.
    wait_until(lambda: "getThriftServerType" in dropped)
    proxy.rule = lambda _call: None
    fed.wait_for(stored=2)


def test_batches_shrink_for_a_link_that_cannot_carry_them(feed, saboteur, shared_table, device):
    proxy = saboteur(lambda _call: Saboteur.CLOSE)
    fed = feed(servers=proxy.address, table=shared_table)
    for _ in range(40):
        fed.send(device=device, wait=False)
    fed.wait_for(acquired=40)
    proxy.rule = lambda c: Saboteur.CLOSE if c.puts_to(shared_table) and c.rows > 10 else None
    fed.wait_for(stored=40, rejected=0)


@pytest.mark.parametrize(("batch_rows", "sizes"), [(1, [1] * 25), (10, [10, 10, 5])])
def test_batch_rows_bounds_each_request(feed, saboteur, shared_table, device, batch_rows, sizes):
    proxy = saboteur(lambda _call: Saboteur.CLOSE)
    fed = feed(servers=proxy.address, table=shared_table, batch_rows=batch_rows)
    for _ in range(25):
        fed.send(device=device, wait=False)
    fed.wait_for(acquired=25)
    fed.site.stop()
    proxy.rule = lambda _call: None
    fed.start()
    fed.wait_for(stored=25)
    assert [call.rows for call in proxy.calls if call.puts_to(shared_table)] == sizes


def test_a_second_batch_is_sent_before_the_first_is_answered(feed, saboteur, shared_table, device):
    proxy = saboteur(lambda call: Saboteur.SILENCE if call.puts_to(shared_table) else None)
    fed = feed(servers=f"127.0.0.1:{free_port()}", table=shared_table, batch_rows=1)
    for _ in range(3):
        fed.send(device=device)
    fed.site.configure(hbase={"servers": proxy.address, "timeout": "10m"})
    fed.site.run("reload")
    wait_until(lambda: sum(call.puts_to(shared_table) for call in proxy.calls) == 2)


def test_a_row_larger_than_a_frame_is_stored_whole(hbase, gateway, broker, shared_table, device):
    points = "".join(f"point.p{i} = json /v\n" for i in range(700))
    text = f"[mqtt site]\nurl = {broker.url}\n[device {device}]\nlink = site\ntopic = t\n{points}"
    address = hbase.thrift_server("framed").address
    site = gateway(text, servers=address, transport="framed", table=shared_table).start()
    wait_until(lambda: site.status()["links"][0]["connected"])
    broker.publisher().publish("t", {"v": "x" * 4000})
    site.wait_stored(1)
    (row,) = hbase.rows(shared_table, device).values()
    assert row == {"deviceid": device} | {f"p{i}": "x" * 4000 for i in range(700)}


def test_rows_past_the_ttl_are_rejected_and_the_ttl_may_change(hbase, feed):
    fed = feed(ttl="1d")
    hours_ago = int(time.time() * 1000) - 2 * 3600_000
    fed.send("old", ms=hours_ago - 86400_000)
    fed.send("kept", ms=hours_ago)
    fed.wait_for(stored=1, rejected=1)
    assert "TTL (1d)" in fed.site.log()

    fed.site.run("table", "set-ttl", "1h", "--yes")
    time.sleep(1)  # The TTL is read at most once a second.
    fed.send("late", ms=hours_ago + 1)
    fed.send("new")
    fed.wait_for(stored=2, rejected=2)
    assert values(hbase, fed.table, "d1") == ["new"]


def test_a_server_without_admin_calls_takes_rows(hbase, feed, saboteur, shared_table, device):
    known = ("putMultiple", "getMultiple", "getScannerRows", "getScannerResults")
    proxy = saboteur(lambda call: None if call.method in known else call.unknown_method())
    fed = feed(servers=proxy.address, table=shared_table)
    fed.send("1", device)
    fed.wait_for(stored=1)
    fed.wait_healthy()
    assert values(hbase, shared_table, device) == ["1"]


def deny(saboteur, *methods):
    denied = "org.apache.hadoop.hbase.security.AccessDeniedException"
    return saboteur(lambda call: call.io_error(denied) if call.method in methods else None)


def test_a_lowered_ttl_is_found_without_the_descriptor(hbase, gateway, feed, saboteur, tmp_path):
    keys = {"table": hbase.new_table(), "buckets": 1, "state_table": ""}
    gateway(**keys).run("table", "create", "--ttl", "1d")
    fed = feed(servers=deny(saboteur, "getTableDescriptor").address, **keys)
    hours_ago = int(time.time() * 1000) - 2 * 3600_000
    fed.send("before", ms=hours_ago)
    fed.wait_for(stored=1)

    name = hbase.table_name(fed.table)
    family = hbase.getTableDescriptor(name).columns[0]
    family.timeToLive = 3600
    hbase.modifyColumnFamily(name, family)
    time.sleep(1)  # What was read back is trusted for a second.
    for n, minutes in enumerate([90, 1, 100, 2]):
        fed.send(f"v{n}", ms=hours_ago + minutes * 60_000, wait=False)
    fed.wait_for(stored=3, rejected=2)
    assert values(hbase, fed.table, "d1") == ["v0", "v2"]
    assert "TTL was probably lowered" in fed.site.log()

    path = tmp_path / "old.csv"
    path.write_text("time,device,v\n" + "".join(f"{hours_ago - n},d2,1\n" for n in range(500)))
    assert "TTL was probably lowered" in fed.site.run("load", path, code=1).stderr


def test_a_row_stops_wrong_buckets_where_neither_descriptor_nor_regions_tell(hbase, feed, saboteur):
    table = hbase.create(hbase.new_table())
    older = next(d for d in map(str, range(99)) if row_key(d, 1, 7)[:2] != row_key(d, 1, 2)[:2])
    hbase.put(table, {row_key(older, int(time.time() * 1000), 7): {"v": "1"}})
    proxy = deny(saboteur, "getTableDescriptor")
    fed = feed(servers=proxy.address, table=table, buckets=2, state_table="")
    fed.send()
    fed.wait_problem("not written with buckets = 2", timeout=20)
    fed.site.configure(hbase={"buckets": 7})
    fed.site.run("reload")
    fed.wait_for(stored=1)


def test_a_table_that_cannot_be_checked_at_all_is_named_once(feed, saboteur, shared_table, device):
    fed = feed(servers=deny(saboteur, "tableExists").address, table=shared_table, state_table="")
    fed.send(device=device)
    fed.wait_for(stored=1)
    assert fed.site.log().count("the layout and the TTL cannot be checked") == 1


def test_rows_flow_while_the_master_is_down(feed, saboteur, shared_table, device):
    proxy = saboteur()
    fed = feed(servers=proxy.address, table=shared_table)
    fed.send(device=device)
    fed.wait_for(stored=1)
    cut = first(1, lambda call: call.puts_to(shared_table), Saboteur.CLOSE)
    proxy.rule = lambda c: c.io_error("MasterNotRunning") if "able" in c.method else cut(c)
    fed.send(device=device)
    fed.wait_for(stored=2)


def test_a_silent_state_table_holds_up_no_reading(hbase, feed, saboteur, shared_table, device):
    states = f"{hbase.new_table()}_STATE"
    proxy = saboteur(lambda call: Saboteur.SILENCE if call.puts_to(states) else None)
    keys = {"state_table": states, "state_interval": "1s", "state_buckets": 1, "timeout": "10m"}
    fed = feed(servers=proxy.address, table=shared_table, **keys)
    fed.send(device=device)
    wait_until(lambda: any(call.puts_to(states) for call in proxy.calls))
    fed.send(device=device)
    fed.wait_for(stored=2)

    hbase.disableTable(hbase.table_name(states))
    fed.wait_problem(states, "is disabled")
    proxy.rule = lambda _call: None
    hbase.enableTable(hbase.table_name(states))
    wait_until(lambda: list(hbase.scan(states)))
    fed.wait_healthy()


def test_a_stop_does_not_wait_for_a_silent_server(hbase, feed, proxy, shared_table, device):
    wire = proxy(hbase.port)
    fed = feed(servers=wire.address, table=shared_table, timeout="10m")
    fed.send(device=device)
    fed.wait_for(stored=1)
    wire.stall()
    fed.send(device=device)
    fed.wait_for(acquired=2)
    fed.site.stop()
    wire.restore()
    fed.start()
    fed.wait_for(recovered=1, stored=1)


def test_reconnects_leave_memory_descriptors_and_the_log_flat(feed, saboteur, shared_table, device):
    faults = itertools.cycle([Saboteur.CLOSE, b"\x80\x01\0\2\x7f\xff\xff\xff", Saboteur.SILENCE])
    proxy = saboteur(lambda _call: next(faults))
    fed = feed(servers=proxy.address, table=shared_table, timeout="10ms")
    process = Path(f"/proc/{fed.site.process.pid}")
    fed.send(device=device)

    def after_retries(count):
        for _ in range(count):
            fed.site.ask("flush")
        memory = re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())
        return int(memory[1]), len(list((process / "fd").iterdir()))

    memory_kb, descriptors = after_retries(10)
    later_kb, later_descriptors = after_retries(60)
    assert later_descriptors <= descriptors + 2
    assert SANITIZED or later_kb <= memory_kb + 64
    assert fed.site.log().count("wait in the spool") <= 8
