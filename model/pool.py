"""Spreads scoring over the machine's cores, once the input has shown itself to be large."""

import atexit
import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from typing import Generic, NamedTuple, TypeVar

import torch

from moodwire.model.files import SavedModel
from moodwire.model.scorer import Scorer
from moodwire.model.scores import ScoreColumns

T = TypeVar("T")

# A helper takes seconds to start. One process keeps about five busy with reading and storing.
POSTS_BEFORE_HELPERS = 16_000
MAX_HELPERS = 5
# A smaller batch means that the source is slow, and that waiting for a helper would only delay it.
MIN_SHARED_BATCH = 1000
_QUEUED_PER_HELPER = 2

_helpers_scorer: Scorer


class _Job(NamedTuple):
    texts: Sequence[str]
    lang: str | None
    declared: Sequence[str]


class ScoringPool(Generic[T]):
    """Batches come out in the order they went in. This process scores whenever helpers are busy."""

    def __init__(self, scorer: Scorer, helpers: int = 0) -> None:
        self._scorer = scorer
        self._helpers = helpers
        self._executor: ProcessPoolExecutor | None = None
        self._started: list[Future[None]] = []
        self._queue: deque[tuple[T, _Job, Future[ScoreColumns]]] = deque()
        self._seen = 0

    def put(
        self, tag: T, texts: Sequence[str], lang: str | None = None, declared: Sequence[str] = ()
    ) -> None:
        job = _Job(texts, lang, declared)
        future = self._hand_over(job) if len(texts) >= MIN_SHARED_BATCH else None
        if future is None:
            future = Future()
            future.set_result(self._scorer.score_columns(*job))
        self._queue.append((tag, job, future))

    def finished(self, *, wait: bool = False) -> Iterator[tuple[T, ScoreColumns]]:
        """The batches that are ready; with `wait`, all of them."""
        most = 0 if wait else 2 * _QUEUED_PER_HELPER * self._helpers
        while self._queue and (len(self._queue) > most or self._queue[0][2].done()):
            tag, job, future = self._queue.popleft()
            try:
                scores = future.result()
            except BrokenProcessPool:
                scores = self._scorer.score_columns(*job)
            yield tag, scores

    def close(self) -> None:
        if self._executor:
            # One that is still starting would hold up the end of a short run.
            for process in self._executor._processes.values():
                process.terminate()
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def _hand_over(self, job: _Job) -> Future[ScoreColumns] | None:
        self._seen += len(job.texts)
        if not self._helpers or self._seen < POSTS_BEFORE_HELPERS:
            return None
        if self._executor is None:
            self._executor = ProcessPoolExecutor(
                self._helpers, get_context("spawn"), _start_helper, (self._scorer.models,)
            )
            self._started = [self._executor.submit(_nothing) for _ in range(self._helpers)]
        ready = sum(future.done() for future in self._started)
        if sum(not future.done() for *_, future in self._queue) >= _QUEUED_PER_HELPER * ready:
            return None
        try:
            return self._executor.submit(_score, job)
        except BrokenProcessPool:
            return None


def tune_process(scorer: Scorer) -> bool:
    """For commands, not libraries. Returns whether scoring is now on a single thread."""
    gc.freeze()  # PyTorch's many objects would be walked at every full collection.
    atexit.register(gc.unfreeze)  # Native libraries report frozen objects as leaks.
    if scorer.device.type != "cpu" or any(m.network == "bert" for m in scorer.models.values()):
        return False
    torch.set_num_threads(1)
    return True


def spare_cores(scorer: Scorer) -> int:
    """Tunes this process, and returns how many helpers it should use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(MAX_HELPERS, (cores or 1) - 1) if tune_process(scorer) else 0


def _start_helper(models: dict[str, SavedModel]) -> None:
    global _helpers_scorer
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _helpers_scorer = Scorer(device="cpu")
    _helpers_scorer.models = models
    tune_process(_helpers_scorer)


def _exit_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def _nothing() -> None:
    """Its return shows that a helper is up."""


def _score(job: _Job) -> ScoreColumns:
    return _helpers_scorer.score_columns(*job)
