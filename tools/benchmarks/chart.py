"""The costs beside the peers', as SVG: a row of two bar charts for each site."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

WIDTH, MARGIN, LINE = 840, 20, 24
CPU_X, MEMORY_X, BAR_WIDTH = 180, 510, 220
OURS, THEIRS = "#1769aa", "#aab4be"


@dataclass(frozen=True)
class Cost:
    name: str
    cpu_us: float
    peak_mb: float
    anonymous_mb: float


def text(x: float, y: float, content: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{weight}>{escape(content)}</text>'


def bars(x: int, y: int, values: list[float], label: str) -> Iterator[str]:
    """The first value is ours."""
    for n, value in enumerate(values):
        width, line = BAR_WIDTH * value / max(values), y + n * LINE
        fill = THEIRS if n else OURS
        yield f'<rect x="{x}" y="{line - 13}" width="{width:.1f}" height="17" fill="{fill}"/>'
        yield text(x + width + 6, line, label.format(value), bold=not n)


def draw(sites: dict[str, list[Cost]]) -> str:
    y = MARGIN + 12
    parts = [text(CPU_X, y, "CPU per reading", True), text(MEMORY_X, y, "Peak memory", True)]
    for title, costs in sites.items():
        parts.append(f'<path d="M{MARGIN} {y + 12}H{WIDTH - MARGIN}" stroke="#dde2e6"/>')
        parts.append(text(MARGIN, y := y + LINE + 12, title, True))
        parts += [text(MARGIN, y + n * LINE, cost.name) for n, cost in enumerate(costs, 1)]
        parts += bars(CPU_X, y + LINE, [cost.cpu_us for cost in costs], "{:,.0f} µs")
        parts += bars(MEMORY_X, y + LINE, [cost.peak_mb for cost in costs], "{:.1f} MB")
        y += len(costs) * LINE + 4
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + MARGIN}"'
            ' font-family="sans-serif" font-size="13" fill="#1f2328">',
            "<title>CPU per reading and peak memory; shorter bars are better</title>",
            f'<rect {size} fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
