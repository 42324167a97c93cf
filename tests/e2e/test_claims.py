"""Two gateways never write one device for the same time, and lose nothing by taking turns."""

import shutil
import time

import pytest
from harness import Feed, Saboteur, row_key, unique, wait_until

CLAIMS = "saltgate_claims"


def now_ms():
    return int(time.time() * 1000)


def values(hbase, table, device):
    return [row["v"] for row in hbase.rows(table, device).values()]


def claim_rows(hbase, table, device):
    """{key: {qualifier: value}} of both rows that hold claims on a device."""
    keys = [f"#{salt} {table} {device}" for salt in range(10)] + [f"{table} {device}"]
    rows = hbase.getMultiple(CLAIMS.encode(), [hbase.types.TGet(key.encode()) for key in keys])
    return {
        row.row.decode(): {c.qualifier.decode(): c.value.decode() for c in row.columnValues}
        for row in rows
        if row.row
    }


def let_lapse(hbase, table, device):
    """Makes a device's claims two minutes old. A delete would hide them under the same name."""
    for key, cells in claim_rows(hbase, table, device).items():
        for name, value in cells.items():
            column = hbase.types.TColumn(b"c", name.encode())
            hbase.deleteSingle(CLAIMS.encode(), hbase.types.TDelete(key.encode(), [column]))
            hbase.put(CLAIMS, {key: {f"0{name}": value}}, "c", now_ms() - 120_000)


def health(fed):
    return fed.site.run("health", code=None).stdout


@pytest.fixture
def device():
    return unique("d")


def test_the_second_gateway_is_set_aside_until_it_has_a_prefix(hbase, feed, shared_table, device):
    first, second = feed(table=shared_table), feed(table=shared_table)
    ms = first.send("first", device)
    first.wait_for(stored=1)
    second.send("second", device, ms)
    second.send("own", unique("d"))
    second.wait_for(stored=1, rejected=1)
    assert values(hbase, shared_table, device) == ["first"]
    assert "device_prefix" in health(second)
    assert first.site.name in health(second)
    assert "but for 0 dropped and 1 rejected" in second.site.run("flush").stdout

    second.site.stop()
    second.site.configure(gateway={"device_prefix": "b-"})
    second.start()
    second.send("second", device, ms)
    second.wait_for(stored=1, rejected=0)
    assert values(hbase, shared_table, f"b-{device}") == ["second"]


def test_rows_that_clash_are_sent_only_under_another_id(
    hbase, feed, shared_table, device, tmp_path
):
    first, second = feed(table=shared_table), feed(table=shared_table)
    ms = first.send("first", device)
    first.wait_for(stored=1)
    first.send("first", device, ms + 2)
    first.wait_for(stored=2)
    second.send("second", device, ms + 1)
    second.wait_for(rejected=1)
    second.site.stop()
    refusal = second.site.run("spool", "send", "--only", "set-aside", code=1).stderr
    assert "another gateway wrote" in refusal
    assert values(hbase, shared_table, device) == ["first", "first"]

    rows = second.site.run("spool", "export", "--only", "set-aside", "--format", "csv").stdout
    (tmp_path / "rows.csv").write_text(rows.replace(device, f"b-{device}"))
    second.site.run("load", tmp_path / "rows.csv")
    assert values(hbase, shared_table, f"b-{device}") == ["second"]
    second.site.run("spool", "send", "--only", "set-aside", "--overwrite", code=1)
    assert values(hbase, shared_table, device) == ["first", "first"]


def test_a_copy_of_a_running_gateway_overwrites_nothing_and_both_name_the_clash(
    hbase, feed, gateway, mosquitto, shared_table, device
):
    original = feed(table=shared_table)
    times = [original.send("original", device)]
    original.wait_for(stored=1)
    # At another site, with a broker of its own.
    copy = Feed(gateway, mosquitto(), table=shared_table, gateway={"name": original.site.name})
    copy.site.stop()
    shutil.rmtree(copy.site.spool_dir)
    shutil.copytree(original.site.spool_dir, copy.site.spool_dir)
    copy.start()

    def both_know():
        times.append(original.send("original", device))
        copy.send("copy", device, times[-1])
        return copy.counts()["rejected"] and "also has a device" in health(original)

    wait_until(both_know, timeout=90, interval=0.5)
    assert all(device in health(fed) for fed in (original, copy))
    original.wait_for(stored=len(times))
    assert values(hbase, shared_table, device) == ["original"] * len(times)


def test_a_copy_of_a_stopped_gateway_overwrites_none_of_its_messages(
    hbase, feed, shared_table, device
):
    original, copy = feed(table=shared_table), feed(table=shared_table)
    ms = original.send("original", device)
    original.wait_for(stored=1)
    original.site.stop()
    copy.site.stop()
    shutil.rmtree(copy.site.spool_dir)
    shutil.copytree(original.site.spool_dir, copy.site.spool_dir)
    copy.start()
    copy.send("copy", device, ms)
    copy.send("copy", device)
    copy.wait_for(stored=1, rejected=1)
    for _ in range(2):
        copy.site.stop()
        copy.start()
        copy.send("copy", device, ms)
        copy.wait_for(acquired=1, queued=0)
        assert values(hbase, shared_table, device) == ["original", "copy"]


def test_of_gateways_that_race_exactly_one_gets_each_key(feed, shared_table):
    feeds = [feed(table=shared_table) for _ in range(3)]
    for device in [unique("d") for _ in range(100)]:
        ms = now_ms()
        for number, fed in enumerate(feeds):
            fed.send(str(number), device, ms, wait=False)
    for fed in feeds:
        fed.wait_for(acquired=100, queued=0)
    assert sum(fed.counts()["stored"] for fed in feeds) == 100


def test_a_gateway_that_returns_over_a_slow_link_asks_before_it_writes(
    hbase, feed, saboteur, shared_table, device
):
    holder, proxy = feed(table=shared_table), saboteur(lambda _call: Saboteur.CLOSE)
    late = feed(servers=proxy.address, table=shared_table)
    for _ in range(5):
        late.send("late", device, holder.send("first", device))
    holder.wait_for(stored=5)
    proxy.rule = lambda call: time.sleep(1.2) if CLAIMS.encode() in call.data else None
    wait_until(lambda: late.counts()["rejected"])
    holder.site.stop()
    proxy.rule = lambda _call: None
    late.wait_for(stored=0, rejected=5)
    assert values(hbase, shared_table, device) == ["first"] * 5


def test_a_device_moves_while_its_first_gateway_has_a_backlog(
    hbase, feed, proxy, shared_table, device
):
    wire = proxy(hbase.port)
    before, after = feed(servers=wire.address, table=shared_table), feed(table=shared_table)
    before.send("1", device)
    before.wait_for(stored=1)
    wire.cut()
    last_ms = before.send("2", device)
    before.wait_for(queued=1)
    after.send("3", device, last_ms + 1)
    after.wait_problem(before.site.name, device)

    wire.restore()
    before.wait_for(stored=2, rejected=0)
    before.site.stop()
    after.wait_for(stored=1, rejected=0)
    after.wait_healthy()
    assert values(hbase, shared_table, device) == ["1", "2", "3"]


def test_an_old_backlog_is_stored_beside_a_running_gateway(hbase, feed, shared_table, device):
    running, old = feed(table=shared_table), feed(table=shared_table)
    ms = running.send("new", device)
    running.wait_for(stored=1)
    old.send("old", device, ms - 3600_000)
    old.wait_for(stored=1, rejected=0)
    running.send("newer", device)
    running.wait_for(stored=2, rejected=0)
    assert values(hbase, shared_table, device) == ["old", "new", "newer"]


def test_what_a_dead_gateway_stored_after_its_last_renewal_is_kept(
    hbase, feed, shared_table, device
):
    dead, heir = feed(table=shared_table), feed(table=shared_table)
    dead.send("dead", device)
    dead.wait_for(stored=1)
    ms = dead.send("dead", device)
    dead.wait_for(stored=2)
    dead.site.kill()
    let_lapse(hbase, shared_table, device)
    heir.send("heir", device, ms)
    heir.send("heir", device, ms + 1)
    heir.wait_for(stored=1, rejected=1)
    assert values(hbase, shared_table, device) == ["dead", "dead", "heir"]


def test_claims_are_per_table(feed, shared_table, device):
    ms = now_ms()
    for fed in feed(table=shared_table), feed():
        fed.send(device=device, ms=ms)
        fed.wait_for(stored=1)


def test_restarts_need_no_wait_and_leave_one_claim(hbase, feed, shared_table, device):
    fed = feed(table=shared_table)
    first_ms = fed.send(device=device)
    fed.wait_for(stored=1)
    for end, name in (fed.site.kill, fed.site.name), (fed.site.kill, "new"), (fed.site.stop, "new"):
        end()
        fed.site.configure(gateway={"name": name})
        fed.start()
        fed.send(device=device)
        wait_until(lambda: fed.counts()["acquired"] and not fed.counts()["queued"], timeout=20)
        assert fed.counts()["rejected"] == 0
    rows = lambda: claim_rows(hbase, shared_table, device).values()  # noqa: E731
    wait_until(lambda: [len(cells) for cells in rows()] == [1, 1])
    assert any(str(first_ms) in value for cells in rows() for value in cells.values())


def test_a_gateway_of_the_first_release_guards_and_is_guarded_against(
    hbase, feed, shared_table, device
):
    fed, lapsed = feed(table=shared_table), unique("d")
    fed.send(device=(ours := unique("d")))
    fed.wait_for(stored=1)
    assert list(claim_rows(hbase, shared_table, ours)[f"{shared_table} {ours}"].values()) == [
        "held"
    ]

    ms = now_ms() - 70_000
    hbase.put(CLAIMS, {f"{shared_table} {lapsed}": {"old": "held"}}, "c", ms)
    hbase.put(shared_table, {row_key(lapsed, ms, 2): {"deviceid": lapsed, "v": "old"}})
    fed.send("new", lapsed, ms)
    fed.send("new", lapsed)
    fed.wait_for(stored=2, rejected=1)
    assert values(hbase, shared_table, lapsed) == ["old", "new"]

    def renew():
        hbase.put(CLAIMS, {f"{shared_table} {device}": {"old": "held"}}, "c")
        return fed.counts()["rejected"] == 2

    renew()
    fed.send(device=device)
    wait_until(renew)
    assert values(hbase, shared_table, device) == []


def test_writing_goes_on_only_if_the_claims_table_is_refused(feed, saboteur, shared_table):
    denied = "org.apache.hadoop.hbase.security.AccessDeniedException"
    refusing = saboteur(lambda c: c.io_error(denied) if CLAIMS.encode() in c.data else None)
    silent = saboteur(lambda call: Saboteur.SILENCE if CLAIMS.encode() in call.data else None)
    refused, waiting = (
        feed(servers=s.address, table=shared_table, timeout="1s") for s in (refusing, silent)
    )
    for fed in refused, waiting:
        fed.send(device=unique("d"))
    refused.wait_for(stored=1)
    refused.wait_healthy()
    assert refused.site.log().count("device ids cannot be claimed") == 1

    waiting.wait_problem(CLAIMS)
    assert waiting.counts()["stored"] == 0
    silent.rule = lambda _call: None
    waiting.wait_for(stored=1)
    waiting.wait_healthy()


def test_a_request_quota_does_not_switch_the_claims_off(feed, saboteur, shared_table, device):
    throttled = "org.apache.hadoop.hbase.quotas.RpcThrottlingException"
    proxy = saboteur(lambda call: call.io_error(throttled) if call.puts_to(CLAIMS) else None)
    fed = feed(servers=proxy.address, table=shared_table)
    fed.send(device=device)
    fed.wait_problem(CLAIMS, "request quota", timeout=20)
    assert fed.counts()["stored"] == 0
    proxy.rule = lambda _call: None
    fed.wait_for(stored=1)


@pytest.mark.long
def test_a_claim_is_renewed_while_its_gateway_lives_and_lapses_after_it(feed, shared_table, device):
    holder, rival = feed(table=shared_table), feed(table=shared_table)
    holder.send(device=device)
    holder.wait_for(stored=1)
    for _ in range(80):
        rival.send(device=device)
        holder.send(device=device)
        assert not rival.counts()["stored"]
        time.sleep(1)
    holder.site.kill()
    rival.send(device=device)
    wait_until(lambda: rival.counts()["stored"] and not rival.counts()["queued"], timeout=120)


@pytest.mark.long
def test_a_holder_goes_on_while_only_the_claims_table_is_away(feed, saboteur, shared_table, device):
    proxy = saboteur()
    fed = feed(servers=proxy.address, table=shared_table)
    for count in range(1, 150):
        fed.send(device=device)
        fed.wait_for(stored=count)
        proxy.rule = lambda call: Saboteur.SILENCE if CLAIMS.encode() in call.data else None
        time.sleep(1)
