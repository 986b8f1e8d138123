"""How fresh each dataset is."""

from moodwire.store.engines.base import Result
from moodwire.store.store import Store
from moodwire.store.upkeep import list_datasets


def dataset_status(store: Store) -> Result:
    """The datasets, each with the time since a post of it last reached the aggregates."""
    ages: dict[str, int] = dict(
        store.rows(
            "SELECT dataset, toInt64(now()) - toInt64(max(last_stored_at)) "
            "FROM slot_counts GROUP BY dataset"
        )
    )
    columns, rows = list_datasets(store)
    return Result([*columns, "seconds_since_write"], [(*row, ages.get(row[0])) for row in rows])
