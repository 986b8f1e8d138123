"""Dumps to posts."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson

from moodwire.stream.post import Item, Post
from moodwire.stream.wire import decode_lines


def read_posts(paths: Sequence[str], *, dataset: str = "", timezone: str = "") -> Iterator[Item]:
    for path in paths:
        with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
            for item in decode_lines(file, path):
                if isinstance(item, Post):
                    item = item._replace(
                        dataset=dataset or item.dataset, timezone=timezone or item.timezone
                    )
                yield item


def read_rows(path: str) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
        first = file.readline()
        lines = chain([first], file)
        rows = map(orjson.loads, lines) if first.startswith("{") else csv.DictReader(lines)
        for row in rows:
            yield {name.lower(): value for name, value in row.items()}
