"""tools/bench itself. No figure is judged here."""

import os
import subprocess
from xml.etree import ElementTree

import pytest
from harness import ROOT


@pytest.mark.long
def test_the_comparison_runs_without_telegraf_and_says_so(hbase, tmp_path):
    chart = tmp_path / "chart.svg"
    printed = subprocess.check_output(
        [ROOT / "tools/bench", "small", "--seconds", "3", "--chart", chart],
        env=os.environ | {"SALTGATE_HBASE_DIR": str(hbase.directory)},
        encoding="utf-8",
    )
    assert "Telegraf is left out" in printed
    rows = [line.split(" | ")[0] for line in printed.splitlines() if "µs" in line]
    assert rows == ["| saltgate", "| collectd"]
    assert {"saltgate", "collectd"} <= set(ElementTree.parse(chart).getroot().itertext())
