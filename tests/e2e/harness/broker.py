"""Mosquitto, and a Paho client to publish and listen with."""

import getpass
import json
import os
import shutil
import subprocess
import threading

import paho.mqtt.client as paho

from .util import Server, free_port

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")


class Broker(Server):
    """A Mosquitto on loopback, with `.url`, `.port`, `.stop()`, `.kill()`, `.start()` and `.log()`.

    config: further lines of mosquitto.conf, such as "persistence true".
    users: {name: password}; nobody else may then connect.
    tls: a pair from Certificates, such as `certificates.good`. `.url` is then mqtts://localhost.
    """

    def __init__(self, directory, config="", users=None, tls=None):
        port = free_port()
        directory = directory / f"broker-{port}"
        directory.mkdir()
        lines = [
            f"user {getpass.getuser()}",
            f"persistence_location {directory}/",
            "max_queued_messages 0",
            f"listener {port} 127.0.0.1",
            f"allow_anonymous {'false' if users else 'true'}",
        ]
        if users:
            passwords = directory / "passwords"
            passwords.write_text("".join(f"{name}:{word}\n" for name, word in users.items()))
            subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
            lines.append(f"password_file {passwords}")
        if tls:
            lines += [f"cafile {tls.ca}", f"certfile {tls.cert}", f"keyfile {tls.key}"]
        self.config_path = directory / "mosquitto.conf"
        self.config_path.write_text("\n".join([*lines, config, ""]))
        super().__init__([MOSQUITTO, "-c", self.config_path], port, directory / "log")
        self.url = f"mqtts://localhost:{port}" if tls else f"mqtt://127.0.0.1:{port}"
        self._clients = []

    def publisher(self, **options):
        """A connected Publisher, closed with the broker."""
        self._clients.append(Publisher(self.port, **options))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()
        self.kill()


class Publisher:
    """A client that reconnects by itself. `tls` is a client pair; `login` is (name, password)."""

    def __init__(self, port, tls=None, login=None):
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if tls:
            self.client.tls_set(str(tls.ca), str(tls.cert), str(tls.key))
        if login:
            self.client.username_pw_set(*login)
        connected = threading.Event()
        self.client.on_connect = lambda *_: connected.set()
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert connected.wait(60), "the broker did not answer"

    def publish(self, topic, payload, qos=1, retain=False, wait=True):
        """Sends text or bytes as they are, anything else as JSON; waits for the broker's ack."""
        if not isinstance(payload, str | bytes):
            payload = json.dumps(payload)
        info = self.client.publish(topic, payload, qos, retain)
        if wait:
            info.wait_for_publish(60)
            assert info.is_published(), f"the broker did not take the message on {topic}"
        return info

    def subscribe(self, topic):
        """Returns a list that grows by each message (`.topic`, `.payload`, `.retain`)."""
        messages, subscribed = [], threading.Event()
        self.client.message_callback_add(topic, lambda _c, _u, message: messages.append(message))
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.subscribe(topic, 1)
        assert subscribed.wait(60), f"no subscription to {topic}"
        return messages

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
