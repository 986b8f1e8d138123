"""The commands as users run them, each in its own process."""

import csv
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import MOODWIRE, Bench, Row, cores, moodwire, timed
from benchmarks.scoring import plain_rates
from moodwire.model import Scorer


def run(bench: Bench) -> Iterator[Row]:
    store = bench.scratch / "commands-store"

    def score(kind: str, size: int) -> None:
        moodwire("score", bench.dump(kind, size), "--device", "cpu")

    def replay(kind: str, size: int) -> None:
        shutil.rmtree(store, ignore_errors=True)
        moodwire("replay", bench.dump(kind, size), "--store", store, "--device", "cpu")

    for kind in ("zh", "en"):
        plain = plain_rates(bench, kind)
        for size in (1, *bench.sizes):
            bench.dump(kind, size)
        score(kind, 1)  # Compiles the recurrence if this is its first use.
        with cores(1):
            waits = [_until_first_score(bench.dump(kind, 1)) for _ in range(bench.repeats)]
        yield Row(f"`score`, {kind}, until its first line", "s", waits)
        for command in (score, replay):
            with cores(1):
                start_up = bench.seconds(partial(command, kind, 1))
            name = f"`{command.__name__}`, {kind}"
            yield Row(f"{name}, one post", "s", start_up)
            for size, count in ((bench.sizes[0], 1), (bench.sizes[1], 1), (bench.sizes[1], 2)):
                with cores(count):
                    seconds = bench.seconds(partial(command, kind, size))
                rates = [size / max(each - min(start_up), 1e-3) for each in seconds]
                label = f"{name}, {size:,} posts, {count} core{'s' * (count > 1)}, start-up aside"
                if count == 1:
                    one_core = rates
                    yield Row(label, "posts/s", rates, "plain scorer", plain)
                else:
                    yield Row(label, "posts/s", rates, "one core", one_core)

    labels = bench.scratch / "labels.csv"
    texts = [post["text"] for post in bench.posts("en", 2000)]
    with labels.open("w", newline="", encoding="utf-8") as file:
        polarities = (score["polarity"] for score in Scorer().score(texts))
        csv.writer(file).writerows([("text", "polarity"), *zip(texts, polarities, strict=True)])
    report = bench.scratch / "report.html"
    for name, arguments in {
        "`--help`": ["--help"],
        "`query`": ["query", "SELECT * FROM daily_emotions", "--store", store],
        "`explain`": ["explain", "You are the best, thank you 😭"],
        f"`report`, {bench.sizes[1]:,} posts": [
            "report",
            "--dataset",
            "default",
            "--out",
            report,
            "--store",
            store,
        ],
        "`train`, 2,000 posts": ["train", labels, "--out", bench.scratch / "model"],
    }.items():
        yield Row(name, "s", bench.seconds(partial(moodwire, *arguments)))


def _until_first_score(dump: Path) -> float:
    with subprocess.Popen([*MOODWIRE, "score", dump], stdout=subprocess.PIPE) as process:
        return timed(process.stdout.readline)
