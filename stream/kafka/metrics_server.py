"""Shows a worker's metrics and health over HTTP."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from moodwire.stream.errors import StreamError
from moodwire.stream.kafka.metrics import Metrics


@contextmanager
def served(metrics: Metrics, host: str, port: int) -> Iterator[None]:
    """Answers /health and /metrics from threads of its own, even while the worker hangs."""

    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            if self.path != "/health":
                return super().do_GET()
            stuck = metrics.stuck
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if stuck else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            answer = f"no progress for {metrics.stalled_seconds:.0f} s\n" if stuck else "ok\n"
            self.wfile.write(answer.encode())

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise StreamError(
            f"cannot serve metrics on {host}:{port} ({error.strerror}); "
            "choose another --metrics-port or --metrics-host"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
