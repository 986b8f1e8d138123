"""ClickHouse: the schema, writes, and every query."""

from moodwire.store.store import Store

__all__ = ["Store"]
