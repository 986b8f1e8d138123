"""Lists datasets, and removes data from them. Nothing here happens unless a user asks."""

import time
from contextlib import closing
from datetime import date, datetime, timedelta

from moodwire.store.aggregates import refresh, slots_where
from moodwire.store.datasets import dataset_zone
from moodwire.store.engines.base import Result
from moodwire.store.errors import StoreError
from moodwire.store.sql import literal
from moodwire.store.store import Store
from moodwire.store.zones import zone_named


def list_datasets(store: Store) -> Result:
    totals = {
        name: rest
        for name, *rest in store.rows(
            "SELECT dataset, sum(posts), min(day), max(day) FROM daily_emotions GROUP BY dataset"
        )
    }
    rejected: dict[str, int] = dict(
        store.rows("SELECT dataset, count() FROM rejects GROUP BY dataset")
    )
    zones: dict[str, str] = dict(store.rows("SELECT dataset, timezone FROM datasets"))
    return Result(
        ["dataset", "timezone", "posts", "first_day", "last_day", "rejected"],
        [
            (name, zones.get(name), *totals.get(name, (0, None, None)), rejected.get(name, 0))
            for name in sorted(zones | rejected)
        ],
    )


def require_dataset(store: Store, dataset: str) -> str:
    """The dataset's zone."""
    if zone := dataset_zone(store, dataset):
        return zone
    names = ", ".join(map(repr, store.column("SELECT dataset FROM datasets ORDER BY dataset")))
    raise StoreError(f"there is no dataset {dataset!r}; this store has {names or 'none'}")


def delete_dataset(store: Store, dataset: str) -> None:
    """Every table with a `dataset` column is partitioned by it."""
    if not store.rows(f"SELECT 1 FROM reject_rows WHERE dataset = {literal(dataset)} LIMIT 1"):
        require_dataset(store, dataset)
    tables = store.column(
        "SELECT name FROM system.tables WHERE database = currentDatabase() "
        "AND engine LIKE '%MergeTree' AND partition_key LIKE '%dataset%'"
    )
    # The dataset's name goes last, so that an interrupted run can be repeated.
    for table in sorted(tables, key=lambda name: name == "dataset_rows"):
        _drop_partitions(store, table, f"dataset = {literal(dataset)}")


def remove_posts(store: Store, dataset: str, *, post_id: str = "", author: str = "") -> int:
    """Removes the posts with this id, or else by this author, and returns how many there were."""
    from moodwire.store.writer import Writer

    require_dataset(store, dataset)
    matching = f"id = {literal(post_id)}" if post_id else f"author = {literal(author)}"
    (count,) = store.column(
        "SELECT count() FROM post_rows FINAL "
        f"WHERE dataset = {literal(dataset)} AND NOT deleted AND {matching}"
    )
    with closing(Writer(store)) as writer:
        if post_id:
            writer.delete_posts(dataset, [post_id])
        else:
            writer.delete_authors(dataset, [author])
        # If this is interrupted, closing tries once more.
        writer.commit()
    return int(count)


def first_kept_day(store: Store, dataset: str, keep_days: int) -> date:
    """Today in the dataset's zone is the first of the days to keep."""
    today = datetime.now(zone_named(require_dataset(store, dataset))).date()
    return today - timedelta(keep_days - 1)


def expire(store: Store, dataset: str, first_day: date) -> None:
    """Drops the posts from before `first_day`, and keeps their aggregates as they are."""
    require_dataset(store, dataset)
    in_dataset = f"dataset = {literal(dataset)}"
    old = f"{in_dataset} AND day < {literal(first_day)}"
    refresh(store, dataset, slots_where(store, old))
    store.engine.execute(f"INSERT INTO horizons SELECT {literal(dataset)}, {literal(first_day)}")
    _drop_partitions(
        store, "post_rows", f"{in_dataset} AND day < {literal(first_day.replace(day=1))}"
    )
    if slots_where(store, old):
        store.engine.execute(f"ALTER TABLE post_rows DELETE WHERE {old}")
        _wait_for_mutations(store)


def _drop_partitions(store: Store, table: str, condition: str) -> None:
    parts = store.column(f"SELECT DISTINCT _part FROM {table} WHERE {condition}")
    for partition in {part.partition("_")[0] for part in parts}:
        store.engine.execute(f"ALTER TABLE {table} DROP PARTITION ID {literal(partition)}")


def _wait_for_mutations(store: Store, seconds: float = 3600) -> None:
    deadline = time.monotonic() + seconds
    running = (
        "SELECT 1 FROM system.mutations "
        "WHERE database = currentDatabase() AND table = 'post_rows' AND NOT is_done"
    )
    while store.rows(running):
        if time.monotonic() > deadline:
            raise StoreError("ClickHouse has not dropped the posts yet; see system.mutations")
        time.sleep(0.2)
