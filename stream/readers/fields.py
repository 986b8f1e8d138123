"""Finds the parts of a post in a record by name, once for each set of names."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

from moodwire.stream.readers import aliases
from moodwire.stream.readers.options import ReadOptions

Record = dict[str, Any]
# `@用户` lists whom a post mentions, and `用户` who wrote it.
_NOT_A_LETTER = re.compile(r"[^\w@]|_")
_CHINESE = re.compile("[\u4e00-\u9fff]")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    get: Callable[[Record], Any]


class Fields:
    """Each attribute is None where the record has no such field."""

    def __init__(self, keys: Sequence[str], options: ReadOptions, *, nested: bool) -> None:
        self.keys = dict.fromkeys(keys).keys()
        self._nested = nested
        self._by_name = {plain_name(key): key for key in reversed(keys)}
        self.platform = self._platform()
        comment = self.find(aliases.COMMENT_TEXT, 1)
        self.text = (
            self.find([options.text_field])
            if options.text_field
            else comment or self.find(aliases.TEXT) or self.find(aliases.LAST_RESORT_TEXT, 1)
        )
        self.time = self.find([options.time_field] if options.time_field else aliases.TIME, 1)
        is_comment = comment and self.text and self.text.name == comment.name
        ids = aliases.COMMENT_ID if is_comment else aliases.ID
        self.id = self.find([options.id_field] if options.id_field else ids, 1)
        clock = self.find(aliases.CLOCK)
        self.clock = clock if clock and self.time and clock.name != self.time.name else None
        self.crawl_time = self.find(aliases.CRAWL_TIME)
        self.author = self.find(aliases.AUTHOR)
        self.is_repost = self.find(aliases.IS_REPOST)
        self.is_original = self.find(aliases.IS_ORIGINAL)
        self.reposted = self.find(aliases.REPOSTED)
        self.lang = self.find(["lang"]) if self.platform.trust_lang else None
        self.dataset = None if options.dataset else self.find(["dataset"])
        self.timezone = None if options.timezone else self.find(["timezone"])
        self.meta = self.find(["meta"])
        self.deleted = self.find(["deleted"]) if nested else None
        extras = {"region": self.find(aliases.REGION), "gender": self.find(aliases.GENDER)}
        extras |= {name: self.find([name]) for name in options.keep}
        self.extras = {name: field for name, field in extras.items() if field}
        self.wrappers = list(filter(is_wrapper, keys))

    def find(self, names: Iterable[str], most: int = 4) -> Field | None:
        """Reads the first that has a value, among the `most` best of `names` that are here."""
        paths: dict[str, list[list[str]]] = {}
        for name in names:
            outer, *inner = name.split(".")
            if key := name if name in self.keys else self._by_name.get(plain_name(name)):
                paths.setdefault(key, []).append([])
            elif self._nested and inner and (key := self._by_name.get(plain_name(outer))):
                paths.setdefault(key, []).append(inner)
        best = list(paths)[:most]
        if not best:
            return None
        getters = [_getter(key, paths[key]) for key in best]
        return Field(" or ".join(best), getters[0] if len(best) == 1 else _first_of(getters))

    def is_deletion(self, record: Record) -> bool:
        return self.deleted is not None and self.deleted.get(record) is True

    def _platform(self) -> aliases.Platform:
        if self._nested and aliases.OWN_FIELDS.issuperset(self.keys):
            return aliases.OWN
        for platform in aliases.PLATFORMS:
            if any(plain_name(mark) in self._by_name for mark in platform.marks.split()):
                return platform
        return aliases.WEIBO if _CHINESE.search("".join(self.keys)) else aliases.UNKNOWN


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).lower()


_WRAPPERS = frozenset(map(plain_name, aliases.WRAPPERS))


def is_wrapper(key: str) -> bool:
    return plain_name(key) in _WRAPPERS


def _getter(key: str, paths: list[list[str]]) -> Callable[[Record], Any]:
    inner_paths = [path for path in paths if path]
    if not inner_paths:
        return itemgetter(key)
    whole = [] in paths

    def get(record: Record) -> Any:
        outer = record[key]
        if type(outer) is not dict:
            return outer if whole else None
        for path in inner_paths:
            value: Any = outer
            for step in path:
                value = value.get(step) if type(value) is dict else None
            if value is not None and value != "":
                return value
        return None

    return get


def _first_of(getters: list[Callable[[Record], Any]]) -> Callable[[Record], Any]:
    def get(record: Record) -> Any:
        for getter in getters:
            if (value := getter(record)) is not None and value != "":
                return value
        return value

    return get
