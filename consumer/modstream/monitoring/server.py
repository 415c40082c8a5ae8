"""Serves /metrics, /healthz and /readyz from threads, so they answer even when the event loop is stuck."""

import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import Metric

from modstream.config.metrics import MetricsSettings
from modstream.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Endpoints:
    collect: Callable[[], Iterable[Metric]]
    why_unhealthy: Callable[[], str | None]
    why_unready: Callable[[], str | None]


def serve_endpoints(settings: MetricsSettings, endpoints: Endpoints) -> None:
    """They are served until the process ends."""
    if not settings.enabled:
        return
    try:
        server = _Server(settings, endpoints)
    except (OSError, UnicodeError, TypeError) as error:
        raise UserError(
            f"Cannot serve metrics on {settings.host}:{settings.port}: {getattr(error, 'strerror', error)}. "
            "Change metrics.port (MODSTREAM_METRICS__PORT) or metrics.host."
        ) from None
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    log.info("Serving /metrics, /healthz and /readyz on %s:%d.", *server.server_address[:2])


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, settings: MetricsSettings, endpoints: Endpoints) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self.endpoints = endpoints
        super().__init__((settings.host, settings.port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request for metrics failed.", exc_info=True)  # nearly always a client that hung up


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10  # so that a silent client does not keep a thread

    def do_GET(self) -> None:
        endpoints = self.server.endpoints
        checks = {"/healthz": endpoints.why_unhealthy, "/readyz": endpoints.why_unready}
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, generate_latest(endpoints), CONTENT_TYPE_PLAIN_0_0_4)
        elif path in checks:
            problem = checks[path]()
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK, f"{problem or 'ok'}\n".encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, b"Try /metrics, /healthz or /readyz.\n")

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds, and would fill the log."""

    def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
