"""500 Modbus devices of 30 points, each second."""

from ..lab import Lab
from ..race import race
from ..site import Site


def run(lab: Lab) -> None:
    race(lab, Site(devices=500, points=30), "500 Modbus devices × 30 points")
