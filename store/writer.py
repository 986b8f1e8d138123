"""Writes scored batches, and then their aggregates."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from moodwire.store import authors, erasure, rescoring
from moodwire.store.aggregates import EPOCH_DAY, Slot, count_new_groups, refresh, slots_of
from moodwire.store.batch import Batch, Deletion, Reject
from moodwire.store.database import Database
from moodwire.store.datasets import claim_zone, first_day_kept
from moodwire.store.deletions import Remover
from moodwire.store.keys import KeyFilter
from moodwire.store.matching import store_rows
from moodwire.store.outcome import Outcome
from moodwire.store.recovery import WriterMarker
from moodwire.store.rejects import write_rejects
from moodwire.store.rows import insert_rows, instants, placed_rows, unplaced_rows
from moodwire.store.sources import SourceLog
from moodwire.store.zones import zone_named

# Each insert makes a file to merge, so a long run gathers more posts for each. A short one
# gathers few, to leave little for its end.
_FEWEST_GATHERED, _MOST_GATHERED = 8192, 32_768
_GATHERED_SHARE = 8
_MOST_GATHERED_BYTES = 12 << 20


class DatasetRows(NamedTuple):
    dataset: str
    table: pa.Table
    # The zone for the days of a new dataset. None where the rows are stored ones with new scores.
    zone: str | None


class Prepared(NamedTuple):
    """A batch, ready to be written. Each deletion names its dataset."""

    rows: Sequence[DatasetRows] = ()
    deletions: Sequence[Deletion] = ()
    rejects: Sequence[tuple[str, Reject]] = ()


class Writer:
    """`prepare` may be called from any thread, and the other methods from one at a time.

    A call that fails may be repeated, with the same result as one success. `complete` is given a
    dataset and its changed slots before they are counted, to fill in what their rows lack.
    """

    def __init__(
        self, store: Database, complete: Callable[[str, Collection[Slot]], object] = lambda *_: None
    ) -> None:
        self.store = store
        self._complete = complete
        self.outcome = Outcome()
        self._sources = SourceLog(store)
        self._marker = WriterMarker(store.folder) if store.folder else None
        self._thread = ThreadPoolExecutor(1, "writer")
        self._inserting: Future[None] | None = None
        self._eraser = erasure.Eraser(store)
        # Rows are gathered here, then queued for the thread, which drops each as it succeeds.
        self._gathered: list[DatasetRows] = []
        self._gathered_posts = self._gathered_bytes = self._given = 0
        self._queued: list[DatasetRows] = []
        self._deletions: defaultdict[str, list[Deletion]] = defaultdict(list)
        self._rejects: defaultdict[str, list[Reject]] = defaultdict(list)
        self._changed: defaultdict[str, set[Slot]] = defaultdict(set)
        self._known: defaultdict[str, KeyFilter] = defaultdict(KeyFilter)
        self._rescored: set[str] = set()
        self._groups_counted: set[str] = set()

    @staticmethod
    def prepare(batch: Batch, dataset: str) -> Prepared:
        """Builds the rows of a scored batch. What names no dataset goes to `dataset`."""
        rows = [
            DatasetRows(name, pa.table(unplaced_rows(posts)), posts["timezone"][0].as_py() or "UTC")
            for name, posts in _by_dataset(batch.posts, dataset)
        ]
        deletions = [each._replace(dataset=each.dataset or dataset) for each in batch.deletions]
        return Prepared(
            rows, deletions, [(each.dataset or dataset, each) for each in batch.rejects]
        )

    @staticmethod
    def prepare_rescored(scored: pa.Table) -> Prepared:
        """Builds the rows that replace the scores of a table from `rescoring.stored_posts`."""
        return Prepared(
            [DatasetRows(scored["dataset"][0].as_py(), rescoring.rescored_rows(scored), None)]
        )

    def write(self, prepared: Prepared) -> None:
        """Takes a batch in. It is inserted on another thread, and is safe after `commit`."""
        # All that can fail comes before the batch is taken in.
        if self._has_enough():
            self._start_insert()
        deletions = self._with_times(prepared)
        for rows in prepared.rows:
            self._gathered.append(rows)
            self._gathered_posts += len(rows.table)
            self._gathered_bytes += rows.table.nbytes
            self._given += len(rows.table)
        for deletion in deletions:
            self._deletions[deletion.dataset].append(deletion)
        for dataset, reject in prepared.rejects:
            self._rejects[dataset].append(reject)
        idle = not self._inserting or (self._inserting.done() and not self._queued)
        if idle and self._has_enough():
            self._start_insert()

    def commit(self) -> None:
        """Afterwards all that was written is queryable, and counted in the aggregates."""
        self._insert_all()
        for dataset in list(self._deletions):
            self._delete(dataset, self._deletions[dataset])
            del self._deletions[dataset]
        for dataset in list(self._rejects):
            write_rejects(self.store, dataset, self._rejects[dataset])
            del self._rejects[dataset]
        for dataset, slots in list(self._changed.items()):
            self.outcome.deleted += self.remover(dataset).remove_by_deleted_authors(set(slots))
            self._complete(dataset, slots)
            if dataset in self._rescored:
                # A post may have been removed between being read and being written back.
                erasure.queue_leftovers(self.store, dataset, slots)
            refresh(self.store, dataset, slots)
            if slots and dataset not in self._groups_counted:
                # The dataset may be newer than the saved topics.
                count_new_groups(self.store, dataset)
                self._groups_counted.add(dataset)
            del self._changed[dataset]

    def close(self) -> None:
        """Commits, and erases the text of the posts that were removed."""
        clean = False
        try:
            self.commit()
            self._eraser.stop()
            erasure.erase_all(self.store)
            while self._rescored:
                rescoring.drop_replaced_rows(self.store, self._rescored.pop())
            clean = True
        finally:
            self._eraser.stop()
            self._thread.shutdown()
            if self._marker:
                self._marker.release(clean=clean)

    def remover(self, dataset: str) -> Remover:
        """Removes posts at once. The aggregates follow at the next `commit`."""
        return Remover(self.store, dataset, self._changed[dataset])

    def revisit(self, dataset: str, slots: Collection[Slot]) -> None:
        """Has the next `commit` complete all of a dataset's slots, and count them again."""
        self._groups_counted.add(dataset)
        self._changed[dataset].update(slots)
        self._rescored.add(dataset)

    def _has_enough(self) -> bool:
        wanted = min(max(self._given // _GATHERED_SHARE, _FEWEST_GATHERED), _MOST_GATHERED)
        return self._gathered_posts >= wanted or self._gathered_bytes >= _MOST_GATHERED_BYTES

    def _wait(self) -> None:
        if self._inserting:
            failure, self._inserting = self._inserting.exception(), None
            if failure:
                raise failure

    def _queue_gathered(self) -> None:
        self._wait()
        groups: defaultdict[tuple[str, bool], list[DatasetRows]] = defaultdict(list)
        for rows in self._gathered:
            groups[rows.dataset, rows.zone is None].append(rows)
        self._queued += [
            group[0]._replace(table=pa.concat_tables(rows.table for rows in group))
            for group in groups.values()
        ]
        self._gathered, self._gathered_posts, self._gathered_bytes = [], 0, 0

    def _start_insert(self) -> None:
        self._wait()
        # What failed is stored first, so that an outage cannot pile rows up.
        self._insert_queued()
        self._queue_gathered()
        self._inserting = self._thread.submit(self._insert_queued)

    def _insert_all(self) -> None:
        self._queue_gathered()
        self._insert_queued()

    def _insert_queued(self) -> None:
        while self._queued:
            self._insert(self._queued[0])
            del self._queued[0]

    def _insert(self, given: DatasetRows) -> None:
        store, dataset, changed = self.store, given.dataset, self._changed[given.dataset]
        self.outcome.datasets.add(dataset)
        if given.zone is None:
            self._rescored.add(dataset)
            changed |= slots_of(given.table)
            insert_rows(store, dataset, given.table)
            self.outcome.already_there += len(given.table)
            return
        rows = placed_rows(given.table, zone_named(claim_zone(store, dataset, given.zone)))
        # With their day's posts gone, nothing could tell whether these were counted already.
        first_day = first_day_kept(store, dataset)
        expired = rows["day"].to_numpy() < (first_day - EPOCH_DAY).days
        detail = f"the dataset keeps posts from {first_day} on"
        refused = [
            Reject(row["source"], row["line"], "past retention", detail, row["id"])
            for row in rows.select(["source", "line", "id"]).filter(expired).to_pylist()
        ]
        until = authors.names_deleted_until(store, dataset, rows["author"])
        removed = (rows["created_at"].to_numpy() <= until) & ~expired
        if (left_out := expired | removed).any():
            # A writer that died may have left such a post behind, for the commit to find.
            changed |= slots_of(rows.select(["day", "slot"]).filter(removed))
            rows = rows.filter(~left_out)
        self._sources.note(dataset, rows)
        matched = store_rows(store, dataset, rows, changed, self._known[dataset])
        refused += matched.refused
        self._refuse(dataset, refused)
        matched.counts.update(removed_earlier=int(removed.sum()), refused=len(refused))
        for name, count in matched.counts.items():
            setattr(self.outcome, name, getattr(self.outcome, name) + count)

    def _refuse(self, dataset: str, rejects: list[Reject]) -> None:
        if rejects:
            write_rejects(self.store, dataset, rejects)
        for reject in rejects:
            self.outcome.rejected[reject.reason] += 1
            self.outcome.examples.setdefault(reject.reason, reject)

    def _with_times(self, prepared: Prepared) -> list[Deletion]:
        """Gives each deletion of an author that has no time that of their latest earlier post."""
        deletions, timeless = [], defaultdict(list)
        for deletion in prepared.deletions:
            if deletion.author and deletion.until is None:
                timeless[deletion.dataset].append(deletion)
            else:
                deletions.append(deletion)
        for dataset, group in timeless.items():
            self._insert_all()
            # A repeat of one that still waits for the commit must find its time.
            if waiting := [each for each in self._deletions.get(dataset, ()) if each.author]:
                authors.record(self.store, dataset, waiting)
            stored = authors.latest_covered(self.store, dataset, group)
            for deletion, second in zip(group, stored, strict=True):
                second = max([second, *self._times_before(deletion, prepared)])
                deletions.append(deletion._replace(until=datetime.fromtimestamp(second, UTC)))
        return deletions

    def _times_before(self, deletion: Deletion, prepared: Prepared) -> Iterator[int]:
        later = (pc.field("source") == deletion.source) & (pc.field("line") > deletion.line)
        for dataset, table, zone in prepared.rows:
            if zone and dataset == deletion.dataset:
                table = table.select(["author", "source", "line", "seconds", "time_kind"])
                theirs = table.filter((pc.field("author") == deletion.author) & ~later)
                if len(theirs):
                    clock = zone_named(claim_zone(self.store, dataset, zone))
                    given, kinds = theirs["seconds"].to_numpy(), theirs["time_kind"].to_numpy()
                    yield int(instants(given, kinds, clock).max())

    def _delete(self, dataset: str, deletions: list[Deletion]) -> None:
        remover = self.remover(dataset)
        if of_authors := [deletion for deletion in deletions if deletion.author]:
            authors.record(self.store, dataset, of_authors)
            self.outcome.deleted += remover.remove_authors({each.author for each in of_authors})
        if of_posts := [deletion for deletion in deletions if not deletion.author]:
            count, shared = remover.remove_ids({deletion.id for deletion in of_posts})
            self.outcome.deleted += count
            detail = "nothing was removed; `moodwire datasets remove --id` lists them"
            self._refuse(
                dataset,
                [
                    Reject(each.source, each.line, "id names several posts", detail, each.id)
                    for each in of_posts
                    if each.id in shared
                ],
            )


def _by_dataset(posts: pa.Table, default: str) -> Iterator[tuple[str, pa.Table]]:
    names = posts["dataset"].unique().to_pylist()
    for name in names:
        yield name or default, posts.filter(pc.field("dataset") == name) if names[1:] else posts
