"""A gateway whose readings a test makes one by one, each with a time of its own."""

import time

from .util import wait_until

SITE = """
    [mqtt site]
    url = {url}
    [profile meter]
    point.v = json /v
    time = json /ms
    [devices meters]
    link = site
    topic = {topic}/{{device}}
    profile = meter
"""


class Feed:
    """`.site` is a started Gateway; any id that send() names is a device of it."""

    def __init__(self, make_gateway, broker, **keys):
        self._topic = f"feed{id(self)}"
        text = SITE.format(url=broker.url, topic=self._topic)
        self.site = make_gateway(text, **{"flush_interval": "20ms"} | keys)
        self.table = self.site.table
        self._publisher, self._last_ms = broker.publisher(), 0
        self.start()

    def start(self):
        self.site.start()
        wait_until(lambda: self.site.status()["links"][0]["connected"], "the broker", interval=0.02)

    def send(self, value="1", device="d1", ms=None, wait=True):
        """Returns the reading's time."""
        self._last_ms = max(self._last_ms + 1, int(time.time() * 1000))
        ms = ms or self._last_ms
        self._publisher.publish(f"{self._topic}/{device}", {"v": value, "ms": ms}, wait=wait)
        return ms

    def counts(self):
        return self.site.status()["readings"]

    def wait_for(self, **counts):
        """Waits for exactly these counts of readings, such as stored=2, queued=0."""
        wait_until(lambda: counts.items() <= self.counts().items(), str(counts), interval=0.03)

    def problem(self):
        return self.site.status()["hbase"]["last_error"] or ""

    def wait_problem(self, *words, timeout=60):
        """Waits until `health` is degraded by a message with all these words."""
        wait_until(lambda: all(w in self.problem() for w in words), str(words), timeout, 0.03)
        assert all(word in self.site.run("health", code=1).stdout for word in words)

    def wait_healthy(self):
        wait_until(lambda: self.site.status()["health"] == "ok", "health", interval=0.03)
