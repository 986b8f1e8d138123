import json

import pytest

from moodwire.store.reject import Reject
from moodwire.stream.post import Deletion, Post
from moodwire.stream.readers import read_posts


class Read(list):
    """The posts, with the other items beside them."""

    def __init__(self, items):
        items = list(items)
        super().__init__(item for item in items if isinstance(item, Post))
        self.rejects = [(item.line, item.reason) for item in items if isinstance(item, Reject)]
        self.deleted = [item.id for item in items if isinstance(item, Deletion)]
        self.texts = [post.text for post in self]
        self.ids = [post.id for post in self]
        self.times = [post.created_at.isoformat() for post in self]


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text, or a list of records as JSON Lines."""

    def write(content, name="dump"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def read_paths():
    return lambda *paths, **options: Read(read_posts(list(map(str, paths)), **options))


@pytest.fixture
def read(write, read_paths):
    return lambda content, name="dump", **options: read_paths(write(content, name), **options)
