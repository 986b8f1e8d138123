"""Moves items from a source to a sink: the pipeline, or Kafka."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from moodwire.store.reject import Reject
from moodwire.stream.batching import BATCH_SIZE, micro_batches
from moodwire.stream.errors import StreamError
from moodwire.stream.post import Item, Post

MIN_FLUSH_SECONDS = 0.5


class Sink(Protocol):
    def send(self, batch: Sequence[Item]) -> None: ...

    def flush(self) -> None:
        """Returns once all that was sent is safe: queryable, or acknowledged by Kafka."""

    def close(self) -> None: ...


class FlushTimer:
    """Flushes often enough for a live chart, without holding up a backlog."""

    def __init__(self) -> None:
        self._ended_at = self._took = 0.0

    def due(self, *, backlog: bool) -> bool:
        """Flushing may take a twentieth of the time while posts are waiting, and else a third."""
        pause = max(MIN_FLUSH_SECONDS, (19 if backlog else 2) * self._took)
        return time.monotonic() >= self._ended_at + pause

    def flush(self, sink: Sink) -> None:
        started = time.monotonic()
        sink.flush()
        self._ended_at = time.monotonic()
        self._took = self._ended_at - started


@dataclass
class Summary:
    posts: int = 0
    deletions: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    # The first reject of each reason, to show in a message.
    examples: dict[str, Reject] = field(default_factory=dict)
    # As the posts name them, so the sink's own is an empty string.
    datasets: set[str] = field(default_factory=set)

    @property
    def items(self) -> int:
        return self.posts + self.deletions + self.rejected.total()

    def add(self, batch: Sequence[Item]) -> None:
        datasets = [item.dataset for item in batch if isinstance(item, Post)]
        self.posts += len(datasets)
        self.datasets.update(datasets)
        if len(datasets) == len(batch):
            return
        for item in batch:
            if isinstance(item, Reject):
                self.rejected[item.reason] += 1
                self.examples.setdefault(item.reason, item)
            elif not isinstance(item, Post):
                self.deletions += 1


def deliver(
    items: Iterable[Item], sink: Sink, on_flush: Callable[[Summary], None] = lambda summary: None
) -> Summary:
    """`on_flush` hears how much is safe so far. If the source fails, all it gave is made safe."""
    failures: list[StreamError] = []

    def batches() -> Iterator[list[Item]]:
        try:
            yield from micro_batches(items)
        except StreamError as error:
            failures.append(error)

    summary, timer, unflushed = Summary(), FlushTimer(), False
    for batch in batches():
        if batch:
            sink.send(batch)
            summary.add(batch)
            unflushed = True
        if unflushed and timer.due(backlog=len(batch) == BATCH_SIZE):
            timer.flush(sink)
            on_flush(summary)
            unflushed = False
    sink.flush()
    on_flush(summary)
    if failures:
        raise failures[0]
    return summary
