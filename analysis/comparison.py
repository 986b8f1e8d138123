"""Two sets of posts side by side, and the checks on whether their difference is real."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

from moodwire.analysis.shares import Estimate, difference
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.queries.reader import Day, Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import DEFAULT_METHOD, Method, Tally, tally

Verdict = Literal["holds", "less certain", "vanishes", "appears", "reverses", "cannot tell"]

MEASURES = ("positive", "negative", *SEVEN_EMOTIONS)
OVERTURNS: tuple[Verdict, ...] = ("vanishes", "appears", "reverses")
# Each check narrows one side, given both.
CHECKS: dict[str, Callable[[Selection, tuple[Selection, Selection]], Selection]] = {
    "no_copies": lambda side, both: replace(side, no_copies=True),
    "no_headlines": lambda side, both: replace(side, no_headlines=True),
    "once_a_day": lambda side, both: replace(side, once_a_day=True),
    "same_authors": lambda side, both: replace(
        side, authors_in=(*side.authors_in, *(other for other in both if other != side))
    ),
}
# A check that tips an interval over zero, but hardly moves the change, has not overturned it.
_NOTICEABLE = 0.005


@dataclass(frozen=True, eq=False)
class Comparison:
    sides: tuple[Selection, Selection]
    a: Tally
    b: Tally

    @cached_property
    def changes(self) -> dict[str, Estimate]:
        return {measure: difference(self.a, self.b, measure) for measure in MEASURES}

    @property
    def posts(self) -> tuple[int, int]:
        return self.a.total("scored"), self.b.total("scored")

    @property
    def largest(self) -> str:
        """The emotion that changed the most, a clear change going before an unclear one."""
        changes = self.changes
        return max(SEVEN_EMOTIONS, key=lambda e: (abs(changes[e].direction), abs(changes[e].value)))


def compare(
    reader: Reader, a: Selection, b: Selection, method: Method = DEFAULT_METHOD
) -> Comparison:
    return Comparison((a, b), tally(reader, a, "day", method), tally(reader, b, "day", method))


def checkable(reader: Reader, main: Comparison, method: Method = DEFAULT_METHOD) -> Comparison:
    """What to hold the checks against: they read the posts, so they see no expired day."""
    a, b = map(reader.kept, main.sides)
    return main if (a, b) == main.sides else compare(reader, a, b, method)


def checks(
    reader: Reader, main: Comparison, method: Method = DEFAULT_METHOD
) -> Iterator[tuple[str, Comparison]]:
    for name, narrow in CHECKS.items():
        a, b = (narrow(side, main.sides) for side in main.sides)
        yield name, compare(reader, a, b, method)


def verdict(main: Estimate, checked: Estimate) -> Verdict:
    """A smaller sample widens an interval; that alone does not overturn a finding."""
    if not checked.low <= checked.high:
        return "cannot tell"
    if checked.direction == main.direction:
        return "holds"
    if checked.direction * main.direction < 0:
        return "reverses"
    larger = max(abs(main.value), abs(checked.value))
    if abs(checked.value - main.value) < max(_NOTICEABLE, larger / 2):
        return "less certain" if main.direction else "holds"
    if not main.direction:
        return "appears"
    return "less certain" if checked.low <= main.value <= checked.high else "vanishes"


def split_at(selection: Selection, day: date) -> tuple[Selection, Selection]:
    """Before that day, and from it on."""
    return selection.within(None, day - timedelta(days=1)), selection.within(day, None)


def default_split(days: list[Day], events: list[date]) -> date:
    """The first named event, else the median day. A change point would flatter the change."""
    first, middle, last = (days[position].day for position in (0, len(days) // 2, -1))
    return next((day for day in events if first < day <= last), middle)
