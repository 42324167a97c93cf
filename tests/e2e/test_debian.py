"""The package, make install and an armhf build, each on a minimal Debian 12 of its own."""

import ctypes
import json
import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from harness import ROOT, Unit, free_port, program, row_key, unique, wait_until
from harness.clusters import SecureHBase
from harness.debian import APT_INSTALL, DebianRoot, need_privileges

pytestmark = pytest.mark.long

CONFIG = "/etc/saltgate/saltgate.conf"
SERVICE = "saltgate.service"
RELEASE_0_1_0 = "d383a2c"
PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_ALL = 0x4206, 0x4207, 0x40000000


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    need_privileges()
    build = tmp_path_factory.mktemp("deb")
    environment = {"DEB_BUILD_OPTIONS": "nocheck"} | os.environ
    subprocess.run(["make", "-C", ROOT, f"B={build}", "deb"], env=environment, check=True)
    return next(build.glob("saltgate_*.deb"))


@pytest.fixture
def web_package(package):
    return next(package.parent.glob("saltgate-web_*.deb"))


@pytest.fixture
def debian(tmp_path, cleanup):
    root = DebianRoot(tmp_path / "root")
    cleanup.callback(root.remove)
    return root


@pytest.fixture
def installed(debian, package):
    """A root that got nothing but the package and what that depends on."""
    shutil.copy(package, debian.path / "saltgate.deb")
    debian.run(f"{APT_INSTALL} /saltgate.deb")
    return debian


class Site:
    """One polled and one publishing device, and the configuration that reads them."""

    def __init__(self, hbase, plc, broker):
        self.hbase, self.table, self.publisher = hbase, hbase.new_table(), broker.publisher()
        self.text = f"""
            [gateway]
            name = {unique("gw-")}
            clock_wait = 0s
            include = conf.d/*.conf
            [hbase]
            servers = {hbase.address}
            table = {self.table}
            [modbus line]
            url = {plc.url}
            [device room]
            link = line
            unit = 1
            point.t = holding 0 int16 scale=0.1
            [mqtt site]
            url = {broker.url}
            [device plug]
            link = site
            topic = plug
            point.power = json /power
        """

    def wait_for(self, device, more_than=0):
        def stored():
            self.publisher.publish("plug", {"power": 42})
            rows = list(self.hbase.rows(self.table, device).values())
            return len(rows) > more_than and rows

        return wait_until(stored, f"rows of {device}", interval=0.5)

    def do_the_main_job(self, root):
        root.write(CONFIG, self.text)
        root.run("saltgate check-config; systemctl start saltgate")
        assert self.wait_for("room")[0] == {"deviceid": "room", "t": "21.5"}
        assert self.wait_for("plug")[0] == {"deviceid": "plug", "power": "42"}
        wait_until(lambda: root.run("saltgate health", code=None).startswith("ok"), "health")
        latest = json.loads(root.run("saltgate latest room --format jsonl"))
        assert latest["values"] == {"t": 21.5}


@pytest.fixture
def site(hbase, modbus, broker):
    return Site(hbase, modbus({1: Unit(holding=[215])}), broker)


def journal(root):
    return root.run(f"journalctl --no-pager --unit {SERVICE}")


def test_lintian_has_no_complaint(package, web_package):
    command = ["lintian", "--allow-root", "--fail-on", "error,warning", package, web_package]
    subprocess.run(command, check=True)


def test_the_package_runs_the_main_job_and_keeps_the_spool(installed, site, proxy):
    root = installed
    with root.booted():
        assert root.unit(SERVICE, "UnitFileState") == "enabled"
        assert root.unit("saltgate-retention.timer", "UnitFileState") == "disabled"
        root.run("systemctl start saltgate")  # as shipped, with no device
        root.run("systemctl stop saltgate")
        wire = proxy(site.hbase.port)
        site.text = site.text.replace(site.hbase.address, wire.address)
        site.do_the_main_job(root)

        def counts():
            return json.loads(root.run("saltgate status --json"))["readings"]

        wire.cut()
        wait_until(lambda: counts()["queued"] >= 3, "a backlog")
        pid = root.unit(SERVICE, "MainPID")
        root.run("dpkg --install /saltgate.deb")
        assert root.unit(SERVICE, "MainPID") not in (pid, "0")
        assert counts()["recovered"] >= 3
        assert root.run(f"cat {CONFIG}") == site.text.strip()

        root.run("dpkg --remove saltgate")
        assert root.unit(SERVICE, "ActiveState") == "inactive"
        root.run(f"dpkg --purge saltgate; test ! -e {CONFIG}; dpkg --install /saltgate.deb")
        root.write(CONFIG, site.text)
        root.run("systemctl start saltgate")
        assert counts()["recovered"] >= 3
        wire.restore()
        wait_until(lambda: counts()["stored"] >= counts()["recovered"], "the backlog in HBase")


def test_an_upgrade_of_a_running_0_1_0_delivers_its_backlog(debian, package, site, proxy):
    root, wire = debian, proxy(site.hbase.port)
    subprocess.run(["git", "clone", ROOT, root.path / "src"], check=True)
    subprocess.run(["git", "-C", root.path / "src", "checkout", RELEASE_0_1_0], check=True)
    shutil.copy(package, root.path / "new.deb")
    root.run(f"""
        apt-get -qq -y --no-install-recommends build-dep /src/tools
        DEB_BUILD_OPTIONS=nocheck make -C /src deb
        {APT_INSTALL} /src/build/saltgate_0.1.0*.deb
    """)
    site.text = site.text.replace(site.hbase.address, wire.address)

    def publish(numbers):
        for number in numbers:
            site.publisher.publish("plug", {"power": number})

    def times(device):
        lines = root.run(f"saltgate query {device} --from -1h --format jsonl").splitlines()
        return [json.loads(line)["ms"] for line in lines]

    def powers():
        return sorted(int(row["power"]) for row in site.hbase.rows(site.table, "plug").values())

    with root.booted():
        site.do_the_main_job(root)
        wire.cut()
        publish(range(100, 300))
        wait_until(
            lambda: json.loads(root.run("saltgate status --json"))["readings"]["queued"] >= 210,
            "a backlog of messages and polls",
        )
        upgraded_ms = time.time() * 1000
        root.run(f"{APT_INSTALL} -o Dpkg::Options::=--force-confold /new.deb")
        assert "0.1.0" not in root.run("saltgate --version")
        assert root.unit(SERVICE, "ActiveState") == "active"
        publish(range(300, 500))
        wire.restore()
        wait_until(lambda: sum(power >= 100 for power in powers()) >= 400, "every message")
        assert [power for power in powers() if power >= 100] == list(range(100, 500))
        root.run("saltgate flush")
        polls = [ms for ms in times("room") if ms < upgraded_ms]
        assert polls == list(range(polls[0], polls[-1] + 1, 1000))
        assert upgraded_ms - polls[-1] < 2000


def test_the_web_service_shows_the_gateway_and_its_history(installed, web_package, site):
    root, port, service = installed, free_port(), "saltgate-web.service"
    shutil.copy(web_package, root.path / "web.deb")
    root.run(f"{APT_INSTALL} /web.deb")
    site.text += f"[web]\nlisten = 127.0.0.1:{port}\n"

    def get(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=60) as reply:
            return reply.read().decode()

    with root.booted():
        assert root.unit(service, "UnitFileState") == "disabled"
        assert root.run(f"stat -c %a /lib/systemd/system/{service}") == "644"
        site.do_the_main_job(root)
        root.run("systemctl enable --now saltgate-web")
        assert "<html" in get("/")
        assert "21.5" in get("/api/v1/latest?device=room")
        # Without a name, only the control socket can answer. A restart makes its folder anew.
        assert "21.5" in get("/api/v1/gateway")
        root.run("systemctl restart saltgate")
        wait_until(lambda: "21.5" in get("/api/v1/gateway"), "a value after the restart")

        root.run("dpkg --remove saltgate-web")
        assert root.unit(service, "ActiveState") == "inactive"
        assert root.unit(SERVICE, "ActiveState") == "active"


def test_the_summarize_service_runs_in_its_sandbox(installed, site):
    root, service = installed, "saltgate-summarize.service"
    with root.booted():
        assert root.unit(service, "UnitFileState") == "disabled"
        site.do_the_main_job(root)
        root.run("systemctl enable --now saltgate-summarize")
        site.wait_for("room", more_than=len(site.wait_for("room")) + 10)
        assert (root.unit(service, "SubState"), root.unit(service, "NRestarts")) == ("running", "0")
        root.run("systemctl stop saltgate-summarize")
        assert root.unit(service, "Result") == "success"


def test_make_install_from_a_clone_runs_the_main_job(debian, site):
    subprocess.run(["git", "clone", "--bare", ROOT, debian.path / "srv/saltgate.git"], check=True)
    debian.run(f"""
        {APT_INSTALL} git systemd
        git clone file:///srv/saltgate.git /root/saltgate
        cd /root/saltgate
        tools/setup build
        make -j2
        make install
        systemd-sysusers
        rm -r /root/saltgate /srv/saltgate.git
    """)
    with debian.booted():
        site.do_the_main_job(debian)


def stop_one_thread(pid, name):
    """Stops a thread as a debugger would, and returns its id. It stays so until it is killed."""
    threads = {(t / "comm").read_text().strip(): t for t in Path(f"/proc/{pid}/task").iterdir()}
    thread = next(int(path.name) for comm, path in threads.items() if comm == name)
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        assert libc.ptrace(request, thread, None, None) == 0, os.strerror(ctypes.get_errno())
    os.waitpid(thread, WAIT_ALL)
    return thread


def test_the_life_of_the_service(installed, site):
    root = installed
    with root.booted():
        site.do_the_main_job(root)
        assert root.unit(SERVICE, "StatusText")
        assert root.run("stat -c '%a %U %G' /run/saltgate/control.sock") == "660 saltgate saltgate"
        pid = root.unit(SERVICE, "MainPID")

        added = "/etc/saltgate/conf.d/hall.conf"
        root.write(added, "[device hall]\nlink = lnie\nunit = 1\npoint.t = holding 0\n")
        root.run("systemctl reload saltgate", code=1)
        wait_until(lambda: "hall.conf:2" in journal(root), "the mistake in the journal")
        root.run(f"sed -i s/lnie/line/ {added}; systemctl reload saltgate")
        site.wait_for("hall")
        assert root.unit(SERVICE, "MainPID") == pid

        root.write(added, "[device gone]\nlink = line\nunit = 9\npoint.t = holding 0\n")
        root.run("systemctl reload saltgate")
        wait_until(lambda: root.run("journalctl --quiet DEVICE=gone"), "the field DEVICE")

        time.sleep(35)  # past WatchdogSec: a healthy gateway is left alone
        assert root.unit(SERVICE, "MainPID") == pid

        outer_pid = int((root.cgroup / "system.slice" / SERVICE / "cgroup.procs").read_text())
        thread = stop_one_thread(outer_pid, "writer")
        wait_until(lambda: "stuck" in root.run("saltgate health", code=None), "health", 120, 1)
        wait_until(lambda: os.waitpid(thread, WAIT_ALL | os.WNOHANG)[0], "the watchdog", 120)
        before = len(site.wait_for("room"))
        wait_until(lambda: root.unit(SERVICE, "NRestarts") == "1", "the restart")
        assert "Watchdog timeout" in journal(root)
        site.wait_for("room", more_than=before + 10)

        root.run("systemctl stop saltgate")
        assert root.unit(SERVICE, "Result") == "success"

        root.write(added, "nonsense\n")
        root.run("systemctl start saltgate", code=1)
        time.sleep(5)  # past RestartSec
        assert root.unit(SERVICE, "ExecMainStatus") == "78"
        assert root.unit(SERVICE, "ActiveState") == "failed"


def test_the_gateway_may_read_the_clocks_state_but_not_set_it(installed, site):
    root = installed
    root.write(CONFIG, site.text)
    with root.booted():
        root.run("systemctl start saltgate")
        allowed = set(root.unit(SERVICE, "SystemCallFilter").split())
        assert {"adjtimex", "clock_adjtime"} <= allowed
        assert root.unit(SERVICE, "CapabilityBoundingSet") == ""


def test_kerberos_and_https_work_in_the_sandbox(installed, modbus, tmp_path, cleanup):
    root, cluster = installed, SecureHBase(tmp_path / "kerberos")
    cleanup.callback(cluster.close)
    shutil.copy(cluster.directory / "krb5.conf", root.path / "etc")
    for name in "admin.keytab", "ca.crt":
        shutil.copy(cluster.directory / name, root.path / "etc/saltgate")
    root.write(
        f"/etc/systemd/system/{SERVICE}.d/keytab.conf",
        "[Service]\nLoadCredential=keytab:/etc/saltgate/admin.keytab\n",
    )
    plc = modbus({1: Unit(holding=[215])})
    with root.booted():
        for way, more in ("sasl", ""), ("https", "ca_file = ca.crt"):
            root.write(
                CONFIG,
                f"""
                [hbase]
                servers = {cluster.servers[way]}
                principal = admin
                keytab = $CREDENTIALS_DIRECTORY/keytab
                {more}
                [modbus line]
                url = {plc.url}
                [device {way}]
                link = line
                unit = 1
                point.t = holding 0 int16 scale=0.1
                """,
            )
            root.run("systemctl restart saltgate")
            latest = f"saltgate latest {way} --format csv"
            wait_until(lambda c=latest: "21.5" in root.run(c, code=None), f"a row by {way}", 120, 1)


def test_serial_ports_and_credentials_work_in_the_sandbox(
    installed, site, modbus, mosquitto, tmp_path, cleanup
):
    ends = [tmp_path / "gateway-end", tmp_path / "device-end"]
    cable = subprocess.Popen(["socat", *(f"pty,raw,echo=0,link={end}" for end in ends)])
    cleanup.callback(cable.wait)
    cleanup.callback(cable.kill)
    wait_until(lambda: all(end.exists() for end in ends), "the terminals")
    modbus({1: Unit(holding=[7])}, "rtu", ends[1])
    broker = mosquitto(users={"gateway": "s3cret"})
    site.publisher = broker.publisher(login=("gateway", "s3cret"))

    root = installed
    root.write("/etc/saltgate/mqtt-password", "s3cret\n")
    root.run("chmod 600 /etc/saltgate/mqtt-password")
    root.write(
        f"/etc/systemd/system/{SERVICE}.d/override.conf",
        "[Service]\nLoadCredential=mqtt:/etc/saltgate/mqtt-password\n",
    )
    site.text += f"""
        [modbus serial]
        url = rtu:///dev/ttyUSB0
        parity = none
        [device meter]
        link = serial
        unit = 1
        point.n = holding 0
        [modbus uart]
        url = rtu:///dev/ttyS191
        [device absent]
        link = uart
        unit = 1
        point.n = holding 0
        [mqtt locked]
        url = {broker.url}
        username = gateway
        password_file = $CREDENTIALS_DIRECTORY/mqtt
        [device socket]
        link = locked
        topic = plug
        point.power = json /power
    """
    root.write(CONFIG, site.text)
    with root.booted(serial_port=ends[0].resolve()):
        # systemd lets any service open a pseudo-terminal, so DeviceAllow= is tested on a port with
        # no hardware: only an open that the sandbox lets through learns of that from the kernel.
        root.run("""
            mknod /dev/ttyS191 c 4 255
            chown root:dialout /dev/ttyUSB0 /dev/ttyS191
            chmod 660 /dev/ttyUSB0 /dev/ttyS191
            systemctl start saltgate
        """)
        assert site.wait_for("meter")[0]["n"] == "7"
        assert site.wait_for("socket")[0]["power"] == "42"
        wait_until(lambda: "No such device or address" in root.run("saltgate status --json"))
        root.run("systemctl reload saltgate; saltgate check-config")
        assert "s3cret" not in journal(root)


def test_the_retention_service_purges_only_when_told_what_to_keep(installed, private_hbase):
    root, hbase = installed, private_hbase
    root.write(CONFIG, f"[hbase]\nservers = {hbase.address}\ntable = iot\n")
    root.run("saltgate table create")
    old, new = (row_key("room", int(time.time() - days * 86400) * 1000) for days in (40, 20))
    hbase.put("iot", {key: {"deviceid": "room", "t": "1"} for key in (old, new)})
    due = int(time.time() + 20)
    root.run(f"saltgate table create --table trial --expires {due * 1000}")
    wait_until(lambda: time.time() > due, "the trial to end")
    with root.booted():
        root.run("systemctl start saltgate-retention")
        assert not hbase.exists("trial")
        assert list(hbase.rows("iot")) == [old, new]

        drop_in = "/etc/systemd/system/saltgate-retention.service.d/override.conf"
        root.write(drop_in, "[Service]\nEnvironment=KEEP=30d\n")
        root.run("systemctl daemon-reload; systemctl start saltgate-retention")
        assert list(hbase.rows("iot")) == [new]


def test_armhf_passes_the_unit_tests_and_shares_spool_files(debian, gateway, modbus, proxy, hbase):
    subprocess.run(["git", "clone", ROOT, debian.path / "src"], check=True)
    output = debian.run(f"""
        dpkg --add-architecture armhf
        apt-get -qq update
        {APT_INSTALL} crossbuild-essential-armhf
        apt-get -qq -y --no-install-recommends build-dep -aarmhf -Pcross /src/tools
        WERROR=1 CK_TIMEOUT_MULTIPLIER=20 make -C /src deb DEB_FLAGS='-aarmhf -Pcross'
        dpkg --extract /src/build/saltgate_*_armhf.deb /armhf
    """)
    assert "100%: Checks:" in output
    qemu, armhf = ["qemu-arm-static", "-L", debian.path], debian.path / "armhf/usr/bin/saltgate"

    outage = proxy(hbase.port)
    outage.cut()
    plc = modbus({1: Unit(holding=[0xFFFF, 0xFFFF, 0xFFFF, 0xFFFE, 0x4366, 0x199A])})
    site = gateway(
        f"""
        [modbus line]
        url = {plc.url}
        [device d1]
        link = line
        unit = 1
        interval = 100ms
        point.big = holding 0 uint64
        point.volts = holding 4 float32
        """,
        servers=outage.address,
    )

    def export(*command):
        words = [*command, "-c", site.config, "spool", "export", "--format", "jsonl"]
        return [json.loads(line) for line in subprocess.check_output(words).splitlines()]

    for how in ({}, {"prefix": qemu, "executable": armhf}):
        site.start(**how)
        wait_until(lambda: site.status()["readings"]["acquired"] >= 5, "a backlog")
        site.stop()
    rows = export(program())
    assert rows == export(*qemu, armhf)
    assert len(rows) >= 10
    assert all(row["values"] == {"big": 2**64 - 2, "volts": 230.1} for row in rows)

    outage.restore()
    site.start(prefix=qemu, executable=armhf).wait_stored(len(rows))
    site.run("flush")
    assert {row_key("d1", row["ms"], 2) for row in rows} <= set(hbase.rows(site.table))
