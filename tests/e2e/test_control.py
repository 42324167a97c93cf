"""Health, status, metrics, flush and systemd's notifications."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import socket
import stat
import struct
import subprocess
import termios
import threading
import urllib.request

import pytest
from harness import ROOT, Unit, free_port, program, wait_until
from harness.simulator import Simulator, plant


@pytest.fixture
def plc(modbus):
    return modbus({1: Unit(holding=[215])})


def one_device(plc, name="d1"):
    return (
        f"[modbus line]\nurl = {plc.url}\n[device {name}]\nlink = line\ninterval = 200ms\n"
        "point.t = holding 0 int16 scale=0.1\n"
    )


def health(site):
    result = site.run("health", code=None)
    assert result.stdout.count("\n") == 1
    return result.returncode, result.stdout


def test_health_follows_hbase_and_devices_and_returns_to_ok(hbase, gateway, proxy, plc):
    wire = proxy(hbase.port)
    site = gateway(one_device(plc), servers=wire.address)
    assert health(site)[0] == 3
    site.start().wait_stored(1)
    wait_until(lambda: health(site)[0] == 0)
    assert stat.S_IMODE(site.socket.stat().st_mode) == 0o660
    assert site.device("d1")["values"] == {"t": 21.5}

    wire.cut()
    wait_until(lambda: health(site)[0] == 1)
    assert wire.address in site.run("flush", code=1).stderr
    assert not site.status()["hbase"]["connected"]
    assert "not connected" in site.run("status").stdout
    wire.restore()
    acquired = site.status()["readings"]["acquired"]
    site.run("flush")
    assert len(hbase.rows(site.table)) >= acquired
    wait_until(lambda: health(site)[0] == 0)

    plc.stop()
    wait_until(lambda: '"d1"' in health(site)[1])
    assert health(site)[0] == 1
    plc.start()
    wait_until(lambda: health(site)[0] == 0)
    site.stop()
    assert not site.socket.exists()


def test_sigterm_flushes(hbase, gateway, plc):
    site = gateway(one_device(plc), {"sync_interval": "1m"}, flush_interval="30s").start()
    acquired = wait_until(lambda: (n := site.status()["readings"]["acquired"]) > 3 and n)
    site.stop()
    assert len(hbase.rows(site.table)) >= acquired


def test_a_second_gateway_leaves_the_first_its_socket(gateway):
    first = gateway().start()
    second = gateway(gateway={"socket": first.socket})
    assert "another gateway answers" in second.run("run", code=1).stderr
    first.status()
    first.kill()
    second.socket = first.socket
    second.start()


def test_systemd_is_told_and_fed(gateway, cleanup):
    site = gateway(servers=f"127.0.0.1:{free_port()}")
    systemd = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(str(site.directory / "notify"))
    systemd.settimeout(60)
    site.start(env={"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "600000"})
    assert systemd.recv(4096) == b"READY=1"
    for _ in range(3):
        assert systemd.recv(4096).startswith(b"WATCHDOG=1\nSTATUS=")
    site.process.terminate()
    wait_until(lambda: b"STOPPING=1" in systemd.recv(4096), interval=0)
    assert site.process.wait(60) == 0


def test_metrics_pass_promtool_and_ids_stay_text(gateway, plc):
    port = free_port()
    taken = socket.create_server(("127.0.0.1", port))
    site = gateway(one_device(plc, 'a"}\\温'), {"metrics_listen": f"127.0.0.1:{port}"}).start()
    site.wait_stored(1)
    assert "metrics_listen" in health(site)[1]
    taken.close()
    wait_until(lambda: health(site)[0] == 0)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    served = opener.open(f"http://127.0.0.1:{port}/metrics", timeout=60).read().decode()
    for text in served, site.run("metrics").stdout:
        subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)
        assert 'saltgate_device_up{device="a\\"}\\\\温"} 1\n' in text
    alerts = ROOT / "conf/alerts.yml"
    subprocess.run(["promtool", "check", "rules", alerts], check=True)
    for name in set(re.findall(r"saltgate_\w+", alerts.read_text())):
        assert f"# TYPE {name} " in served


def test_silent_slow_and_flooding_clients_delay_nobody(gateway, cleanup):
    port = free_port()
    text = plant("--devices", 2000, "--units-per-link", 200, "--interval", "1h", "--port", 1)
    for link in range(1, 11):
        text = text.replace(f"127.0.0.1:{link}\n", f"127.0.0.1:{free_port()}\n")
    site = gateway(text, {"metrics_listen": f"127.0.0.1:{port}"}).start()
    places = (socket.AF_UNIX, str(site.socket)), (socket.AF_INET, ("127.0.0.1", port))
    for family, place in places:
        for request in [b"", b"sta", b"status\n", b"GET /metrics HTTP/1.0\r\n\r\n"] * 50:
            client = cleanup.enter_context(socket.socket(family))
            client.connect(place)
            with contextlib.suppress(OSError):
                client.sendall(request)

    def flood():
        for _ in range(2000):
            with socket.socket(socket.AF_UNIX) as client, contextlib.suppress(OSError):
                client.connect(str(site.socket))
                client.sendall(b"status\n" * 5000)

    flooder = threading.Thread(target=flood)
    flooder.start()
    for _ in range(10):
        assert health(site)[0] != 3
    flooder.join()
    assert "unknown request" in json.loads(site.ask("shutdown"))["error"]
    assert len(site.status()["devices"]) == 2000
    site.stop()


def test_watch_fits_500_devices_and_their_text_cannot_move_the_cursor(gateway, broker, cleanup):
    text = plant("--devices", 500, "--mqtt-devices", 500, "--broker", broker.url)
    site = gateway(text)
    cleanup.enter_context(Simulator(site.config))
    site.configure(text + "[device a]\nlink = broker\ntopic = a\npoint.note = payload\n")
    site.start()
    publisher = broker.publisher()
    wait_until(lambda: publisher.publish("a", "x\x1b[5;5Hy") and site.device("a")["readings"])
    master, terminal = pty.openpty()
    cleanup.callback(os.close, master)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [program(), "-c", site.config, "status", "--watch"]
    watch = subprocess.Popen(command, stdin=terminal, stdout=terminal)
    cleanup.callback(watch.kill)
    os.close(terminal)
    seen = bytearray()

    def shows(text):
        while select.select([master], [], [], 0)[0]:
            seen.extend(os.read(master, 65536))
        return text.encode() in seen

    wait_until(lambda: shows("note=x\\x1b[5;5Hy") and shows("█") and shows(" of 501"))
    os.write(master, b" " * 50)
    wait_until(lambda: shows("-501 of 501"))
    os.write(master, b"q")
    assert watch.wait(60) == 0
    assert b"\x1b[5;5H" not in seen
    for frame in seen.decode(errors="ignore").split("\x1b[H")[1:-1]:
        lines = re.sub(r"\x1b\[2?[JK]|\r", "", frame).split("\n")
        assert len(lines) <= 24
        assert max(map(len, lines)) <= 80
