"""What the table commands must not destroy, and the tables that stand beside the readings."""

import configparser
import os
import re
import shlex
import subprocess
import time

import pytest
from harness import ROOT, program, row_key

DAY = 86_400_000
NOW = int(time.time()) * 1000
SIDES = ["_catalog", "_marks", "_summaries"]


def fill(hbase, site, days, ids=("a",), layout="time-first"):
    for ms in (NOW - day * DAY for day in days):
        rows = {row_key(i, ms, 2, layout): {"deviceid": i, "t": "1"} for i in ids}
        hbase.put(site.table, rows, timestamp=ms)


def created(site, *options):
    site.run("table", "create", *options)
    return site


def retention_service(site, keep):
    """Runs the unit's own command line."""
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read_string((ROOT / "systemd/saltgate-retention.service").read_text().replace("\\\n", ""))
    line = (
        unit["Service"]["ExecStart"].replace("$$", "$").replace("/usr/bin/saltgate", str(program()))
    )
    # The cluster may be shared.
    line = line.replace("table expire", f"table expire --table {site.table}")
    env = os.environ | {"SALTGATE_CONFIG": str(site.config), "KEEP": keep}
    return subprocess.run(shlex.split(line), env=env, capture_output=True, check=False).returncode


def test_months_are_never_taken_for_minutes_and_the_future_is_not_purged(hbase, gateway):
    site = created(gateway())
    fill(hbase, site, [1, 170, 200])

    for args in [
        "purge --before=-6M --yes",
        "set-ttl 6M --yes",
        "set-expiry +6M",
        "create --ttl 6M",
    ]:
        assert "mo" in site.run("table", *args.split(), code=64).stderr
    for before in ["+1d", "2099-01-01"]:
        assert "future" in site.run("table", "purge", "--before", before, "--yes", code=64).stderr
    assert [retention_service(site, keep) for keep in ("6M", "0", "forever", "")] == [64, 64, 0, 0]
    assert len(hbase.rows(site.table)) == 3

    assert retention_service(site, "6mo") == 0
    site.run("table", "set-ttl", "6mo", "--yes")
    fill(hbase, site, [-400])
    site.run("table", "purge", "--from", "+1d", "--before", "+2y", "--future", "--yes")
    assert set(hbase.rows(site.table)) == {row_key("a", NOW - day * DAY, 2) for day in (1, 170)}


@pytest.mark.parametrize("layout", ["time-first", "device-first"])
def test_a_span_is_purged_from_its_start_to_before_its_end(hbase, gateway, layout):
    site = created(gateway(layout=layout))
    fill(hbase, site, [1, 2, 3, 4], "ab", layout)
    span = ["--from", NOW - 3 * DAY, "--before", NOW - DAY, "--yes"]

    site.run("table", "purge", *span, "a")
    left = [("a", 1), ("a", 4), ("b", 1), ("b", 4), ("b", 2), ("b", 3)]
    keys = [row_key(device, NOW - day * DAY, 2, layout) for device, day in left]
    assert set(hbase.rows(site.table)) == set(keys)
    site.run("table", "purge", *span)
    assert set(hbase.rows(site.table)) == set(keys[:4])


@pytest.mark.parametrize("layout", ["time-first", "device-first"])
def test_a_purge_takes_each_id_letter_for_letter(hbase, gateway, layout):
    site = created(gateway(layout=layout))
    going = ["a", "a.c", "it's", "x')", "[ab]", "a|b", "b*", "\\d", "é", "😀", "a\nb", "a b", "a.1"]
    staying = ["A", "aa", "a\n", "abc", "its", "b", "bb", "1", "e\u0301", "😁", "😀😀", "ba", "a."]
    # Gaps of all lengths, and then more rows of one device than a page holds.
    times = [NOW - 3**n for n in range(9, 24)]
    rows = [(i, ms) for i in going + staying for ms in times]
    rows += [(i, NOW - DAY + n) for i in ("a", "aa") for n in range(2500)]
    hbase.put(site.table, {row_key(i, ms, 2, layout): {"t": "1", "u": "2"} for i, ms in rows})
    left = {row_key(i, ms, 2, layout) for i, ms in rows if i in staying}

    purge = ["table", "purge", "--before", "now", *going]
    assert f"would delete {len(rows) - len(left)} rows" in site.run(*purge, code=1).stdout
    site.run(*purge, "--yes")
    assert set(hbase.rows(site.table)) == left


def test_a_purge_names_its_ids_and_spares_another_sites_device(hbase, gateway):
    site = created(gateway(gateway={"device_prefix": "north-"}))
    fill(hbase, site, [1], ["plug", "north-plug", "north-lamp"])
    purge = ["table", "purge", "--before", "now", "--yes"]

    def left():
        return sorted(row["deviceid"] for row in hbase.rows(site.table).values())

    assert "ambiguous" in site.run(*purge, "lamp", "plug", code=1).stderr
    assert left() == ["north-lamp", "north-plug", "plug"]
    done = site.run(*purge, "lamp", "north-plug").stdout
    assert re.findall(r'1 of the stored id "(.*)"', done) == ["north-lamp", "north-plug"]
    site.run(*purge, "plug", code=1)
    assert left() == ["plug"]
    site.run(*purge, "--exact", "plug")
    assert left() == []


def test_a_trial_is_kept_while_its_copy_lacks_rows(hbase, gateway):
    trial, formal = created(gateway(), "--expires", "-1h"), hbase.new_table()
    fill(hbase, trial, [1, 20, 80])
    expire = ["table", "expire", "--table", trial.table, "--yes"]

    trial.run("table", "copy", formal, "--ttl", "30d", code=1)
    assert "1 row of" in (refusal := trial.run(*expire, code=1).stderr)
    assert "past the TTL of its copy" in refusal

    trial.run("table", "set-ttl", "forever", "--table", formal)
    trial.run("table", "copy", formal)
    trial.run("table", "purge", "--table", formal, "--before", "-10d", "--yes")
    assert "purged" in (refusal := trial.run(*expire, code=1).stderr)
    assert "gained" not in refusal
    assert len(hbase.rows(trial.table)) == 3


def test_an_interrupted_expire_finishes_and_leaves_no_table_behind(hbase, gateway):
    trial, formal = created(gateway(), "--expires", "-1h"), hbase.new_table()
    fill(hbase, trial, [1])
    trial.run("table", "copy", formal)
    assert all(hbase.exists(table + side) for table in (trial.table, formal) for side in SIDES)
    hbase.drop(f"{trial.table}_summaries")
    hbase.disableTable(hbase.table_name(trial.table))

    trial.run("table", "expire", "--table", trial.table, "--yes")
    assert not any(hbase.exists(trial.table + side) for side in ["", *SIDES])


def test_create_adds_the_side_tables_to_an_older_table(hbase, gateway):
    site = gateway()
    hbase.create(site.table, buckets=2)
    assert site.run("table", "show").stdout.count("does not exist yet") >= 3
    assert site.run("table", "create").stdout.count(": created") >= 3
    assert "summarize --adopt" in site.run("table", "show").stdout

    for command in (["create", "--print"], ["grants"]):
        printed = site.run("table", *command).stdout
        assert all(f"'{site.table}{side}'" in printed for side in ["", *SIDES])


def test_another_programs_table_with_a_side_tables_name_is_never_dropped(hbase, gateway):
    site = gateway()
    other = hbase.create(f"{site.table}_summaries", family="reports")
    assert "another table has it" in site.run("table", "create", code=1).stderr
    hbase.create(site.table)
    assert "left alone" in site.run("table", "drop", "--yes").stderr
    assert [hbase.exists(table) for table in (site.table, other)] == [False, True]


def test_a_drop_takes_its_claims_along_and_no_others(hbase, gateway):
    site = created(gateway())
    own, other = [f"#3 {site.table} a", f"{site.table} a"], f"#3 {site.table}x a"
    hbase.put("saltgate_claims", {key: {"run": "held"} for key in [*own, other]}, family="c")
    site.run("table", "drop", "--yes")
    left = {row.row.decode() for row in hbase.scan("saltgate_claims")}
    assert left & {*own, other} == {other}
