"""Two gateways never write under one device id."""

import shutil
import time

import pytest
from harness import Saboteur, unique, wait_until

CLAIMS = "saltgate_claims"


def values(hbase, table, device):
    return [row["v"] for row in hbase.rows(table, device).values()]


def test_the_second_gateway_is_set_aside_until_it_has_a_prefix(hbase, feed, shared_table):
    device, other = unique("d"), unique("d")
    first, second = feed(table=shared_table), feed(table=shared_table)
    ms = first.send("first", device)
    first.wait_for(stored=1)
    second.send("second", device, ms)
    second.send("own", other)
    second.wait_for(stored=1, rejected=1)
    assert values(hbase, shared_table, device) == ["first"]
    health = second.site.run("health", code=None).stdout
    assert "device_prefix" in health
    assert first.site.name in health
    assert "but for 0 dropped and 1 rejected" in second.site.run("flush").stdout

    second.site.stop()
    second.site.configure(gateway={"device_prefix": "b-"})
    second.start()
    second.send("second", device, ms)
    second.wait_for(stored=1, rejected=0)
    assert values(hbase, shared_table, f"b-{device}") == ["second"]


def test_of_gateways_that_race_exactly_one_gets_each_id(feed, shared_table):
    feeds = [feed(table=shared_table) for _ in range(3)]
    for device in [unique("d") for _ in range(100)]:
        for fed in feeds:
            fed.send(device=device, wait=False)
    for fed in feeds:
        fed.wait_for(acquired=100, queued=0)
    assert sum(fed.counts()["stored"] for fed in feeds) == 100


def test_a_gateway_that_starts_in_an_outage_asks_before_it_writes(feed, saboteur, shared_table):
    device, holder = unique("d"), feed(table=shared_table)
    holder.send(device=device)
    holder.wait_for(stored=1)
    proxy = saboteur(lambda _call: Saboteur.SILENCE)
    late = feed(servers=proxy.address, table=shared_table)
    late.send(device=device)
    late.wait_problem("does not answer")
    proxy.rule = lambda _call: None
    late.wait_for(stored=0, rejected=1)


def test_claims_are_per_table(feed, shared_table):
    device = unique("d")
    for fed in feed(table=shared_table), feed():
        fed.send(device=device)
        fed.wait_for(stored=1)


def test_a_crash_keeps_the_id_and_a_clean_stop_frees_it(feed, shared_table):
    device, fed = unique("d"), feed(table=shared_table)
    fed.send(device=device)
    fed.wait_for(stored=1)
    for end, name in (fed.site.kill, fed.site.name), (fed.site.stop, unique("renamed")):
        end()
        fed.site.configure(gateway={"name": name})
        fed.start()
        fed.send(device=device)
        wait_until(lambda: fed.counts()["acquired"] and not fed.counts()["queued"])
        assert fed.counts()["rejected"] == 0


def test_a_crash_and_a_new_name_set_nothing_aside(hbase, feed, shared_table):
    device, fed = unique("d"), feed(table=shared_table)
    former = fed.site.name
    fed.send(device=device)
    fed.wait_for(stored=1)
    fed.site.kill()
    fed.site.configure(gateway={"name": unique("renamed")})
    fed.start()
    fed.send("later", device)
    fed.wait_problem(former, "former name")
    assert former in fed.site.run("flush", code=1).stderr
    # As if the minute had passed.
    hbase.deleteSingle(CLAIMS.encode(), hbase.types.TDelete(f"{shared_table} {device}".encode()))
    fed.wait_for(queued=0, rejected=0)
    fed.wait_healthy()
    assert values(hbase, shared_table, device) == ["1", "later"]


def test_the_claim_of_a_dead_gateway_lapses(hbase, feed, shared_table):
    fed, dead, alive = feed(table=shared_table), unique("d"), unique("d")
    fed.send(device=unique("d"))
    fed.wait_for(stored=1)
    for device, age_s in (dead, 61), (alive, 5):
        stamp = int((time.time() - age_s) * 1000)
        hbase.put(CLAIMS, {f"{shared_table} {device}": {"other": "held"}}, "c", stamp)
        fed.send(device=device)
    fed.wait_for(stored=2, rejected=1)
    assert values(hbase, shared_table, dead) == ["1"]


def test_writing_goes_on_without_the_claims_table(feed, saboteur, shared_table):
    refusing = saboteur(lambda c: c.io_error("AccessDenied") if CLAIMS.encode() in c.data else None)
    silent = saboteur(lambda call: Saboteur.SILENCE if CLAIMS.encode() in call.data else None)
    feeds = [feed(servers=s.address, table=shared_table, timeout="10m") for s in (refusing, silent)]
    for fed in feeds:
        fed.send(device=unique("d"))
        fed.wait_for(stored=1)
        fed.wait_healthy()
    assert feeds[0].site.log().count("device ids cannot be claimed") == 1


@pytest.mark.long
def test_a_claim_is_renewed_while_its_gateway_lives_and_lapses_after_it(feed, shared_table):
    device, holder, rival = unique("d"), feed(table=shared_table), feed(table=shared_table)

    def rival_is_stored():
        rival.send(device=device)
        return rival.counts()["stored"]

    holder.send(device=device)
    holder.wait_for(stored=1)
    for _ in range(80):
        holder.send(device=device)
        assert not rival_is_stored()
        time.sleep(1)
    holder.site.kill()
    wait_until(rival_is_stored, timeout=120, interval=1)


@pytest.mark.long
def test_a_former_name_lapses_unless_a_silent_original_still_bears_it(feed, shared_table):
    pairs = [(unique("d"), feed(table=shared_table), feed(table=shared_table)) for _ in range(2)]
    for device, original, copy in pairs:
        original.send(device=device)
        original.wait_for(stored=1)
        shutil.copy(original.site.spool_dir / "names-used", copy.site.spool_dir)
        copy.send(device=device)
    (_, dead, heir), (_, _, clone) = pairs
    dead.site.kill()
    wait_until(lambda: heir.counts()["stored"] and clone.counts()["rejected"], timeout=120)
    assert heir.counts()["rejected"] == clone.counts()["stored"] == 0
