"""From Kafka to queryable aggregates, with one worker, on servers that deploy/services starts."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import orjson

from benchmarks.harness import MOODWIRE, Bench, Row
from benchmarks.scoring import BASELINE_POSTS
from moodwire.store import Store
from moodwire.stream import wire
from moodwire.stream.delivery import deliver
from moodwire.stream.kafka.producer import KafkaSink
from moodwire.stream.kafka.publisher import Publisher
from moodwire.stream.kafka.settings import Settings
from moodwire.stream.post import Item

ROOT = Path(__file__).parents[1]
LIVE_SECONDS = 20
NOON = datetime(2020, 1, 20, 12, tzinfo=UTC)
_runs = count()


def run(bench: Bench) -> Iterator[Row]:
    with _services(bench.scratch / "services") as (kafka, server):
        for kind in ("zh", "en"):
            # Only the large input: on a small one, joining the group is most of the time.
            lines = list(map(orjson.dumps, bench.posts(kind, bench.sizes[1])))
            few = list(map(orjson.dumps, bench.posts(kind, BASELINE_POSTS)))
            plain, single, packed = [], [], []
            for _ in range(bench.repeats):
                plain.append(_plain_rate(kafka, server, few, kind, bench.scratch))
                single.append(_rate(kafka, server, lines, packed=False))
                packed.append(_rate(kafka, server, lines, packed=True))
            for form, rates in (("many posts", packed), ("one post", single)):
                name = f"Kafka to aggregates, {kind}, {len(lines):,} posts, {form} a message"
                yield Row(name, "posts/s", rates, "plain pipeline", plain)
        half_load = median(packed) / 2
        lines = list(map(orjson.dumps, bench.posts("en", int(half_load * LIVE_SECONDS))))
        for stored in (0, 5_000_000):
            yield Row(
                f"arrival to aggregates, p99, {half_load:,.0f} posts/s, on a day of {stored:,}",
                "s",
                [_latency(kafka, server, lines, stored) for _ in range(bench.repeats)],
            )


@contextmanager
def _services(folder: Path) -> Iterator[list[str]]:
    services = [sys.executable, str(ROOT / "deploy" / "services")]
    exports = subprocess.check_output([*services, "start", folder], text=True)
    try:
        yield [line.partition("=")[2] for line in exports.splitlines()]
    finally:
        subprocess.check_call([*services, "stop", folder])


@contextmanager
def _fresh(server: str) -> Iterator[Store]:
    """New topics and a new database, and one scoring thread, for whatever runs inside."""
    name = f"run{next(_runs)}"
    location = f"{server}/{name}"
    variables = {"MOODWIRE_KAFKA_PREFIX": name, "MOODWIRE_STORE": location, "OMP_NUM_THREADS": "1"}
    with patch.dict(os.environ, variables), Store(location) as store:
        yield store


def _publish_singly(kafka: str, lines: list[bytes]) -> str:
    with closing(Publisher(Settings(kafka))) as publisher:
        for line in lines:
            publisher.send(publisher.settings.posts_topic, line)
        publisher.flush()
    return publisher.settings.posts_topic


def _counted(store: Store) -> int:
    return int(store.column("SELECT sum(posts) FROM daily_emotions")[0])


def _plain_rate(kafka: str, server: str, lines: list[bytes], lang: str, scratch: Path) -> float:
    with _fresh(server):
        arguments = [kafka, server, _publish_singly(kafka, lines), lang, str(len(lines))]
        command = [sys.executable, "-m", "benchmarks.plain_pipeline", *arguments, str(scratch)]
        return len(lines) / float(subprocess.check_output(command, cwd=ROOT))


def _rate(kafka: str, server: str, lines: list[bytes], *, packed: bool) -> float:
    """From a full topic, between the worker's joining its group and its having caught up."""
    with _fresh(server) as store:
        if packed:
            with closing(KafkaSink(kafka, "bench")) as sink:
                deliver(wire.decode_lines(lines, ""), sink)
        else:
            _publish_singly(kafka, lines)
        command = [*MOODWIRE, "worker", "--kafka", kafka, "--drain", "--device", "cpu"]
        log = subprocess.check_output(command, stderr=subprocess.STDOUT)
        if _counted(store) != len(lines):
            raise SystemExit(f"the worker counted {_counted(store)} posts of {len(lines)}")
    events = reversed(list(map(orjson.loads, log.splitlines())))
    first = {event["message"]: datetime.fromisoformat(event["time"]) for event in events}
    return len(lines) / (first["caught up"] - first["joined the group"]).total_seconds()


def _latency(kafka: str, server: str, lines: list[bytes], stored: int) -> float:
    """The nth post to arrive counts as visible once the aggregates have grown by n."""
    first, *posts = (wire.decode(line)._replace(created_at=NOON) for line in lines)
    arrivals = np.linspace(0, LIVE_SECONDS, len(posts))

    def arriving() -> Iterator[Item]:
        for post, due in zip(posts, arrivals.tolist(), strict=True):
            if (early := started + due - time.perf_counter()) > 0.005:
                time.sleep(early)
            yield post

    with (
        _fresh(server) as store,
        closing(KafkaSink(kafka, "bench")) as sink,
        _worker(kafka) as alive,
    ):
        if stored:  # To ClickHouse 18.16, numbers(0) has no end.
            _fill_day(store, stored)
        sink.send([first])
        while alive() and not (before := _counted(store)):
            time.sleep(0.1)
        started, times, totals = time.perf_counter(), [0.0], [0]
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(deliver, arriving(), sink)
            while (
                alive() and totals[-1] < len(posts) and not (sending.done() and sending.exception())
            ):
                time.sleep(0.05)
                totals.append(_counted(store) - before)
                times.append(time.perf_counter() - started)
            sending.result()
    visible = np.array(times)[np.searchsorted(totals, np.arange(1, len(posts) + 1))]
    return float(np.percentile(visible - arrivals, 99))


@contextmanager
def _worker(kafka: str) -> Iterator[Callable[[], bool]]:
    def alive() -> bool:
        if worker.poll() is not None:
            raise SystemExit(f"the worker ended: {worker.communicate()[1]}")
        return True

    command = [*MOODWIRE, "worker", "--kafka", kafka, "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as worker:
        try:
            yield alive
        finally:
            worker.terminate()
            worker.communicate()


def _fill_day(store: Store, posts: int) -> None:
    """Rows without text, spread evenly over NOON's day: a refresh reads no text."""
    midnight = int(NOON.timestamp()) - 12 * 3600
    store.engine.execute(
        "INSERT INTO post_rows (dataset, day, slot, hour, hour_of_day, has_time, id_hash, author) "
        f"SELECT 'bench', toDate('{NOON.date()}'), toDateTime({midnight} + number % 96 * 900), "
        f"toDateTime({midnight} + intDiv(number % 96, 4) * 3600), intDiv(number % 96, 4), 1, "
        f"intHash64(number), toString(number) FROM numbers({posts})"
    )
