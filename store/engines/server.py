"""A ClickHouse server, over its native protocol."""

import logging
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from clickhouse_driver import Client, errors
from clickhouse_driver.errors import ErrorCodes

from moodwire.store.engines.base import Engine, Result
from moodwire.store.errors import QueryError, StoreError, StoreUnavailableError

if TYPE_CHECKING:
    from pyarrow import Table

DEFAULT_DATABASE = "moodwire"
_BLOCK_ROWS = 10_000
_PASSING_TROUBLE = {
    ErrorCodes.TIMEOUT_EXCEEDED,
    ErrorCodes.TOO_MANY_SIMULTANEOUS_QUERIES,
    ErrorCodes.MEMORY_LIMIT_EXCEEDED,
    ErrorCodes.NOT_ENOUGH_SPACE,
    ErrorCodes.TOO_MANY_PARTS,
    ErrorCodes.ABORTED,
    ErrorCodes.QUERY_WAS_CANCELLED,
}

# The driver logs a traceback for each failure that it also raises.
logging.getLogger("clickhouse_driver").setLevel(logging.CRITICAL)


class ServerEngine(Engine):
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.address = parts.netloc.rpartition("@")[2]
        self.database = parts.path.strip("/") or DEFAULT_DATABASE
        if not parts.hostname or not re.fullmatch(r"\w+", self.database, re.ASCII):
            raise StoreError(
                "write the store as clickhouse://[USER:PASSWORD@]HOST[:PORT][/DATABASE]"
            )
        self._url = parts._replace(path=f"/{self.database}").geturl()
        # A client runs one query at a time.
        self._idle: SimpleQueue[Client] = SimpleQueue()
        with (
            self._translated_errors(),
            Client.from_url(parts._replace(path="/system").geturl()) as client,
        ):
            if (self.database,) not in client.execute("SHOW DATABASES"):
                client.execute(f"CREATE DATABASE IF NOT EXISTS `{self.database}`")
            queues_inserts = client.connection.server_info.version_tuple() >= (21, 11)
        # Newer servers would queue an insert, which only delays one that is already a batch.
        self._insert_settings = {"async_insert": 0} if queues_inserts else None

    def execute(self, sql: str) -> None:
        with self._client() as client:
            client.execute(sql)

    def insert(self, table: str, rows: "Table") -> None:
        columns = [column.to_pylist() for column in rows.columns]
        with self._client() as client:
            statement = f"INSERT INTO {table} ({', '.join(rows.column_names)}) VALUES"
            client.execute(statement, columns, columnar=True, settings=self._insert_settings)

    def read(self, sql: str) -> Generator[Result, None, None]:
        with self._client() as client:
            rows = client.execute_iter(sql, with_column_types=True, settings={"readonly": 1})
            columns = [name for name, _ in next(rows, [])]
            yield Result(columns, list(islice(rows, _BLOCK_ROWS)))
            while block := list(islice(rows, _BLOCK_ROWS)):
                yield Result(columns, block)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().disconnect()

    @contextmanager
    def _client(self) -> Iterator[Client]:
        try:
            client = self._idle.get_nowait()
        except Empty:
            client = Client.from_url(self._url)
        try:
            with self._translated_errors():
                yield client
        except BaseException:
            client.disconnect()
            raise
        self._idle.put(client)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except errors.ServerException as error:
            message = error.message.removeprefix("DB::Exception: ").partition("Stack trace:")[0]
            kind = StoreUnavailableError if error.code in _PASSING_TROUBLE else QueryError
            raise kind(f"ClickHouse at {self.address}: {message.strip()}") from None
        except (errors.Error, OSError, EOFError) as error:
            raise StoreUnavailableError(
                f"cannot reach ClickHouse at {self.address} ({error}); check that it is running, "
                "and that --store names its native port (9000 by default)"
            ) from None
        except ValueError as error:
            raise StoreError(f"cannot use ClickHouse at {self.address}: {error}") from None
