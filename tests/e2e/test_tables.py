"""The life of a table on the real HBase: create, show, TTL, purge, copy, expire, drop."""

import random
import re
import subprocess
import time

import pytest
from harness import free_port, program, row_key, unique, wait_until

DAY = 86_400_000
T0 = int(time.time()) // 300 * 300_000 - 10 * DAY
IDS = ["dev1", "dev10", "dev1.18", "o'brien", "温度计1", "dev😀"]
LAYOUTS = ["time-first", "device-first"]


@pytest.fixture
def site(gateway):
    """site(**hbase_keys) gives a configuration with a state table; `.states` is its name."""

    def make(text="", **keys):
        made = gateway(text, **{"state_table": None, "state_buckets": 2} | keys)
        made.states = keys.get("state_table", f"{made.table.upper()}_STATE")
        return made

    return make


def created(site, *options):
    site.run("table", "create", *options)
    return site


def family(hbase, table):
    """The settings, without the map that repeats those which were set."""
    settings = hbase.getTableDescriptor(hbase.table_name(table)).columns[0]
    settings.attributes = None
    return settings


def starts(hbase, table):
    regions = hbase.getAllRegionLocations(table.encode())
    return sorted(region.regionInfo.startKey or b"" for region in regions)


def cells(hbase, table):
    """Everything stored, as {key: {qualifier: (value, timestamp)}}."""
    return {
        row.row: {raw(c.qualifier): (raw(c.value), c.timestamp) for c in row.columnValues}
        for row in hbase.scan(table)
    }


def raw(value):
    return value.encode() if isinstance(value, str) else value


def put_readings(hbase, table, times, ids=IDS, **key_format):
    key_format = {"buckets": 2} | key_format
    for ms in times:
        rows = {row_key(i, ms, **key_format): {"deviceid": i, "t": str(ms % 997)} for i in ids}
        hbase.put(table, rows, timestamp=ms)


def state_key(device, ms, buckets=2, time_format="%Y-%m-%d %H:%M:%S"):
    rest = f"{time.strftime(time_format, time.gmtime(ms // 1000))}\0{device}".encode()
    value = 1
    for byte in rest:
        value = (31 * value + byte - (byte & 0x80) * 2) % 2**32
    return bytes([min(value, 2**32 - value) % buckets]) + rest


def put_states(hbase, table, times, ids=IDS, **key_format):
    online = {b"\0\0\0\0": "x", b"\x80\x0c": b"\x80\0\x01\x2c"}
    for ms in times:
        rows = {state_key(i, ms, **key_format): online for i in ids}
        hbase.put(table, rows, family="0", timestamp=ms + 300_000)


def test_create_makes_both_tables_pre_split_and_is_safe_to_repeat(hbase, site):
    plant = created(site(buckets=None, state_buckets=None), "--ttl", "30d")

    assert starts(hbase, plant.table) == [b"", *(b"%02d|" % i for i in range(9))]
    assert starts(hbase, plant.states) == [b"", *(bytes([i, 0, 0]) for i in range(1, 6))]
    for table, name in [(plant.table, b"fdata"), (plant.states, b"0")]:
        settings = family(hbase, table)
        assert (settings.name, settings.timeToLive, settings.maxVersions) == (name, 30 * 86400, 1)
        assert settings.compressionType == hbase.types.TCompressionAlgorithm.GZ
        assert settings.bloomnFilterType == hbase.types.TBloomFilterType.ROW
    again = plant.run("table", "create")
    assert (again.stdout.count("exists already"), again.stderr) == (2, "")
    assert hbase.exists("saltgate_claims")
    assert "set-ttl" in plant.run("table", "create", "--ttl", "1d", code=1).stderr
    assert "set-expiry" in plant.run("table", "create", "--expires", "+1d", code=1).stderr

    put_readings(hbase, plant.table, [T0, T0 + 1000], ["device0", "device1"], buckets=10)
    shown = plant.run("table", "show").stdout
    assert sorted(map(int, re.findall(r"(\d+) +rows  ", shown))) == [0] * 8 + [2, 2]
    assert shown.count("agrees with the configuration") == 2

    plant.configure(hbase={"buckets": 4, "layout": "device-first", "state_columns": "plain"})
    assert "buckets = 10 (configured: 4)" in plant.run("table", "create", code=1).stderr
    shown = plant.run("table", "show", code=1).stdout
    assert "layout = time-first (configured: device-first)" in shown
    assert "state_columns = encoded (configured: plain)" in shown


def test_a_framed_server_gets_no_split_keys_but_takes_other_changes(hbase, site):
    plant = site(servers=hbase.thrift_server("framed").address, transport="framed")

    assert "table create --print" in plant.run("table", "create", code=1).stderr
    assert not hbase.exists(plant.table)
    assert "SPLITS => ['00|']" in plant.run("table", "create", "--print").stdout

    created(site(table=plant.table))
    before = family(hbase, plant.table)
    plant.run("table", "set-ttl", "30d", "--yes")
    before.timeToLive = 30 * 86400
    assert family(hbase, plant.table) == before


def test_show_names_what_disagrees_in_tables_without_a_record(hbase, site):
    plant = site(buckets=10, state_buckets=6)
    hbase.create(plant.table)
    hbase.create(plant.states, family="0")
    ids = [f"meter-{i}" for i in range(30)]
    put_readings(hbase, plant.table, [T0], ids, buckets=16, layout="device-first")
    put_states(hbase, plant.states, [T0], ids, buckets=4, time_format="%Y/%m/%d %H:%M")
    hbase.put(plant.table, {f"{T0}.old": {"t": "1"}, "\x1b[2Jnotes": {"t": "1"}})
    plant.configure(hbase={"state_columns": "plain"})

    shown = plant.run("table", "show", code=1).stdout
    for finding in [
        "set layout = device-first",
        "the sample fits buckets = 16\n",
        "unsalted",
        r'"\x1B[2Jnotes"',
        "the sample fits state_buckets = 4\n",
        "set state_columns = encoded",
        "set state_time_format",
        "share fewer regions",
    ]:
        assert finding.lower() in shown.lower()
    assert "agrees" not in shown
    refusal = plant.run("table", "purge", "--before", "now", "--yes", code=1).stderr
    assert "is not keyed as expected" in refusal
    assert len(cells(hbase, plant.table)) == 32


def test_a_shorter_ttl_needs_yes_and_keeps_the_other_settings(hbase, site):
    plant = created(site(), "--expires", "+30d")
    put_readings(hbase, plant.table, [T0, T0 + 9 * DAY])
    before = [family(hbase, table) for table in (plant.table, plant.states)]

    assert "would change" in plant.run("table", "set-ttl", "5d", code=1).stdout
    assert [family(hbase, table) for table in (plant.table, plant.states)] == before
    plant.run("table", "set-ttl", "5d", "--yes")
    assert len(cells(hbase, plant.table)) == len(IDS)
    plant.run("table", "set-ttl", "6d")
    for settings in before:
        settings.timeToLive = 6 * 86400
    assert [family(hbase, table) for table in (plant.table, plant.states)] == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_purge_goes_by_the_key_and_lets_a_later_backlog_in(hbase, site, layout):
    plant = created(site(layout=layout))
    times = [T0, T0 + 300_000, T0 + 600_000]
    put_readings(hbase, plant.table, times, layout=layout)
    put_states(hbase, plant.states, times)
    # As another program writes: the cell's timestamp is not the key's time.
    hbase.put(plant.table, {row_key("dev1", T0, 2, layout): {"late": "1"}})

    def assert_left(pairs):
        assert set(hbase.rows(plant.table)) == {row_key(i, ms, 2, layout) for i, ms in pairs}
        assert set(cells(hbase, plant.states)) == {state_key(i, ms) for i, ms in pairs}

    left = {(i, ms) for i in IDS for ms in times}
    assert (
        "would delete 12 rows" in plant.run("table", "purge", "--before", times[2], code=1).stdout
    )
    assert_left(left)

    result = plant.run("table", "purge", "--before", times[2], "--yes", "dev1", "dev😀", "dev2")
    assert result.stdout.count("deleted 4 rows") == 2
    assert re.findall(r'device "(.*)" has no rows', result.stderr) == ["dev2"]
    assert_left(left := left - {(i, ms) for i in ("dev1", "dev😀") for ms in times[:2]})

    plant.run("table", "purge", "--before", times[1], "--yes")
    assert_left({(i, ms) for i, ms in left if ms >= times[1]})
    key = row_key("dev10", T0, 2, layout)
    hbase.put(plant.table, {key: {"t": "again"}}, timestamp=T0 + 1)
    assert hbase.rows(plant.table)[key] == {"t": "again"}


def test_copy_converts_an_unsalted_table_through_both_layouts(hbase, site):
    plant = site(buckets=3)
    old, middle = hbase.create(hbase.new_table()), hbase.new_table()
    rng = random.Random(6)
    readings = {(rng.choice(IDS), T0 + rng.randrange(DAY)) for _ in range(2500)}
    hbase.put(old, {f"{ms}.{i}": {"deviceid": i, "t": str(ms), "none": ""} for i, ms in readings})
    source = cells(hbase, old)

    def expected(buckets, layout):
        return {
            row_key(i, ms, buckets, layout).encode(): source[f"{ms}.{i}".encode()]
            for i, ms in readings
        }

    options = ["--table", old, "--layout", "device-first", "--buckets", "2"]
    for _ in range(2):
        result = plant.run("table", "copy", middle, *options)
        assert f"verified {len(readings)} of {len(readings)} rows" in result.stdout
        assert cells(hbase, middle) == expected(2, "device-first")
    assert not family(hbase, old).configuration
    plant.run("table", "copy", plant.table, "--table", middle)
    assert cells(hbase, plant.table) == expected(3, "time-first")
    assert "exists already" in plant.run("table", "copy", middle, "--buckets", "5", code=1).stderr


def test_copy_converts_state_rows_and_survives_cut_wires(hbase, site, proxy):
    trial = created(site())
    put_states(hbase, trial.states, [T0, T0 + 300_000])
    hbase.put(trial.table, {row_key("d", T0 + i, 2): {"t": str(i)} for i in range(6000)})
    wire = proxy(hbase.port, delay=0.02)
    keys = {"state_buckets": 3, "state_columns": "plain", "state_time_format": "%Y%m%d%H%M"}
    formal = created(site(**keys))
    formal.configure(hbase={"servers": wire.address})

    command = [program(), "-c", formal.config, "table", "copy", formal.table]
    with subprocess.Popen([*command, "--table", trial.table]) as copy:
        for sent in (50_000, 200_000):
            wait_until(lambda sent=sent: wire.bytes_sent > sent, "the copy", interval=0.005)
            wire.drop()
    assert copy.returncode == 0
    assert cells(hbase, formal.table) == cells(hbase, trial.table)
    assert cells(hbase, formal.states) == {
        state_key(i, ms, 3, "%Y%m%d%H%M"): {
            b"_0": (b"x", ms + 300_000),
            b"ONLINE": (b"\x80\0\x01\x2c", ms + 300_000),
        }
        for i in IDS
        for ms in (T0, T0 + 300_000)
    }


def test_a_trials_ttl_does_not_pass_to_the_states_of_a_lasting_table(hbase, site):
    trial = created(site(), "--ttl", "30d")
    lasting = created(site(state_table=""))
    report = trial.run("table", "copy", lasting.table).stdout
    (state_table,) = [line for line in report.splitlines() if ": created" in line]
    assert "30d" not in state_table


def test_a_copied_trial_lifts_its_ttl_from_a_state_table_that_it_shares(hbase, site):
    trial = created(site(), "--ttl", "30d")
    lasting = created(site(state_table=trial.states))
    assert family(hbase, trial.states).timeToLive == 30 * DAY // 1000
    trial.run("table", "copy", lasting.table)
    assert family(hbase, trial.states).timeToLive == family(hbase, lasting.table).timeToLive


def test_a_copy_that_leaves_rows_out_fails_and_says_why(hbase, site):
    plant, target = created(site(state_table="")), hbase.new_table()
    put_readings(hbase, plant.table, [T0, T0 + 9 * DAY], ["a"])
    hbase.put(plant.table, {"notes": {"t": "1"}})

    result = plant.run("table", "copy", target, "--ttl", "5d", code=1)
    assert "verified 1 of 3 rows" in result.stdout
    assert "past the target's TTL" in result.stderr
    assert "no known form" in result.stderr

    plant.run("table", "purge", "--table", target, "--before", "now", "--yes")
    hbase.addColumnFamily(hbase.table_name(plant.table), hbase.types.TColumnFamilyDescriptor(b"x"))
    result = plant.run("table", "copy", target, code=1)
    assert "not readable in the target" in result.stderr
    assert "other column families" in result.stderr


def test_a_trial_is_dropped_only_when_due_and_wholly_copied(hbase, site):
    trial, kept = (created(site(), "--expires", "+1h") for _ in range(2))
    formal = hbase.new_table()
    put_readings(hbase, trial.table, [T0])
    put_states(hbase, trial.states, [T0])
    expire = ["table", "expire", "--table", trial.table, "--yes"]

    assert "no trial table is due" in trial.run(*expire).stdout
    trial.run("table", "copy", formal)
    assert trial.run("table", "show", "--table", formal).stdout.count("expires      never") == 2
    for plant in (trial, kept):
        plant.run("table", "set-expiry", "-1s")
    kept.run("table", "set-expiry", "never")
    # The cluster may be shared, so the search of all tables runs without --yes.
    found = kept.run("table", "expire", code=1).stdout
    assert f"{trial.table}: would be dropped" in found
    assert f"{trial.states}: would be dropped" in found
    assert kept.table not in found
    assert formal not in found

    for put, table in [(put_readings, trial.table), (put_states, trial.states)]:
        put(hbase, table, [T0 - 300_000], ["late"])
        assert f"{table} gained rows after it was copied: 1 " in trial.run(*expire, code=1).stderr
        trial.run("table", "copy", formal)
    trial.run("table", "purge", "--before", T0, "--yes")
    trial.run(*expire)
    assert [hbase.exists(t) for t in (trial.table, trial.states, formal)] == [False, False, True]
    assert len(cells(hbase, formal)) == len(IDS) + 1


def test_a_trial_with_a_family_that_its_copy_lacks_is_kept(hbase, site):
    trial = created(site(state_table=""), "--expires", "-1h")
    hbase.addColumnFamily(hbase.table_name(trial.table), hbase.types.TColumnFamilyDescriptor(b"x"))
    hbase.put(trial.table, {row_key("a", T0, 2): {"note": "calibrated"}}, family="x")
    trial.run("table", "copy", hbase.new_table(), code=1)

    refusal = trial.run("table", "expire", "--table", trial.table, "--yes", code=1).stderr
    assert "other column families" in refusal
    assert hbase.exists(trial.table)


def test_a_state_table_that_is_no_trial_outlives_one(hbase, site):
    """As when a trial's configuration names the state table of a site in production."""
    trial = site()
    hbase.create(trial.states, family="0")
    assert "another expiry" in trial.run("table", "create", "--expires", "-1h", code=1).stderr

    assert "left alone" in trial.run("table", "expire", "--table", trial.table, "--yes").stderr
    assert [hbase.exists(t) for t in (trial.table, trial.states)] == [False, True]


def test_drop_needs_yes_and_spares_a_state_table_in_use(hbase, site):
    first = created(site())
    second = created(site(state_table=first.states))

    assert "would be dropped" in second.run("table", "drop", code=1).stdout
    assert hbase.exists(second.table)
    assert "left alone" in second.run("table", "drop", "--yes").stderr
    assert [hbase.exists(t) for t in (second.table, first.states)] == [False, True]
    hbase.disableTable(hbase.table_name(first.table))
    second.run("table", "drop", "--table", first.table, "--yes")
    assert [hbase.exists(t) for t in (first.table, first.states)] == [False, False]


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        ("show", 1, "does not exist"),
        ("drop --yes", 1, "does not exist"),
        ("copy other", 1, "does not exist"),
        ("show --table a/b", 64, "cannot name a table"),
        ("copy", 64, "give one target"),
        ("copy other --layout sideways", 64, "--layout"),
        ("copy other --buckets 101", 64, "--buckets"),
        ("create --ttl 30", 64, "unit"),
        ("create --ttl 500ms", 64, "cannot be a TTL"),
        ("set-ttl 0", 64, "forever"),
        ("set-ttl 30000d", 64, "cannot be a TTL"),
        ("set-expiry soon", 64, "soon"),
        ("purge --yes", 64, "--before"),
        ("purge --before 01/02/2027", 64, "01/02/2027"),
        ("truncate", 64, "no command"),
    ],
)
def test_bad_input_is_named(site, args, code, cause):
    result = site().run("table", *args.split(), code=code)
    assert cause in result.stderr
    assert not result.stdout


def test_an_unreachable_server_is_named(site):
    address = f"127.0.0.1:{free_port()}"
    plant = site(servers=address, table=unique("t"))
    for args in ["create", "show", "expire --yes", "purge --before now --yes", "phoenix-ddl"]:
        assert address in plant.run("table", *args.split(), code=1).stderr
