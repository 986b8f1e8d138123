"""When two rows are the same post: the same dataset, quarter of an hour, id hash and variant."""

import re

from xxhash import xxh3_64_intdigest

# Missing, a row number, or a long id that a spreadsheet cut to a few digits.
_NO_IDENTITY = re.compile(r"\d{0,9}(?:\.0)?|\d[.,]?\d*[eE]\+?\d+|\d{1,12}0{4,}(?:\.0)?")


def id_hash(post_id: str) -> int:
    return xxh3_64_intdigest(post_id.encode())


def variant(post_id: str, author: str, second: int, text: str) -> int:
    """Zero where the id can be trusted; else a hash of what tells such posts apart."""
    if _NO_IDENTITY.fullmatch(post_id):
        return xxh3_64_intdigest(f"{author}\0{second}\0{text}".encode())
    return 0
