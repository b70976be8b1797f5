"""A map service on loopback that gives the answers it is told to."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

AMAP_ANSWER = {
    "status": "1",
    "infocode": "10000",
    "regeocode": {
        "formatted_address": "广西壮族自治区柳州市示例路1号",
        "addressComponent": {"province": "广西壮族自治区", "city": "柳州市", "district": []},
        "aois": [{"name": "示例花园", "type": "120302", "distance": "0"}],
    },
}


class Call(NamedTuple):
    time_s: float
    path: str
    query: dict
    agent: str


def amap_error(code):
    return {"status": "0", "info": "ERROR", "infocode": str(code)}


@contextmanager
def map_service(*answers):
    """Gives the answers in turn, and the last one from then on.

    An answer is a JSON object, a body, an HTTP status, or a function of the call that gives one.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            call = Call(time.monotonic(), url.path, query, self.headers["User-Agent"])
            server.calls.append(call)
            answer = answers[min(len(server.calls), len(answers)) - 1]
            answer = answer(call) if callable(answer) else answer
            status, body = (
                (answer, b"<html>No</html>") if isinstance(answer, int) else (200, answer)
            )
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
