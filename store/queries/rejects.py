"""The records that were not usable posts."""

from moodwire.store import Store
from moodwire.store.engines.base import Row

REJECT_COLUMNS = ("dataset", "source", "line", "reason", "detail", "content")


def reject_counts(store: Store) -> list[Row]:
    return store.rows(
        "SELECT dataset, reason, count() AS records FROM reject_rows FINAL "
        "GROUP BY dataset, reason ORDER BY records DESC, dataset, reason"
    )


def latest_rejects(store: Store, limit: int) -> list[Row]:
    return store.rows(
        f"SELECT {', '.join(REJECT_COLUMNS)} FROM reject_rows FINAL "
        f"ORDER BY rejected_at DESC, source, line LIMIT {limit}"
    )
