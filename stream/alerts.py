"""Watches a store for alerts, records them, and tells the recipients.

All of it runs beside the pipeline, which neither waits for it nor hears of its failures. Any number
of processes may watch one store: each alert is recorded once, and reaches each recipient once.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from operator import attrgetter

from moodwire.analysis.alerts import AlertFinder, new_theme_alerts
from moodwire.analysis.departures import BASELINE_DAYS
from moodwire.analysis.stalls import MIN_SILENCE_SECONDS, RHYTHM_DAYS, silence_allowed, usual_pause
from moodwire.store import Store
from moodwire.store.claims import claim
from moodwire.store.errors import StoreError
from moodwire.store.queries.alerts import (
    FRESH_SECONDS,
    RESUMED,
    STALLED,
    Alert,
    StoredDay,
    alerts,
    datasets_alerted_since,
    live_arrivals,
    save_alerts,
    stored_days,
)
from moodwire.store.queries.deliveries import deliveries
from moodwire.store.queries.reader import FreshReader, Reader
from moodwire.stream.notify.messages import alerts_message
from moodwire.stream.notify.outbox import send_once
from moodwire.stream.notify.recipients import Message, Recipient
from moodwire.stream.notify.settings import AlertSettings

CHECK_SECONDS = 10.0
NEW_THEME_SECONDS = 300.0
# A message that was refused is tried again for this long.
RETRY_FOR_SECONDS = 86_400
# Checks take at most a twentieth of the time.
_IDLE_RATIO = 20
_CLOSING_SECONDS = 5
_CLAIM_SECONDS = 30
_DAYS_PER_CHECK = 120

log = logging.getLogger(__name__)


class AlertWatcher:
    """Starts at once, in threads of its own. `settings` default to the environment's."""

    def __init__(self, store: Store, settings: AlertSettings | None = None) -> None:
        self._store, self._settings = store, settings or AlertSettings.from_environment()
        self._started, self._finder = time.time(), AlertFinder()
        # The version of each dataset's days when they were last checked.
        self._checked: dict[str, dict[date, int]] = {}
        # Each dataset's number of posts at the last check, and when that last grew.
        self._arrived: dict[str, tuple[int, int]] = {}
        # For each silent dataset: its last arrival, the silence allowed, and its usual pause.
        self._patience: dict[str, tuple[int, float, float]] = {}
        # When each dataset was last searched for new themes, and what had been stored by then.
        self._searched: dict[str, tuple[float, int]] = {}
        self._closing = threading.Event()
        self._checking = threading.Thread(target=self._watch, daemon=True)
        # Each recipient has a thread, so that one that hangs holds up nothing else.
        self._sending: dict[Recipient, threading.Thread] = {}
        self._checking.start()

    def close(self) -> None:
        """Checks once more. The recipients get five seconds; a later run sends what they missed."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._checking.join()
        _logging_failure(self.check)
        deadline = time.monotonic() + _CLOSING_SECONDS
        # A round that was under way has not seen the last check's alerts.
        self._wait_for_sending(deadline)
        _logging_failure(self._start_sending)
        self._wait_for_sending(deadline)

    def check(self) -> None:
        """Records the alerts of the days that changed, and of the feeds that stalled or resumed."""
        by_dataset: defaultdict[str, list[StoredDay]] = defaultdict(list)
        for day in stored_days(self._store):
            if day.dataset in (self._settings.datasets or [day.dataset]):
                by_dataset[day.dataset].append(day)
        for dataset, days in by_dataset.items():
            changed = self._changed(dataset, days)
            self._check_feed(dataset, self._last_arrival(dataset, days), bool(changed))
            if not changed or record_alerts(
                FreshReader(self._store), dataset, changed, self._finder
            ):
                self._checked[dataset] = {day.day: day.version for day in days}
            if max(day.last_at for day in days) > time.time() - FRESH_SECONDS:
                self._check_new_themes(dataset, sum(day.version for day in days))

    def _watch(self) -> None:
        pause = CHECK_SECONDS
        while not self._closing.wait(pause):
            started = time.monotonic()
            _logging_failure(self.check)
            _logging_failure(self._start_sending)
            # A backfill's first check is long, and says nothing of the next.
            pause = min(max(CHECK_SECONDS, _IDLE_RATIO * (time.monotonic() - started)), 120)

    def _changed(self, dataset: str, days: Sequence[StoredDay]) -> set[date]:
        if dataset in self._checked:
            return {day.day for day in days if self._checked[dataset].get(day.day) != day.version}
        # An earlier run may have been killed before it checked its last posts.
        return {
            day.day
            for day in days
            if day.stored_at >= int(self._started) or day.last_at > self._started - FRESH_SECONDS
        }

    def _last_arrival(self, dataset: str, days: Sequence[StoredDay]) -> int:
        """A removal, a rescore or new themes write to a silent dataset too, but add no post."""
        posts, stored_at = sum(day.posts for day in days), max(day.stored_at for day in days)
        before, arrived = self._arrived.get(dataset, (0, stored_at))
        self._arrived[dataset] = posts, stored_at if posts > before else arrived
        return self._arrived[dataset][1]

    def _check_feed(self, dataset: str, last_stored: int, changed: bool) -> None:
        now, chosen = int(time.time()), self._settings.stall_seconds
        # Only a silence that this watcher has waited through counts.
        waited = now - max(last_stored, self._started)
        if not changed and waited < (chosen or MIN_SILENCE_SECONDS):
            return
        if now - last_stored > RHYTHM_DAYS * 86_400:
            return
        recorded = alerts(self._store, dataset)
        latest = next((a for a in recorded if a.measure in (STALLED, RESUMED)), None)
        if latest and latest.measure == STALLED:
            if last_stored <= latest.since:
                return
            until = max(last_stored, latest.until + 1)
            alert = Alert(
                latest.since, until, RESUMED, float(until - latest.since), latest.normal, 0
            )
        elif waited >= (chosen or MIN_SILENCE_SECONDS):
            allowed, pause = self._silence_allowed(dataset, last_stored)
            if waited < allowed:
                return
            until = max(now, latest.until + 1 if latest else 0)
            alert = Alert(last_stored, until, STALLED, float(now - last_stored), pause, 0)
        else:
            return
        _save_unless_changed(self._store, dataset, recorded, [alert._replace(raised_at=now)])

    def _check_new_themes(self, dataset: str, version: int) -> None:
        last, searched = self._searched.get(dataset, (0, 0))
        if version != searched and time.time() >= last + NEW_THEME_SECONDS:
            self._searched[dataset], recorded = (time.time(), version), alerts(self._store, dataset)
            found = new_theme_alerts(FreshReader(self._store), dataset, recorded, int(time.time()))
            if found and not _save_unless_changed(self._store, dataset, recorded, found):
                del self._searched[dataset]

    def _silence_allowed(self, dataset: str, last_stored: int) -> tuple[float, float]:
        if self._patience.get(dataset, [0])[0] != last_stored:
            first = datetime.fromtimestamp(last_stored, UTC).date() - timedelta(RHYTHM_DAYS)
            arrivals = live_arrivals(self._store, dataset, first)
            allowed = silence_allowed(arrivals, last_stored, self._settings.stall_seconds)
            self._patience[dataset] = last_stored, allowed, usual_pause(arrivals)
        return self._patience[dataset][1:]

    def _start_sending(self) -> None:
        if not self._settings.recipients:
            return
        since = int(time.time()) - RETRY_FOR_SECONDS
        datasets = datasets_alerted_since(self._store, since)
        datasets = [each for each in datasets if each in (self._settings.datasets or [each])]
        for recipient in self._settings.recipients if datasets else ():
            if recipient not in self._sending or not self._sending[recipient].is_alive():
                job = partial(self._send, recipient, datasets, since)
                self._sending[recipient] = thread = threading.Thread(
                    target=_logging_failure, args=(job,), daemon=True
                )
                thread.start()

    def _wait_for_sending(self, deadline: float) -> None:
        for thread in self._sending.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _send(self, recipient: Recipient, datasets: Sequence[str], since: int) -> None:
        for dataset in datasets:
            raised = {a.id(dataset): a for a in reversed(alerts(self._store, dataset, since))}
            tried = {
                d.message: d
                for d in deliveries(self._store, dataset, raised)
                if d.recipient == recipient.key
            }
            # A recipient that is new hears of the last hour only.
            owed = {
                key: alert
                for key, alert in raised.items()
                if (
                    tried[key].error
                    if key in tried
                    else alert.raised_at > time.time() - FRESH_SECONDS
                )
            }
            self._deliver(recipient, dataset, owed)

    def _deliver(self, recipient: Recipient, dataset: str, owed: dict[str, Alert]) -> None:
        def compose(due: list[str]) -> Message:
            chosen = [owed[key] for key in due]
            return alerts_message(FreshReader(self._store), dataset, chosen, self._settings)

        # People get one message for all that a check found; a program gets each alert.
        for ids in [[key] for key in owed] if recipient.takes_json else [list(owed)] * bool(owed):
            arrived = [
                owed[key] for key in send_once(self._store, recipient, dataset, ids, compose)
            ]
            first = [alert._replace(notified=True) for alert in arrived if not alert.notified]
            save_alerts(self._store, dataset, first)


def record_alerts(
    reader: Reader,
    dataset: str,
    changed: Collection[date] | None = None,
    finder: AlertFinder | None = None,
) -> bool:
    """Brings the record into line with the posts of the `changed` days, or of all days.

    An alert that was raised on a live feed stays as it was raised. Returns False if another process
    wrote to the record meanwhile, in which case the caller should try again.
    """
    store, extent, finder = reader.store, reader.extent(dataset), finder or AlertFinder()
    days = [day.day for day in extent.days]
    for first, last in _spans(days, days if changed is None else changed):
        recorded = alerts(store, dataset)
        open_to_change = {
            alert
            for alert in recorded
            if not (alert.raised_at or alert.notified)
            and first <= datetime.fromtimestamp(alert.until - 1, extent.zone).date() <= last
        }
        known = [alert for alert in recorded if alert not in open_to_change]
        found = finder.find(reader, dataset, first, last, time.time(), known)
        new, gone = set(found) - open_to_change, open_to_change - set(found)
        if (new or gone) and not _save_unless_changed(store, dataset, recorded, new, gone):
            return False
    return True


def _save_unless_changed(
    store: Store,
    dataset: str,
    recorded: Collection[Alert],
    new: Collection[Alert],
    withdrawn: Collection[Alert] = (),
) -> bool:
    """Writes only if the record is still `recorded`: another process may have found the same."""

    def ids(found: Collection[Alert]) -> set[str]:
        return {alert.id(dataset) for alert in found}

    with claim(store, f"record {dataset}", _CLAIM_SECONDS) as mine:
        if not mine or ids(alerts(store, dataset)) != ids(recorded):
            return False
        # A new alert takes the place of an old one with its key in `alert_log`.
        key = attrgetter("until", "topic", "theme", "measure")
        replaced = set(map(key, new))
        save_alerts(store, dataset, [a for a in withdrawn if key(a) not in replaced], removed=True)
        save_alerts(store, dataset, list(new))
    return True


def _spans(days: Sequence[date], changed: Collection[date]) -> Iterator[tuple[date, date]]:
    """Runs of the days that changed, or whose normal comes from such a day."""
    span: list[date] = []
    reach, changed = date.min, set(changed)
    for day in days:
        if span and (day > reach or (day - span[0]).days >= _DAYS_PER_CHECK):
            yield span[0], span[-1]
            span = []
        if day in changed:
            reach = day + timedelta(BASELINE_DAYS + 1)
        if day <= reach:
            span.append(day)
    if span:
        yield span[0], span[-1]


def _logging_failure(work: Callable[[], None]) -> None:
    """Whatever goes wrong, the watch goes on, and the next check tries again."""
    try:
        work()
    except StoreError as error:
        log.warning("could not check for alerts, or send them: %s", error)
    except Exception:
        log.exception("could not check for alerts, or send them")
