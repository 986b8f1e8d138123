"""What was read and could not be stored."""

from typing import NamedTuple


class Reject(NamedTuple):
    """A row or message that is not a usable post. `reason` is a few words that many share."""

    source: str
    line: int
    reason: str
    detail: str
    content: str
