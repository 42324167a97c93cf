"""Commands that read files: check-config, plan, import and spool."""

from pathlib import Path

from harness.simulator import plant

from ..backlog import fill_spool
from ..commands import Sheet, time_command
from ..lab import Lab

POINTS = 30
TYPES = ["U16", "S16", "uint32sw", "float"]


def own_points(devices: int) -> str:
    """Devices that share nothing: each point has a scale of its own."""
    lines = []
    for device in range(devices):
        link, unit = divmod(device, 200)
        if unit == 0:
            lines += [f"[modbus line{link}]", f"url = tcp://127.0.0.1:{15000 + link}"]
        lines += [f"[device device{device}]", f"link = line{link}", f"unit = {unit + 1}"]
        lines += (
            f"point.zone{n} = holding {n} int16 scale=1.{device:05}{n:02} unit=°C"
            for n in range(POINTS)
        )
    return "\n".join(lines)


def point_list(rows: int) -> str:
    """As a vendor's: each name is used ten times, and each tenth row scales the nine after it."""
    lines = ["Name;Address;Type;Factor;Unit"]
    for row in range(rows):
        group, place = divmod(row, 10)
        lines.append(
            f"Phase power {group};{2 * row};{TYPES[row % 4]};SF {group};W"
            if place
            else f"SF {group};{2 * row};S16;;"
        )
    return "\n".join(lines)


def measure(lab: Lab, sheet: Sheet, scale: int) -> None:
    gateway = lab.gateway(
        plant("--devices", 10_000 * scale, "--zones", POINTS, "--units-per-link", 200)
    )
    sheet.add("`check-config`, 10,000 devices of a profile", time_command(gateway, "check-config"))
    sheet.add("`plan`, the same", time_command(gateway, "plan"))
    gateway.configure(own_points(1000 * scale))
    sheet.add(
        "`check-config`, 1,000 devices, no two points alike", time_command(gateway, "check-config")
    )

    gateway.configure("")
    path = Path(gateway.directory, "points.csv")
    path.write_text(point_list(1000 * scale))
    options = ["--name", "meter", "--table", "holding", "--addressing", "wire"]
    sheet.add("`import`, 1,000 rows", time_command(gateway, "import", path, *options))

    rows = 86_400 * scale
    fill_spool(gateway, 10, rows // 10)
    sheet.add("`spool show`, 86,400 rows", time_command(gateway, "spool", "show"))
    for form, lines in ("jsonl", rows), ("csv", rows + 1):
        timing = time_command(gateway, "spool", "export", "--format", form, lines=lines)
        sheet.add(f"`spool export --format {form}`, the same", timing)


def run(lab: Lab) -> None:
    sheet = Sheet()
    for scale in 1, 10:
        measure(lab, sheet, scale)
    sheet.print(["This input", "Ten times it"])
