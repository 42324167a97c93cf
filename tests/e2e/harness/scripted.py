"""A Modbus device that misbehaves as a test tells it, and pairs of serial ports."""

import contextlib
import os
import select
import socket
import struct
import subprocess
import threading
import time
import tty
from dataclasses import dataclass

from pymodbus.message.rtu import MessageRTU

from .util import free_port, wait_until

TRANSPORTS = ["tcp", "rtu+tcp", "rtu"]


@contextlib.contextmanager
def serial_pair(directory):
    """Two paths that are the ends of one line."""
    ends = [directory / "near", directory / "far"]
    with subprocess.Popen(["socat", *(f"pty,raw,echo=0,link={end}" for end in ends)]) as socat:
        try:
            wait_until(lambda: all(end.exists() for end in ends), "socat", interval=0.01)
            yield ends
        finally:
            socat.terminate()


@dataclass
class Request:
    """A script sends with write(), and may sleep. It ends the connection with hang_up()."""

    fd: int
    frame: bytes
    number: int
    connection: int
    time: float

    def __post_init__(self):
        self.prefix = self.frame[:4] if len(self.frame) == 12 else None
        fields = struct.unpack_from(">BBHH", self.frame, 6 if self.prefix else 0)
        self.unit, self.function, self.address, self.count = fields

    def _framed(self, body):
        if self.prefix:
            return self.prefix + struct.pack(">H", len(body)) + body
        return body + struct.pack(">H", MessageRTU.compute_CRC(body))

    def answer(self, words=None, unit=None):
        """The right answer, in which each register holds its address and each bit is 1."""
        if self.function <= 2:
            data = b"\xff" * ((self.count + 7) // 8)
        else:
            words = words or range(self.address, self.address + self.count)
            data = struct.pack(f">{len(words)}H", *words)
        return self._framed(bytes([unit or self.unit, self.function, len(data)]) + data)

    def exception(self, code):
        return self._framed(bytes([self.unit, self.function | 0x80, code]))

    def write(self, data):
        os.write(self.fd, data)

    def hang_up(self):
        raise ConnectionError


def behave(request):
    request.write(request.answer())


class ScriptedDevice:
    """Calls `.script` with each Request, which it also lists in `.requests`.

    `.link` holds the keys of a [modbus] section that leads here. It serves one connection at a
    time; `.connected` lists when each began, and `.ended` counts those that are over.
    """

    def __init__(self, transport="tcp", script=behave, host="127.0.0.1", port=None):
        self.script, self.requests, self.connected, self.ended = script, [], [], 0
        self._size = 12 if transport == "tcp" else 8
        self._stopping = False
        self._owned = contextlib.ExitStack()
        if transport == "rtu":
            far, near = os.openpty()
            tty.setraw(near)
            self._owned.callback(os.close, far)
            self._owned.callback(os.close, near)
            self.path = os.ttyname(near)
            self.link = f"url = rtu://{self.path}"
            self._thread = threading.Thread(target=self._serve, args=[far], daemon=True)
        else:
            self.port = port or free_port()
            family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
            listener = socket.create_server((host, self.port), family=family)
            self._owned.enter_context(listener)
            self.link = f"url = {transport}://{name}:{self.port}"
            self._thread = threading.Thread(target=self._accept, args=[listener], daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping = True
        self._thread.join()
        self._owned.close()

    def _readable(self, fd):
        waiting = select.poll()
        waiting.register(fd, select.POLLIN)
        while not self._stopping:
            if waiting.poll(50):
                return True
        return False

    def _accept(self, listener):
        while self._readable(listener):
            with listener.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connected.append(time.time())
                self._serve(client.fileno())
            self.ended += 1

    def _serve(self, fd):
        frame = b""
        with contextlib.suppress(ConnectionError):
            while self._readable(fd) and (more := os.read(fd, self._size - len(frame))):
                frame += more
                if len(frame) == self._size:
                    request = Request(
                        fd, frame, len(self.requests), len(self.connected), time.time()
                    )
                    frame = b""
                    self.requests.append(request)
                    self.script(request)
