"""/metrics, /healthz and /readyz, served from a thread so that a busy loop still answers."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from processors.errors import UserError


@contextmanager
def serve_probes(
    address: tuple[str, int] | None,
    registry: CollectorRegistry,
    live: Callable[[], bool],
    ready: Callable[[], bool],
) -> Iterator[None]:
    """Serves nothing if there is no address."""
    if address is None:
        yield
        return
    host, port = address
    probes = {"/healthz": live, "/readyz": ready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self.answer(HTTPStatus.OK, encode(registry), content_type)
            elif path not in probes:
                self.answer(HTTPStatus.NOT_FOUND, b"Try /metrics, /healthz or /readyz.\n")
            elif probes[path]():
                self.answer(HTTPStatus.OK, b"yes\n")
            else:
                self.answer(HTTPStatus.SERVICE_UNAVAILABLE, b"no\n")

        def answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            """A scraper that hangs up early is no event, and a traceback is no JSON."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise UserError(f"Metrics cannot be served on {host}:{port}: {error.strerror}.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
