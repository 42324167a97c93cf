"""A gateway's MQTT links, as the tests look at them."""

from .util import wait_until


def link(site, name="m"):
    """The link's entry in `status`."""
    return next(entry for entry in site.status()["links"] if entry["name"] == name)


def wait_subscribed(site, name="m"):
    wait_until(lambda: link(site, name)["connected"], f"link {name} to subscribe", interval=0.02)


def start(site, **options):
    """Starts the gateway, and waits until what is published will reach its link "m"."""
    wait_subscribed(site.start(**options))
    return site


def values(hbase, site, device):
    """The device's rows in time order, without their `deviceid`."""
    rows = hbase.rows(site.table, device).values()
    return [{name: value for name, value in row.items() if name != "deviceid"} for row in rows]
