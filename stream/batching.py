"""Micro-batches, closed by size or by time."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

BATCH_SIZE = 4096
BATCH_SECONDS = 0.25


def micro_batches(
    items: Iterable[T], size: int = BATCH_SIZE, seconds: float = BATCH_SECONDS
) -> Iterator[list[T]]:
    """Reads `items` in a thread, since it may block. While it is quiet, batches are empty."""
    pending: deque[T] = deque()
    changed = threading.Condition()
    ended: list[BaseException | None] = []
    abandoned = False

    def read() -> None:
        failure = None
        try:
            for item in items:
                pending.append(item)
                if len(pending) >= size or abandoned:
                    with changed:
                        changed.notify()
                        changed.wait_for(lambda: len(pending) < size or abandoned)
                    if abandoned:
                        break
        except BaseException as error:
            failure = error
        with changed:
            ended.append(failure)
            changed.notify()

    threading.Thread(target=read, daemon=True).start()
    try:
        while not ended or pending:
            with changed:
                changed.wait_for(lambda: len(pending) >= size or ended, seconds)
                batch = [pending.popleft() for _ in range(min(size, len(pending)))]
                changed.notify()
            yield batch
    finally:
        with changed:
            abandoned = True
            changed.notify()
    if ended[0]:
        raise ended[0]
