"""Finishes what an interrupted commit may have left undone."""

from moodwire.store import deletions
from moodwire.store.aggregates import refresh, slots_where
from moodwire.store.sql import literal
from moodwire.store.store import Store


def repair(store: Store) -> None:
    for dataset in store.column("SELECT dataset FROM datasets"):
        slots = slots_where(store, f"dataset = {literal(dataset)}")
        if deletions.any_recorded(store, dataset):
            deletions.bury_late_arrivals(store, dataset, slots)
            deletions.erase_buried(store, dataset)
        refresh(store, dataset, slots)
