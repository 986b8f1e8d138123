"""Counts by period and by group of authors: what every share and interval is made of."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from moodwire.model.labels import EMOJI_USAGES, LABELS, POLARITIES
from moodwire.store.aggregates import AUTHOR_GROUPS, AUTHOR_KEY, CELL_COUNTS, POST_KEY
from moodwire.store.engines.base import Row
from moodwire.store.groups import group_condition
from moodwire.store.queries.cells import summed_cells
from moodwire.store.queries.reader import Models, Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.themes import unassigned
from moodwire.store.rows import PROBABILITY_UNITS
from moodwire.store.sql import literal
from moodwire.store.themes import Theme

Grain = Literal["min", "5min", "15min", "hour", "day"]
Method = Literal["probability", "labels"]
Floats = NDArray[np.float64]

DEFAULT_METHOD: Method = "probability"
PERIOD_SQL = {
    "min": "intDiv(toUInt32(created_at), 60) * 60",
    "5min": "intDiv(toUInt32(created_at), 300) * 300",
    "15min": "toUInt32(slot)",
    "hour": "toUInt32(hour)",
    "day": "toUInt32(toUInt16(day)) * 86400",
}
_FINER_THAN_SLOTS = ("min", "5min")
_OF_EMOJI = ("with_emoji", *EMOJI_USAGES[1:])
# `scored` counts the posts in a language that has a model.
COLUMNS = ("scored", "posts", *_OF_EMOJI, *LABELS)


@dataclass(frozen=True, eq=False)
class Tally:
    """`periods` are sorted starts in seconds since 1970; a day is written as its UTC midnight."""

    periods: NDArray[np.int64]
    # Period by author group by COLUMNS.
    counts: Floats
    # The models that scored each period's posts, by the period's start.
    scored_by: Mapping[int, Models] = field(default_factory=dict)

    def __getitem__(self, column: str) -> Floats:
        return self.counts[..., COLUMNS.index(column)]

    @property
    def models(self) -> Models:
        """Those that scored any of the posts."""
        return frozenset().union(*self.scored_by.values())

    def total(self, column: str) -> int:
        return round(float(self[column].sum()))

    def on(self, periods: NDArray[np.int64]) -> "Tally":
        """With exactly these periods; those that it lacks are empty."""
        counts = np.zeros((len(periods), *self.counts.shape[1:]))
        kept, mine, theirs = np.intersect1d(self.periods, periods, return_indices=True)
        counts[theirs] = self.counts[mine]
        scored_by = {s: self.scored_by[s] for s in kept.tolist() if s in self.scored_by}
        return Tally(periods, counts, scored_by)

    def gathered(self, periods: NDArray[np.int64]) -> "Tally":
        """Added up into longer periods with these starts, such as days into weeks."""
        positions = np.searchsorted(periods, self.periods, "right") - 1
        counts = np.zeros((len(periods), *self.counts.shape[1:]))
        np.add.at(counts, positions, self.counts)
        scored_by: defaultdict[int, Models] = defaultdict(frozenset)
        for start, longer in zip(self.periods.tolist(), periods[positions].tolist(), strict=True):
            scored_by[longer] |= self.scored_by.get(start, frozenset())
        return Tally(periods, counts, dict(scored_by))


def tally(
    reader: Reader, selection: Selection, grain: Grain = "day", method: Method = DEFAULT_METHOD
) -> Tally:
    """Counts the selection's posts, from the aggregates where they can answer."""
    names = _stored_names(method)
    period, timed = PERIOD_SQL[grain], timed_only(reader, selection, grain)
    rows = None
    if grain not in _FINER_THAN_SLOTS:
        keys = _cell_keys(period)
        rows = summed_cells(reader, selection, keys, names, by_day=grain == "day", more=timed)
    if rows is None:
        sums = [CELL_COUNTS[name] for name in names]
        rows = reader.scan(selection, lambda piece: _scan_sql(reader, piece, period, sums, timed))
    return _from_rows(rows, method)


def variant_tallies(
    reader: Reader,
    selection: Selection,
    variants: Sequence[Callable[[Selection], Selection]],
    method: Method = DEFAULT_METHOD,
) -> list[Tally]:
    """A daily tally for each way of narrowing the selection, all from one scan.

    They count no emoji, which spares reading that column.
    """
    sums = ["0" if name in _OF_EMOJI else CELL_COUNTS[name] for name in _stored_names(method)]

    def sql(piece: Selection) -> str:
        bits = (f"{1 << bit} * ({vary(piece).condition()})" for bit, vary in enumerate(variants))
        membership = f"toUInt8({' + '.join(bits)})"
        return _scan_sql(reader, piece.with_repeats, PERIOD_SQL["day"], sums, split=membership)

    rows = reader.scan(selection, sql)
    return [
        _from_rows([row[:-1] for row in rows if row[-1] >> bit & 1], method)
        for bit in range(len(variants))
    ]


def theme_tallies(
    reader: Reader,
    selection: Selection,
    themes: list[Theme],
    method: Method = DEFAULT_METHOD,
    by_day: bool = True,
) -> dict[str, Tally]:
    """A tally for each theme that the selection allows, by name, and under "" for the unassigned.

    Expired days are left out. Unless `by_day`, each has a single period.
    """
    selection, names = reader.kept(selection), _stored_names(method)
    period = PERIOD_SQL["day"] if by_day else "toUInt32(0)"
    owners = {
        member: theme.name
        for theme in themes
        for member in theme.members
        if member not in selection.hidden and member in (selection.themes or theme.members)
    }
    known = reader.group_keys(selection.dataset)
    stored = [known.get(group_condition(themes=[member]), 0) for member in owners]
    keys = [*_cell_keys(period), f"indexOf({stored}, group_key)"]
    themed = replace(selection, themes=tuple(owners))
    rows = summed_cells(reader, themed, keys, names, by_day=True) if owners else None
    rest: list[Row] | None = []
    if rows is not None and not selection.themes:
        others = unassigned(selection, themes)
        rest = summed_cells(reader, others, _cell_keys(period), names, by_day=True)
    if rows is None or rest is None:
        sums, place = [CELL_COUNTS[name] for name in names], f"indexOf({[*owners, 1]}, theme)"
        rows = reader.scan(selection, lambda part: _scan_sql(reader, part, period, sums, "", place))
    else:
        rows = [(*row[:4], *row[5:], row[4]) for row in rows] + [(*row, 0) for row in rest]
    by_place = ["", *owners.values()]
    by_name: dict[str, list[Row]] = {name: [] for name in (*owners.values(), "")}
    for row in rows:
        by_name[by_place[row[-1]]].append(row[:-1])
    return {name: _from_rows(own, method) for name, own in by_name.items()}


def stored_counts(method: Method) -> list[str]:
    """For each label, what a row of `post_rows` adds to it."""
    if method == "probability":
        return [f"p_{label}" for label in LABELS]
    return [f"({'polarity' if each in POLARITIES else 'emotion'} = '{each}')" for each in LABELS]


def reads_aggregates(selection: Selection, grain: str) -> bool:
    """Whether the whole dataset's can answer. They are kept by the quarter of an hour."""
    return selection.in_aggregates and grain not in _FINER_THAN_SLOTS


def timed_only(reader: Reader, selection: Selection, grain: Grain) -> str:
    """Below the day, a further condition that leaves out posts that have only a date."""
    if grain == "day":
        return ""
    undated = [day.day.isoformat() for day in reader.days(selection) if not day.hours]
    return " AND has_time = 1" + (f" AND day NOT IN {literal(undated)}" if undated else "")


def _stored_names(method: Method) -> list[str]:
    labels = (f"p_{label}" if method == "probability" else label for label in LABELS)
    return ["posts", *_OF_EMOJI, *labels]


def _cell_keys(period: str) -> list[str]:
    return ["toString(c.lang)", "c.model", period, "c.author_group"]


def _scan_sql(
    reader: Reader, piece: Selection, period: str, sums: list[str], more: str = "", split: str = ""
) -> str:
    # One author's posts can only be compared with each other.
    cluster = f"toUInt8({POST_KEY if piece.author else AUTHOR_KEY} % {AUTHOR_GROUPS})"
    models = sorted(reader.models(piece))
    keys = ["lang", "period", "cluster"] + ["variant_bits"] * bool(split)
    if len(dict(models)) < len(models):
        name, keys = "model", [*keys, "model"]
    else:
        # Where each language has one model, the aggregates name it, and no row's name is read.
        choices = "".join(f"lang = {literal(lang)}, {literal(name)}, " for lang, name in models)
        name = f"multiIf({choices}'')" if models else "''"
    return (
        f"SELECT toString(lang), {name}, toUInt32({period}) AS period, {cluster} AS cluster, "
        f"{', '.join(sums)}{split and f', {split} AS variant_bits'} {piece.posts()}{more} "
        f"GROUP BY {', '.join(keys)}"
    )


def _from_rows(rows: list[Row], method: Method) -> Tally:
    """Each row has a language, a model, a period, a group of authors, and the sums."""
    table = np.array([row[2:] for row in rows], np.int64).reshape(-1, 1 + len(COLUMNS))
    scored = table[:, 2] * np.array([row[0] != "other" for row in rows], np.int64)
    periods, positions = np.unique(table[:, 0], return_inverse=True)
    counts = np.zeros((len(periods), AUTHOR_GROUPS, len(COLUMNS)))
    firsts = (positions * AUTHOR_GROUPS + table[:, 1]) * len(COLUMNS)
    places = firsts[:, None] + np.arange(len(COLUMNS))
    # NumPy's quick way needs one dimension, and one type.
    np.add.at(counts.ravel(), places.ravel(), np.c_[scored, table[:, 2:]].astype(float).ravel())
    if method == "probability":
        counts[..., -len(LABELS) :] /= PROBABILITY_UNITS
    scored_by: defaultdict[int, Models] = defaultdict(frozenset)
    for lang, model, start in {row[:3] for row in rows if row[0] != "other"}:
        scored_by[start] |= {(lang, model)}
    return Tally(periods, counts, dict(scored_by))
