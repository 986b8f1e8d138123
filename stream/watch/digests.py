"""When a digest is due, and sending it once."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple, get_args

from moodwire.analysis.themes.finding import find_themes
from moodwire.model.errors import ModelError
from moodwire.store import Store
from moodwire.store.datasets import dataset_zone
from moodwire.store.errors import StoreError
from moodwire.store.queries.deliveries import deliveries
from moodwire.store.queries.reader import FreshReader
from moodwire.store.queries.selection import Selection
from moodwire.store.zones import zone_named
from moodwire.stream.alerts import record_alerts
from moodwire.stream.notify.outbox import send_once
from moodwire.stream.notify.recipients import Message, Recipient
from moodwire.stream.watch.config import Digest, Weekday

CHECK_SECONDS = 2.0
# A digest waits this long for sources that are behind, and then says that they were.
PATIENCE_SECONDS = 3600.0
_RETRY_SECONDS = 60.0
_CLOSING_SECONDS = 20

log = logging.getLogger(__name__)


class Period(NamedTuple):
    """Days of one dataset. Both ends are included."""

    dataset: str
    first: date
    last: date

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    @property
    def before(self) -> "Period":
        """As many days, up to the day before `first`."""
        length = timedelta(len(self.days))
        return Period(self.dataset, self.first - length, self.last - length)

    @property
    def id(self) -> str:
        return f"digest {self.dataset} {self.first} {self.last}"


# Writes a period's report, and returns its message. The flag says whether all its posts are in.
Compose = Callable[[Period, bool], Message]


def latest_due(dataset: str, digest: Digest, now: datetime) -> Period:
    """The latest period whose digest is due. `now` is on the dataset's clock."""
    day = now.date() - timedelta(now.time() < digest.at)
    length = 1 if digest.every == "day" else 7
    day -= timedelta((day.weekday() - get_args(Weekday).index(digest.on)) % length)
    return Period(dataset, day - timedelta(length), day - timedelta(1))


@dataclass
class Subscription:
    dataset: str
    digest: Digest
    recipients: Sequence[Recipient]
    # What follows is the state of the latest period.
    period: Period | None = None
    due_since: float = 0
    next_try: float = 0
    message: Message | None = None
    zone: tzinfo | None = None


class DigestSender:
    """Starts at once, in a thread. `safe_until` gives the time up to which all posts are stored."""

    def __init__(
        self,
        store: Store,
        subscriptions: Sequence[Subscription],
        compose: Compose,
        safe_until: Callable[[], float],
    ) -> None:
        self._store, self._subscriptions = store, subscriptions
        self._compose, self._safe_until = compose, safe_until
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        while not self._closing.wait(CHECK_SECONDS):
            for each in self._subscriptions:
                try:
                    if time.monotonic() >= each.next_try and not self._closing.is_set():
                        self._attend(each)
                except Exception as error:
                    each.next_try = time.monotonic() + _RETRY_SECONDS
                    is_bug = not isinstance(error, StoreError | OSError)
                    log.warning("no digest of %r yet: %s", each.dataset, error, exc_info=is_bug)

    def _attend(self, each: Subscription) -> None:
        if not each.zone:
            if not (zone := dataset_zone(self._store, each.dataset)):
                return
            each.zone = zone_named(zone)
        period = latest_due(each.dataset, each.digest, datetime.now(each.zone))
        if period != each.period:
            each.period, each.due_since, each.message = period, time.monotonic(), None
        due_at = datetime.combine(period.last + timedelta(1), each.digest.at, each.zone)
        complete = self._safe_until() >= due_at.timestamp()
        if not complete and time.monotonic() < each.due_since + PATIENCE_SECONDS:
            return
        each.next_try = time.monotonic() + _RETRY_SECONDS
        earlier = deliveries(self._store, each.dataset, [period.id])
        reached = {delivery.recipient for delivery in earlier if not delivery.error}
        owed = [recipient for recipient in each.recipients if recipient.key not in reached]
        if not owed or not FreshReader(self._store).days(Selection(each.dataset, last=period.last)):
            return  # All have it, or the dataset's first post came after the period.
        if not each.message:
            if each.digest.find_themes:
                with suppress(ModelError):  # There are too few posts as yet.
                    find_themes(self._store, each.dataset)
            # Posts that have only just come may not have been checked for alerts yet.
            if not record_alerts(FreshReader(self._store), each.dataset, period.days):
                each.next_try = 0
                return
            each.message = self._compose(period, complete)
        message = each.message
        for recipient in owed:
            if send_once(self._store, recipient, each.dataset, [period.id], lambda _: message):
                log.info("Sent %s the digest of %r up to %s.", recipient.name, *period[::2])
