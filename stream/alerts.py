"""Watches a store for alerts while a pipeline writes to it, and calls the webhook.

All of it runs beside the pipeline, which neither waits for it nor hears of its failures.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from moodwire.analysis.alerts import BASELINE_DAYS, QUIET_HOURS, find_alerts
from moodwire.store import Store
from moodwire.store.errors import StoreError
from moodwire.store.queries.alerts import Alert, alerts, datasets_written_since, save_alerts
from moodwire.store.queries.reader import Extent, Reader
from moodwire.stream.webhook import WEBHOOK_VARIABLE, Webhook, alert_key, payload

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
        self._webhook = Webhook(url, _WEBHOOK_SECONDS) if url else None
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

    def _notify(self, webhook: Webhook, reader: Reader, datasets: set[str], call: bool) -> None:
        owed = []
        for dataset in sorted(datasets):
            for alert in alerts(self._store, dataset):
                if alert.notified or alert.until < time.time() - FRESH_SECONDS:
                    continue
                if alert_key(dataset, alert) in webhook.delivered:
                    save_alerts(self._store, dataset, [alert._replace(notified=True)])
                else:
                    owed.append((dataset, alert))
        # Last, so that a store that fails above makes us forget none.
        self._owing = {dataset for dataset, _ in owed}
        if call and owed and not webhook.busy:
            webhook.send([payload(reader, dataset, alert) for dataset, alert in owed])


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
