"""The baseline: the plain scorer in a Faust agent, with one post a message and one insert a batch.

Run with KAFKA STORE TOPIC LANG COUNT DATADIR. It prints the seconds that its batches took.
"""

import os
import sys
import time
from datetime import datetime
from typing import Any

import faust
from clickhouse_driver import Client

from benchmarks.plain_scorer import BATCH_SIZE, PlainScorer


def main(kafka: str, store: str, topic: str, lang: str, count: str, datadir: str) -> None:
    client, table = Client.from_url(store), topic.replace(".", "_")
    client.execute(
        f"CREATE TABLE {table} (id String, created_at DateTime, text String, polarity String, "
        "emotion String, probabilities Array(Float32), emojis Array(String)) "
        "ENGINE = MergeTree ORDER BY created_at"
    )
    client.execute(
        f"CREATE MATERIALIZED VIEW {table}_daily ENGINE = SummingMergeTree "
        "ORDER BY (day, polarity, emotion) AS SELECT toDate(created_at) AS day, polarity, emotion, "
        f"count() AS posts FROM {table} GROUP BY day, polarity, emotion"
    )
    scorer = PlainScorer(lang)
    scorer.score(["loads jieba's dictionary 的"])
    app = faust.App(
        table,
        broker=f"kafka://{kafka}",
        datadir=datadir,
        topic_disable_leader=True,
        web_enabled=False,
    )

    @app.agent(app.topic(topic))
    async def score(stream: Any) -> None:
        stored, started = 0, 0.0
        async for posts in stream.take(BATCH_SIZE, within=0.25):
            started = started or time.perf_counter()
            rows = [
                (
                    post["id"],
                    datetime.fromisoformat(post["created_at"]),
                    post["text"],
                    score["polarity"],
                    score["emotion"],
                    [*score["polarities"].values(), *score["emotions"].values()],
                    score["emojis"],
                )
                for post, score in zip(posts, scorer.score([p["text"] for p in posts]), strict=True)
            ]
            stored += client.execute(f"INSERT INTO {table} VALUES", rows)
            if stored >= int(count):
                print(time.perf_counter() - started, flush=True)
                os._exit(0)

    worker = faust.Worker(app, loglevel="critical", redirect_stdouts=False, quiet=True)
    worker.spinner = None
    worker.execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
