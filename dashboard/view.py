"""What a page is given, and what a page is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from moodwire.store import Store
from moodwire.store.queries.reader import Extent, Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import Method


@dataclass(frozen=True)
class View:
    reader: Reader
    # What the sidebar's filters have chosen.
    selection: Selection
    method: Method
    # The filters in words.
    filters: tuple[str, ...] = ()

    @property
    def store(self) -> Store:
        return self.reader.store

    @property
    def extent(self) -> Extent:
        return self.reader.extent(self.selection.dataset)


class Page(NamedTuple):
    path: str
    title: Callable[[], str]
    # A name from Material Symbols.
    icon: str
    show: Callable[[View], None]
    # Whether it redraws itself while posts arrive.
    follows: bool = False
    needs_posts: bool = True
