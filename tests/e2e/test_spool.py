"""The spool and the clock rules, with the real daemon, broker and HBase."""

import contextlib
import csv
import io
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, Unit, program, row_key, unique, wait_until
from harness.simulator import Simulator, reference_site

HOUR = 3600


def polled(plc, device, interval="50ms", point="t"):
    return f"""
        [modbus line]
        url = {plc.url}
        [device {device}]
        link = line
        unit = 1
        interval = {interval}
        point.{point} = holding 0 int16 scale=0.1
        point.wide = holding 1 uint64
    """


@pytest.fixture
def plc(modbus):
    return modbus({1: Unit(holding=[215, 1, 2, 3, 4])})


@pytest.fixture
def wire(hbase, proxy):
    """The way to HBase; it is cut at first."""
    made = proxy(hbase.port)
    made.cut()
    return made


def counts(site):
    return site.status()["readings"]


def wait_count(site, name, least):
    wait_until(lambda: counts(site)[name] >= least, f"{least} {name}")


def deliver_all(site):
    """Takes the devices away, and returns the counts once nothing is queued."""
    site.configure("")
    site.run("reload")
    wait_until(lambda: counts(site)["queued"] == 0, "an empty queue")
    return counts(site)


def exported(site, *options):
    lines = site.run("spool", "export", "--format", "jsonl", *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def stored_ms(hbase, site, device):
    return sorted(int(key.split(".")[1]) for key in hbase.rows(site.table, device))


@contextlib.contextmanager
def mounted(directory, *options):
    directory.mkdir()
    trial = subprocess.run(["mount", *options, directory], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"cannot mount here: {trial.stderr.strip()}")
    try:
        yield directory
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def test_a_backlog_outlives_a_new_server_and_renamed_points(
    hbase, gateway, plc, wire, ten_bucket_table
):
    device = unique("dev")
    site = gateway(
        polled(plc, device), servers=wire.address, table=ten_bucket_table, buckets=10
    ).start()
    wait_count(site, "queued", 30)
    assert "locked by another saltgate" in site.run("spool", "show", code=1).stderr
    assert "locked by another saltgate" in site.run("run", code=1).stderr
    site.stop()

    backlog = exported(site)
    assert {(row["device"], row["values"]["t"]) for row in backlog} == {(device, 21.5)}
    lines = [line.split()[:3] for line in site.run("spool", "show").stdout.splitlines()]
    assert ["queued", "readings", str(len(backlog))] in lines
    table = list(csv.DictReader(io.StringIO(site.run("spool", "export", "--format=csv").stdout)))
    assert [row["t"] for row in table] == ["21.5"] * len(backlog)
    assert "no row of" in site.run("spool", "export", "other", code=1).stderr

    site.configure(polled(plc, device, point="renamed"), hbase={"servers": hbase.address})
    site.start()
    assert counts(site)["recovered"] == len(backlog)
    wait_count(site, "acquired", 1)
    assert deliver_all(site)["stored"] == len(rows := hbase.rows(site.table, device))
    assert all(rows[row_key(device, row["ms"])]["t"] == "21.5" for row in backlog)
    assert list(rows.values())[-1]["renamed"] == "21.5"
    site.stop()
    assert exported(site) == []


def test_damage_is_counted_and_the_rest_is_delivered(hbase, gateway, plc, wire, ten_bucket_table):
    device = unique("dev")
    site = gateway(
        polled(plc, device, "10ms"), servers=wire.address, table=ten_bucket_table, buckets=10
    )
    for _ in range(3):
        site.start()
        wait_count(site, "acquired", 50)
        site.stop()
    total = len(exported(site))
    flipped, cut, zeroed = sorted(site.spool_dir.glob("readings-*.seg"))
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 0x10
    flipped.write_bytes(data)
    os.truncate(cut, cut.stat().st_size // 2)
    zeroed.write_bytes(zeroed.read_bytes()[:-500] + bytes(5000))
    export = site.run("spool", "export", "--format", "jsonl", code=1)
    intact = len(export.stdout.splitlines())
    assert f"damaged rows are left out ({total - intact} of them)" in export.stderr
    assert total / 2 < intact < total

    wire.restore()
    site.configure("")
    site.start()
    n = deliver_all(site)
    assert (n["recovered"], n["stored"], n["dropped"]) == (total, intact, total - intact)
    assert [row["t"] for row in hbase.rows(site.table, device).values()] == ["21.5"] * intact
    assert "damaged" in site.log()


@pytest.mark.parametrize("policy", ["drop-oldest", "drop-newest"])
def test_a_full_spool_follows_its_policy(hbase, gateway, plc, wire, ten_bucket_table, policy):
    device = unique("dev")
    limits = {"spool_max": "64KiB", "spool_full": policy, "sync_interval": "100ms"}
    text = polled(plc, device, "10ms") + "".join(
        f"point.p{n} = holding 1 uint64\n" for n in range(40)
    )
    site = gateway(text, limits, servers=wire.address, table=ten_bucket_table, buckets=10)
    site.start()
    wait_count(site, "acquired", 1)
    began_ms = time.time() * 1000
    wait_count(site, "dropped", 50)
    assert "raise spool_max" in site.run("health", code=2).stdout
    assert sum(path.stat().st_size for path in site.spool_dir.iterdir()) <= 64 * 1024
    site.configure("")
    site.run("reload")
    site.stop()
    backlog = [row["ms"] for row in exported(site)]
    assert (min(backlog) < began_ms) == (policy == "drop-newest")
    wire.restore()
    site.start()
    n = deliver_all(site)
    assert n["stored"] == len(hbase.rows(site.table, device)) > 50
    assert n["stored"] + n["dropped"] == len(backlog)


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_readings_flow_past_a_bad_disk(
    hbase, gateway, plc, proxy, cleanup, ten_bucket_table, fault
):
    device, wire = unique("dev"), proxy(hbase.port)
    site = gateway(polled(plc, device), servers=wire.address, table=ten_bucket_table, buckets=10)
    options = "size=256k" + (",ro" if fault == "read-only" else "")
    cleanup.enter_context(mounted(site.spool_dir, "-t", "tmpfs", "-o", options, "tmpfs"))
    junk = site.spool_dir / "junk"
    if fault == "full":
        junk.write_bytes(bytes(256 * 1024))
    site.start()
    site.wait_stored(5)
    cure = "free some space" if fault == "full" else "mount the file system"
    assert cure in site.run("health", code=1).stdout

    wire.cut()
    wait_count(site, "queued", 30)
    if fault == "full":
        junk.unlink()
    else:
        subprocess.run(["mount", "-o", "remount,rw", site.spool_dir], check=True)
    wait_until(lambda: "works again" in site.log(), "the spool's recovery")
    site.configure("")
    site.run("reload")
    acquired = counts(site)["acquired"]
    time.sleep(0.5)
    site.kill()
    wire.restore()
    site.start()
    assert deliver_all(site)["dropped"] == 0
    assert len(hbase.rows(site.table, device)) == acquired
    wait_until(lambda: site.status()["health"] == "ok", "health")


def test_flush_names_a_backlog_that_cannot_be_read(gateway, plc, wire, ten_bucket_table):
    site = gateway(
        polled(plc, unique("dev")), servers=wire.address, table=ten_bucket_table, buckets=10
    )
    wait_count(site.start(), "queued", 5)
    site.stop()
    segment = min(site.start().spool_dir.glob("readings-*.seg"))
    hidden = segment.rename(site.directory / "hidden")
    segment.mkdir()
    wire.restore()
    site.wait_stored(1)
    assert "cannot read the spool" in site.run("flush", code=1).stderr
    segment.rmdir()
    hidden.rename(segment)
    wait_until(lambda: site.run("flush", code=None).returncode == 0, "a flush")
    assert counts(site)["dropped"] == 0


class FakeClock:
    """A wall clock for one process, by libfaketime. The other clocks stay true."""

    def __init__(self, path, offset_s):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if not library or SANITIZED:
            pytest.skip("needs libfaketime, and a build without a sanitizer")
        self._path = path
        self.set(offset_s)
        self.env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }

    def set(self, offset_s):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{offset_s:+d}\n")
        draft.replace(self._path)


@pytest.mark.parametrize("corrected", [True, False])
@pytest.mark.parametrize("offset_s", [60 - int(time.time()), -3 * HOUR], ids=["1970", "slow"])
def test_a_backlog_of_a_wrong_clock_gets_true_times(
    hbase, gateway, plc, wire, ten_bucket_table, tmp_path, offset_s, corrected
):
    device = unique("dev")
    clock = FakeClock(tmp_path / "clock", offset_s)
    keys = {"servers": wire.address, "table": ten_bucket_table, "buckets": 10}
    site = gateway(polled(plc, device, "100ms"), {"clock_wait": "1s"}, **keys)
    began_ms = time.time() * 1000
    site.start(env=clock.env)
    if site.status()["clock_source"] == "kernel":
        pytest.skip("this machine's kernel vouches for any clock")
    wait_count(site, "queued", 10)
    assert site.status()["clock"] == "waiting"
    site.stop()
    stopped_ms, held = time.time() * 1000, len(exported(site))
    site.start(env=clock.env)
    wait_count(site, "acquired", 5)

    if corrected:
        clock.set(0)
    wire.restore()
    wait_count(site, "stored", held + 20)
    assert site.status()["clock_source"] == ("hbase" if corrected else "hbase-corrected")
    assert ("clock" in site.run("health", code=None).stdout) != corrected
    n, times = deliver_all(site), stored_ms(hbase, site, device)
    assert len(times) == n["acquired"] + held
    # HBase's clock is known to within half of a round trip.
    slack_ms = 0 if corrected else 1000
    assert began_ms - 100 - slack_ms <= times[0] < times[held - 1] <= stopped_ms + slack_ms
    assert times[-1] <= time.time() * 1000 + slack_ms
    assert all(ms % 100 == 0 for ms in times[:held])


@pytest.mark.parametrize("offset_s", [3 * HOUR, -3 * HOUR])
def test_a_link_sleeps_between_polls_on_a_corrected_clock(
    gateway, plc, ten_bucket_table, tmp_path, offset_s
):
    site = gateway(
        polled(plc, unique("dev"), "100ms"),
        {"clock_wait": "7d"},
        table=ten_bucket_table,
        buckets=10,
    )
    site.start(env=FakeClock(tmp_path / "clock", offset_s).env).wait_stored(1)
    if site.status()["clock_source"] == "kernel":
        pytest.skip("this machine's kernel vouches for any clock")
    threads = Path(f"/proc/{site.process.pid}/task").iterdir()
    (thread,) = (path for path in threads if (path / "comm").read_text() == "modbus\n")

    def is_asleep():
        return (thread / "stat").read_text().split()[2] == "S"

    assert site.status()["clock_source"] == "hbase-corrected"
    wait_count(site, "acquired", counts(site)["acquired"] + 3)
    looks = [time.sleep(0.013) or is_asleep() for _ in range(100)]
    assert sum(looks) > 50


def test_a_right_clock_without_ntp_stores_at_once(gateway, plc, ten_bucket_table):
    site = gateway(
        polled(plc, unique("dev")), {"clock_wait": "7d"}, table=ten_bucket_table, buckets=10
    )
    site.start().wait_stored(5)
    assert site.status()["clock_source"] in {"hbase", "kernel"}


def test_steps_of_the_clock_overwrite_nothing(hbase, gateway, plc, ten_bucket_table, tmp_path):
    device = unique("dev")
    clock = FakeClock(tmp_path / "clock", 0)
    site = gateway(polled(plc, device, "100ms"), table=ten_bucket_table, buckets=10)
    site.start(env=clock.env)
    for offset_s in -1, HOUR, HOUR - 1, 0:
        wait_count(site, "stored", counts(site)["acquired"] + 12)
        clock.set(offset_s)
    wait_count(site, "stored", counts(site)["acquired"] + 12)
    n, times = deliver_all(site), stored_ms(hbase, site, device)
    assert len(times) == n["acquired"]
    assert {0, 1} < {ms % 100 for ms in times} <= set(range(8))


def test_messages_without_a_time_overwrite_nothing_after_a_long_step_back(
    hbase, gateway, broker, ten_bucket_table, tmp_path
):
    device, clock = unique("dev"), FakeClock(tmp_path / "clock", 0)
    text = f"""
        [mqtt site]
        url = {broker.url}
        [device {device}]
        link = site
        topic = {device}
        point.v = json /v
    """
    site = gateway(text, {"clock_wait": "0s"}, table=ten_bucket_table, buckets=10)
    site.start(env=clock.env)
    wait_until(lambda: site.status()["links"][0]["connected"], "the broker")
    publisher = broker.publisher()
    publisher.publish(device, {"v": "first"})
    wait_count(site, "stored", 1)
    # These stand in for the rows of a long run. Some have the value of the messages that follow.
    began_ms = int(time.time()) * 1000
    earlier = {
        row_key(device, ms): {"v": "same" if ms % 4 else "earlier"}
        for ms in range(began_ms + 2000, began_ms + 12_000, 2)
    }
    hbase.put(ten_bucket_table, {key: row | {"deviceid": device} for key, row in earlier.items()})
    clock.set(120)
    publisher.publish(device, {"v": "ahead"})
    wait_count(site, "stored", 2)
    clock.set(2)
    for _ in range(50):
        publisher.publish(device, {"v": "same"})
    wait_count(site, "acquired", 52)
    wait_until(lambda: counts(site)["queued"] == 0, "an empty spool")
    assert counts(site)["stored"] == 52
    rows = hbase.rows(ten_bucket_table, device)
    assert len(rows) == len(earlier) + 52
    assert all(rows[key]["v"] == row["v"] for key, row in earlier.items())


@pytest.mark.long
@pytest.mark.parametrize(("devices", "seconds"), [(10, 7 * 24 * HOUR), (500, 1000)])
def test_a_long_outage(hbase, gateway, wire, devices, seconds):
    site = gateway(servers=wire.address, buckets=None)
    outage = program("outage")
    subprocess.run(
        ["make", "-s", f"B={outage.parent.name}", outage.relative_to(ROOT)], cwd=ROOT, check=True
    )
    command = [outage, site.spool_dir, str(devices), str(seconds)]
    made = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    rows = devices * seconds
    row_bytes = sum(path.stat().st_blocks * 512 for path in site.spool_dir.iterdir()) / rows
    for path in site.spool_dir.iterdir():
        with path.open() as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    began = time.monotonic()
    site.start()
    start_s = time.monotonic() - began
    assert counts(site)["recovered"] == rows
    site.configure(hbase={"servers": hbase.address})
    site.run("reload")
    resident = []
    while counts(site)["queued"]:
        resident.append(site.memory_kib())
        time.sleep(1)
        assert time.monotonic() < began + HOUR
    peak_kib = site.memory_kib("VmHWM")
    print(f"{made}, {row_bytes:.1f} B a row, start {start_s:.2f} s, peak {peak_kib} KiB")
    print(f"resident KiB over {len(resident)} s: {resident[:: len(resident) // 8 + 1]}")
    assert counts(site)["stored"] == rows
    assert row_bytes <= 64
    assert made["last_heap"] <= made["early_heap"] + 256 * 1024
    assert start_s <= 1
    # An idle gateway has over 8 MB resident, nearly all of it pages of libraries.
    assert peak_kib * 1024 <= 13_000_000

    found = 0
    for found, result in enumerate(hbase.scan(site.table), 1):
        _, ms, device = result.row.decode().split(".")
        assert 0 <= int(ms) - made["first_ms"] < seconds * 1000
        if found % 100 == 0:
            base = int(ms) // 1000 + 100 * int(device.removeprefix("device"))
            expected = [f"{1000 + (base + zone) % 9000 / 100:.2f}" for zone in range(1, 7)]
            values = [c.value.decode() for c in result.columnValues if c.qualifier != b"deviceid"]
            assert values == expected
    hbase.drop(site.table)
    assert found == rows


@pytest.mark.long
def test_a_healthy_gateway_spares_its_flash(broker, gateway, cleanup, tmp_path):
    image, seconds = tmp_path / "disk.img", 420
    options = "lazy_itable_init=0,lazy_journal_init=0"
    subprocess.run(["mkfs.ext4", "-q", "-b4096", "-E", options, image, "256M"], check=True)
    disk = cleanup.enter_context(mounted(tmp_path / "disk", "-o", "loop", image))
    site = gateway(reference_site(broker), {"spool_dir": disk / "spool"}, state_table=None)
    cleanup.enter_context(Simulator(site.config))
    site.start()
    site.wait_stored(100)
    wait_until((disk / "spool/windows").exists, "the last file that is made only once", 90)
    time.sleep(10)
    subprocess.run(["sync", "--file-system", disk], check=True)
    number = disk.stat().st_dev

    def written_bytes():
        stat = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}/stat")
        return int(stat.read_text().split()[6]) * 512

    before, acquired = written_bytes(), counts(site)["acquired"]
    # By default the kernel writes a page that has been dirty for 30 s, and looks every 5 s.
    for _ in range(seconds // 35):
        time.sleep(35)
        subprocess.run(["sync", "--file-system", disk], check=True)
    megabytes = (written_bytes() - before) / seconds * 24 * HOUR / 1e6
    print(f"{megabytes:.0f} MB a day")
    assert counts(site)["stored"] - acquired >= 9.9 * seconds
    site.stop()
    assert megabytes <= 100
