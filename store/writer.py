"""Writes posts, and then their aggregates."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, tzinfo

import numpy as np
import pyarrow as pa

from moodwire.store import deletions
from moodwire.store.aggregates import Slot, refresh
from moodwire.store.datasets import claim_zone, generation, horizon
from moodwire.store.identity import id_hash
from moodwire.store.recovery import WriterMarker
from moodwire.store.reject import Reject
from moodwire.store.rows import ScoredPosts, post_rows
from moodwire.store.store import Store
from moodwire.store.zones import zone_named

# ClickHouse refuses an insert that touches more than 100 partitions.
_MONTHS_PER_INSERT = 100
# Erasing rewrites a month of posts, so a stream with many deletions does it now and then.
ERASE_SECONDS = 600


@dataclass
class _Pending:
    slots: set[Slot] = field(default_factory=set)
    deleted: set[int] = field(default_factory=set)
    authors: set[str] = field(default_factory=set)


class Writer:
    """Every method may be called again after a failure, with the same result as one success."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._marker = WriterMarker(store.folder) if store.folder else None
        self._settings: dict[tuple[str, ...], tuple[tzinfo, int, date]] = {}
        self._pending: defaultdict[str, _Pending] = defaultdict(_Pending)
        self._to_erase: set[str] = set()
        self._erased_at = time.monotonic()

    def write_posts(self, dataset: str, proposed_zone: str, posts: ScoredPosts) -> None:
        key = (dataset, *posts.models)
        if key not in self._settings:
            self._settings[key] = (
                zone_named(claim_zone(self.store, dataset, proposed_zone)),
                generation(self.store, dataset, posts.models),
                horizon(self.store, dataset),
            )
        zone, rank, first_day = self._settings[key]
        rows = self._without_expired(dataset, first_day, post_rows(posts, dataset, zone, rank))
        days, starts = rows["day"].to_numpy(), rows["slot"].to_numpy()
        firsts = np.unique(starts, return_index=True)[1]
        # Noted first: an insert that reports failure may still have stored some of its rows.
        self._pending[dataset].slots.update(
            map(Slot, days[firsts].tolist(), starts[firsts].tolist())
        )
        groups = (
            np.unique(days.astype("datetime64[M]"), return_inverse=True)[1] // _MONTHS_PER_INSERT
        )
        for group in np.unique(groups):
            self.store.engine.insert(
                "post_rows", rows.filter(groups == group) if groups.any() else rows
            )

    def delete_posts(self, dataset: str, ids: Collection[str]) -> None:
        hashes = set(map(id_hash, ids))
        self._pending[dataset].deleted |= hashes
        deletions.record(self.store, dataset, hashes)

    def delete_authors(self, dataset: str, authors: Collection[str]) -> None:
        """Removes their posts at the next `commit`; those stay removed if they come again."""
        self._pending[dataset].authors.update(authors)
        deletions.note_erasure(self.store, dataset)

    def write_rejects(self, dataset: str, rejects: Sequence[Reject]) -> None:
        columns = dict(zip(Reject._fields, zip(*rejects, strict=True), strict=True))
        now = np.full(len(rejects), int(time.time()), np.uint32)
        rows = pa.table(
            {"dataset": pa.repeat(dataset, len(rejects)), **columns, "rejected_at": now}
        )
        self.store.engine.insert("reject_rows", rows)

    def commit(self) -> None:
        """Afterwards the aggregates hold everything written so far."""
        for dataset, pending in list(self._pending.items()):
            # Posts and deletions are each written before the other is looked for, so of two
            # racing writers at least one sees both.
            buried = deletions.bury_ids(self.store, dataset, pending.deleted)
            buried |= deletions.bury_authors(self.store, dataset, pending.authors)
            if deletions.any_recorded(self.store, dataset):
                deletions.bury_late_arrivals(self.store, dataset, pending.slots)
                # Even if nothing was buried just now: another writer may have died before erasing.
                self._to_erase.add(dataset)
            refresh(self.store, dataset, pending.slots | buried)
            del self._pending[dataset]
        # Asked again after each commit, in case a dataset was deleted or rescored meanwhile.
        self._settings.clear()
        if time.monotonic() - self._erased_at > ERASE_SECONDS:
            self._erase()

    def close(self) -> None:
        clean = False
        try:
            self.commit()
            self._erase()
            clean = True
        finally:
            if self._marker:
                self._marker.release(clean=clean)

    def _without_expired(self, dataset: str, first_day: date, rows: pa.Table) -> pa.Table:
        """With their day's posts gone, nothing could tell whether these were counted already."""
        expired = rows["day"].to_numpy() < np.datetime64(first_day)
        if not expired.any():
            return rows
        detail = f"the dataset keeps posts from {first_day} on"
        ids = rows["id"].filter(expired).to_pylist()
        self.write_rejects(dataset, [Reject("", 0, "past retention", detail, i) for i in ids])
        return rows.filter(~expired)

    def _erase(self) -> None:
        for dataset in sorted(self._to_erase):
            deletions.erase_buried(self.store, dataset)
        self._to_erase.clear()
        self._erased_at = time.monotonic()
