"""TLS to HBase, through stunnel in front of the real Thrift2 server."""

import shutil

import pytest
from harness import unique
from harness.certificates import tls_proxy


@pytest.fixture
def stunnel(hbase, tmp_path, cleanup):
    def start(pair, options=""):
        server = tls_proxy(tmp_path, hbase.address, pair, options)
        cleanup.callback(server.kill)
        return server.start()

    return start


@pytest.fixture
def secure(feed, shared_table, certificates):
    defaults = {"table": shared_table, "tls": "yes", "ca_file": certificates.ca}
    return lambda servers, **keys: feed(servers=servers, **defaults | keys)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_rows_go_both_ways_and_outlive_a_restart_of_the_proxy(stunnel, secure, certificates, host):
    proxy, device = stunnel(certificates.good), unique("d")
    fed = secure(f"{host}:{proxy.port}")
    for _ in range(100):
        fed.send("x" * 4000, device, wait=False)
    fed.wait_for(stored=100)
    proxy.kill()
    proxy.start()
    ms = fed.send("x" * 4000, device)
    fed.wait_for(stored=101)
    assert (
        fed.site.run(
            "query", device, "--from", "-1h", "--to", str(ms + 1), "--format", "csv"
        ).stdout.count("x" * 4000)
        == 101
    )


@pytest.mark.parametrize(
    ("pair", "host", "words"),
    [
        ("wrong_name", "localhost", "another host name"),
        ("wrong_name", "127.0.0.1", "another host name"),
        ("expired", "localhost", "has expired"),
    ],
)
def test_a_bad_certificate_is_refused_and_named(stunnel, secure, certificates, pair, host, words):
    fed = secure(f"{host}:{stunnel(getattr(certificates, pair)).port}")
    fed.send(device=unique("d"))
    fed.wait_problem("certificate", words)
    fed.wait_for(queued=1, stored=0)


def test_a_corrected_authority_needs_no_restart(stunnel, secure, certificates, tmp_path):
    ca_file = shutil.copy(certificates.other_ca, tmp_path / "ca.crt")
    fed = secure(stunnel(certificates.good).address, ca_file=ca_file)
    fed.wait_problem("not trusted", "ca_file")
    shutil.copy(certificates.ca, ca_file)
    fed.wait_healthy()


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_a_client_certificate(stunnel, secure, certificates, version):
    options = f"verifyChain = yes\nCAfile = {certificates.ca}\nsslVersion = {version}"
    fed = secure(stunnel(certificates.good, options).address)
    fed.send(device=unique("d"))
    fed.wait_problem("cert_file")

    client = certificates.client
    fed.site.configure(hbase={"cert_file": client.cert, "key_file": certificates.good.key})
    fed.site.run("reload")
    fed.wait_problem("cannot use key_file")
    fed.site.configure(hbase={"key_file": client.key})
    fed.site.run("reload")
    fed.wait_for(stored=1)


def test_the_host_name_is_sent(stunnel, secure, certificates, hbase):
    good = certificates.good
    by_name = f"[named]\nsni = thrift:localhost\nconnect = {hbase.address}\n"
    proxy = stunnel(certificates.wrong_name, f"{by_name}cert = {good.cert}\nkey = {good.key}")
    fed = secure(f"localhost:{proxy.port}")
    fed.send(device=unique("d"))
    fed.wait_for(stored=1)


def test_tls_on_one_side_only_is_named(stunnel, secure, feed, certificates, hbase):
    secure(hbase.address).wait_problem("TLS", "tls = no")
    feed(servers=stunnel(certificates.good).address).wait_problem('check "tls"')
