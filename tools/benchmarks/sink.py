"""Where the peers write: an HTTP server on loopback that keeps each request's body."""

import contextlib
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def sink(bodies: list[tuple[float, bytes]]) -> Iterator[str]:
    """Gives the URL. `bodies` grows by the time and the body of each request."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def read_chunk(self) -> bytes:
            return self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]

        def do_POST(self) -> None:
            length = self.headers["Content-Length"]
            body = self.rfile.read(int(length)) if length else b"".join(iter(self.read_chunk, b""))
            bodies.append((time.time(), body))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
