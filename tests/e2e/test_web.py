"""saltgate-web: the JSON API, Grafana's calls, the guards, and the pages in Chromium."""

import base64
import contextlib
import csv
import io
import json
import re
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from harness import SANITIZED, Gateway, ModbusServer, Unit, free_port, program, wait_until
from harness.hbase import bucket_of, row_key
from harness.web import Web, chromium
from selenium.webdriver import ActionChains, Keys

HOUR, DAY = 3_600_000, 86_400_000
START = (int(time.time() * 1000) // DAY - 3) * DAY
MARKUP = "<img/src=x>"

SITE = """
[modbus line]
url = {url}
[profile meter]
column = {{device}}_{{point}}
point.power = holding 0 unit=kW description="<b>Power</b>"
point.energy = holding 1 unit=kWh
point.mode = holding 2 labels=1:{markup}
alarm.high = power > 50
[device m1]
link = line
profile = meter
tag.building = B1
[device m2]
link = line
unit = 2
profile = meter
tag.building = B2
[device {markup}]
link = line
unit = 3
point.t = holding 0
"""


def past_rows():
    """Two days, by the quarter hour. m2 is swapped at noon, and m1 is away for six hours."""
    for step in range(2 * 96 + 1):
        ms = START + step * HOUR // 4
        if not 120 < step < 144:
            yield ms, "m1", {"m1_power": 10 + step % 4, "m1_energy": 100 + step}
        yield ms, "m2", {"m2_power": 20, "m2_energy": 5000 + 2 * step if step < 48 else 2 * step}


@pytest.fixture(scope="module")
def hbase_keys(hbase):
    return {
        "servers": hbase.address,
        "table": hbase.new_table(),
        "buckets": 2,
        "state_interval": "2s",
    }


@pytest.fixture(scope="module")
def site(hbase_keys):
    units = {1: Unit(holding=[12, 400, 1]), 2: Unit(holding=[70, 500, 0]), 3: Unit(holding=[7])}
    plc = ModbusServer(units).start()
    gateway = {"name": "north", "tag.region": "coast"}
    site = Gateway(SITE.format(url=plc.url, markup=MARKUP), gateway, hbase_keys)
    site.start().wait_stored(3)
    lines = (json.dumps({"ms": ms, "device": d, "values": v}) for ms, d, v in past_rows())
    (site.directory / "past.jsonl").write_text("\n".join(lines) + "\n")
    site.run("load", site.directory / "past.jsonl")
    yield site
    site.close()
    plc.stop()


@pytest.fixture(scope="module")
def web(site, hbase_keys):
    """The server of an office, which knows only where HBase is."""
    office = Gateway(hbase=hbase_keys)
    with Web(office) as server:
        wait_until(lambda: server.json("/api/v1/devices")["total"] == 3)
        wait_until(lambda: [g for g in server.json("/api/v1/fleet")["gateways"] if g["alarms"]])
        yield server
    office.close()


def test_rows_equal_those_of_the_command(site, web):
    span = {"from": START, "to": START + 2 * DAY, "every": "1h", "agg": "avg,max", "tz": "UTC"}
    options = [word for name, value in span.items() for word in (f"--{name}", value)]
    for form in "csv", "jsonl", "excel-eu":
        printed = site.run("query", "m*", *options, "--format", form).stdout
        served = web.request("/api/v1/query", device="m*", format=form, **span).text
        assert served.splitlines() == printed.splitlines()
    reply = web.json("/api/v1/query", tag="building=B1", point="power", **span)
    assert reply["rows"][0]["values"] == {"m1_power_avg": 11.5, "m1_power_max": 13}
    assert {"name": "m1_power_max", "unit": "kW"} in reply["columns"]


def test_a_device_is_described_as_by_the_command(site, web):
    (printed,) = json.loads(site.run("describe", "m1", "--json").stdout)["devices"]
    (served,) = web.json("/api/v1/describe", device="m1")["devices"]
    assert served["last_ms"] >= START
    assert served == printed | {"last_ms": served["last_ms"]}


@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps memory of its own")
def test_devices_with_the_same_columns_share_their_memory(hbase, gateway):
    office = gateway()
    office.run("table", "create")
    cells = {"columns": json.dumps({"columns": [{"name": f"p{n}"} for n in range(100)]})}
    ids = [f"m{n}" for n in range(2000)]
    hbase.put(f"{office.table}_catalog", {f"d{bucket_of(i)}.{i}": cells for i in ids}, family="c")
    with Web(office) as web:
        assert web.json("/api/v1/devices", limit=1)["total"] == len(ids)
        status = Path(f"/proc/{web.process.pid}/status").read_text()
    # With columns of its own for each device, it is over 50 MB.
    assert int(re.search(r"RssAnon:\s+(\d+)", status)[1]) < 25_000


def test_a_mistake_is_named_and_changes_no_answer(web):
    def refusal(path="/api/v1/query", status=400, **parameters):
        return web.json(path, status=status, **parameters)["error"]["message"]

    assert 'did you mean "every"' in refusal(evry="1h")
    assert refusal(raw="yse") == 'raw takes yes or no, not "yse"'
    assert refusal(every="1M").startswith("every: ")
    assert refusal(**{"from": "soon"}).startswith("from: ")
    assert "reversed" in refusal(to="-2h")
    assert refusal(tag="B1").startswith("tag: ")
    assert refusal(agg="max") == '"agg" needs windows; add a step such as every=5m'
    assert refusal("/api/v1/states", every="1h", total="yes").endswith('out "every" or "total"')
    assert refusal(format="--every").startswith('format: there is no format "--every"')
    assert "gateway running" in (silence := refusal("/api/v1/gateway", 502))
    assert "--" not in silence
    assert "downsample" in tsdb(web, 400, downsample="11y-avg")["error"]["message"]
    assert "south" in refusal("/api/v1/gateway", 404, name="south")
    assert "nothing" in refusal("/../etc/passwd", 404)


def tsdb(web, status=200, **query):
    query = {"metric": "power", "aggregator": "sum", "downsample": "1h-avg"} | query
    body = {"start": START // 1000, "end": (START + 2 * DAY) // 1000 - 1, "queries": [query]}
    return web.json("/api/query", body, status)


def test_grafana_gets_names(web):
    assert web.json("/api/suggest", type="metrics", q="e", max=10) == ["energy"]
    assert web.json("/api/suggest", type="tagk") == ["building", "device", "gateway", "region"]
    assert "sum" in web.json("/api/aggregators")
    assert "literal_or" in web.json("/api/config/filters")
    found = web.json("/api/search/lookup", m="power{building=*}", limit=10)["results"]
    assert [result["tags"]["building"] for result in found] == ["B1", "B2"]


def test_grafana_gets_series(site, web):
    first, away = str(START // 1000), str((START + 32 * HOUR) // 1000)
    one, two = tsdb(web, tags={"device": "*"})
    options = "--from", START, "--to", START + 2 * DAY, "--every", "1h", "--format", "jsonl"
    rows = map(json.loads, site.run("query", "m1", *options).stdout.splitlines())
    printed = {str(row["ms"] // 1000): row["values"]["m1_power_avg"] for row in rows}
    assert one["dps"] == printed
    assert two["tags"] == {"device": "m2", "gateway": "north", "building": "B2", "region": "coast"}

    (total,) = tsdb(web)
    assert (total["dps"][first], total["aggregateTags"]) == (31.5, ["device", "building"])
    assert tsdb(web, aggregator="zimsum")[0]["dps"][away] == 20
    only_b1 = [{"type": "not_literal_or", "tagk": "building", "filter": "B2", "groupBy": False}]
    assert tsdb(web, filters=only_b1, downsample="1h-max-zero")[0]["dps"][away] == 0
    counter = {"rate": True, "rateOptions": {"counter": True, "dropResets": True}}
    (rate,) = tsdb(web, metric="energy", downsample=None, tags={"device": "m2"}, **counter)
    assert set(rate["dps"].values()) == {float(f"{2 / 900:.15g}")}
    assert "p95" in tsdb(web, 400, aggregator="p95")["error"]["message"]
    assert "volts" in tsdb(web, 400, metric="volts")["error"]["message"]


def test_requests_are_guarded(web):
    assert web.request("/", headers={"Host": "plant.example.net"}).status == 403
    assert web.request("/api/v1/fleet", method="DELETE").status == 405
    assert (
        web.request("/api/query", headers={"Content-Length": "70000"}, method="POST").status == 413
    )
    assert web.request("/api/query", "[" * 60000).status == 400
    assert "default-src 'none'" in web.request("/").headers["Content-Security-Policy"]


def test_another_address_needs_a_password(gateway):
    site = gateway("[web]\nlisten = 0.0.0.0:8080\n")
    assert "password_file" in site.run("check-config", code=78).stderr


def test_a_password_is_asked_for_over_tls(gateway, certificates):
    site = gateway()
    users = site.directory / "users"
    subprocess.run(["htpasswd", "-cbm", users, "ana", "sécret"], check=True)
    pair = certificates.good
    server = Web(site, password_file=users, cert_file=pair.cert, key_file=pair.key)
    weak = subprocess.run([program("saltgate-web"), "-c", site.config], capture_output=True)
    assert (weak.returncode, b"htpasswd -B" in weak.stderr) == (78, True)

    def status(login):
        context = ssl.create_default_context(cafile=pair.ca)
        plain = socket.create_connection(("127.0.0.1", server.port), 60)
        with context.wrap_socket(plain, server_hostname="localhost") as client:
            word = base64.b64encode(login.encode()).decode()
            client.sendall(
                f"GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic {word}\r\n\r\n".encode()
            )
            return int(client.recv(4096).split()[1])

    subprocess.run(["htpasswd", "-cbB", users, "ana", "sécret"], check=True)
    with server:
        logins = "ana:sécret", "ana:sécret", "ana:secret", "bob:sécret", ""
        assert list(map(status, logins)) == [200, 200, 401, 401, 401]
        subprocess.run(["htpasswd", "-bB", users, "ana", "new"], check=True)
        assert [status("ana:sécret"), status("ana:new")] == [401, 200]


def test_a_query_ends_when_its_viewer_leaves(gateway):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        site = gateway(servers=f"127.0.0.1:{silent.getsockname()[1]}", timeout="10m")
        with Web(site) as server:
            with socket.create_connection(("127.0.0.1", server.port)) as viewer:
                viewer.sendall(b"GET /api/v1/query HTTP/1.1\r\nHost: localhost\r\n\r\n")
                call = silent.accept()[0]
            with call, contextlib.suppress(ConnectionResetError):
                call.settimeout(30)
                wait_until(lambda: call.recv(4096) == b"", interval=0)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def texts(self, selector):
        find = "return [...document.querySelectorAll(arguments[0])].map((node) => node.innerText)"
        return self.script(find, selector)

    def wait_for(self, text, selector="main"):
        __tracebackhide__ = True
        try:
            wait_until(lambda: any(text in found for found in self.texts(selector)), timeout=40)
        except AssertionError:
            pytest.fail(f"{selector} does not show {text!r}: {self.texts('main')}")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def check(self):
        """Nothing sticks out, no text became markup, and the browser had no complaint."""
        assert self.script("return document.documentElement.scrollWidth <= innerWidth")
        assert self.texts("main img, main h2 b") == []
        assert [e for e in self.driver.get_log("browser") if e["source"] != "network"] == []


@pytest.fixture(scope="module")
def driver():
    with chromium() as running:
        running.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "UTC"})
        yield running


@pytest.fixture(params=[390, 1280], ids=["phone", "desk"])
def page(driver, request):
    screen = {"width": request.param, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    yield Page(driver)
    driver.get("about:blank")


def iso(ms):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ms // 1000))


def test_the_fleet_leads_to_a_gateways_values(web, page):
    page.driver.get(web.url)
    page.wait_for("m2: high", ".fleet")
    page.check()
    page.find("input").send_keys("building=b2")
    page.wait_for("1 device", "h2")
    assert "q=building" in page.driver.current_url

    page.driver.get(f"{web.url}/?q=coast")
    page.wait_for("north", ".fleet")
    page.find(".fleet a").send_keys(Keys.ENTER)
    page.wait_for("70 kW", "article")
    assert "Alarm: high" in page.texts("article")[0]
    assert MARKUP in page.texts("article h2")
    assert MARKUP in page.texts("article dd")
    page.check()


def test_charts_compare_zoom_and_keep_their_view_in_the_address(web, page):
    page.driver.get(f"{web.url}/device?id=m1&from={iso(START)}&to={iso(START + 2 * DAY)}")
    page.wait_for("<b>Power</b>", "section")
    page.find("input[list]").send_keys("m2", Keys.ENTER)
    page.wait_for("m2 20", ".readout")
    plot = page.find("[aria-label^='Chart of power']")
    plot.send_keys(Keys.HOME)
    page.wait_for("m1 10", ".readout")
    page.check()

    before = page.driver.current_url
    drag = ActionChains(page.driver).scroll_to_element(plot).click_and_hold(plot)
    drag.move_by_offset(60, 0).release().perform()
    assert "compare=m2" in wait_until(lambda: (url := page.driver.current_url) != before and url)

    page.driver.get(
        f"{web.url}/device?id=m1&from={iso(START + 31 * HOUR)}&to={iso(START + 35 * HOUR)}"
    )
    page.wait_for("No numbers were stored in this range")
    page.driver.get(f"{web.url}/device?id=m1&from=-15m")
    page.wait_for("% available")
    page.wait_for(MARKUP, ".dygraph-axis-label-y")
    page.check()


def test_the_report_marks_a_swapped_meter_and_downloads(web, page):
    days = f"from={iso(START)[:10]}&to={iso(START + DAY)[:10]}"
    page.driver.get(f"{web.url}/report?point=energy&devices=m*&{days}")
    page.wait_for("192 kWh", "tfoot")
    assert "190 kWh *" in page.texts(".marked")
    page.check()
    download = web.request(page.find("a.button").get_attribute("href").removeprefix(web.url))
    assert "attachment" in download.headers["Content-Disposition"]
    assert next(csv.DictReader(io.StringIO(download.text)))["m1_energy_delta"] == "96"
    page.driver.get(f"{web.url}/report?point=energy&every=1mo&{days}")
    page.wait_for(f", days {int(iso(START)[8:10])} to ", "tbody th")


def test_a_gateway_shows_live_values_without_hbase_and_never_stale_ones_as_live(
    gateway, modbus, page
):
    plc = modbus({1: Unit(holding=[215])})
    site = gateway(
        f"[modbus line]\nurl = {plc.url}\n[device boiler]\nlink = line\n"
        "point.t = holding 0 scale=0.1 unit=°C\ntag.room = cellar\n",
        servers=f"127.0.0.1:{free_port()}",
    ).start()
    with Web(site) as server:
        page.driver.get(server.url)
        page.wait_for("Cannot load the fleet")
        page.wait_for("See the live values")
        page.find("main a[href=gateway]").click()
        page.wait_for("21.5 °C", ".values > :not(.stale)")
        found = [server.json("/api/v1/gateway", q=q)["found"] for q in ("room=cell", "attic")]
        assert found == [1, 0]
        plc.stop()
        page.wait_for("21.5 °C", ".values > .stale")
        page.check()
    page.wait_for("The web server does not answer")
    page.wait_for("boiler", ".outdated")


def test_the_office_allows_for_every_and_names_a_stopped_gateway(gateway, modbus, driver):
    plc = modbus({1: Unit(holding=[1, 2, 3])})
    site = gateway(
        f"[modbus line]\nurl = {plc.url}\n[device d]\nlink = line\npoint.t = holding 0\n"
        "point.slow = holding 1 every=1h invalid=2\npoint.fast = holding 2 invalid=3\n",
        gateway={"name": "east"},
    ).start()
    site.wait_stored(1)
    old = {"ms": int(time.time() - 600) * 1000, "device": "d", "slow": 0.0000003, "fast": 5}
    (site.directory / "old.jsonl").write_text(json.dumps(old) + "\n")
    site.run("load", site.directory / "old.jsonl")
    office, page = gateway(table=site.table), Page(driver)
    with Web(office) as server:
        wait_until(lambda: server.json("/api/v1/fleet")["gateways"])
        (device,) = server.json("/api/v1/gateway", name="east")["devices"]
        stale = {value["name"]: value["stale"] for value in device["values"]}
        assert (stale["slow"], stale["fast"]) == (False, True)
        driver.get(f"{server.url}/device?id=d")
        page.wait_for("0.0000003", ".readout")
        site.stop()
        driver.get(f"{server.url}/gateway?name=east")
        page.wait_for("It was stopped")
        driver.get("about:blank")


def test_a_device_that_the_catalog_lacks_opens_by_its_id(gateway, hbase, driver):
    site, page = gateway(), Page(driver)
    hbase.create(site.table)
    key = row_key("old", int(time.time() - 60) * 1000, buckets=2)
    hbase.put(site.table, {key: {"deviceid": "old", "t": "21.5"}})
    with Web(site) as server:
        driver.get(f"{server.url}/?q=old")
        page.wait_for("Open the charts", ".notice a")
        page.find(".notice a").send_keys(Keys.ENTER)
        page.wait_for("21.5", ".readout")
        driver.get("about:blank")


def test_each_point_keeps_its_last_value_and_age(gateway, broker):
    site = gateway(
        f"[mqtt m]\nurl = {broker.url}\n[device d]\nlink = m\ntopic = d\ntime = json /t\n"
        "point.a = json /a\npoint.b = json /b\npoint.c = json /c\n",
        gateway={"metrics_values": "yes"},
    ).start()
    publish, now = broker.publisher().publish, time.time()
    wait_until(lambda: publish("d", {"t": now - 1200, "c": 3}) and site.device("d")["readings"])
    publish("d", {"t": now - 300, "b": 2})
    publish("d", {"t": time.time(), "a": 1})
    wait_until(lambda: site.device("d")["values"] == {"a": 1, "b": 2, "c": 3})
    assert list(site.device("d")["value_ages"]) == ["b", "c"]
    assert re.search(r"a=1 b=2 \(\w+ old\) c=3 \(stale, \w+ old\)", site.run("status").stdout)
    assert re.findall(r'point="(.)"', site.ask("metrics")) == ["a", "b"]
    with Web(site) as server:
        values = server.json("/api/v1/gateway")["devices"][0]["values"]
    assert [(v["age_ms"] // 290_000, v["stale"]) for v in values] == [
        (0, False),
        (1, False),
        (4, True),
    ]


def test_a_point_is_found_under_each_column_that_it_has_had(gateway, modbus):
    plc = modbus({1: Unit(holding=[1, 2])})
    text = f"[modbus line]\nurl = {plc.url}\n[device d]\nlink = line\n"
    site = gateway(text + "point.t = holding 0\n").start()
    site.wait_stored(1)
    site.configure(text + "column = {device}_{point}\npoint.t = holding 1\n")
    site.run("reload")
    body = {"start": "1h-ago", "queries": [{"metric": "t", "aggregator": "sum"}]}
    with Web(site) as server:
        wait_until(lambda: len(server.json("/api/v1/query", point="t")["columns"]) == 2)
        assert set(server.json("/api/query", body)[0]["dps"].values()) == {1, 2}
