"""Moves items from a source to a sink: the pipeline, or Kafka."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from moodwire.store.writer import Reject
from moodwire.stream.batching import micro_batches
from moodwire.stream.post import Deletion, Item

MIN_FLUSH_SECONDS = 0.5


class Sink(Protocol):
    def send(self, batch: Sequence[Item]) -> None: ...

    def flush(self) -> None:
        """Returns once all that was sent is safe: queryable, or acknowledged by Kafka."""

    def close(self) -> None: ...


class FlushTimer:
    """Flushes often enough for a live chart, and never for more than a tenth of the time."""

    def __init__(self) -> None:
        self._due_at = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at

    def flush(self, sink: Sink) -> None:
        started = time.monotonic()
        sink.flush()
        ended = time.monotonic()
        self._due_at = ended + max(MIN_FLUSH_SECONDS, 9 * (ended - started))


@dataclass
class Summary:
    posts: int = 0
    deletions: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    # The first reject of each reason, to show in a message.
    examples: dict[str, Reject] = field(default_factory=dict)

    def add(self, batch: Sequence[Item]) -> None:
        for item in batch:
            if isinstance(item, Reject):
                self.rejected[item.reason] += 1
                self.examples.setdefault(item.reason, item)
            elif isinstance(item, Deletion):
                self.deletions += 1
            else:
                self.posts += 1


def deliver(
    items: Iterable[Item], sink: Sink, on_flush: Callable[[Summary], None] = lambda summary: None
) -> Summary:
    """`on_flush` hears how much is safe so far."""
    summary, timer, unflushed = Summary(), FlushTimer(), False
    for batch in micro_batches(items):
        if batch:
            sink.send(batch)
            summary.add(batch)
            unflushed = True
        if unflushed and timer.due:
            timer.flush(sink)
            on_flush(summary)
            unflushed = False
    sink.flush()
    on_flush(summary)
    return summary
