"""What the rest of the store needs from ClickHouse."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pyarrow import Table

Row = tuple[Any, ...]


class Result(NamedTuple):
    """Rows of Python values: numbers, strings, dates, datetimes, lists and None."""

    columns: list[str]
    rows: list[Row]


class Engine(ABC):
    """Safe to share between threads."""

    @abstractmethod
    def execute(self, sql: str) -> None:
        """Runs one of our own statements. It may run twice, so it must be idempotent."""

    @abstractmethod
    def insert(self, table: str, rows: "Table") -> None:
        """Returns once the rows are queryable."""

    @abstractmethod
    def read(self, sql: str) -> Generator[Result, None, None]:
        """Blocks of a query's result. The query cannot write, or reach files or the network."""

    @abstractmethod
    def close(self) -> None: ...
