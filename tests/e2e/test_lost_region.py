"""A region that is away delays only its own bucket."""

import csv
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import HBase, Saboteur, row_key, wait_until
from harness.hbase import tool

BUCKETS = 4


def device_of(bucket, buckets=BUCKETS):
    ids = (f"d{number}" for number in range(100))
    return next(d for d in ids if row_key(d, 0, buckets).startswith(f"{bucket:02}."))


def send_to_all(fed):
    for bucket in range(BUCKETS):
        fed.send(device=device_of(bucket), wait=False)


def puts_to_bucket(call, table, bucket):
    return call.puts_to(table) and f".{device_of(bucket)}".encode() in call.data


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["-Dhbase.client.operation.timeout=3000"], id="refused"),
        pytest.param([], id="silent", marks=pytest.mark.long),
    ],
)
def test_an_unassigned_region_delays_only_its_bucket(hbase, feed, options):
    server = hbase.thrift_server(*options) if options else hbase
    fed = feed(servers=server.address, buckets=BUCKETS, flush_interval="100ms")
    send_to_all(fed)
    fed.wait_for(stored=BUCKETS)
    tool("admin", "unassign", fed.table, "02.1", "--dir", hbase.directory)
    try:
        for sent in range(1, 7):
            send_to_all(fed)
            fed.wait_for(stored=BUCKETS + sent * (BUCKETS - 1), queued=sent, rejected=0)
            fed.wait_problem("bucket 02 ", fed.table)
            time.sleep(0.5)
    finally:
        tool("admin", "assign", fed.table, "02.1", "--dir", hbase.directory)
    fed.wait_for(stored=7 * BUCKETS, queued=0, rejected=0)
    fed.wait_healthy()
    assert len(hbase.rows(fed.table)) == 7 * BUCKETS


def test_puts_do_not_pile_up_behind_a_silent_bucket(feed, saboteur):
    proxy = saboteur()
    fed = feed(servers=proxy.address, buckets=BUCKETS, timeout="10m")
    send_to_all(fed)
    fed.wait_for(stored=BUCKETS)
    proxy.calls.clear()
    proxy.rule = lambda call: Saboteur.SILENCE if puts_to_bucket(call, fed.table, 1) else None
    for sent in range(1, 20):
        send_to_all(fed)
        fed.wait_for(stored=BUCKETS + sent * (BUCKETS - 1), queued=sent)
        time.sleep(0.1)
    # Up to two batches that were under way, and the one row that waits for the bucket.
    assert sum(puts_to_bucket(call, fed.table, 1) for call in proxy.calls) <= 3


def test_a_bucket_that_refuses_every_row_has_no_bad_rows(feed, saboteur):
    proxy = saboteur()
    fed = feed(servers=proxy.address, buckets=BUCKETS)
    send_to_all(fed)
    fed.wait_for(stored=BUCKETS)
    proxy.rule = lambda call: call.internal_error() if puts_to_bucket(call, fed.table, 3) else None
    for sent in range(1, 4):
        send_to_all(fed)
        fed.wait_for(stored=BUCKETS + sent * (BUCKETS - 1), queued=sent, rejected=0)
    fed.wait_problem("bucket 03 ")
    proxy.rule = lambda _call: None
    fed.wait_for(stored=4 * BUCKETS, rejected=0)
    fed.wait_healthy()


def test_a_missing_right_sets_no_row_aside(feed, saboteur):
    proxy = saboteur()
    fed = feed(servers=proxy.address)
    fed.send("open")
    fed.wait_for(stored=1)
    denied = "Failed after attempts=1, exceptions:\nAccessDeniedException: Insufficient permissions"
    proxy.rule = lambda call: call.io_error(denied) if b"secret" in call.data else None
    fed.send("secret")
    wait_until(lambda: fed.site.status()["hbase"]["failures"] >= 3)
    fed.wait_for(queued=1, rejected=0)


@pytest.fixture
def cluster(tmp_path, cleanup):
    directory = tmp_path / "cluster"
    cleanup.callback(tool, "down", "--dir", directory)
    tool("up", "--servers", "3", "--heap", "700m", "--port", "free", "--dir", directory)
    instance = HBase(directory, tmp_path)
    cleanup.callback(instance.close)
    return instance


class Load(threading.Thread):
    """Sends five rows a second to each of ten buckets."""

    def __init__(self, fed):
        super().__init__(daemon=True)
        self.fed, self.running = fed, True
        self.sent = {device_of(bucket, 10): [] for bucket in range(10)}

    def run(self):
        while self.running:
            for device, times in self.sent.items():
                times.append(self.fed.send(str(len(times)), device, wait=False))
            time.sleep(0.2)

    def query(self, counts):
        """Checks that `query` gives exactly the first rows of each device, which are stored."""
        to_ms = min(self.sent[device][count] for device, count in counts.items())
        options = ["--from=-1h", f"--to={to_ms}", "--format=csv", "--raw"]
        output = self.fed.site.run("query", *self.sent, *options, timeout=300).stdout
        found = {device: [] for device in self.sent}
        for row in csv.DictReader(io.StringIO(output)):
            found[row["device"]].append(int(row["v"]))
        for device, times in self.sent.items():
            assert found[device] == [i for i, ms in enumerate(times) if ms < to_ms]


def newest_ms(cluster, table, bucket):
    scan = cluster.types.TScan(startRow=b"%02d|" % bucket, stopRow=b"%02d." % bucket, reversed=True)
    return int(cluster.getScannerResults(table.encode(), scan, 1)[0].row.split(b".")[1])


@pytest.mark.long
def test_a_killed_server_a_split_and_a_move_lose_nothing(cluster, feed):
    fed = feed(servers=cluster.address, table="lost", buckets=10, flush_interval="250ms")
    load = Load(fed)
    load.start()
    wait_until(lambda: fed.counts()["stored"] > 500, timeout=180)
    ports = [r.serverName.port for r in cluster.getAllRegionLocations(b"lost")]
    assert len(set(ports)) == 3

    def settle():
        counts = {device: len(times) - 1 for device, times in load.sent.items()}
        wait_until(lambda: fed.site.run("flush", code=None).returncode == 0, timeout=300)
        wait_until(lambda: fed.counts()["acquired"] > sum(counts.values()) + 10)
        wait_until(lambda: fed.site.run("flush", code=None).returncode == 0, timeout=300)
        return counts

    counts = settle()
    tool("kill", "regionserver2", "--dir", cluster.directory)
    killed = time.time()
    failures = []

    def query_meanwhile():
        try:
            while load.running:
                load.query(counts)
        except Exception as failure:
            failures.append(f"after {time.time() - killed:.0f} s: {failure}")

    querying = threading.Thread(target=query_meanwhile, daemon=True)
    querying.start()
    stalls, stored, stored_at = [], 0, killed
    while time.time() < killed + 20:
        if (count := fed.counts()["stored"]) > stored:
            stalls.append(round(time.time() - stored_at, 1))
            stored, stored_at = count, time.time()
        time.sleep(0.1)
    stalls.append(round(time.time() - stored_at, 1))
    print(f"seconds without a stored row: {[s for s in stalls if s >= 1]}; {fed.problem()}")
    settle()

    middle = row_key(device_of(4, 10), load.sent[device_of(4, 10)][20], 10)
    tool("admin", "split", "lost", middle, "--dir", cluster.directory)
    wait_until(lambda: len(cluster.getAllRegionLocations(b"lost")) == 11)
    tool("admin", "move", "lost", "07.1", "--dir", cluster.directory)
    settle()
    assert all(time.time() * 1000 - newest_ms(cluster, "lost", b) < 5000 for b in range(10))

    load.running = False
    load.join()
    querying.join()
    assert max(stalls) < 5
    assert not failures, failures[0]
    total = sum(map(len, load.sent.values()))
    fed.wait_for(stored=total, queued=0, rejected=0, dropped=0)
    assert len(cluster.rows("lost")) == total


def test_commands_wait_while_hbase_cannot_look_up_their_table(hbase, gateway, saboteur, tmp_path):
    proxy = saboteur()
    direct = gateway(state_table=None, state_buckets=2)
    site = gateway(
        servers=proxy.address, table=direct.table, state_table=None, state_buckets=2, timeout="3s"
    )
    direct.run("table", "create")
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("time,device,level\n2026-06-01T00:00:00Z,tank,7\n")
    new.write_text("time,device,level\n2026-06-01T00:00:00Z,silo,8\n")
    direct.run("load", old)
    back = time.monotonic() + 12

    def rule(call):
        lost = call.method != "getThriftServerType" and time.monotonic() < back
        return Saboteur.SILENCE if lost else None

    proxy.rule = rule
    commands = [("latest", "tank"), ("table", "show"), ("load", new), ("summarize",)]
    commands.append(("states", "--from", "-1h"))
    with ThreadPoolExecutor(len(commands)) as pool:
        latest, shown, *_ = pool.map(lambda command: site.run(*command).stdout, commands)
    assert "tank" in latest and site.table in shown
    assert len(hbase.rows(site.table)) == 2
