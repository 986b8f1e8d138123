"""The records that were not usable posts."""

from moodwire.store import Store
from moodwire.store.engines.base import Result

_SHOWN = 200


def reject_counts(store: Store) -> Result:
    return store.query(
        "SELECT dataset, reason, count() AS records FROM reject_rows FINAL "
        "GROUP BY dataset, reason ORDER BY records DESC, dataset, reason"
    )


def latest_rejects(store: Store) -> Result:
    return store.query(
        "SELECT dataset, source, line, reason, detail, content FROM reject_rows FINAL "
        f"ORDER BY rejected_at DESC, source, line LIMIT {_SHOWN}"
    )
