"""tools/hbase, and the tuning that it starts HBase with."""

import subprocess
import xml.etree.ElementTree as ElementTree
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, SqlError
from harness.hbase import TOOL, tool


def properties(source):
    return {p.findtext("name"): p for p in ElementTree.parse(source).iter("property")}


def test_each_tuned_setting_exists_and_quotes_its_true_default(hbase):
    with zipfile.ZipFile(next(Path(tool("jars")).glob("hbase-common-*.jar"))) as jar:
        defaults = properties(jar.open("hbase-default.xml"))
    for name, setting in properties(ROOT / "conf/hbase-site.xml").items():
        default = defaults[name].findtext("value")
        quoted = f"Default: {default}. " if default else "Unset by default"
        assert setting.findtext("description").startswith(quoted), name


def test_hbase_runs_with_the_tuning(hbase):
    assert "handlerCount=100" in (Path(hbase.directory) / "master.log").read_text()


def test_every_listener_is_on_loopback(hbase):
    sockets = set()
    for name in ("master", "thrift"):
        pid = (Path(hbase.directory) / f"{name}.pid").read_text().strip()
        sockets |= {fd.resolve().name for fd in Path(f"/proc/{pid}/fd").iterdir()}
    lines = [line.split() for f in Path("/proc/net").glob("tcp*") for line in f.open()]
    ours = [f[1] for f in lines if f[3] == "0A" and f"socket:[{f[9]}]" in sockets]
    assert {address.split(":")[0] for address in ours} == {"0100007F"}


def test_a_taken_port_is_named(hbase, tmp_path):
    command = [TOOL, "up", "--dir", tmp_path, "--port", str(hbase.port)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"port {hbase.port} is taken" in result.stderr


def test_sql_splits_a_script_outside_quotes_and_comments(hbase):
    assert hbase.sql("-- it's a comment;\nSELECT 'a;--é', 7;\nSELECT 1.5") == [["a;--é", 7], [1.5]]
    with pytest.raises(SqlError, match="Table undefined"):
        hbase.sql("SELECT * FROM nowhere")
