"""A lost region of the marks, or a lookup that hangs, delays only the rows that need it."""

import time

import pytest
from harness import Saboteur, row_key, unique

AWAY = "org.apache.hadoop.hbase.NotServingRegionException"


@pytest.mark.parametrize(
    "fault", [lambda _: Saboteur.SILENCE, lambda c: c.io_error(AWAY)], ids=["silent", "refused"]
)
def test_rows_that_have_their_mark_pass_a_lost_table_of_marks(feed, saboteur, shared_table, fault):
    proxy, marks = saboteur(), f"{shared_table}_marks"
    fed = feed(servers=proxy.address, table=shared_table, timeout="3s")
    marked, new = unique("d"), unique("d")
    hour_ms = int(time.time() // 3600 - 1) * 3600_000
    fed.send(device=marked, ms=hour_ms)
    fed.wait_for(stored=1)
    proxy.rule = lambda call: fault(call) if call.puts_to(marks) else None
    fed.send(device=new)
    fed.wait_problem(marks)
    for count in range(2, 6):
        fed.send(device=marked, ms=hour_ms + count)
        fed.wait_for(stored=count, queued=1)
    proxy.rule = lambda _call: None
    fed.wait_for(stored=6, queued=0, rejected=0)
    fed.wait_healthy()


def test_rows_that_need_no_lookup_pass_one_that_hangs(hbase, feed, saboteur, shared_table):
    proxy, moved, now_ms = saboteur(), unique("d"), int(time.time() * 1000)
    hbase.put("saltgate_claims", {f"{shared_table} {moved}": {"old": "held"}}, "c", now_ms - 70_000)
    key = f"{now_ms - 80_000}.{moved}".encode()
    proxy.rule = lambda call: Saboteur.SILENCE if key in call.data else None
    fed = feed(servers=proxy.address, table=shared_table, timeout="3s")
    fed.send(device=moved, ms=now_ms - 80_000)
    fed.wait_problem("may replace stored values")
    fed.send(device=unique("d"))
    fed.wait_for(stored=1, queued=1)
    proxy.rule = lambda _call: None
    fed.wait_for(stored=2, queued=0, rejected=0)


@pytest.mark.parametrize(
    "fault", [lambda _: Saboteur.SILENCE, lambda c: c.io_error(AWAY)], ids=["silent", "refused"]
)
def test_a_lookup_in_a_lost_region_delays_only_its_bucket(
    hbase, feed, saboteur, ten_bucket_table, fault
):
    table, proxy, now_ms = ten_bucket_table, saboteur(), int(time.time() * 1000)
    by_bucket = {row_key(d, 0)[:2]: d for d in (unique("d") for _ in range(200))}
    lost, healthy, old_ms = by_bucket["03"], by_bucket["04"], now_ms - 80_000
    claims = {f"{table} {device}": {"old": "held"} for device in (lost, healthy)}
    hbase.put("saltgate_claims", claims, "c", now_ms - 70_000)
    hbase.put(table, {row_key(lost, old_ms): {"v": "old", "deviceid": lost}})

    def looks_up_lost(call):
        return call.method == "getMultiple" and f".{lost}".encode() in call.data

    proxy.rule = lambda call: fault(call) if looks_up_lost(call) else None
    fed = feed(servers=proxy.address, table=table, buckets=10, timeout="4s")
    for sent in range(1, 6):
        fed.send(device=lost, ms=old_ms + sent - 1, wait=False)
        fed.send(device=healthy, ms=old_ms + sent)
        fed.wait_for(stored=sent, queued=sent)
    fed.wait_problem("may replace stored values")
    proxy.rule = lambda _call: None
    fed.wait_for(stored=9, queued=0, rejected=1)
    assert [row["v"] for row in hbase.rows(table, lost).values()] == ["old"] + ["1"] * 4
