"""Answers a count from the aggregates where they can: the whole dataset's, a topic's or a theme's.

Hidden themes are subtracted, so hiding one also takes it out of days that have expired.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from moodwire.store.groups import group_condition
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.sql import literal


def counts_schema(names: Iterable[str]) -> pa.Schema:
    """For columns that are whole numbers, except the names of a language and a model."""
    return pa.schema({n: pa.string() if n in ("lang", "model") else pa.int64() for n in names})


def summed_cells(
    reader: Reader,
    selection: Selection,
    keys: Mapping[str, str],
    counts: Sequence[str],
    *,
    by_day: bool = False,
    more: str = "",
) -> pa.Table | None:
    """A row for each value of `keys`, with the sums of `counts`. None if the posts must be read.

    Keys name expressions of a slot and its cell `c`; if `by_day`, of no time finer than the day.
    """
    if not (sources := _sources(reader, selection, by_day)):
        return None
    schema = counts_schema([*keys, *counts])
    if not reader.days(selection):
        return schema.empty_table()
    names = [f"key_{name}" for name in keys]
    named = ", ".join(map("{} AS {}".format, keys.values(), names))
    lang = f" AND c.lang = {literal(selection.lang)}" if selection.lang else ""
    parts = [
        f"SELECT {named}, {', '.join(f'{sign} * toInt64(sum(c.{n})) AS n_{n}' for n in counts)} "
        f"FROM {table} FINAL ARRAY JOIN cells AS c WHERE {rows}{lang}{more} "
        f"GROUP BY {', '.join(names)}"
        for sign, table, rows in sources
    ]
    sql = (
        f"SELECT {', '.join([*names, *(f'sum(n_{name})' for name in counts)])} "
        f"FROM ({' UNION ALL '.join(parts)}) GROUP BY {', '.join(names)} "
        f"HAVING sum(n_{counts[0]}) > 0"
    )
    return reader.table(selection, sql if parts[1:] else parts[0], schema)


def has_aggregates(reader: Reader, selection: Selection) -> bool:
    """Whether `summed_cells` can answer."""
    return bool(_sources(reader, selection, by_day=False))


def _sources(reader: Reader, selection: Selection, by_day: bool) -> list[tuple[int, str, str]]:
    """What to add or subtract: a sign, a table, and a condition for its rows."""
    if selection.in_aggregates:
        return [(1, "slot_aggregates", selection.slots())]
    topics, themes, hidden = selection.topics, selection.themes, selection.hidden
    plain = replace(selection, topics=(), themes=(), hidden=())
    if not plain.in_aggregates or len(topics) + bool(themes) > 1:
        return []
    if themes:
        signed = {1: [group_condition(themes=[theme]) for theme in themes if theme not in hidden]}
    elif topics:
        signed = {1: [group_condition(topics[0])]}
        signed |= {-1: [group_condition(topics[0], hidden)]} if hidden else {}
    else:
        signed = {-1: [group_condition(themes=[theme]) for theme in hidden]}
    known = reader.group_keys(selection.dataset)
    if not all(groups and known.keys() >= set(groups) for groups in signed.values()):
        return []
    # A group that is newer than an expiry lacks the expired days, so no group counts them.
    rows = (reader.kept(plain) if 1 in signed else plain).slots()
    daily = by_day and plain.since is None and plain.until is None
    table = "group_days" if daily else "group_slots"
    return [(1, "slot_aggregates", rows)] * (1 not in signed) + [
        (sign, table, f"{rows} AND group_key IN {literal([known[each] for each in groups])}")
        for sign, groups in signed.items()
    ]
