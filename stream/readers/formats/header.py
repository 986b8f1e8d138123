"""What CSV files and worksheets share: a header somewhere near the top, and rows under it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers import names
from moodwire.stream.readers.names import among, plain, says
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import TURN_BITS, Chunk, Rows, Unreadable, as_text
from moodwire.stream.readers.spellings import TIME_LIKE

Cells = list[str]
# Titles and export details may stand above the header.
HEADER_WITHIN = 30
_NUMBER = re.compile(r"-?[\d.,]+(?:[eE]\+?\d+)?$|https?://")
_AROUND_A_NAME = '\ufeff" \t'
_SENTIMENT140 = re.compile(r"[024],\d+,\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}")
_ROLES = (names.TEXT, names.ANY_TIME, names.ID, names.AUTHOR, "label")


def names_of(cells: Sequence[Any]) -> list[str]:
    """Distinct names for the cells of a header."""
    found: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = as_text(cell).strip().strip(_AROUND_A_NAME)
        found[name if name and name not in found else f"{name} (column {number})".strip()] = None
    return list(found)


def header_ranks(top: Sequence[Cells], options: ReadOptions) -> list[tuple[int, int]]:
    """How many parts of a post each row has conventional names for, and how many names in all."""
    ranks: list[tuple[int, int]] = []
    for cells in top[:HEADER_WITHIN]:
        is_settled = any(roles > 2 for roles, _ in ranks)
        ranks.append((0, 0) if is_settled else _rank(cells, options))
    return ranks


def _rank(cells: Cells, options: ReadOptions) -> tuple[int, int]:
    if _SENTIMENT140.fullmatch(",".join(cells[:3])) and len(cells) == 6:
        return 6, 6
    # pandas numbers the columns that have no names.
    if len(cells) > 1 and cells[not cells[0] :] == [*map(str, range(len(cells) - (not cells[0])))]:
        return 0, len(cells)
    filled = [cell.strip() for cell in cells[:1000] if cell.strip()]
    named = [c for c in filled if len(c) <= 100 and not (_NUMBER.match(c) or TIME_LIKE.match(c))]
    wanted = (*_ROLES, " ".join(map(plain, options.columns)))
    known = among(named, " ".join(wanted))
    roles = sum(bool(among(known, role)) for role in wanted if known)
    # With few names to go by, one number, time or link makes it a row of data.
    return (roles, len(named)) if roles > 1 or named == filled else (0, 0)


class Header:
    """The names of a table's columns, from its top rows. `skipped` of these are not data."""

    def __init__(self, top: Sequence[Cells], options: ReadOptions) -> None:
        ranks = header_ranks(top, options)
        (self.roles, count), index = max(ranks), ranks.index(max(ranks))
        cells, self.skipped, self._gap = top[index], index + 1, None
        # Names that mean nothing must at least stand above the data, and across most of it.
        width = max(sum(map(bool, row)) for row in top[index:])
        below_data = any(2 * sum(map(bool, row)) > width + 1 for row in top[:index])
        if _SENTIMENT140.fullmatch(",".join(cells[:3])) and count == 6:
            cells, self.skipped = "polarity tweet_id date query user text".split(), index
        elif not self.roles and (2 * count < width or below_data):
            cells, self.skipped = [f"column {n + 1}" for n in range(max(map(len, top)))], 0
        body = [row for row in top[self.skipped :] if any(row)]
        wider = [row for row in body if len(row) == len(cells) + 1 and row[-1].strip()]
        if 2 * len(wider) > len(body) and (gap := _unnamed_column(cells, wider)) is not None:
            self._gap, cells = gap, [*cells[:gap], "", *cells[gap:]]
        self.names, self._cells = names_of(cells), [cell.strip(_AROUND_A_NAME) for cell in cells]

    def chunk(self, rows: Iterable[tuple[int, Cells | Unreadable]]) -> Chunk:
        """From rows of cells, each after its line."""
        kept, unreadable, width = {}, [], len(self.names)
        for line, cells in rows:
            if isinstance(cells, list) and any(map(str.strip, cells[width:])):
                detail = f"{len(cells)} under {width} names; a text with a separator needs quotes"
                cells = Unreadable(BadPostError("more cells than columns", detail), ",".join(cells))
            if isinstance(cells, Unreadable):
                unreadable.append((line << TURN_BITS, cells))
                continue
            if self._gap is not None and len(cells) == width - 1:
                cells.insert(self._gap, "")
            kept[line] = cells if len(cells) == width else (cells + [""] * width)[:width]
        columns = [pa.array(column, pa.string()) for column in zip(*kept.values(), strict=True)]
        table = pa.table(columns, names=self.names) if kept else None
        return Chunk(self.groups(table, np.array([*kept])) if kept else [], unreadable)

    def groups(self, table: pa.Table, lines: Any) -> list[Rows]:
        """Without empty rows, and without the header where joined files have it again."""
        for unwanted in ([""] * len(self.names), self._cells)[: len(self.names)]:
            same = np.ones(len(table), bool)
            for column, cell in zip(table.columns, unwanted, strict=True):
                if same.any():
                    same &= np.array(pc.equal(pc.utf8_trim(column, _AROUND_A_NAME), cell))
            table, lines = (table.filter(~same), lines[~same]) if same.any() else (table, lines)
        return [Rows(table, lines << TURN_BITS, ",".join(self.names), False)] if len(table) else []


def _unnamed_column(header: Cells, rows: list[Cells]) -> int | None:
    """Where a name is missing, if one place lets the most names agree with their values."""

    def agrees(name: str, value: str) -> bool:
        is_time = bool(TIME_LIKE.match(value))
        if says(name, names.WHEN):
            return is_time or (value.isdigit() and len(value) > 9)
        if among([name], names.TEXT):
            return bool(value) and not (is_time or _NUMBER.match(value))
        return says(name, *names.COUNTS.values()) and value.isdigit()

    before, after = (
        [sum(agrees(name, row[at + by].strip()) for row in rows) for at, name in enumerate(header)]
        for by in (0, 1)
    )
    fits = [sum(before[:gap]) + sum(after[gap:]) for gap in range(len(header) + 1)]
    first, last = fits.index(max(fits)), len(header) - fits[::-1].index(max(fits))
    # A text that could be either of two cells was more likely split by a bare separator.
    return None if among(header[first:last], names.TEXT) or not max(fits) else first
