"""What a command costs its user, on an input and on ten times that input."""

import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Gateway, program

from .lab import print_table, say


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    lines: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.cpu_seconds:.2f} s CPU), {self.peak_mb:.0f} MB"


def time_once(gateway: Gateway, *arguments: object) -> Timing:
    """Runs a command of that gateway, with its output in a file. It must succeed."""
    output, usage = (Path(gateway.directory, name) for name in ("output", "usage"))
    # A child of this process would inherit its peak memory; a child of time(1) does not.
    command = ["time", "-f", "%U %S %M", "-o", usage, program(), "-c", gateway.config, *arguments]
    with output.open("wb") as file:
        began = time.monotonic()
        result = subprocess.run(list(map(str, command)), stdout=file, stderr=subprocess.PIPE)
        seconds = time.monotonic() - began
    assert result.returncode == 0, f"{arguments}: {result.stderr.decode()}"
    user, system, peak_kib = map(float, usage.read_text().split())
    return Timing(seconds, user + system, peak_kib * 1024 / 1e6, output.read_bytes().count(b"\n"))


def time_command(gateway: Gateway, *arguments: object, lines: int | None = None) -> Timing:
    """The median of three runs, or one run if it takes over 2 s. It must print `lines` lines."""
    runs = [time_once(gateway, *arguments)]
    if runs[0].seconds < 2:
        runs += [time_once(gateway, *arguments) for _ in range(2)]
    assert all(lines in (None, run.lines) for run in runs), f"{arguments}: {runs}, not {lines}"
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


class Sheet:
    """A table that is filled column by column."""

    def __init__(self) -> None:
        self._rows: dict[str, list[object]] = {}

    def add(self, row: str, value: object) -> None:
        say(f"{row}: {value}")
        self._rows.setdefault(row, []).append(value)

    def print(self, columns: Sequence[str]) -> None:
        print_table(["", *columns], ([row, *values] for row, values in self._rows.items()))
