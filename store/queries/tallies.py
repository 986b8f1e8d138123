"""Counts by period and by group of authors: what every share and interval is made of."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodwire.model.labels import EMOJI_USAGES, LABELS, POLARITIES
from moodwire.store.aggregates import AUTHOR_GROUPS, AUTHOR_KEY, CELL_COUNTS, POST_KEY
from moodwire.store.groups import group_condition
from moodwire.store.queries.cells import counts_schema, summed_cells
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
_CELL_KEYS = ("lang", "model", "period", "author_group")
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
    reader: Reader,
    selection: Selection,
    grain: Grain = "day",
    method: Method = DEFAULT_METHOD,
    *,
    count_emoji: bool = True,
) -> Tally:
    """Counts the selection's posts, from the aggregates where they can answer.

    Without `count_emoji`, a look at the posts is spared that column, and gives zeros for it.
    """
    names = _stored_names(method)
    period, timed = PERIOD_SQL[grain], timed_only(reader, selection, grain)
    cells = None
    if grain not in _FINER_THAN_SLOTS:
        keys = _cell_keys(period)
        cells = summed_cells(reader, selection, keys, names, by_day=grain == "day", more=timed)
    if cells is None:
        sums = _sums(method, count_emoji)
        cells = reader.scan_table(
            selection, lambda piece: _scan_sql(reader, piece, period, sums, timed), _scanned(method)
        )
    return _from_cells(cells, method)


def variant_tallies(
    reader: Reader,
    selection: Selection,
    variants: Sequence[Callable[[Selection], Selection]],
    method: Method = DEFAULT_METHOD,
) -> list[Tally]:
    """A daily tally for each way of narrowing the selection, all from one scan.

    They count no emoji, which spares reading that column.
    """
    sums = _sums(method, count_emoji=False)

    def sql(piece: Selection) -> str:
        bits = (f"{1 << bit} * ({vary(piece).condition()})" for bit, vary in enumerate(variants))
        membership = f"toUInt8({' + '.join(bits)})"
        return _scan_sql(reader, piece.with_repeats, PERIOD_SQL["day"], sums, split=membership)

    cells = reader.scan_table(selection, sql, _scanned(method, "split"))
    bits = cells["split"].to_numpy()
    return [_from_cells(cells.filter(bits >> n & 1 > 0), method) for n in range(len(variants))]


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
    keys = _cell_keys(period) | {"split": f"indexOf({stored}, group_key)"}
    themed = replace(selection, themes=tuple(owners))
    cells = summed_cells(reader, themed, keys, names, by_day=True) if owners else None
    if cells is not None and not selection.themes:
        others, keys = unassigned(selection, themes), keys | {"split": "toUInt32(0)"}
        rest = summed_cells(reader, others, keys, names, by_day=True)
        cells = None if rest is None else pa.concat_tables([cells, rest])
    if cells is None:
        sums, place = _sums(method), f"indexOf({[*owners, 1]}, theme)"
        cells = reader.scan_table(
            selection,
            lambda piece: _scan_sql(reader, piece, period, sums, split=place),
            _scanned(method, "split"),
        )
    by_place = np.array(["", *owners.values()], object)
    places = cells["split"].to_numpy()
    return {
        name: _from_cells(cells.filter((by_place == name)[places]), method)
        for name in dict.fromkeys((*owners.values(), ""))
    }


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


def _sums(method: Method, count_emoji: bool = True) -> list[str]:
    skipped = () if count_emoji else _OF_EMOJI
    return ["0" if name in skipped else CELL_COUNTS[name] for name in _stored_names(method)]


def _cell_keys(period: str) -> dict[str, str]:
    expressions = "toString(c.lang)", "c.model", period, "c.author_group"
    return dict(zip(_CELL_KEYS, expressions, strict=True))


def _scanned(method: Method, *more: str) -> pa.Schema:
    """The columns of `_scan_sql`."""
    return counts_schema([*_CELL_KEYS, *_stored_names(method), *more])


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


def _from_cells(cells: pa.Table, method: Method) -> Tally:
    """The table has `_CELL_KEYS` and the method's sums. Rows with equal keys add up."""
    periods, positions = np.unique(cells["period"].to_numpy(), return_inverse=True)
    places = positions * AUTHOR_GROUPS + cells["author_group"].to_numpy()
    has_model = pc.not_equal(cells["lang"], "other").to_numpy()
    sums = [cells[name].to_numpy() for name in _stored_names(method)]
    counts = np.empty((len(periods), AUTHOR_GROUPS, len(COLUMNS)))
    for column, values in enumerate([sums[0] * has_model, *sums]):
        totals = np.bincount(places, values, len(periods) * AUTHOR_GROUPS)
        counts[..., column] = totals.reshape(-1, AUTHOR_GROUPS)
    if method == "probability":
        counts[..., -len(LABELS) :] /= PROBABILITY_UNITS
    scored_by: dict[int, Models] = {}
    scored = cells.select(["lang", "model", "period"]).filter(has_model)
    by_model = scored.group_by(["lang", "model"], use_threads=False)
    for row in by_model.aggregate([("period", "distinct")]).to_pylist():
        own, starts = frozenset({(row["lang"], row["model"])}), row["period_distinct"]
        scored_by |= {s: scored_by[s] | own if s in scored_by else own for s in starts}
    return Tally(periods, counts, scored_by)
