"""chDB: ClickHouse inside this process."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chdb
import orjson

from moodwire.store.engines.base import Engine, Result, given_type
from moodwire.store.engines.disk import Disk
from moodwire.store.errors import QueryError, StoreError, StoreUnavailableError
from moodwire.store.zones import zone_named

if TYPE_CHECKING:
    from pyarrow import Array, Schema, Table

# `readonly` alone would still allow file(), url() and INTO OUTFILE.
_READ_ONLY = "readonly=1&restrict_local_filesystem_access=1"
# Compiling one of our statements takes several times as long as running it on a small slot.
_UNCOMPILED = "compile_expressions=0&compile_aggregate_expressions=0&compile_sort_description=0"
_PLAIN_ARROW = "output_format_arrow_compression_method=none"
# Otherwise a dropped table's files would stay for minutes, which a command does not last.
_WAITING = "database_atomic_wait_for_drop_and_detach_synchronously=1"
_FORMAT = "JSONCompactEachRowWithNamesAndTypes"
# On a zone's own clock, the hour that is repeated in autumn could not be told from its twin.
_TIMES_IN_UTC = "date_time_output_format=iso"
_OTHER_FORMAT = "send one statement, and leave out its FORMAT clause"
_TOTALS = re.compile(r"\bWITH\s+TOTALS\b", re.IGNORECASE)
_PASSING_TROUBLE = re.compile("TOO_MANY_PARTS|MEMORY_LIMIT_EXCEEDED|CANNOT_SCHEDULE_TASK")
_NO_SPACE = re.compile("NOT_ENOUGH_SPACE|No space left|Disk quota exceeded")
_TIME_TYPE = re.compile(r"(?:Nullable\()?(Date|DateTime)(?:32|64)?\b(?:\((?:\d+, )?'(.+?)'\))?")


class LocalEngine(Engine):
    """Only one process can have a folder open. Each call has its own session, as threads need."""

    def __init__(self, folder: Path) -> None:
        if "?" in str(folder):
            raise StoreError(f"chDB cannot open {folder}: choose a path without a question mark")
        self._address = f"{folder}?log-level=none&session_timezone=UTC&async_insert=0&{_UNCOMPILED}"
        self._disk = Disk(folder)
        try:
            # Keeps the engine up between sessions.
            self._anchor = chdb.connect(self._address)
        except RuntimeError as error:
            self._disk.require_room()
            raise StoreError(f"cannot open the store in {folder}: {error}") from None

    def execute(self, sql: str) -> None:
        with self._session(f"{self._address}&{_WAITING}") as session:
            session.query(sql)

    def insert(self, table: str, rows: "Table") -> None:
        if table == "post_rows":
            self._disk.require_room()
        with self._session(self._address) as session:
            _insert(session, table, rows)

    def fetch(
        self, sql: str, schema: "Schema", given: "Array | None"
    ) -> Generator["Table", None, None]:
        import pyarrow as pa

        with self._session(f"{self._address}&{_PLAIN_ARROW}") as session:
            if given is not None:
                session.query(f"CREATE TEMPORARY TABLE given (value {given_type(given)})")
                _insert(session, "given", pa.table({"value": given}))
            answer = session.query(sql, "ArrowStream").bytes()
        if answer:
            yield pa.ipc.open_stream(answer).read_all().rename_columns(schema.names).cast(schema)

    def read(self, sql: str) -> Generator[Result, None, None]:
        with self._session(f"{self._address}&{_READ_ONLY}&{_TIMES_IN_UTC}") as session:
            if _TOTALS.search(sql):
                yield _decode_with_totals(session.query(sql, "JSONCompact").bytes())
                return
            empty = True
            try:
                with session.send_query(sql, _FORMAT) as blocks:
                    for block in blocks:
                        empty = False
                        yield _decode(block.bytes())
            except RuntimeError as error:
                if "Streaming query is not supported" not in str(error):
                    raise
                # SHOW, DESCRIBE and EXPLAIN; and writes, which are refused here.
                yield _decode(session.query(sql, _FORMAT).bytes())
                return
            if empty:
                yield _decode(b"")

    def close(self) -> None:
        self._anchor.close()

    @contextmanager
    def _session(self, address: str) -> Iterator[Any]:
        self._disk.free_reserve_if_full()
        try:
            with chdb.connect(address) as session:
                yield session
        except RuntimeError as error:
            message = re.sub(r"^Code: \d+\. DB::\w+: ", "", str(error))
            message = re.split(r"\n+0\. ", message)[0]  # A stack trace may follow.
            # A file that a full disk cut short is reported as one that cannot be read.
            if _NO_SPACE.search(message) or ("CANNOT_READ" in message and self._disk.is_low()):
                raise self._disk.full_error() from None
            kind = StoreUnavailableError if _PASSING_TROUBLE.search(message) else QueryError
            raise kind(message.strip()) from None


def _insert(session: Any, table: str, rows: "Table") -> None:
    import pyarrow as pa

    statement = f"INSERT INTO {table} ({', '.join(rows.column_names)})"
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, rows.schema) as writer:
        writer.write_table(rows)
    with session.send_insert(statement, "ArrowStream") as insert:
        insert.append(buffer.getvalue().to_pybytes())
        insert.finish()


def _decode(block: bytes) -> Result:
    if not block:
        return Result([], [])
    try:
        lines = block.decode(errors="replace").rstrip("\n").replace("\n", ",")
        columns, types, *rows = orjson.loads(f"[{lines}]")
        return _with_times(columns, types, rows)
    except (ValueError, TypeError):
        raise QueryError(_OTHER_FORMAT) from None


def _decode_with_totals(document: bytes) -> Result:
    """The streaming format has no place for totals. They come last, as they do from a server."""
    try:
        result = orjson.loads(document.decode(errors="replace"))
        columns, types = ([column[key] for column in result["meta"]] for key in ("name", "type"))
        totals = [result["totals"]] if "totals" in result else []
        return _with_times(columns, types, result["data"] + totals)
    except (ValueError, TypeError, KeyError):
        raise QueryError(_OTHER_FORMAT) from None


def _with_times(columns: list[str], types: list[str], rows: list[list[Any]]) -> Result:
    for position, name in enumerate(types):
        if convert := _time_parser(name):
            for row in rows:
                row[position] = row[position] and convert(row[position])
    return Result(columns, list(map(tuple, rows)))


def _time_parser(type_name: str) -> Callable[[str], date] | None:
    match = _TIME_TYPE.match(type_name)
    if not match:
        return None
    if match[1] == "Date":
        return date.fromisoformat
    if not match[2]:
        return lambda text: datetime.fromisoformat(text).replace(tzinfo=None)
    # ClickHouse writes a bare offset as Fixed/UTC+08:00:00.
    zone = zone_named(match[2].removeprefix("Fixed/").removesuffix(":00"))
    return lambda text: datetime.fromisoformat(text).astimezone(zone)
