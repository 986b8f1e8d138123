"""Keeps a worker's lag up to date, by asking the broker and not the worker's own consumer."""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from kafka import TopicPartition

from moodwire.stream.errors import StreamError
from moodwire.stream.kafka.broker import Backlog, Broker
from moodwire.stream.kafka.metrics import Metrics
from moodwire.stream.kafka.settings import Settings

LOOK_SECONDS = 2

log = logging.getLogger(__name__)


class LagWatch:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        # None until the worker has joined its group.
        self.assigned: Collection[tuple[str, int]] | None = None
        self._broker: Broker | None = None
        self._looking = threading.Lock()

    def look(self) -> dict[TopicPartition, Backlog]:
        """The backlog of the whole group."""
        with self._looking:
            # A client remembers the group's coordinator, so a failed one is not used again.
            broker, self._broker = self._broker or Broker(self._settings), None
            try:
                backlogs = broker.backlogs()
            except StreamError:
                broker.close()
                raise
            self._broker = broker
        return backlogs

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._watch, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(LOOK_SECONDS):
            try:
                backlogs = self.look()
            except StreamError as error:
                log.warning("waiting for Kafka", extra={"cause": str(error)})
                continue
            if self.assigned is not None:
                own = {p: backlog for p, backlog in backlogs.items() if p in self.assigned}
                self._metrics.set_lag(own)
                if not any(backlog.waiting for backlog in own.values()):
                    self._metrics.note_progress()
