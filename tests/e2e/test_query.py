"""query, latest and states on rows that an independent client wrote."""

import contextlib
import csv
import io
import json
import os
import pty
import random
import re
import signal
import subprocess
import time
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from harness import Gateway, Saboteur, free_port, program, row_key

T0 = 1_767_225_600_000  # 2026-01-01T00:00:00Z
HOUR = 3_600_000
DAY = 24 * HOUR
LAYOUTS = ["time-first", "device-first"]


class Site(Gateway):
    """A table without a layout record, as another program makes it, and a file that names it."""

    def __init__(self, hbase, layout="time-first", buckets=2, **family):
        self.hbase, self.layout, self.buckets = hbase, layout, buckets
        table = hbase.create(hbase.new_table(), **family)
        keys = {"servers": hbase.address, "table": table, "layout": layout, "buckets": buckets}
        super().__init__(hbase=keys)

    def put(self, rows):
        """Stores {(ms, device): values}."""
        keyed = {
            row_key(device, ms, self.buckets, self.layout): values | {"deviceid": device}
            for (ms, device), values in rows.items()
        }
        self.hbase.put(self.table, keyed)

    def rows(self, *args, **options):
        """A command's output as [((ms, device), values)], with numbers as they are written."""
        __tracebackhide__ = True
        return parse(self.run(args[0], "--format", "jsonl", *args[1:], **options).stdout)

    def start_query(self, *args, **options):
        command = [program(), "-c", self.config, "query", *map(str, args)]
        return subprocess.Popen(command, **{"stdout": -1, "stderr": -1, "text": True} | options)


def parse(jsonl):
    lines = (json.loads(line, parse_int=str, parse_float=str) for line in jsonl.splitlines())
    return [((int(row["ms"]), row.get("device")), row["values"]) for row in lines]


def in_order(rows):
    return sorted(rows.items(), key=lambda item: (item[0][0], item[0][1].encode()))


def newest(rows):
    return dict({key[1]: (key, values) for key, values in in_order(rows)}.values())


@pytest.fixture
def site(hbase, cleanup):
    def make(*args, **options):
        made = Site(hbase, *args, **options)
        cleanup.callback(made.close)
        return made

    return make


@pytest.fixture(scope="module", params=LAYOUTS)
def busy(hbase, request):
    """Many pages of two devices whose pace changes, and a long dead one, all in one bucket."""
    made = Site(hbase, request.param, buckets=1)
    times = [*range(0, 3_000_000, 1000), *range(3_000_000, 3_003_000), *range(DAY, 9 * DAY, HOUR)]
    made.stored = {(T0 + ms, d): {"n": str(ms)} for ms in times for d in ("line", "line.1")}
    made.stored |= {(T0 - 400 * DAY + i * 1000, "dead"): {"n": str(i)} for i in range(2500)}
    made.stored[T0 + 1, "line.176"] = {"n": "0"}
    made.stored[T0 + 9 * DAY, "line"] = {"n": "0", "late": "1"}
    made.put(made.stored)
    yield made
    made.close()


EVERYTHING = ["--from", "0", "--to", "2100-01-01"]
STEMS = ["dev", "dev1", "a.b", "O'Neil", "温度计", "😀", "-x", "10.0.0", "d\\E", "(a|b)*", "x OR y"]
ENDINGS = ["", "", "0", ".", ".1", ".176", f".{T0 + 5}", "'", "''", '"', "$", ",", ")", "é", " 1"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", [1, 2])
def test_query_equals_a_filter_in_memory(site, layout, seed):
    rng = random.Random(f"{layout}{seed}")
    table = site(layout, buckets=seed * seed)
    ids = sorted({stem + rng.choice(ENDINGS) for stem in STEMS for _ in range(5)})
    times = [T0 + rng.randrange(10) * rng.choice([1, 1000, HOUR, 30 * DAY]) for _ in range(40)]
    stored = {
        (rng.choice(times), rng.choice(ids)): {
            column: str(rng.randrange(-9, 2**64)) for column in rng.sample("abc", rng.randint(1, 3))
        }
        for _ in range(600)
    }
    table.put(stored)
    present = sorted({device for _, device in stored})

    for _ in range(25):
        devices = rng.sample(present, rng.choice([0, 1, 1, 2, 15]))
        columns = rng.sample("abc", rng.choice([0, 0, 1, 2]))
        edges = sorted(rng.sample(sorted({t + d for t in times for d in (0, 1)}), 2))
        instants = rng.choices(times, k=4) if rng.random() < 0.3 else None
        args = ["--at", ",".join(map(str, instants))] if instants else []
        args = args or ["--from", edges[0], "--to", edges[1]]
        args += ["--columns", ",".join(columns)] if columns else []
        expected = [
            ((ms, device), chosen)
            for (ms, device), values in in_order(stored)
            if (ms in instants if instants else edges[0] <= ms < edges[1])
            and (device in devices or not devices)
            and (chosen := {c: v for c, v in values.items() if c in (columns or c)})
        ]
        got = table.run("query", "--format=jsonl", *args, "--", *devices, code=None)
        assert parse(got.stdout) == expected, (args, devices)
        assert got.returncode == 0 or "unknown column" in got.stderr, got.stderr

    assert dict(table.rows("latest")) == newest(stored)
    some = rng.sample(present, 10)
    wanted = {key: values for key, values in newest(stored).items() if key[1] in some}
    assert dict(table.rows("latest", "--", *some)) == wanted


def test_many_pages_come_in_order(busy):
    assert busy.rows("query", *EVERYTHING) == in_order(busy.stored)
    line = [row for row in in_order(busy.stored) if row[0][1] == "line"]
    assert busy.rows("query", "line", *EVERYTHING) == line


def test_latest_finds_live_and_long_dead_devices(busy):
    expected = newest(busy.stored)
    assert dict(busy.rows("latest", "--from", "0")) == expected
    assert busy.rows("latest", "dead") == [row for row in expected.items() if row[0][1] == "dead"]
    assert [key[1] for key, _ in busy.rows("latest", "--from", T0 + DAY)] == ["line", "line.1"]
    assert 'unknown device "lin"' in busy.run("latest", "lin", code=1).stderr


def test_csv_header_covers_a_late_column(busy, tmp_path):
    args = ["query", *EVERYTHING, "--format", "csv"]
    rows = list(csv.reader(io.StringIO(busy.run(*args, env={"TMPDIR": str(tmp_path)}).stdout)))
    assert rows[0] == ["time", "device", "late", "n"]
    assert [row[3] for row in rows[1:]] == [values["n"] for _, values in in_order(busy.stored)]
    assert rows[-1] == ["2026-01-10T00:00:00.000Z", "line", "1", "0"]
    assert not list(tmp_path.iterdir())

    nowhere = {"TMPDIR": str(tmp_path / "missing")}
    assert "TMPDIR" in busy.run(*args, env=nowhere, code=1).stderr
    assert busy.run(*args, "--columns", "n", env=nowhere).stdout.count("\n") == len(rows)


def test_dropped_connections_leave_no_gap_or_repeat(hbase, busy, proxy, gateway):
    wire = proxy(hbase.port, delay=0.01)
    config = gateway(servers=wire.address, table=busy.table, layout=busy.layout, buckets=1).config
    with busy.start_query("-c", config, *EVERYTHING, "--format", "jsonl") as query:
        lines = []
        for line in query.stdout:
            lines.append(line)
            if len(lines) % 1500 == 1:
                wire.drop()
            if len(lines) == 2000:
                wire.cut()
                time.sleep(0.3)
                wire.restore()
    assert query.returncode == 0
    assert parse("".join(lines)) == in_order(busy.stored)
    assert wire.connections > 4


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(busy):
    with busy.start_query(*EVERYTHING) as query:
        assert query.stdout.readline().split()[:2] == ["time", "device"]
        query.stdout.close()
        assert (query.stderr.read(), query.wait()) == ("", -signal.SIGPIPE)
    with open("/dev/full", "w") as full, busy.start_query(*EVERYTHING, stdout=full) as query:
        assert "No space left" in query.stderr.read()
        assert query.wait() == 1


def rest_of(screen):
    """All that is left of a terminal's output. Its end is an error, and one read may stop short."""
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(screen, 9999):
            shown += more
    return shown


@pytest.mark.parametrize("busy", ["time-first"], indirect=True)
def test_progress_shows_on_a_terminal_and_a_partial_result_fails(hbase, busy, proxy, gateway):
    wire = proxy(hbase.port, delay=0.1)
    config = gateway(servers=wire.address, table=busy.table, buckets=1).config
    screen, terminal = pty.openpty()
    options = {
        "stdout": subprocess.DEVNULL,
        "stderr": terminal,
        "env": os.environ | {"TERM": "vt100"},
    }
    with busy.start_query("-c", config, *EVERYTHING, **options) as query:
        os.close(terminal)
        shown = os.read(screen, 9999)
        wire.cut()
        assert b"reading: " in shown
    assert query.returncode == 1
    assert wire.address.encode() in rest_of(screen)
    os.close(screen)


@pytest.mark.parametrize("busy", ["time-first"], indirect=True)
def test_a_command_waits_while_hbase_cannot_look_up_its_table(busy, saboteur, gateway):
    back = time.monotonic() + 6

    def rule(call):
        lost = call.method != "getThriftServerType" and time.monotonic() < back
        return Saboteur.SILENCE if lost else None

    site = gateway(servers=saboteur(rule).address, table=busy.table, buckets=1, timeout="1s")
    output = site.run("latest", "--format", "jsonl").stdout
    assert dict(parse(output)) == newest(busy.stored)


@pytest.mark.parametrize("busy", ["time-first"], indirect=True)
def test_latest_is_complete_however_slow_the_server(hbase, busy, proxy, gateway):
    slow = gateway(servers=proxy(hbase.port, delay=0.05).address, table=busy.table, buckets=1)
    screen, terminal = pty.openpty()
    command = [program(), "-c", slow.config, "latest", "--format", "jsonl"]
    output = subprocess.check_output(
        command, stderr=terminal, env=os.environ | {"TERM": "vt100"}, text=True
    )
    os.close(terminal)
    assert dict(parse(output)) == newest(busy.stored)
    assert b"add --from -1h" in rest_of(screen)
    os.close(screen)


def test_ids_hidden_among_the_keys_of_another_are_found(site):
    table = site("device-first", buckets=1)
    times = [*range(T0, T0 + 1_500_000, 1000), *range(T0 + 20 * DAY, T0 + 20 * DAY + 1500)]
    stored = {(ms, "a"): {"t": "1"} for ms in times}
    hidden = ["a.1767", "a.18", "a.1768", "a.1768x", f"a.{T0 + 700_500}", f"a.{times[-700]}.b"]
    stored |= {(T0 + ms, device): {"t": "2"} for device in hidden for ms in range(120)}
    table.put(stored)

    assert table.rows("query", *EVERYTHING) == in_order(stored)
    first = [row for row in in_order(stored) if row[0][0] == T0]
    assert table.rows("query", "--from", T0, "--to", T0 + 1) == first
    assert table.rows("query", "--at", T0) == first
    assert dict(table.rows("latest")) == newest(stored)
    quick = dict(table.rows("latest", "--quick"))
    assert {"a", "a.18"} <= {device for _, device in quick}
    assert quick.items() <= newest(stored).items()
    assert "leave out --quick" in table.run("query", *EVERYTHING, "--quick", code=1).stderr


def test_an_id_that_may_have_the_prefix_costs_no_search_of_the_table(hbase, site, proxy, gateway):
    table = site(buckets=1)
    table.put({(T0 - day * DAY, "s1-found"): {"t": str(day)} for day in range(300)})
    table.put({(T0 - 299 * DAY, "found"): {"t": "old"}})
    wire = proxy(hbase.port)
    keys = {"servers": wire.address, "table": table.table, "buckets": 1}
    reader = gateway(gateway={"device_prefix": "s1-"}, **keys)

    def latest(*devices):
        before = wire.bytes_sent
        rows = parse(reader.run("latest", "--format", "jsonl", *devices).stdout)
        return [device for (_, device), _ in rows], wire.bytes_sent - before

    (one, near), (both, far) = latest("found"), latest("found", "s1-found")
    assert (one, both) == (["s1-found"], ["found", "s1-found"])
    assert near < far / 2


def test_rows_of_an_older_layout_are_not_passed_over_in_silence(hbase, site):
    table = site()
    table.put({(T0, "a"): {"t": "1"}})
    hbase.put(table.table, {"notes": {"t": "2"}})
    assert table.run("query", *EVERYTHING).stderr == ""
    hbase.put(table.table, {f"{T0 - DAY}.a": {"t": "2"}})
    assert "saltgate table copy" in table.run("query", *EVERYTHING).stderr


def test_windows_follow_the_zone_and_arithmetic_is_exact(site):
    table = site()
    start = int(datetime(2026, 10, 23, 22, tzinfo=UTC).timestamp()) * 1000
    counter = [2**64 - 100 + i if i < 30 else i - 28 for i in range(73)]
    table.put({(start + i * HOUR, "m"): {"e": str(v), "s": "ok"} for i, v in enumerate(counter)})
    args = ["query", "--from", "2026-10-24", "--to", "2026-10-27", "--tz", "Europe/Berlin"]

    days = table.rows(*args, "--every", "1d", "--agg", "avg,min,max,first,last,count,delta")
    assert [(ms - start) // HOUR for (ms, _), _ in days] == [0, 24, 49]
    for (_, got), values, growth in zip(
        days, [counter[:24], counter[24:49], counter[49:]], [24, 24, 23], strict=True
    ):
        assert abs(Fraction(got.pop("e_avg")) - Fraction(sum(values), len(values))) < 1e-12
        numbers = [min(values), max(values), values[0], values[-1], len(values), growth]
        names = ["e_min", "e_max", "e_first", "e_last", "e_count", "e_delta"]
        text = {"s_first": "ok", "s_last": "ok", "s_count": str(len(values))}
        text |= {"e_note": "reset"} if values != sorted(values) else {}
        assert got == dict(zip(names, map(str, numbers), strict=True)) | text
    assert len(table.rows(*args, "--every", "1h", "--agg", "count")) == 73


def test_wide_has_a_line_for_each_instant(site):
    table = site()
    table.put({(T0, "a"): {"t": "1"}, (T0, "b"): {"bt": "2"}, (T0 + 1, "a"): {"t": "3"}})
    assert table.run("query", *EVERYTHING, "--wide", "--format", "csv").stdout.splitlines() == [
        "time,a.t,bt",
        "2026-01-01T00:00:00.000Z,1,2",
        "2026-01-01T00:00:00.001Z,3,",
    ]
    means = table.rows("query", *EVERYTHING, "--wide", "--every", "1m")
    assert means == [((T0, None), {"a.t_avg": "2", "bt_avg": "2"})]
    assert "a  t  (1 to 3)" in table.run("query", *EVERYTHING, "--plot").stdout


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_past_the_ttl_are_hidden(site, layout):
    table, now = site(layout, timeToLive=3600), int(time.time()) * 1000
    old, new = now - 2 * HOUR, now - 60_000
    table.put({(old, "a"): {"t": "1"}, (new, "a"): {"t": "2"}, (old, "b"): {"t": "3"}})
    kept = [((new, "a"), {"t": "2"})]
    assert table.rows("query", "--from", "-1d") == table.rows("query", "--from", "-15m") == kept
    assert table.rows("query", "a", "--at", f"{old},{new}") == table.rows("latest") == kept
    assert "TTL of 1h" in table.run("query", "--from", "-1d", "--to", "-90m").stderr


def test_the_record_decides_and_ids_get_their_prefix(hbase, gateway):
    owner = gateway(layout="device-first", buckets=3)
    owner.run("table", "create")
    ids = ["s1-pump", "s1-found", "s2-pump"]
    hbase.put(owner.table, {row_key(d, T0, 3, "device-first"): {"t": "1"} for d in ids})
    reader = gateway(
        """
        [modbus line]
        url = tcp://127.0.0.1:502
        [device pump]
        link = line
        unit = 1
        point.t = holding 0
        point.rare = holding 1
        """,
        gateway={"device_prefix": "s1-"},
        servers=f"127.0.0.1:{free_port()}, {hbase.address}",
    )
    args = ["--table", owner.table, "--format", "jsonl"]
    for typed, stored in [("pump", "s1-pump"), ("found", "s1-found"), *zip(ids, ids, strict=True)]:
        for command in (["latest"], ["query", *EVERYTHING]):
            assert parse(reader.run(*command, typed, *args).stdout) == [((T0, stored), {"t": "1"})]
    query = ["query", *EVERYTHING, *args]
    assert 'did you mean "pump"?' in reader.run(*query, "pumq", code=1).stderr
    assert 'has column "rare"' in reader.run(*query, "pump", "--columns", "t,rare").stderr


def test_bad_input_names_its_cause(hbase, site):
    table = site()
    table.put({(T0, device): {"power": "1"} for device in ("a", "b", "c")})
    for args, code, cause in [
        (["a", "zz", *EVERYTHING], 1, 'unknown device "zz"'),
        (["zz", "--at", T0], 1, 'unknown device "zz"'),
        (["--columns", "powr", *EVERYTHING], 1, 'did you mean "power"?'),
        (["a", "--columns", "power,powr", *EVERYTHING], 1, 'unknown column "powr"'),
        (["a", "--from", T0 + 1, "--to", T0 + 2, "--tz=UTC"], 0, "newest is of 2026-01-01T00:00"),
        (["a", "--at", f"{T0},{T0 + 1}", "--tz=UTC"], 0, "exactly 2026-01-01T00:00:00.001Z"),
        ([], 64, "--from -15m"),
        (["--from", T0, "--to", T0], 64, "range is empty"),
        (["--from", "-1h", "--to", "-2h"], 64, "range is reversed"),
        (["--from", "01/02/2027"], 64, '--from: "01/02/2027" is not a time'),
        (["--from", "2026-10-25T02:30", "--tz", "Europe/Berlin"], 64, "occurs twice"),
        (["--from", "-1h", "--tz", "Mars"], 64, '--tz: "Mars"'),
        (["--from", "-1h", "--at", "now"], 64, "one or the other"),
        (["--from", "-1h", "--format", "xml"], 64, 'no format "xml"'),
        (["--from", "-1h", "--agg", "min"], 64, "--every 5m"),
        (["--from", "-1h", "--every", "5m", "--agg", "mean"], 64, '"mean" is none of'),
        (["--from", "-1h", "--table", "a/b"], 64, "cannot name a table"),
        (["--from", "-1h", "--table", "no_such_table"], 1, '"no_such_table" does not exist'),
    ]:
        assert cause in table.run("query", *args, code=code).stderr

    for keys in ({"layout": "device-first"}, {"layout": "time-first", "buckets": 7}):
        table.configure(hbase=keys)
        assert "is not keyed as expected" in table.run("query", *EVERYTHING, code=1).stderr
    hbase.disableTable(hbase.table_name(table.table))
    table.configure(hbase={"buckets": 2, "timeout": "1h"})
    for command in ("latest", "table show", "table purge --before now", "table phoenix-ddl"):
        assert "is disabled" in table.run(*command.split(), code=1).stderr
    closed = f"127.0.0.1:{free_port()}"
    table.configure(hbase={"servers": closed})
    assert closed in table.run("latest", code=1).stderr


def state_row(stamp, device, seconds, buckets):
    rest, salt = f"{stamp}\0{device}".encode(), 1
    for byte in rest:
        salt = (31 * salt + (byte ^ 128) - 128) % 2**32
    cells = {bytes([0x80, 0x0C + i]): (2**31 + n).to_bytes(4) for i, n in enumerate(seconds)}
    return bytes([min(salt, 2**32 - salt) % buckets]) + rest, cells | {b"\x80\x0b": "1"}


@pytest.mark.parametrize(
    ("time_format", "buckets"), [("%Y-%m-%d %H:%M:%S", 6), ("%d/%m/%Y %H:%M", 200)]
)
def test_states_come_in_order_with_availability(hbase, gateway, time_format, buckets):
    table = hbase.create(hbase.new_table(), family="0")
    reader = gateway(state_table=table, state_buckets=buckets, state_time_format=time_format)
    counts = {"a": (300, 0, 0, 0), "a'b": (100, 99, 1, 100), "温": (0, 300, 0, 0)}
    times = range(T0 - HOUR, T0 + HOUR, 300_000)
    stamps = [time.strftime(time_format, time.gmtime(ms // 1000)) for ms in times]
    rows = dict(state_row(stamp, d, n, buckets) for stamp in stamps for d, n in counts.items())
    hbase.put(table, rows, family="0")
    args = ["states", "--from", times[1], "--to", times[-1], "--format"]

    got = reader.run(*args, "jsonl", "a'b", "温").stdout
    assert [key for key, _ in parse(got)] == [(ms, d) for ms in times[1:-1] for d in ("a'b", "温")]
    assert got.splitlines()[0].endswith(
        '"permission":"1","online":100,"offline":99,"error":1,"standby":100,"availability":66.66,"unknown":0}}'
    )
    assert reader.run(*args, "csv", "--total", "--table", table).stdout.splitlines() == [
        "time,device,permission,online,offline,error,standby,availability,unknown",
        "2025-12-31T23:05:00.000Z,a,,6600,0,0,0,100.00,0",
        "2025-12-31T23:05:00.000Z,a'b,,2200,2178,22,2200,66.66,0",
        "2025-12-31T23:05:00.000Z,温,,0,6600,0,0,0.00,0",
    ]
    whole = reader.run("states", "a", *EVERYTHING, "--format", "jsonl").stdout
    assert [ms for (ms, _), _ in parse(whole)] == list(times)
    assert 'unknown device "b"' in reader.run(*args, "csv", "b", code=1).stderr

    for keys, cure in [
        ({"state_buckets": 3}, f"fits state_buckets = {buckets}"),
        ({"state_buckets": buckets, "state_time_format": "millis"}, "set state_time_format"),
    ]:
        reader.configure(hbase=keys)
        assert cure in reader.run(*args, "csv", code=1).stderr


def test_states_of_a_repeated_hour_come_in_order(hbase, gateway):
    table, time_format = hbase.create(hbase.new_table(), family="0"), "%Y-%m-%d %H:%M%z"
    keys = {"state_time_format": time_format, "state_time_zone": "Europe/Berlin"}
    reader = gateway(state_table=table, **keys)
    change = int(datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()) * 1000
    times = range(change - 5 * HOUR, change + 5 * HOUR, 300_000)
    local = (datetime.fromtimestamp(ms // 1000, ZoneInfo("Europe/Berlin")) for ms in times)
    rows = (state_row(t.strftime(time_format), d, (300, 0, 0, 0), 6) for t in local for d in "ab")
    hbase.put(table, dict(rows), family="0")

    for devices, end in [("", times.stop), ("a", times.stop), ("", change + HOUR // 2)]:
        got = reader.run("states", *devices, "--from", 0, "--to", end, "--format", "jsonl").stdout
        expected = [(ms, d) for ms in times if ms < end for d in devices or "ab"]
        assert [key for key, _ in parse(got)] == expected


def measure(table, *args):
    """Runs a command, and returns how many lines it printed and its peak memory in MB."""
    command = [program(), "-c", table.config, *map(str, args)]
    began, lines, peak = time.monotonic(), 0, 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        while block := run.stdout.read1():
            lines += block.count(b"\n")
            status = Path(f"/proc/{run.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
    assert run.returncode == 0
    print(f"{args[0]} {args[-2:]}: {lines} lines, {time.monotonic() - began:.2f} s, {peak} kB")
    return lines, peak * 1024 / 1e6


@pytest.mark.long
def test_a_day_of_the_reference_site_needs_little_memory(site):
    table, ids = site(buckets=10), [f"device-{i:02}" for i in range(1, 11)]
    for start in range(T0, T0 + DAY, HOUR):
        table.put(
            {
                (ms, d): {f"{d}zone{z}": f"{ms // 1000 % 300 / 10 + z:.1f}" for z in range(1, 7)}
                for ms in range(start, start + HOUR, 1000)
                for d in ids
            }
        )
    for output in ("csv", "jsonl"):
        lines, megabytes = measure(table, "query", *EVERYTHING, "--format", output)
        assert (lines, megabytes <= 20) == (864_000 + (output == "csv"), True)
    hour = ["--from", T0 + 10 * HOUR, "--to", T0 + 11 * HOUR, "--format", "csv"]
    assert measure(table, "query", "device-01", *hour)[0] == 3601


@pytest.mark.long
@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_grows_no_faster_than_the_devices(site, layout):
    peaks = []
    for count in (500, 5000):
        table = site(layout, buckets=10)
        ids = [f"meter-{i}" for i in range(count)]
        table.put({(T0 + s * 1000, d): {f"{d}t": "21.5"} for s in range(60) for d in ids})
        for args, lines in [
            (["query", *EVERYTHING], 60 * count),
            (["query", *ids, *EVERYTHING, "--every", "10s"], 6 * count),
            (["query", "--at", T0], count),
            (["latest"], count),
        ]:
            got = measure(table, args[0], "--format=jsonl", *args[1:])
            assert got[0] == lines
            peaks.append(got[1])
    assert max(peaks[4:]) < min(10 * max(peaks[:4]), 64)
