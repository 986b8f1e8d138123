"""Values as SQL. Every value in a statement goes through `literal`."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import TypeVar

T = TypeVar("T")
Value = str | int | float | date | Iterable["Value"]

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\0": "\\0"})


def literal(value: Value) -> str:
    """A list or tuple is written in round brackets, for IN. A datetime must have a zone."""
    if isinstance(value, str):
        return f"'{value.translate(_ESCAPES)}'"
    if isinstance(value, datetime):
        return f"toDateTime({int(value.timestamp())})"
    if isinstance(value, date):
        return f"toDate('{value.isoformat()}')"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return repr(float(value))
    return f"({', '.join(map(literal, value))})"


def pieces(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """Few enough values at a time to keep a statement under ClickHouse's limit of 256 KB."""
    listed = list(values)
    return (listed[first : first + size] for first in range(0, len(listed), size))
