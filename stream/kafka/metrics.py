"""A worker's Prometheus metrics and its health."""

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from kafka import TopicPartition
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from moodwire.stream.kafka.broker import Backlog


class Metrics:
    """A worker is stuck once, for `stuck_seconds`, it has neither acked nor been caught up."""

    def __init__(self, stuck_seconds: float) -> None:
        self._stuck_seconds = stuck_seconds
        self._progress_at = time.monotonic()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        common: dict[str, Any] = {"namespace": "moodwire", "registry": self.registry}
        self._posts = Counter("posts", "Posts and deletions written, repeats included", **common)
        self._messages = Counter("messages", "Kafka messages processed", **common)
        self._rejects = Counter("rejects", "Lines refused", ["reason"], **common)
        self.retries = Counter("retries", "Writes repeated after an outage", **common)
        self._batch = Histogram(
            "batch_posts", "Posts in a batch", buckets=[4**n for n in range(8)], **common
        )
        self._stages = Histogram("stage_seconds", "Time in each stage", ["stage"], **common)
        self._lag = Gauge(
            "lag_messages",
            "Messages not yet acked, in this worker's partitions",
            ["topic", "partition"],
            **common,
        )
        stalled = Gauge("stalled_seconds", "Time since it last acked or was caught up", **common)
        stalled.set_function(lambda: self.stalled_seconds)

    @property
    def stalled_seconds(self) -> float:
        return time.monotonic() - self._progress_at

    @property
    def stuck(self) -> bool:
        return self.stalled_seconds > self._stuck_seconds

    def note_progress(self) -> None:
        self._progress_at = time.monotonic()

    def stage(self, name: str) -> AbstractContextManager[Any]:
        return self._stages.labels(name).time()

    def count_block(self, messages: int, posts: int, reasons: Iterable[str]) -> None:
        self._messages.inc(messages)
        self._posts.inc(posts)
        if posts:
            self._batch.observe(posts)
        for reason in reasons:
            self._rejects.labels(reason).inc()

    def set_lag(self, backlogs: Mapping[TopicPartition, Backlog]) -> None:
        self._lag.clear()
        for (topic, partition), backlog in backlogs.items():
            self._lag.labels(topic, partition).set(backlog.waiting)
