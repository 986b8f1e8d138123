"""What every format yields: records of one kind, from which any column can be taken as strings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from moodwire.store.batch import Deletion
from moodwire.stream.errors import BadPostError
from moodwire.stream.readers import names

Record = dict[str, Any]
# A line, a row or a JSON value, which may be a page of 500 tweets.
MAX_RECORD_BYTES, MAX_DEPTH = 16_000_000, 16
TOO_LARGE = BadPostError("too large", f"the limit for a record is {MAX_RECORD_BYTES:,} bytes")
TOO_DEEP = BadPostError(
    "nested too deeply", f"the limit is about 1,000 levels of JSON, and {MAX_DEPTH} around a post"
)
# How pandas, R, SQL and Excel write a missing value.
MISSING = frozenset(["", *r"nan NaN None null NULL NA N/A #N/A #NAME? #VALUE! <NA> \N".split()])
_MISSING = pa.array(MISSING - {""})
# A line of JSON may hold many records. A record's place is its line, then its turn in these bits.
TURN_BITS = 24


@dataclass
class Rows:
    """Records whose columns mean the same. `a.b` is the path of the key `b` inside `a`."""

    records: pa.Table | list[Record]
    places: NDArray[np.int64]
    kind: str = ""
    # False for a spreadsheet's rows.
    nested: bool = True
    # Why each row that cannot be used cannot, by its index. The first reason found stands.
    faults: dict[int, BadPostError] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def keys(self) -> list[str]:
        if isinstance(self.records, list):
            return list(dict.fromkeys(chain.from_iterable(self.records)))
        return list(self.records.column_names)

    @property
    def failed(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self)), list(self.faults))

    def dicts(self, indices: Sequence[int] | None = None) -> list[Record]:
        """All the records, or some."""
        if isinstance(self.records, list):
            return self.records if indices is None else [self.records[i] for i in indices]
        some = self.records if indices is None else self.records.take(np.array(indices, int))
        return list(some.to_pylist())

    def strings(self, path: str, *, objects: bool = False) -> pa.Array:
        """As written, or null. A list or an object is null too, unless `objects` asks for JSON."""
        values = self.values(path)
        if not isinstance(values, list):
            if pa.types.is_timestamp(values.type):
                values = values.cast(pa.timestamp("us", values.type.tz and "UTC"), safe=False)
            if str(values.type).startswith(("string", "large_s", "int", "bool", "timest", "null")):
                return values.cast(pa.string())
            values = values.to_pylist()
        if (types := set(map(type, values))) in ({int}, {bool}, {bool, NoneType}):
            with suppress(OverflowError):
                return pa.array(values).cast(pa.string())
        if not types <= {str, NoneType}:
            values = [v if v is None else as_text(v) if objects else scalar(v) for v in values]
        return pa.array(values, pa.string())

    def values(self, path: str) -> Any:
        """A list or an Arrow array, as the format gave them, with a null where there is none."""
        outer, *inner = [path] if path in self.keys else path.split(".")
        if isinstance(self.records, list):
            values = [record.get(outer) for record in self.records]
            for step in inner:
                values = [v.get(step) if type(v) is dict else _first(v, step) for v in values]
            return values
        try:
            column = self.records[outer].combine_chunks()
            return pc.struct_field(column, inner) if inner else column
        except (KeyError, pa.ArrowException):
            return pa.nulls(len(self))

    def first(self, paths: Sequence[str], *, objects: bool = False) -> pa.Array:
        """In each row, the first of these columns that has a value, trimmed; else nothing."""
        found = None
        for path in paths:
            column = pc.utf8_trim_whitespace(self.strings(path, objects=objects).fill_null(""))
            if (missing := pc.is_in(column, _MISSING)).true_count:
                column = pc.if_else(missing, "", column)
            found = column if found is None else pc.if_else(pc.equal(found, ""), column, found)
            if path == paths[-1] or not pc.equal(found, "").true_count:
                return found
        return pa.repeat("", len(self))

    def named(self, conventional: str) -> pa.Array:
        """As `first`, of the columns that have one of these names."""
        return self.first(names.among(self.keys, conventional))

    def refuse(self, mask: Any, error: BadPostError) -> None:
        for index in where(mask):
            self.faults.setdefault(index, error)


class Unreadable(NamedTuple):
    """What a format gives in place of a record that it could not parse."""

    error: BadPostError
    content: bytes | str


@dataclass
class Chunk:
    """A stretch of a file. What is unreadable comes after its place."""

    groups: list[Rows] = field(default_factory=list)
    unreadable: list[tuple[int, Unreadable]] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.groups)) + len(self.unreadable) + len(self.deletions)


def where(mask: Any) -> list[int]:
    """The indices at which a column of flags is true."""
    return list(np.flatnonzero(mask).tolist())


def mended(
    strings: pa.Array, pattern: str, mend: Callable[[str], str], faults: dict[int, BadPostError]
) -> pa.Array:
    """Calls Python only for the strings in which Arrow finds the pattern."""
    mask = pc.match_substring_regex(strings, pattern).fill_null(False)
    if not mask.true_count:
        return strings
    results = strings.filter(mask).to_pylist()
    for number, index in enumerate(where(mask)):
        try:
            results[number] = mend(results[number])
        except BadPostError as error:
            faults.setdefault(index, error)
    return pc.replace_with_mask(strings, mask, pa.array(results, pa.string()))


def as_text(value: Any) -> str:
    """A value as a person would type it, and a list or an object as JSON."""
    if not isinstance(value, dict | list) or _is_typed(value):
        return scalar(value) or ""
    try:
        return orjson.dumps(value, default=str).decode()
    except orjson.JSONEncodeError:
        return "(nested too deeply to show)"


def scalar(value: Any) -> str | None:
    """As `as_text`, but None for a list or an object that is more than a way to write a value."""
    if type(value) is str or type(value) is int:
        return str(value)
    if isinstance(value, list):
        # Telegram writes a text with formatting as a list of its parts.
        parts = [part.get("text") if isinstance(part, dict) else part for part in value]
        is_text = (len(value) == 1 or dict in map(type, value)) and set(map(type, parts)) == {str}
        return "".join(map(str, parts)) if is_text else None
    for _ in range(2):
        value = next(iter(value.values())) if _is_typed(value) else value
    if value is None or value != value or isinstance(value, dict | list):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes | date):
        return value.decode(errors="replace") if isinstance(value, bytes) else value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def flattened(
    records: list[Record], enter: Callable[[str], bool] = bool, prefix: str = ""
) -> Iterator[str]:
    """The path of every value, inside the objects whose keys `enter` accepts."""
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record[key] for record in records if record.get(key) is not None]
        if key == "edges" and prefix:  # GraphQL puts even a caption in a list.
            key, values = "edges.0", [_first(value, "0") for value in values]
        objects = [value for value in values if type(value) is dict and not _is_typed(value)]
        entered = objects and enter(key) and prefix.count(".") < MAX_DEPTH
        if not entered or len(objects) < len(values):
            yield prefix + key
        yield from flattened(objects, enter, f"{prefix}{key}.") if entered else ()


def _is_typed(value: Any) -> bool:
    """MongoDB exports ids and times as {"$oid": …} and {"$date": {"$numberLong": …}}."""
    return isinstance(value, dict) and len(value) == 1 and str(*value).startswith("$")


def _first(value: Any, step: str) -> Any:
    return value[0] if step == "0" and type(value) is list and value else None
