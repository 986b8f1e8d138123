"""When two rows are the same post: the same dataset, quarter of an hour, id hash and variant."""

import re
from html import unescape

from xxhash import xxh3_64_intdigest

# 4.46E+15, as a spreadsheet shows a long number, or the same written out with its zeros.
_ROUNDED = re.compile(r"\d[.,]?\d*[eE]\+?\d+|(?=\d{12})\d{1,6}0+(?:\.0)?")
# Missing, a row number, or marked by `repeat_of`.
_NO_ID = re.compile(r"\d{0,9}(?:\.0)?|.*#\d+")
_ROW_NUMBER_DIGITS = 9
# Excel keeps 15 digits of a number, and JavaScript up to 17. The rest become zeros.
_EXCEL_DIGITS = 15
# What two crawls of one post may write differently.
_UNSTABLE = re.compile(
    r"https?://[!-~]*|\[[^\[\]]{1,10}\]|(?:展开|收起)全文[cd]?|O?网页链接|[^\w\[]+|\["
)
# Well short of where a platform cuts a long post.
_OPENING_LETTERS = 48
_DISTINCTIVE_LETTERS = 20


def id_hash(post_id: str) -> int:
    return xxh3_64_intdigest(post_id.encode())


def variant(post_id: str, author: str, second: int, text: str) -> int:
    """Zero where the id can be trusted; else a hash of what tells such posts apart."""
    if post_id.isdigit() and len(post_id) > _ROW_NUMBER_DIGITS and post_id[-1] != "0":
        return 0
    if _NO_ID.fullmatch(post_id) or is_rounded(post_id):
        return xxh3_64_intdigest(f"{author}\0{second}\0{text}".encode())
    if _may_be_cut(post_id):
        # One real Weibo id in ten looks cut too. So this takes only what a second crawl of the
        # post would repeat: not the seconds, and not the end of the text. Tools name authors
        # differently, so the author counts only where the text or the zeros leave real doubt.
        start = opening(text)
        in_doubt = len(start) < _DISTINCTIVE_LETTERS or post_id.endswith("000")
        return xxh3_64_intdigest(f"{author if in_doubt else ''}\0{start}".encode())
    return 0


def is_rounded(post_id: str) -> bool:
    return _ROUNDED.fullmatch(post_id) is not None


def repeat_of(post_id: str, count: int) -> str:
    """The id for a further post that has the id of another."""
    return f"{post_id}#{count}"


def opening(text: str) -> str:
    """The first letters of a post, or its emoji if it has no others."""
    start = unescape(text[: 6 * _OPENING_LETTERS])
    return _UNSTABLE.sub("", start)[:_OPENING_LETTERS] or start.strip()


def _may_be_cut(post_id: str) -> bool:
    lost = len(post_id) - _EXCEL_DIGITS
    return lost > 0 and post_id.isdigit() and post_id.endswith("00" if lost > 1 else "0")
