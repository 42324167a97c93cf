"""Where rows went."""

import bisect
from collections import Counter
from collections.abc import Iterable

from .lab import Lab


def rows_by_region(lab: Lab, table: str, keys: Iterable[bytes]) -> list[int]:
    """How many of these keys each region of the table holds, by the server's own boundaries."""
    regions = lab.hbase.getAllRegionLocations(table.encode())
    starts = sorted(region.regionInfo.startKey or b"" for region in regions)
    counts = Counter(bisect.bisect(starts, key) - 1 for key in keys)
    return [counts[index] for index in range(len(starts))]
