"""500 MQTT devices of 6 points, 5,000 messages a second at QoS 1."""

from ..lab import Lab
from ..race import race
from ..site import Site


def run(lab: Lab) -> None:
    # Telegraf acknowledges a message only when its output has, so it needs many in flight.
    broker = lab.broker("max_inflight_messages 20000")
    site = Site(devices=500, points=6, interval_ms=100, broker=broker)
    race(lab, site, "MQTT, 5,000 messages a second")
