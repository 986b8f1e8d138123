"""What CSV files and worksheets share: a header somewhere near the top, and rows under it."""

import re
from collections.abc import Sequence
from typing import Any

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.fields import Fields
from moodwire.stream.readers.formats import Entries, Unreadable
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.values import as_text

# Titles and export details may stand above the header.
HEADER_WITHIN = 30
_LONGEST_NAME = 100
_SENTIMENT140 = ["polarity", "tweet_id", "date", "query", "user", "text"]
_SENTIMENT140_START = re.compile(r"[024],\d+,\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}")


def names_of(cells: Sequence[Any]) -> list[str]:
    """Distinct names for the cells of a header."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = as_text(cell).lstrip("\ufeff")
        names[name if name and name not in names else f"{name} (column {number})".strip()] = None
    return list(names)


def header_strength(cells: Sequence[Any], options: ReadOptions) -> int:
    """Zero unless the row names a text column; then how many columns of ours it names."""
    if implied_header(cells):
        return len(cells)
    names = [name for name in names_of(cells[:1000]) if len(name) <= _LONGEST_NAME]
    fields = Fields(names, options, nested=False)
    known = (fields.text, fields.time, fields.id, fields.author, fields.find(["label"]))
    return sum(field is not None for field in known) if fields.text else 0


def implied_header(cells: Sequence[Any]) -> list[str] | None:
    """The names for a first row that is data, in a well-known layout without a header."""
    fits = len(cells) == len(_SENTIMENT140) and _SENTIMENT140_START.fullmatch(_joined(cells[:3]))
    return _SENTIMENT140 if fits else None


def records_under(header: Sequence[Any], rows: Entries) -> Entries:
    names = implied_header(header) or names_of(header)
    width = len(names)
    last = header[-1] if header else None
    for line, cells in rows:
        if type(cells) is list and len(cells) == width > 1 and cells[0] and cells[-1] != last:
            yield line, dict(zip(names, cells))  # noqa: B905
        elif isinstance(cells, Unreadable):
            yield line, cells
        elif not cells or not (cells[0] or any(map(as_text, cells))):
            continue
        elif cells[-1] == last and width > 1 and names_of(cells) == names:
            continue  # Files that were joined, or appended to.
        elif len(cells) > width and any(map(as_text, cells[width:])):
            error = BadPostError(
                "more cells than columns",
                f"{len(cells)} under {width} names; a text with a separator in it needs quotes",
            )
            yield line, Unreadable(error, _joined(cells))
        elif len(cells) > 1 or as_text(cells[0]):
            yield line, dict(zip(names, cells))  # noqa: B905


def _joined(cells: Sequence[Any]) -> str:
    return ",".join(map(as_text, cells))
