"""Removes posts. A tombstone outranks every copy of its post, even one that arrives later."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from moodwire.store.aggregates import Slot, slot_filters, slots_where
from moodwire.store.rows import DELETED_REV
from moodwire.store.sql import literal, pieces
from moodwire.store.store import Store

_HASHES_PER_STATEMENT = 8000
_AUTHORS_PER_STATEMENT = 50
# A tombstone keeps this much of its author, in `copy_hash`: too little to name one, and enough to
# find the slots to refresh when a deletion is repeated after a crash.
_TRACE = "cityHash64({}) % 1048576"
_KEY = "dataset, day, slot, has_time, id_hash, variant"


def record(store: Store, dataset: str, id_hashes: Collection[int]) -> None:
    hashes = np.fromiter(id_hashes, np.uint64)
    store.engine.insert(
        "deletions", pa.table({"dataset": pa.repeat(dataset, len(hashes)), "id_hash": hashes})
    )


def any_recorded(store: Store, dataset: str) -> bool:
    return bool(store.rows(f"SELECT 1 FROM deletions WHERE dataset = {literal(dataset)} LIMIT 1"))


def bury_ids(store: Store, dataset: str, id_hashes: Collection[int]) -> set[Slot]:
    """Buries the stored posts with these ids, and returns their slots."""
    slots: set[Slot] = set()
    for hashes in pieces(id_hashes, _HASHES_PER_STATEMENT):
        slots |= bury(store, dataset, f"id_hash IN {literal(hashes)}")
    return slots


def bury_authors(store: Store, dataset: str, authors: Collection[str]) -> set[Slot]:
    """Buries the stored posts of these authors, and returns their slots."""
    slots: set[Slot] = set()
    for names in pieces(authors, _AUTHORS_PER_STATEMENT):
        traces = ", ".join(_TRACE.format(literal(name)) for name in names)
        theirs = f"author IN {literal(names)} OR deleted AND copy_hash IN ({traces})"
        slots |= bury(store, dataset, theirs)
    return slots


def note_erasure(store: Store, dataset: str) -> None:
    """Records a hash of no post, so that after a crash the next writer looks for text to erase."""
    record(store, dataset, [0])


def bury_late_arrivals(store: Store, dataset: str, slots: Collection[Slot]) -> None:
    """Buries the posts in these slots whose deletion came before them."""
    for in_slots in slot_filters(dataset, slots):
        deleted = (
            f"SELECT id_hash FROM deletions WHERE dataset = {literal(dataset)} "
            f"AND id_hash IN (SELECT id_hash FROM post_rows WHERE {in_slots} AND NOT deleted)"
        )
        bury_ids(store, dataset, store.column(deleted))


def bury(store: Store, dataset: str, condition: str) -> set[Slot]:
    """Writes a tombstone for each post that matches, and returns the slots to refresh."""
    matching = f"dataset = {literal(dataset)} AND ({condition})"
    slots = slots_where(store, matching)
    for month in sorted({slot.day.year * 100 + slot.day.month for slot in slots}):
        days = literal(
            sorted({s.day.isoformat() for s in slots if s.day.strftime("%Y%m") == str(month)})
        )
        store.engine.execute(
            f"INSERT INTO post_rows ({_KEY}, hour, hour_of_day, rev, deleted, polarity, emotion, "
            "copy_hash) "
            f"SELECT DISTINCT {_KEY}, hour, hour_of_day, toUInt64({DELETED_REV}), "
            f"1 AS gone, '' AS no_polarity, '' AS no_emotion, toUInt64({_TRACE.format('author')}) "
            f"FROM post_rows WHERE day IN {days} AND NOT deleted AND {matching}"
        )
    return slots


def erase_buried(store: Store, dataset: str) -> None:
    """Rewrites the files that still hold a buried post's text, which merges might never do."""
    in_dataset = f"dataset = {literal(dataset)}"
    tombstones = f"SELECT id_hash, variant FROM post_rows WHERE {in_dataset} AND deleted"
    for month in store.column(
        f"SELECT DISTINCT toYYYYMM(day) FROM post_rows "
        f"WHERE {in_dataset} AND NOT deleted AND (id_hash, variant) IN ({tombstones})"
    ):
        store.engine.execute(
            f"OPTIMIZE TABLE post_rows PARTITION {literal((dataset, month))} FINAL"
        )
