"""The time that each page of the dashboard spends in queries, with nothing remembered.

The pages themselves run, so this cannot drift from what they ask. For a store of your own:

    python -m benchmarks.pages STORE DATASET
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
from streamlit.testing.v1 import AppTest

from benchmarks.harness import Bench, Row, moodwire
from moodwire.dashboard.views import PAGES
from moodwire.store import Store
from moodwire.store.queries.reader import ANSWERS

_KEYWORDS = "(口罩 OR 武汉 OR mask*) NOT 广告"

# It warns at each visit that no browser is attached.
logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True


class TimedStore(Store):
    seconds: Counter[str]

    def rows(self, sql: str) -> list[Any]:
        started = time.perf_counter()
        result = super().rows(sql)
        self.seconds["posts" if "post_rows" in sql else "aggregates"] += (
            time.perf_counter() - started
        )
        return result


def run(bench: Bench) -> Iterator[Row]:
    location, size = bench.scratch / "pages", bench.sizes[1]
    moodwire("replay", bench.dump("zh", size), "--dataset", "pages", "--store", location)
    yield from time_pages(str(location), "pages", bench.repeats)


def time_pages(location: str, dataset: str, repeats: int) -> Iterator[Row]:
    visits = [(page.path, page.path, {}) for page in PAGES]
    visits.append(("a new keyword search", "posts", {"q": _KEYWORDS}))
    TimedStore.seconds = Counter()
    with TimedStore(location) as store:
        for name, path, address in visits:
            times = [_visit(store, path, {"dataset": dataset, **address}) for _ in range(repeats)]
            for source in ("aggregates", "posts"):
                yield Row(f"{name}: queries on {source}", "ms", [1000 * t[source] for t in times])


def _visit(store: TimedStore, path: str, address: dict[str, str]) -> Counter[str]:
    ANSWERS.clear()
    store.seconds = Counter()
    app = AppTest.from_function(_script, args=(store, path), default_timeout=3600)
    app.query_params.update(address)
    app.run()
    failures = [each.value for each in app.exception]
    failures += [each.proto.body for each in app.get("html") if "mw-error" in each.proto.body]
    if failures:
        raise SystemExit(f"the page {path} failed: {failures}")
    return store.seconds


def _script(store, path):  # Streamlit runs this function's text on its own.
    import streamlit as st

    from moodwire.dashboard import shell
    from moodwire.dashboard.views import PAGES

    shell.show(store, next(page for page in PAGES if page.path == path), st.sidebar)


@click.command()
@click.argument("location", metavar="STORE")
@click.argument("dataset")
@click.option("--repeats", default=3, show_default=True)
def main(location: str, dataset: str, repeats: int) -> None:
    for row in time_pages(location, dataset, repeats):
        print(row, flush=True)


if __name__ == "__main__":
    main()
