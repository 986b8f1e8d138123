"""Processes that score beside this one. They can start before this one has loaded PyTorch."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from moodwire.model.files import find_models
from moodwire.model.scores import ScoreColumns

if TYPE_CHECKING:
    from moodwire.model.scorer import Scorer

# One process keeps about five busy with reading and storing.
MAX_HELPERS = 5
# A helper takes seconds to start, so it is only worth it for an input of one of these sizes.
LARGE_POSTS = 16_000
LARGE_BYTES = 2_000_000
_QUEUED_PER_HELPER = 2

_helpers_scorer: Scorer


class Job(NamedTuple):
    """The arguments of `Scorer.score_columns`."""

    texts: Sequence[str]
    lang: str | None
    declared: Sequence[str]


class Helpers:
    """One for each spare core. On a GPU, one tokenises while another's batch is on the card."""

    def __init__(self, model: Path | None, device: str, input_bytes: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._count = 0 if _has_bert(model) else min(MAX_HELPERS, (cores or 1) - 1)
        self._settings = (model, device)
        self._executor: ProcessPoolExecutor | None = None
        self._started: list[Future[None]] = []
        self._under_way: list[Future[ScoreColumns]] = []
        self._offered = 0
        if (input_bytes or 0) >= LARGE_BYTES:
            self._start()

    @property
    def capacity(self) -> int:
        """The most jobs that they hold at once."""
        return _QUEUED_PER_HELPER * sum(future.done() for future in self._started)

    def offer(self, job: Job) -> Future[ScoreColumns] | None:
        """None if they are all busy, or not yet up."""
        self._offered += len(job.texts)
        if self._offered >= LARGE_POSTS:
            self._start()
        self._under_way = [future for future in self._under_way if not future.done()]
        if not self._executor or len(self._under_way) >= self.capacity:
            return None
        try:
            self._under_way.append(self._executor.submit(_score, job))
        except BrokenProcessPool:
            return None
        return self._under_way[-1]

    def close(self) -> None:
        if self._executor:
            # One that is still starting would hold up the end of a short run.
            for process in self._executor._processes.values():
                process.terminate()
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def _start(self) -> None:
        if self._count and not self._started:
            context = get_context("spawn")
            self._executor = ProcessPoolExecutor(self._count, context, _set_up, self._settings)
            self._started = [self._executor.submit(_nothing) for _ in range(self._count)]


def command_scorer(model: Path | None, device: str) -> Scorer:
    """A scorer for a process of our own, which may change settings that a library must not."""
    # Importing PyTorch and scoring make many objects and few cycles.
    gc.set_threshold(200_000)
    import torch

    from moodwire.model.scorer import Scorer

    if not _has_bert(model):
        torch.set_num_threads(1)
    return Scorer(model, device)


def _has_bert(model: Path | None) -> bool:
    """PyTorch spreads BERT over the cores by itself. Its threads only slow the small networks."""
    return any(saved.network == "bert" for saved in find_models(model).values())


def _set_up(model: Path | None, device: str) -> None:
    global _helpers_scorer
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        _helpers_scorer = command_scorer(model, device)
    except Exception:
        os._exit(1)  # The parent meets the same trouble, and reports it.


def _exit_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


def _nothing() -> None:
    """Its return shows that a helper is up."""


def _score(job: Job) -> ScoreColumns:
    return _helpers_scorer.score_columns(*job)
