"""The time that each page of the dashboard takes, with nothing remembered.

The pages themselves run, so this cannot drift from what they ask. A page draws its charts first,
and does the slow rest behind a spinner; each spinner is timed whole, Python included. Nothing is
written to the store. For one of your own:

    python -m benchmarks.pages STORE DATASET
"""

import logging
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any
from unittest.mock import patch

import click
from streamlit.testing.v1 import AppTest

from benchmarks.harness import Bench, Row, moodwire
from moodwire.dashboard.views import PAGES
from moodwire.store import Store
from moodwire.store.queries import annotations
from moodwire.store.queries.annotations import topics
from moodwire.store.queries.reader import ANSWERS

_KEYWORDS = "(口罩 OR 武汉 OR mask*) NOT 广告"
_VISITS = {page.path: (page.path, {}) for page in PAGES} | {
    "evolution on a new topic": ("evolution", {"topic": "new"}),
    "a new search": ("posts", {"q": _KEYWORDS}),
}
_CHARTS = "queries for the charts"

# It warns at each visit that no browser is attached.
logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True


class Stopwatch:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._clock, self._spinning = clock, False
        self._lock, self._running, self._started = Lock(), 0, 0.0

    def query(self, ask: Callable[..., Any], *arguments: Any) -> Any:
        """Queries that run side by side are timed together."""
        with self._lock:
            if not self._running:
                self._started = self._clock()
            self._running += 1
        result = ask(*arguments)
        with self._lock:
            self._running -= 1
            if not self._running and not self._spinning:
                self.seconds[_CHARTS] += self._clock() - self._started
        return result

    @contextmanager
    def spinner(self, text: str) -> Iterator[None]:
        started, self._spinning = self._clock(), True
        yield
        self.seconds[f"then {text.lower().rstrip('…')}"] += self._clock() - started
        self._spinning = False


def run(bench: Bench) -> Iterator[Row]:
    location, size = bench.scratch / "pages", bench.sizes[1]
    moodwire("replay", bench.dump("zh", size), "--dataset", "pages", "--store", location)
    yield from time_pages(str(location), "pages", bench.repeats)


def time_pages(
    location: str, dataset: str, repeats: int, only: tuple[str, ...] = (), cpu: bool = False
) -> Iterator[Row]:
    clock, unit = (time.process_time, "CPU-ms") if cpu else (time.perf_counter, "ms")
    with Store(location) as store:
        for name in only or _VISITS:
            path, address = _VISITS[name]
            address = {"dataset": dataset, **address}
            times = [_visit(store, path, address, clock) for _ in range(repeats)]
            for part in times[0]:
                yield Row(f"{name}: {part}", unit, [1000 * each[part] for each in times])


def _visit(
    store: Store, path: str, address: dict[str, str], clock: Callable[[], float]
) -> dict[str, float]:
    ANSWERS.clear()
    watch = Stopwatch(clock)
    app = AppTest.from_function(_script, args=(store, path), default_timeout=3600)
    app.query_params.update(address)
    with (
        patch.object(store, "rows", partial(watch.query, store.rows)),
        patch.object(store, "table", partial(watch.query, store.table)),
        patch("streamlit.spinner", watch.spinner),
        patch.object(annotations, "topics", lambda store: topics(store) | {"new": _KEYWORDS}),
    ):
        app.run()
    failures = [each.value for each in app.exception]
    failures += [each.proto.body for each in app.get("html") if "mw-error" in each.proto.body]
    if failures:
        raise SystemExit(f"the page {path} failed: {failures}")
    return watch.seconds


def _script(store, path):  # Streamlit runs this function's text on its own.
    import streamlit as st

    from moodwire.dashboard import shell
    from moodwire.dashboard.views import PAGES

    shell.show(store, next(page for page in PAGES if page.path == path), st.sidebar)


@click.command()
@click.argument("location", metavar="STORE")
@click.argument("dataset")
@click.option("--repeats", default=3, show_default=True)
@click.option("--only", multiple=True, type=click.Choice(list(_VISITS)))
@click.option("--cpu", is_flag=True, help="Count CPU time, which includes an embedded store's.")
def main(location: str, dataset: str, repeats: int, only: tuple[str, ...], cpu: bool) -> None:
    for row in time_pages(location, dataset, repeats, only, cpu):
        print(row, flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(Row("memory at most", "GiB", [peak / 2 ** (30 if sys.platform == "darwin" else 20)]))


if __name__ == "__main__":
    main()
