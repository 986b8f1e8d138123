"""Where `replay` and `listen` send their posts."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from moodwire.store import Store
from moodwire.store.datasets import dataset_zone
from moodwire.store.errors import StoreError
from moodwire.store.zones import same_days
from moodwire.stream.delivery import Sink


@contextmanager
def store_sink(
    location: str | None, dataset: str, zone: str | None, model: Path | None, device: str
) -> Iterator[Sink]:
    with Store(location) as store:
        fixed = dataset_zone(store, dataset)
        if zone and fixed and not same_days(zone, fixed):
            raise StoreError(
                f"dataset {dataset!r} counts its days in {fixed}, fixed at its first write, not in "
                f"{zone}; leave out --timezone, or choose another --dataset"
            )
        from moodwire.model import Scorer
        from moodwire.stream.pipeline import Pipeline

        with closing(Pipeline(store, Scorer(model, device), dataset)) as pipeline:
            yield pipeline
