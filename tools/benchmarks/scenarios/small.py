"""10 Modbus devices of 6 points, each second."""

from ..lab import Lab
from ..race import race
from ..site import Site


def run(lab: Lab) -> None:
    race(lab, Site(devices=10, points=6), "10 Modbus devices × 6 points")
