"""Tells a web address of alerts, from a thread of its own."""

import html
import logging
import threading
from datetime import datetime
from typing import Any

from xxhash import xxh3_128_hexdigest

from moodwire.store.queries.alerts import VOLUME, Alert
from moodwire.store.queries.reader import Reader
from moodwire.stream.errors import StreamError

WEBHOOK_VARIABLE = "MOODWIRE_WEBHOOK"

log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, url: str, timeout: float) -> None:
        if not url.startswith(("http://", "https://")):
            raise StreamError(f"{WEBHOOK_VARIABLE} must be an http:// or https:// address")
        self._url, self._timeout = url, timeout
        self._thread: threading.Thread | None = None
        self.delivered: set[str] = set()

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def send(self, payloads: list[dict[str, Any]]) -> None:
        self._thread = threading.Thread(target=self._post, args=(payloads,), daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)

    def _post(self, payloads: list[dict[str, Any]]) -> None:
        import requests

        for body in payloads:
            try:
                with requests.post(
                    self._url,
                    json=body,
                    headers={"Idempotency-Key": body["id"]},
                    timeout=self._timeout,
                    allow_redirects=False,  # Following one would turn the POST into a GET.
                    stream=True,
                ) as answer:
                    trouble = (
                        "" if 200 <= answer.status_code < 300 else f"HTTP {answer.status_code}"
                    )
            except (requests.RequestException, ValueError) as error:
                trouble = type(error).__name__  # Its message has the address, which is a secret.
            if trouble:
                log.warning(
                    "the webhook did not take an alert (%s); it will be sent again", trouble
                )
            else:
                self.delivered.add(body["id"])


def alert_key(dataset: str, alert: Alert) -> str:
    """The same from every process that sees this alert."""
    return xxh3_128_hexdigest(f"{dataset}\0{alert.hour}\0{alert.measure}\0{alert.rising}".encode())


def payload(reader: Reader, dataset: str, alert: Alert) -> dict[str, Any]:
    from moodwire.analysis.terms import alert_terms

    zone = reader.extent(dataset).zone
    form = ",.0f" if alert.measure == VOLUME else ".1%"
    direction = "up" if alert.rising else "down"
    return {
        "id": alert_key(dataset, alert),
        # Chat services show this field and read markup in it, so nothing from a post goes there.
        "text": f"Moodwire, {html.escape(dataset, quote=False)}: {alert.measure} is {direction}, "
        f"at {alert.value:{form}} against a normal {alert.normal:{form}}",
        "dataset": dataset,
        "measure": alert.measure,
        "direction": direction,
        "value": alert.value,
        "normal": alert.normal,
        "posts": alert.posts,
        "since": datetime.fromtimestamp(alert.since, zone).isoformat(),
        "until": datetime.fromtimestamp(alert.until, zone).isoformat(),
        "terms": [term.text for term in alert_terms(reader, dataset, alert)],
    }
