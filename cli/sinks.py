"""Where `replay` and `listen` send their posts, and what they say of it afterwards."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from moodwire.store import Store
from moodwire.store.datasets import dataset_zone
from moodwire.store.errors import StoreError
from moodwire.store.sql import literal
from moodwire.store.zones import same_days
from moodwire.stream.delivery import Sink, Summary
from moodwire.stream.post import describe

_DATASETS_SHOWN = 10


class Destination(NamedTuple):
    sink: Sink
    name: str
    dataset: str
    # None for Kafka.
    store: Store | None


@contextmanager
def destination(
    kafka: str | None,
    location: str | None,
    dataset: str,
    zone: str | None,
    model: Path | None,
    device: str,
    input_bytes: int | None = None,
) -> Iterator[Destination]:
    if kafka:
        if model:
            raise click.UsageError(
                "with Kafka the worker scores: give --model to `moodwire worker`"
            )
        from moodwire.stream.kafka.producer import KafkaSink

        with closing(KafkaSink(kafka, dataset)) as producer:
            yield Destination(producer, f"Kafka at {kafka}", dataset, None)
        return
    with Store(location) as store:
        fixed = dataset_zone(store, dataset)
        if zone and fixed and not same_days(zone, fixed):
            raise StoreError(
                f"dataset {dataset!r} counts its days in {fixed}, fixed at its first write, not in "
                f"{zone}; leave out --timezone, or choose another --dataset"
            )
        from moodwire.model.helpers import Helpers
        from moodwire.model.tuning import command_scorer

        with closing(Helpers(model, device, input_bytes)) as helpers:
            scorer = command_scorer(model, device)

            from moodwire.stream.pipeline import Pipeline

            with closing(Pipeline(store, scorer, dataset, helpers)) as pipeline:
                yield Destination(pipeline, store.name, dataset, store)


def summary_lines(summary: Summary, target: Destination) -> Iterator[str]:
    rejected = summary.rejected.total()
    kept = "stored" if target.store else f"sent to {target.name}"
    deletions = f" Deletions: {summary.deletions:,}." if summary.deletions else ""
    yield (
        f"Posts: {summary.posts + rejected:,} read, {summary.posts:,} {kept}, "
        f"{rejected:,} rejected.{deletions}"
    )
    for reason, count in summary.rejected.most_common():
        first = summary.examples[reason]
        yield f"  {count:,} {reason}; the first is {first.source}, {describe(first)}"
    if rejected:
        where = 'query "SELECT * FROM rejects"' if target.store else "dead-letters"
        yield f"To see the rejected rows: moodwire {where}"
    if target.store:
        for name in sorted({name or target.dataset for name in summary.datasets})[:_DATASETS_SHOWN]:
            (total,) = target.store.column(
                f"SELECT sum(posts) FROM daily_emotions WHERE dataset = {literal(name)}"
            )
            zone = dataset_zone(target.store, name)
            yield f"Dataset {name!r} now holds {total:,} distinct posts; its days are in {zone}."
