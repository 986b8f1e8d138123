"""Watches a store for alerts while a pipeline writes to it, and calls the webhook.

All of it runs beside the pipeline, which neither waits for it nor hears of its failures.
"""

import html
import logging
import os
import threading
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from xxhash import xxh3_128_hexdigest

from moodwire.analysis.alerts import BASELINE_DAYS, QUIET_HOURS, find_alerts
from moodwire.store import Store
from moodwire.store.errors import StoreError
from moodwire.store.queries.alerts import VOLUME, Alert, alerts, datasets_written_since, save_alerts
from moodwire.store.queries.reader import Extent, Reader
from moodwire.stream.errors import StreamError

WEBHOOK_VARIABLE = "MOODWIRE_WEBHOOK"
CHECK_SECONDS = 10.0
# An alert whose hours ended longer ago than this belongs to a backfill, and calls no webhook.
FRESH_SECONDS = 3600
# Checks take at most a thirtieth of the time.
_IDLE_RATIO = 30
_WEBHOOK_SECONDS = 10
_CLOSING_SECONDS = 2
_DAYS_PER_CHECK = 120

log = logging.getLogger(__name__)


class AlertWatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        url = os.environ.get(WEBHOOK_VARIABLE)
        self._webhook = Webhook(url) if url else None
        # Posts stored before `_checked_to` are checked, and before `_flushed_to`, aggregated.
        self._checked_to = self._flushed_to = int(time.time())
        # The datasets whose fresh alerts the webhook has not yet taken.
        self._owing: set[str] = set()
        self._woken = False
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        """Notes that the aggregates have changed, and returns at once."""
        self._flushed_to, self._woken = int(time.time()), True
        if self._thread is None:
            self._thread = threading.Thread(target=self._watch, daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Checks once more. The webhook gets two seconds; a later run sends what it missed."""
        self._closed.set()
        if self._thread:
            self._thread.join()
            self._check()
            if self._webhook and self._owing:
                self._webhook.wait(_CLOSING_SECONDS)
                self._check(call=False)

    def _watch(self) -> None:
        pause = CHECK_SECONDS
        while not self._closed.wait(pause):
            started = time.monotonic()
            if self._woken or self._owing:
                self._check()
            pause = max(CHECK_SECONDS, _IDLE_RATIO * (time.monotonic() - started))

    def _check(self, call: bool = True) -> None:
        self._woken = False
        since, until = self._checked_to, self._flushed_to
        try:
            reader = Reader(self._store)
            written = datasets_written_since(self._store, since) if call else []
            for dataset in written:
                record_alerts(reader, dataset, since)
            if self._webhook:
                self._notify(self._webhook, reader, self._owing.union(written), call)
            self._checked_to = until
        except StoreError as error:
            self._woken = True
            log.warning("could not check for alerts: %s", error)

    def _notify(self, webhook: "Webhook", reader: Reader, datasets: set[str], call: bool) -> None:
        owed = []
        self._owing = set()
        for dataset in sorted(datasets):
            for alert in alerts(self._store, dataset):
                if alert.notified or alert.until < time.time() - FRESH_SECONDS:
                    continue
                if alert_key(dataset, alert) in webhook.delivered:
                    save_alerts(self._store, dataset, [alert._replace(notified=True)])
                else:
                    self._owing.add(dataset)
                    owed.append((dataset, alert))
        if call and owed and not webhook.busy:
            webhook.send([payload(reader, dataset, alert) for dataset, alert in owed])


class Webhook:
    def __init__(self, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise StreamError(f"{WEBHOOK_VARIABLE} must be an http:// or https:// address")
        self._url = url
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
                    timeout=_WEBHOOK_SECONDS,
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


def record_alerts(reader: Reader, dataset: str, stored_since: int = 0) -> None:
    """Brings the record into line with the posts. An alert that was sent stays as it was sent."""
    extent, recorded = reader.extent(dataset), alerts(reader.store, dataset)
    sent = [alert for alert in recorded if alert.notified]
    for first, last in _changed_spans(extent, stored_since):
        found = [
            alert
            for alert in find_alerts(reader, dataset, first, last, time.time())
            if not any(_same_episode(alert, earlier) for earlier in sent)
        ]
        kept = {(alert.hour, alert.measure) for alert in (*found, *sent)}
        withdrawn = [
            alert
            for alert in recorded
            if first <= datetime.fromtimestamp(alert.hour, extent.zone).date() <= last
            and (alert.hour, alert.measure) not in kept
        ]
        save_alerts(reader.store, dataset, withdrawn, removed=True)
        save_alerts(reader.store, dataset, [alert for alert in found if alert not in recorded])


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


def _same_episode(alert: Alert, other: Alert) -> bool:
    near = QUIET_HOURS * 3600 if alert.rising == other.rising else 0
    return alert.measure == other.measure and abs(alert.hour - other.hour) <= near


def _changed_spans(extent: Extent, stored_since: int) -> Iterator[tuple[date, date]]:
    """Runs of the days that got posts since then, or whose normal comes from such a day."""
    span: list[date] = []
    reach = date.min
    for day in extent.days:
        if day.stored_at >= stored_since:
            reach = day.day + timedelta(BASELINE_DAYS + 2)
        if span and (day.day > reach or (day.day - span[0]).days >= _DAYS_PER_CHECK):
            yield span[0], span[-1]
            span = []
        if day.day <= reach:
            span.append(day.day)
    if span:
        yield span[0], span[-1]
