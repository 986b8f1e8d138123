"""Keeps apart posts of one file that the store would take for the same."""

from collections import Counter
from datetime import date

from moodwire.store.identity import is_rounded, opening, repeat_of

_REMEMBERED = 100_000


class Repeats:
    def __init__(self) -> None:
        self._recent: Counter[int] = Counter()
        self._older: Counter[int] = Counter()
        self._first: tuple[str, date | None, str, str] = ("", None, "", "")

    def distinct_id(self, post_id: str, moment: date, text: str, author: str) -> str:
        if not post_id or ("+" in post_id and is_rounded(post_id)):
            return post_id if author else self._numbered(post_id, moment, text)
        if post_id != self._first[0]:
            self._first = post_id, moment, text, author
            return post_id
        # A run of different posts under one id: it is their thread's, or their author's.
        _, first_moment, first_text, first_author = self._first
        shorter, longer = sorted((opening(text), opening(first_text)), key=len)
        if (moment, author) == (first_moment, first_author) or (
            author == first_author and longer.startswith(shorter)
        ):
            return post_id
        return repeat_of(post_id, 2)

    def _numbered(self, post_id: str, moment: date, text: str) -> str:
        """With no id or author, ten rows of "转发微博" in one minute are ten people's posts.

        Their numbers come out the same in an overlapping dump, so each still counts once.
        """
        key = hash((moment, text))
        count = self._recent[key] = (self._recent.get(key) or self._older.get(key, 0)) + 1
        if len(self._recent) > _REMEMBERED:
            self._older, self._recent = self._recent, Counter()
        return post_id if count == 1 else repeat_of(post_id, count)
