"""What is fixed about a dataset: its time zone, the order of its models, and its horizon."""

from collections.abc import Iterable
from datetime import date

from xxhash import xxh3_64_hexdigest

from moodwire.store.errors import QueryError
from moodwire.store.sql import literal
from moodwire.store.store import Store


def dataset_zone(store: Store, dataset: str) -> str | None:
    zones = store.column(f"SELECT timezone FROM dataset_rows WHERE dataset = {literal(dataset)}")
    return zones[0] if zones else None


def claim_zone(store: Store, dataset: str, proposed: str) -> str:
    """The dataset's zone: `proposed`, unless another writer was first.

    Creating a view is ClickHouse's one atomic test-and-set, so racing writers agree through one.
    """
    claim = f"zone_claim_{xxh3_64_hexdigest(dataset.encode())}"
    while (zone := dataset_zone(store, dataset)) is None:
        store.engine.execute(
            f"CREATE VIEW IF NOT EXISTS {claim} AS SELECT {literal(proposed)} AS zone"
        )
        try:
            (claimed,) = store.column(f"SELECT zone FROM {claim}")
        except QueryError:
            if dataset_zone(store, dataset) is None:
                raise
            continue  # The winner has finished, and dropped the view.
        # This view may be a second one, made after the winner dropped the first.
        if dataset_zone(store, dataset) is None:
            store.engine.execute(
                f"INSERT INTO dataset_rows SELECT {literal(dataset)}, {literal(claimed)}"
            )
        store.engine.execute(f"DROP TABLE IF EXISTS {claim}")
    return zone


def generation(
    store: Store, dataset: str, model_names: Iterable[str], *, renew: bool = False
) -> int:
    """The rank of these models' scores. New models, or `renew`, outrank all before."""
    models = " ".join(sorted(filter(None, model_names)))
    ((own, highest),) = store.rows(
        f"SELECT maxIf(generation, models = {literal(models)}), max(generation) "
        f"FROM generations WHERE dataset = {literal(dataset)}"
    )
    if own and not renew:
        return int(own)
    values = f"{literal(dataset)}, {literal(models)}, toUInt16({highest + 1})"
    store.engine.execute(f"INSERT INTO generations SELECT {values}")
    return int(highest) + 1


def horizon(store: Store, dataset: str) -> date:
    """The first day that still has its posts. The aggregates of earlier days are final."""
    days = store.column(f"SELECT day FROM horizons WHERE dataset = {literal(dataset)}")
    return max(days, default=date.min)
