"""Whatever happens to a table, a query gives what it gives with --raw."""

import json
import random
import subprocess
import time

import pytest
from harness import program, row_key, wait_until
from harness.hbase import bucket_of
from test_query import DAY, HOUR, LAYOUTS, parse
from test_spool import FakeClock

MINUTE = 60_000
ALL = "avg,sum,min,max,first,last,count,delta"


def today():
    return int(time.time() * 1000) // DAY * DAY


def load(site, rows):
    """Stores {(ms, device): values} as a user would."""
    path = site.directory / "rows.jsonl"
    lines = ({"ms": ms, "device": device, "values": v} for (ms, device), v in rows.items())
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    site.run("load", path, "--overwrite")


def put(hbase, site, rows, layout="time-first"):
    """Stores them as another program would, without marks."""
    hbase.put(site.table, {row_key(d, ms, 2, layout): v for (ms, d), v in rows.items()})


def query(site, *args, **options):
    return parse(site.run("query", "--format", "jsonl", *args, **options).stdout)


def start_summarize(site, *args):
    command = [program(), "-c", site.config, "summarize", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def readings(rng, device, start, end, step):
    """A counter with a glitch or a swap now and then, a noisy value, and text."""
    rows, offset = {}, 0
    for ms in range(start, end, step):
        offset += rng.choice([-500, 9000]) if rng.random() < 0.003 else 0
        energy = ms // 10_000 % 10**6 / 10 + offset
        rows[ms, device] = {"e": rng.choice([0, 2**32]) if rng.random() < 0.005 else energy}
        rows[ms, device] |= {"t": rng.randrange(-50, 400) / 10} if rng.random() < 0.8 else {}
        rows[ms, device] |= {"s": rng.choice(["on", "off", 7])} if rng.random() < 0.1 else {}
    return rows


def assert_queries_equal_raw(rng, site, start, end, count):
    for _ in range(count):
        grain = rng.choice([1, 5 * MINUTE, HOUR])
        edges = sorted(rng.sample(range(start - HOUR, end + HOUR, grain), 2))
        args = ["--from", edges[0], "--to", edges[1], *rng.choice([[], ["a"], ["?"], ["a", "b"]])]
        args += ["--every", rng.choice(["5m", "35m", "1h", "8h", "1d", "1mo"])]
        args += ["--tz", rng.choice(["UTC", "Europe/Berlin", "Asia/Kathmandu"])]
        args += ["--agg", rng.choice([ALL, "avg,max", "e:delta", "e:delta,t:min"])]
        args += rng.choice([[], ["--offset", "6h"], ["--offset", "20m"]])
        args += ["--max-rate", "100/h"] if "delta" in str(args) and rng.random() < 0.5 else []
        quick = site.run("query", "--format", "jsonl", *args, code=None)
        assert quick.returncode == 0 or "unknown" in quick.stderr, quick.stderr
        assert parse(quick.stdout) == query(site, *args, "--raw", code=quick.returncode), args


@pytest.mark.parametrize(
    ("layout", "seed"),
    [
        *((layout, 1) for layout in LAYOUTS),
        *(pytest.param(LAYOUTS[seed % 2], seed, marks=pytest.mark.long) for seed in range(2, 22)),
    ],
)
def test_each_query_equals_raw_whatever_has_happened(hbase, feed, layout, seed):
    rng, source = random.Random(f"{layout}{seed}"), feed(layout=layout)
    site, start = source.site, today() - 3 * DAY
    end = start + 2 * DAY
    steps = {"a": MINUTE, "b": 15 * MINUTE, "c": 3 * HOUR}
    source.send(device="a", ms=start)
    site.wait_stored(1)
    for device, step in steps.items():
        load(site, readings(rng, device, start, end, step))
    site.run("summarize")

    def some_span():
        first = rng.randrange(start, end - HOUR) // MINUTE * MINUTE
        return first, min(first + rng.randrange(MINUTE, 9 * HOUR), end)

    def wait_for_the_gateway():
        key = row_key("last", source.send(device="last"), 2, layout)
        wait_until(lambda: key in hbase.rows(site.table, "last"), "the last message")
        site.run("flush")

    def backlog():
        for ms in range(*some_span(), 7 * MINUTE + 1):
            source.send(rng.randrange(99), rng.choice("ab"), ms)
        wait_for_the_gateway()

    def kill_gateway():
        backlog()
        source.send(1, "b", rng.randrange(start, end))
        site.kill()
        source.start()
        wait_for_the_gateway()

    def restart_gateway():
        backlog()
        site.stop()
        source.start()

    def change_rows():
        device = rng.choice("abc")
        load(site, readings(rng, device, *some_span(), steps[device]))

    def purge():
        first, last = some_span()
        devices = rng.choice([[], ["a"], ["b"]])
        site.run("table", "purge", "--from", first, "--before", last, "--yes", *devices)

    def kill_summarize():
        change_rows()
        with start_summarize(site) as one, start_summarize(site):
            time.sleep(rng.random() * 0.15)
            one.kill()

    def adopt():
        site.run("summarize", "--adopt")

    events = [backlog, kill_gateway, restart_gateway, change_rows, purge, kill_summarize, adopt]
    for event in rng.sample(events, len(events)):
        event()
        assert_queries_equal_raw(rng, site, start, end, 2)
        site.run("summarize")
        assert_queries_equal_raw(rng, site, start, end, 2)


def test_summaries_serve_windows_and_outlive_the_rows(hbase, gateway, proxy):
    site, start = gateway(), today() - 10 * DAY
    site.run("table", "create")
    times = range(start, start + 2 * DAY, 20_000)
    load(site, {(ms, "m"): {"e": (ms - start) // 1000, "t": ms // 1000 % 7} for ms in times})
    assert "48 hours of devices, from 8640 rows" in site.run("summarize").stdout
    assert "No hour needs" in site.run("summarize").stdout
    days = ["--from", start, "--to", start + 2 * DAY, "--tz", "UTC"]
    questions = [
        [*days, "--every", "1h", "--agg", "e:delta,t:avg"],
        [*days, "m", "--every", "15m", "--agg", "min,max"],
    ]
    answers = [query(site, *args, "--raw") for args in questions]
    chart = site.run("query", *days, "--plot", "--raw").stdout
    assert [len(answer) for answer in answers] == [48, 192]

    site.run("table", "set-ttl", "5d", "--yes")
    site.run("summarize")
    assert query(site, *questions[0], "--raw") == []
    assert [query(site, *args) for args in questions] == answers
    assert site.run("query", *days, "--plot").stdout == chart
    assert "need rows that have expired" in site.run("query", *days, "--every", "7m").stderr

    site.run("table", "purge", "--before", start + 30 * HOUR, "--yes")
    assert query(site, *questions[1]) == answers[1][30 * 4 :]
    site.run("table", "drop", "--table", site.table, "--yes")
    assert not hbase.exists(f"{site.table}_summaries")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_without_marks_are_read_before_and_after_adoption(hbase, gateway, layout):
    site, start = gateway(layout=layout), today() - 9 * DAY
    site.run("table", "create")
    load(site, {(start + 5 * DAY + n * HOUR, "new"): {"t": n} for n in range(9)})
    site.run("summarize")
    old = {(start + n * HOUR, d): {"t": str(n)} for n in range(0, 60, 2) for d in ("old", "new")}
    put(hbase, site, old | {(start - DAY, "old"): {"rare": "1"}}, layout)
    args = ["--from", "-30d", "--every", "1d", "--agg", ALL]
    expected = query(site, *args, "--raw")

    def check():
        assert query(site, *args) == expected
        values = parse(site.run("latest", "--values", "--format", "jsonl").stdout)
        assert [(device, v) for (_, device), v in values] == [
            ("new", {"t": "8"}),
            ("old", {"t": "58"}),
            ("old", {"rare": "1"}),
        ]

    check()
    claim = {f"{site.table} old": {"north": "held"}}
    hbase.put("saltgate_claims", claim, family="c")
    refusal = site.run("summarize", "--adopt", code=1).stderr
    assert 'device "old" was not adopted: gateway "north"' in refusal
    check()
    hbase.put("saltgate_claims", {key: {"north": "released"} for key in claim}, family="c")
    assert "Adopted 2 devices" in site.run("summarize", "--adopt").stdout
    check()

    hbase.put("saltgate_claims", claim, family="c")
    put(
        hbase, site, {(start + 1, "old"): {"t": "-1"}, (start - 2 * DAY, "old"): {"t": "0"}}, layout
    )
    assert query(site, *args, "--raw") != expected
    expected = query(site, *args, "--raw")
    check()
    hbase.put("saltgate_claims", {key: {"north": "released"} for key in claim}, family="c")
    site.run("summarize", "--adopt")
    site.run("table", "set-ttl", "1h", "--yes")
    assert query(site, *args) == expected


def test_follow_summarizes_and_stops_on_a_signal(gateway):
    site = gateway()
    site.run("table", "create")
    load(site, {(today() - 5 * DAY, "m"): {"t": 1}})
    with start_summarize(site, "--follow") as follower:
        assert "Summarized 1 hour" in follower.stdout.readline()
        follower.terminate()
    assert follower.returncode == 0


def test_the_office_gets_tags_types_and_units_from_the_catalog(gateway, broker):
    text = f"""
        [mqtt site]
        url = {broker.url}
        [device m]
        link = site
        topic = m
        tag.building = B2
        point.e = json /e unit={{}}
        point.fw = json /fw string
        [device other]
        link = site
        topic = other
        point.t = json /t
    """
    site, publisher = gateway(text.format("Wh"), flush_interval="20ms"), broker.publisher()
    office = gateway(table=site.table)

    def run_and_send(message):
        site.start()
        wait_until(lambda: site.status()["links"][0]["connected"], "the broker")
        publisher.publish("m", message)
        publisher.publish("other", {"t": 1})
        site.wait_stored(2)
        site.stop()

    run_and_send({"e": 5000, "fw": "1.10"})
    changed = int(time.time() * 1000)
    site.configure(text.format("kWh"))
    run_and_send({"e": 6})

    def header(*args):
        result = office.run("query", "m", "--format", "csv", "--units", "--from", *args)
        return result.stdout.splitlines()[0], result.stderr

    assert header("-1h", "--to", changed) == ("time,device,e [Wh],fw", "")
    assert header("-1h")[0] == "time,device,e,fw"
    assert "changed from Wh to kWh" in header("-1h")[1]
    assert "e [kWh]" in office.run("latest", "m").stdout
    values = office.run("latest", "--values", "--tag", "building=B2", "--format", "jsonl").stdout
    assert [json.loads(line)["values"] for line in values.splitlines()] == [
        {"e": 6},
        {"fw": "1.10"},
    ]


def test_an_open_mark_guards_its_hour_until_its_lease_ends(hbase, gateway):
    site, start = gateway(), today() - 5 * DAY
    site.run("table", "create")
    load(site, {(start, "m"): {"t": 1}})
    site.run("summarize")
    hour = start // HOUR
    mark = {f"{bucket_of('m', 2):02}.m\0c{hour:07}{'0' * 16}": {"m": f"o {hour} {hour + 1}"}}

    def maximum():
        return query(site, "m", "--from", start, "--every", "1h", "--agg", "max")[0][1]["t_max"]

    put(hbase, site, {(start + 1, "m"): {"t": "2"}})
    assert maximum() == "1", "a row without a mark is hidden by the summary"
    hbase.put(f"{site.table}_marks", mark, family="s")
    assert "still being written" in site.run("summarize").stdout
    put(hbase, site, {(start + 2, "m"): {"t": "3"}})
    assert maximum() == "3"

    other = {key[:-1] + "1": cells for key, cells in mark.items()}
    hbase.put(f"{site.table}_marks", other, "s", timestamp=int(time.time() * 1000) - 4 * HOUR)
    assert "from 3 rows" in site.run("summarize").stdout
    marks = [row.row for row in hbase.scan(f"{site.table}_marks") if b"\0" in row.row]
    assert marks == [key.encode() for key in mark]


def latest(site, *args):
    return parse(site.run("latest", "--format", "jsonl", *args).stdout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_purges_leave_older_values_and_later_rows_to_be_found(gateway, layout):
    site, start = gateway(layout=layout), today() - 20 * DAY
    rows = {(start + n * DAY, "m"): {"t": n} for n in range(10)}
    rows |= {(start + n * DAY + 1, "m"): {"rare": n} for n in (3, 5)}
    load(site, rows)

    site.run("table", "purge", "--from", start + 5 * DAY, "--before", start + 6 * DAY, "--yes")
    assert [values for _, values in latest(site, "--values")] == [{"t": "9"}, {"rare": "3"}]

    site.run("table", "purge", "--from", start + 9 * DAY, "--before", today(), "--yes")
    load(site, {(start + 1, "m"): {"t": 0}})
    site.run("table", "purge", "--before", start + DAY, "--yes")
    described = json.loads(site.run("describe", "--json").stdout)["devices"]
    assert [device["id"] for device in described] == ["m"]
    assert latest(site) == [((start + 8 * DAY, "m"), {"t": "8"})]


def test_latest_of_many_devices_takes_few_requests_and_trusts_only_the_rows(
    hbase, gateway, saboteur
):
    site, start = gateway(layout="device-first"), today() - 2 * DAY
    ids = [f"d{n}" for n in range(600)] + ["d1.1", "d1.17", "d1.9"]
    load(site, {(start + n, device): {"t": n} for device in ids for n in range(3)})
    newest = dict.fromkeys(ids, start + 2)
    counter = saboteur()
    office = gateway(table=site.table, layout="device-first", servers=counter.address)

    def put_unseen(device, times):
        put(hbase, site, {(ms, device): {"t": "1"} for ms in times}, "device-first")
        newest[device] = max(times)

    def check():
        assert {device: ms for (ms, device), _ in latest(office)} == newest

    check()
    assert count_scans(counter) < 40

    put_unseen("d5", range(start + 10, start + 11_000))
    put_unseen("d7", [start + DAY])
    put(hbase, site, {(today() + 9 * DAY, "d8"): {"t": "1"}}, "device-first")
    check()
    assert 'device "d8" has rows in the future' in office.run("latest").stderr
    put_unseen("d300x", [start])
    check()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_latest_raw_finds_what_another_program_has_stored(hbase, gateway, layout):
    site, start = gateway(layout=layout), today() - 9 * DAY
    busy = {(start + n * 10 * MINUTE, d): {"t": n} for n in range(900) for d in ("a", "b")}
    load(site, busy | {(start, "gone"): {"t": 1}})
    site.run("summarize")
    middle = start + 3 * DAY + 1
    foreign = {(middle, device): {"u": "2"} for device in ("a", "gone", "new")}
    put(hbase, site, foreign, layout)
    expected = [((middle, "gone"), {"u": "2"}), ((middle, "new"), {"u": "2"})]
    assert latest(site, "--raw")[2:] == expected
    assert latest(site, "--raw", "gone", "n*") == expected
    assert latest(site, "--raw", "--values", "a")[1:] == [((middle, "a"), {"u": "2"})]


def test_a_configured_unit_stays_with_its_device_among_alike_ones(gateway):
    site, start = gateway(), today() - DAY
    load(site, {(start, device): {"t": 1} for device in "abc"})
    site.configure(
        "[modbus l]\nurl = tcp://127.0.0.1\n[device b]\nlink = l\npoint.t = input 0 unit=K"
    )
    header = site.run("query", "?", "--from", start, "--wide", "--format", "excel").stdout
    assert "b.t [K]" in header
    assert "a.t [K]" not in header


def test_a_slow_clock_in_the_office_hides_no_summary(gateway, tmp_path):
    site, start = gateway(), today() - 6 * DAY
    load(site, {(start + n * 6 * HOUR, "a"): {"t": n} for n in range(20)})
    site.run("summarize", "--adopt")
    args = "a", "--from", start, "--to", start + 5 * DAY, "--every", "1d", "--agg", "count,delta"
    expected = query(site, *args, "--raw")
    assert len(expected) == 5
    assert query(site, *args, env=FakeClock(tmp_path / "clock", -4 * DAY // 1000).env) == expected


def count_scans(counter):
    scans = [call.method for call in counter.calls].count("getScannerResults")
    counter.calls.clear()
    return scans


def test_windows_of_many_devices_take_few_requests_and_equal_raw(hbase, gateway, saboteur):
    site, start = gateway(), today() - 40 * DAY
    rng, ids = random.Random(1), [f"d{n}" for n in range(2000)]

    def rows(devices, days):
        times = (start + day * DAY + rng.randrange(DAY) for day in days)
        return {(ms, device): {"e": ms // MINUTE} for ms in times for device in devices}

    # Days without a summary lie before, between and after those with one.
    load(site, rows(ids, [0]) | rows(ids[:40], range(1, 26)) | rows(ids[20:60], [33, 34]))
    site.run("summarize")
    hours = [one for one in hbase.scan(f"{site.table}_summaries") if b"\0h" in one.row]
    assert len(hours) == 2000 + 40 * 27
    load(site, rows(ids[::97], [0, 1]))
    counter = saboteur()
    office = gateway(table=site.table, servers=counter.address)

    def check(days, *args):
        args = "--from", start, "--to", start + days * DAY, *args
        assert query(office, *args) == query(site, *args, "--raw")
        return count_scans(counter)

    assert check(2, "--every", "35m") < 200
    # More marks than the scan of a group takes.
    load(site, rows(sorted(ids)[:250], range(-24, 2, 2)))
    check(38, "--every", "1d", "--agg", "count,last")


def test_latest_values_of_rare_columns_take_few_requests(gateway, saboteur):
    site, start = gateway(), today() - 2 * DAY
    rows = {(start + n * 5 * MINUTE, "d"): {f"c{n}": n} for n in range(300)}
    load(site, rows)
    counter = saboteur()
    office = gateway(table=site.table, servers=counter.address)
    found = parse(office.run("latest", "--values", "--format", "jsonl").stdout)
    assert dict(found) == {key: {c: str(n) for c, n in v.items()} for key, v in rows.items()}
    assert count_scans(counter) < 60


def test_latest_does_not_search_the_table_for_a_device_that_was_never_read(
    gateway, broker, saboteur
):
    text = f"""
        [mqtt site]
        url = {broker.url}
        [device mute]
        link = site
        topic = mute
        point.t = json /t
    """
    site, counter = gateway(text), saboteur()
    office = gateway(table=site.table, servers=counter.address)
    site.start()
    wait_until(lambda: "mute" in office.run("describe", code=None).stdout, "the catalog")
    site.stop()
    others = [d for d in "abcdefgh" if bucket_of(d, 2) == bucket_of("mute", 2)]
    load(site, {(today() - DAY - 2**n, others[0]): {"t": n} for n in range(38)})
    counter.calls.clear()
    assert [device for (_, device), _ in latest(office)] == others[:1]
    assert sum(b"mute" in call.data for call in counter.calls if "Scanner" in call.method) <= 5
