"""Two sets of posts side by side, and the checks on whether their difference is real."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from math import nan
from typing import Literal

import numpy as np
import pandas as pd

from moodwire.analysis.models import MixedModelsError, comparable
from moodwire.analysis.shares import Estimate, difference, overall
from moodwire.analysis.spans import moment_text, span_of, span_text, split_at
from moodwire.analysis.timeline import SECONDS, THIN_POSTS, latest_of_one_model, natural_step
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.errors import StoreError
from moodwire.store.queries.annotations import events
from moodwire.store.queries.posts import count
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Moment, Selection, on_clock
from moodwire.store.queries.tallies import DEFAULT_METHOD, Method, Tally, tally, variant_tallies

Conclusion = Literal["differs", "no change", "too little data"]
# Of one measure under one check. "No difference" is for a measure that had none, and has none.
Verdict = Literal[
    "holds",
    "less certain",
    "vanishes",
    "appears",
    "reverses",
    "no difference",
    "not tested",
    "cannot tell",
]
# Of a whole check. "Not tested" means that it removed too few posts to be able to fail.
Outcome = Literal[
    "overturned", "less certain", "holds", "not tested", "no difference", "cannot tell"
]

MEASURES = ("positive", "negative", *SEVEN_EMOTIONS)
OVERTURNS: tuple[Verdict, ...] = ("vanishes", "appears", "reverses")
_FILTER_CHECKS: dict[str, Callable[[Selection], Selection]] = {
    "no_copies": lambda side: replace(side, no_copies=True),
    "no_headlines": lambda side: replace(side, no_headlines=True),
    "once_a_day": lambda side: replace(side, once_a_day=True),
}
# A check that tips an interval over zero, but hardly moves the change, has not overturned it.
_NOTICEABLE = 0.005
# "No change" is said only where the intervals rule out a difference as large as this.
_RULED_OUT = 0.05


@dataclass(frozen=True, eq=False)
class Comparison:
    sides: tuple[Selection, Selection]
    a: Tally
    b: Tally

    @cached_property
    def changes(self) -> dict[str, Estimate]:
        """B minus A for each measure. With a thin side, there are no intervals."""
        changes = {measure: difference(self.a, self.b, measure) for measure in MEASURES}
        if min(self.posts) < THIN_POSTS:
            return {name: Estimate(change.value, nan, nan) for name, change in changes.items()}
        return changes

    @property
    def posts(self) -> tuple[int, int]:
        """The scored posts of A and of B."""
        return self.a.total("scored"), self.b.total("scored")

    @property
    def largest(self) -> str:
        """The emotion that changed the most, a clear change going before an unclear one."""
        changes = self.changes
        return max(SEVEN_EMOTIONS, key=lambda e: (abs(changes[e].direction), abs(changes[e].value)))

    @property
    def largest_possible(self) -> float:
        """The largest difference that any interval allows; NaN where there are no intervals."""
        ends = [abs(end) for _, *both in self.changes.values() for end in both]
        return float(np.fmax.reduce(ends))

    @property
    def conclusion(self) -> Conclusion:
        if any(change.direction for change in self.changes.values()):
            return "differs"
        return "no change" if self.largest_possible < _RULED_OUT else "too little data"

    def table(self) -> pd.DataFrame:
        """A row for each measure."""
        return pd.DataFrame(
            [
                (measure, overall(self.a, measure), overall(self.b, measure), *change)
                for measure, change in self.changes.items()
            ],
            columns=["measure", "share_a", "share_b", "change", "low", "high"],
        )


@dataclass(frozen=True, eq=False)
class Check:
    """The comparison `main`, made again on fewer posts."""

    name: str
    main: Comparison
    result: Comparison

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        if min(self.result.posts) < THIN_POSTS:
            return dict.fromkeys(MEASURES, "cannot tell")
        # However the removed posts were scored, they cannot move a difference further than this.
        sizes = zip(self.main.posts, self.result.posts, strict=True)
        reach = sum(abs(before - after) / max(before, after) for before, after in sizes)
        return {m: verdict(self.main.changes[m], self.result.changes[m], reach) for m in MEASURES}

    @property
    def outcome(self) -> Outcome:
        """A check that could not have overturned the largest difference has not tested it."""
        verdicts, changes = set(self.verdicts.values()), self.main.changes
        if verdicts.intersection(OVERTURNS):
            return "overturned"
        largest = max(MEASURES, key=lambda m: abs(changes[m].value * changes[m].direction))
        if self.verdicts[largest] == "not tested":
            return "not tested"
        ranked: tuple[Outcome, ...] = ("less certain", "holds", "no difference")
        return next((outcome for outcome in ranked if outcome in verdicts), "cannot tell")

    @property
    def could_have_failed(self) -> bool:
        """Whether it put a difference that was found to a real test."""
        tested = self.outcome in ("overturned", "less certain", "holds")
        return tested and self.main.conclusion == "differs"


def compare(
    reader: Reader, a: Selection, b: Selection, method: Method = DEFAULT_METHOD
) -> Comparison:
    """Raises MixedModelsError unless the same models scored all of the posts."""
    first, second = (tally(reader, side, "day", method) for side in (a, b))
    if not comparable(models := first.models | second.models):
        raise MixedModelsError(models)
    return Comparison((a, b), first, second)


def checkable(reader: Reader, main: Comparison, method: Method = DEFAULT_METHOD) -> Comparison:
    """The comparison without expired days, which no look at the posts can see."""
    a, b = map(reader.kept, main.sides)
    return main if (a, b) == main.sides else compare(reader, a, b, method)


def checks(reader: Reader, main: Comparison, method: Method = DEFAULT_METHOD) -> list[Check]:
    """Makes the comparison again in four ways, each from every post that has not expired."""
    main = checkable(reader, main, method)
    a, b = main.sides
    variants = list(_FILTER_CHECKS.values())
    in_a, in_b = (variant_tallies(reader, side, variants, method) for side in main.sides)
    results = {
        name: Comparison((vary(a), vary(b)), *tallies)
        for (name, vary), *tallies in zip(_FILTER_CHECKS.items(), in_a, in_b, strict=True)
    }
    if _may_overlap(reader, a, b):
        # A post on both sides would put its author on both, and be compared with itself.
        a, b = replace(a, outside=(*a.outside, b)), replace(b, outside=(*b.outside, a))
    a, b = replace(a, authors_in=(*a.authors_in, b)), replace(b, authors_in=(*b.authors_in, a))
    in_both = (tally(reader, side, "day", method, count_emoji=False) for side in (a, b))
    results["same_authors"] = Comparison((a, b), *in_both)
    return [Check(name, main, result) for name, result in results.items()]


def checks_table(checked: Iterable[Check]) -> pd.DataFrame:
    """A row for each check and measure."""
    return pd.DataFrame(
        [
            (check.name, *check.result.posts, m, *check.result.changes[m], check.verdicts[m])
            for check in checked
            for m in MEASURES
        ],
        columns=["check", "posts_a", "posts_b", "measure", "change", "low", "high", "verdict"],
    )


def shared_posts(reader: Reader, a: Selection, b: Selection) -> int:
    """How many posts are on both sides."""
    if not _may_overlap(reader, a, b):
        return 0
    common = a.with_repeats.within(b.first, b.last)
    return count(reader, common) - count(reader, replace(common, outside=(*a.outside, b)))


def verdict(main: Estimate, checked: Estimate, reach: float = 2.0) -> Verdict:
    """What a check, which could move the change by `reach` at most, says of one measure.

    A smaller sample widens an interval; that alone does not overturn a finding.
    """
    if not checked.low <= checked.high:
        return "cannot tell"
    if checked.direction * main.direction < 0:
        return "reverses"
    larger = max(abs(main.value), abs(checked.value))
    enough = max(_NOTICEABLE, larger / 2)
    moved = abs(checked.value - main.value) >= enough
    if not main.direction:
        return "appears" if checked.direction and moved else "no difference"
    if reach < enough:
        return "not tested"
    if checked.direction:
        return "holds"
    return "vanishes" if moved and not checked.low <= main.value <= checked.high else "less certain"


def default_split(reader: Reader, selection: Selection) -> Moment | None:
    """The first named event, else the middle. A change point would flatter the change.

    None where the posts are all of one day and have no times, or all of one minute.
    """
    extent, days = reader.extent(selection.dataset), reader.days(selection)
    seconds = reader.seconds(selection)
    for event in events(reader.store, selection.dataset):
        start = on_clock(event.when, extent.zone)
        usable = extent.has_times or not isinstance(event.when, datetime)
        if usable and int(start.timestamp()) in seconds[1:]:
            return event.when
    if len(days) > 1 and SECONDS[natural_step(reader, selection)] >= SECONDS["hour"]:
        return days[len(days) // 2].day
    if not extent.has_times:
        return None
    middle = (seconds.start + seconds.stop) // 2
    for step in ("hour", "15min", "5min", "min"):
        if len(seconds) >= 6 * SECONDS[step] or step == "min":
            middle -= middle % SECONDS[step]
            break
    return datetime.fromtimestamp(middle, extent.zone) if middle in seconds[1:] else None


def periods(
    reader: Reader, selection: Selection, split: Moment | None = None
) -> tuple[Selection, Selection]:
    """The posts before `split`, and the rest. Raises StoreError unless it lies among the posts.

    With no split, it is the default one of the last stretch that one model scored.
    """
    zone = reader.extent(selection.dataset).zone
    if not reader.days(selection):
        raise StoreError(f"dataset {selection.dataset!r} has no scored posts that match")
    if split and int(on_clock(split, zone).timestamp()) not in reader.seconds(selection)[1:]:
        span = span_text(span_of(reader, selection))
        raise StoreError(f"the posts are of {span}, so {moment_text(split)} does not split them")
    if not split:
        selection = latest_of_one_model(reader, selection) or selection
        if not (split := default_split(reader, selection)):
            raise StoreError("comparing periods takes posts on two days, or posts with times")
    return split_at(selection, split, zone)


def _may_overlap(reader: Reader, a: Selection, b: Selection) -> bool:
    first, second = reader.seconds(a), reader.seconds(b)
    return max(first.start, second.start) < min(first.stop, second.stop)
