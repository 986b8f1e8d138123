"""When two records are the same post.

A real id names one post in a dataset. Other ids are in doubt: a row number or a missing id says
nothing, and a spreadsheet may have cut the last digits off a long one. Such a post also has a
variant, which is a hash of what tells it from others with that id.
"""

import re
from html import unescape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.uint64]

# 4.46E+15, as a spreadsheet shows a long number, or the same written out with its zeros.
_ROUNDED = re.compile(r"\d[.,]?\d*[eE]\+?\d+|(?=\d{12})\d{1,6}0+(?:\.0)?")
# Missing, a row number, or marked by `repeat_of`.
_NO_ID = re.compile(r"\d{0,9}(?:\.0)?|.*#\d+")
# Excel keeps 15 digits of a number, and JavaScript up to 17. The rest become zeros.
_EXCEL_DIGITS = 15
# With more zeros than these, an id is shared by posts that are seconds apart.
_COARSE = "00000"
# For Arrow: the commonest ids that say nothing, and the rest of those that may be in doubt.
_PLAINLY_WEAK = r"^([0-9]{0,9}|.*#[0-9]+)$"
_WORTH_A_LOOK = r"^\p{Nd}[\p{Nd}.,eE+]*$|#\p{Nd}+$|^\.0$"
_PLAINLY_REAL = r"^([0-9]{9,}[1-9]|[0-9]{15,}[1-9]0)$"
# What two crawls of one post may write differently.
_UNSTABLE = re.compile(
    r"https?://[!-~]*|\[[^\[\]]{1,10}\]|(?:展开|收起)全文[cd]?|O?网页链接|[^\w\[]+|\["
)
# Well short of where a platform cuts a long post.
_OPENING_LETTERS = 48
_DISTINCTIVE_LETTERS = 20


def id_hash(post_id: str) -> int:
    return xxh3_64_intdigest(post_id.encode())


def hashes(*columns: pa.Array | pa.ChunkedArray) -> Hashes:
    """A hash for each row of these strings, joined by zero bytes."""
    parts = [column.cast(pa.binary()) for column in columns]
    joined = pc.binary_join_element_wise(*parts, b"\0") if parts[1:] else parts[0]
    values = joined.to_numpy(zero_copy_only=False)
    return np.fromiter(map(xxh3_64_intdigest, values), np.uint64, len(values))


def variant(post_id: str, author: str, second: int, text: str) -> int:
    """Zero where the id can be trusted; else a hash of what tells such posts apart."""
    if _is_weak(post_id):
        return xxh3_64_intdigest(f"{author}\0{second}\0{text}".encode())
    if _may_be_cut(post_id):
        # One real Weibo id in ten looks cut too. So this takes only what a second crawl of the
        # post would repeat: not the seconds, and not the end of the text. Tools name authors
        # differently, so the author counts only where the text or the zeros leave real doubt.
        start = opening(text)
        in_doubt = len(start) < _DISTINCTIVE_LETTERS or post_id.endswith("000")
        return xxh3_64_intdigest(f"{author if in_doubt else ''}\0{start}".encode())
    return 0


def variants_and_aliases(posts: pa.Table) -> tuple[Hashes, Hashes]:
    """Each post's `variant`, and a second hash by which a later record can find it, or zero.

    With a cut id the second hash is of the author, so that an edit finds its post. With an id that
    says nothing it is of the clock as written, so that a row is found under any time zone.
    """
    variants, aliases = np.zeros((2, len(posts)), np.uint64)
    posts = posts.select(["id", "author", "created_at", "text", "written_clock"])
    weak = pc.match_substring_regex(posts["id"], _PLAINLY_WEAK).to_numpy().copy()
    unclear = pc.and_not(
        pc.match_substring_regex(posts["id"], _WORTH_A_LOOK),
        pc.match_substring_regex(posts["id"], _PLAINLY_REAL),
    )
    positions = np.flatnonzero(unclear.to_numpy() & ~weak)
    columns = posts.take(positions).select(["id", "author", "text"]).to_pydict().values()
    for position, post_id, author, text in zip(positions.tolist(), *columns, strict=True):
        if _is_weak(post_id):
            weak[position] = True
        else:
            variants[position] = variant(post_id, author, 0, text)
            aliases[position] = author_alias(post_id, author)
    for chosen, out, time, mark in (
        (weak, variants, "created_at", ""),
        (weak & (posts["written_clock"].to_numpy() != 0), aliases, "written_clock", "clock"),
    ):
        if chosen.any():
            rows = posts.filter(chosen)
            seconds = pc.binary_join_element_wise(mark, rows[time].cast(pa.string()), "")
            out[chosen] = hashes(rows["author"], seconds, rows["text"])
    return variants, aliases


def author_alias(post_id: str, author: str) -> int:
    """Posts whose ids were cut to the same one are from the same second, so by other authors."""
    if author and _may_be_cut(post_id) and not post_id.endswith(_COARSE):
        return xxh3_64_intdigest(f"author\0{author}".encode())
    return 0


def is_real(post_id: str) -> bool:
    """Whether the id alone names a post."""
    return not (_is_weak(post_id) or _may_be_cut(post_id))


def is_rounded(post_id: str) -> bool:
    return _ROUNDED.fullmatch(post_id) is not None


def repeat_of(post_id: str, count: int) -> str:
    """The id for a further post that has the id of another."""
    return f"{post_id}#{count}"


def opening(text: str) -> str:
    """The first letters of a post, or its emoji if it has no others."""
    start = unescape(text[: 6 * _OPENING_LETTERS])
    return _UNSTABLE.sub("", start)[:_OPENING_LETTERS] or start.strip()


def _is_weak(post_id: str) -> bool:
    return bool(_NO_ID.fullmatch(post_id)) or is_rounded(post_id)


def _may_be_cut(post_id: str) -> bool:
    lost = len(post_id) - _EXCEL_DIGITS
    return lost > 0 and post_id.isdigit() and post_id.endswith("00" if lost > 1 else "0")
