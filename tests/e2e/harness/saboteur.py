"""A proxy that reads Thrift calls (binary, unframed) and spoils those that a test picks."""

import contextlib
import socket
import socketserver
import struct
import threading
from dataclasses import dataclass

_FIXED_BYTES = {2: 1, 3: 1, 4: 8, 6: 2, 8: 4, 10: 8}
_STRING, _STRUCT, _MAP = 11, 12, 13


@dataclass
class Call:
    method: str
    sequence: int
    data: bytes

    def _reply(self, kind, body):
        name = _text(self.method)
        return struct.pack(">HH", 0x8001, kind) + name + struct.pack(">i", self.sequence) + body

    def _exception(self, code, message):
        return self._reply(3, b"\x0b\0\1" + _text(message) + struct.pack(">bhib", 8, 2, code, 0))

    def unknown_method(self):
        return self._exception(1, f"Invalid method name: '{self.method}'")

    def internal_error(self):
        return self._exception(6, f"Internal error processing {self.method}")

    def io_error(self, message):
        return self._reply(2, b"\x0c\0\1\x0b\0\1" + _text(message) + b"\0\0")

    @property
    def rows(self):
        """How many rows a putMultiple holds."""
        table_at = 12 + len(self.method) + 3
        (table_bytes,) = struct.unpack_from(">i", self.data, table_at)
        return struct.unpack_from(">i", self.data, table_at + 4 + table_bytes + 4)[0]

    def puts_to(self, table):
        return self.method == "putMultiple" and _text(table) in self.data[:300]


def _text(text):
    return struct.pack(">i", len(text.encode())) + text.encode()


class _Reader:
    def __init__(self, sock):
        self._file, self._data = sock.makefile("rb"), bytearray()

    def _take(self, count):
        part = self._file.read(count)
        if len(part) < count:
            raise EOFError
        self._data += part
        return part

    def _number(self, count):
        return int.from_bytes(self._take(count))

    def _skip(self, kind):
        if kind in _FIXED_BYTES:
            self._take(_FIXED_BYTES[kind])
        elif kind == _STRING:
            self._take(self._number(4))
        elif kind == _STRUCT:
            while field := self._number(1):
                self._take(2)
                self._skip(field)
        else:
            kinds = self._take(2 if kind == _MAP else 1)
            for element in kinds * self._number(4):
                self._skip(element)

    def message(self):
        self._data.clear()
        self._take(4)
        method, sequence = self._take(self._number(4)).decode(), self._number(4)
        self._skip(_STRUCT)
        return Call(method, sequence, bytes(self._data))

    def close(self):
        self._file.close()


class Saboteur(socketserver.ThreadingTCPServer):
    """Forwards `.address` to a loopback port, and lists each Call in `.calls`.

    `rule(call)` returns None to forward it, bytes to answer in the server's place, SILENCE to drop
    it, CLOSE to hang up, or APPLY_AND_CLOSE to forward it and hang up before the answer.
    """

    SILENCE, CLOSE, APPLY_AND_CLOSE = "silence", "close", "apply and close"
    daemon_threads = True

    def __init__(self, target_port, rule=lambda _call: None):
        super().__init__(("127.0.0.1", 0), None)
        self.target_port, self.rule, self.calls = target_port, rule, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, _client_address):
        with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as stack:
            server = stack.enter_context(socket.create_connection(("127.0.0.1", self.target_port)))
            calls, replies = (
                stack.enter_context(contextlib.closing(_Reader(s))) for s in (request, server)
            )
            action = None
            while action not in (self.CLOSE, self.APPLY_AND_CLOSE):
                call = calls.message()
                self.calls.append(call)
                action = self.rule(call)
                if action in (None, self.APPLY_AND_CLOSE):
                    server.sendall(call.data)
                    reply = replies.message().data
                if action is None or isinstance(action, bytes):
                    request.sendall(action or reply)

    def close(self):
        self.shutdown()
        self.server_close()
