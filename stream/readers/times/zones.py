"""Where a time without a zone is."""

from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache

from moodwire.store.errors import StoreError
from moodwire.store.zones import zone_named
from moodwire.stream.readers.aliases import WEIBO

# CST, IST and BST are left out: each names several zones.
_HOURS = {
    "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8,
    "PDT": -7, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
}  # fmt: skip
ABBREVIATIONS = {name: timezone(timedelta(hours=hours)) for name, hours in _HOURS.items()}


@dataclass(frozen=True, slots=True)
class Zone:
    # For the days of a new dataset.
    name: str
    # None where only the dataset can tell.
    clock: tzinfo | None
    note: str
    # What the post's own field says, where that is no name of a zone.
    unknown: str = ""


@lru_cache(maxsize=256)
def find_zone(chosen: str | None, named: str, implied: str) -> Zone:
    """From `--timezone`, else from the post's own field, else from its platform."""
    if chosen:
        return Zone(chosen, zone_named(chosen), f"{chosen} (--timezone)")
    if named:
        note = "the zone in their timezone field"
        try:
            return Zone(named, zone_named(named), note)
        except StoreError:
            return Zone("", ABBREVIATIONS.get(named), note, named)
    if implied == WEIBO.zone:
        return Zone(implied, zone_named(implied), f"{implied} (as Weibo writes them)")
    if implied:
        return Zone("", UTC, "UTC (as Twitter writes them)")
    return Zone("", None, "the dataset's zone (UTC for a new one; --timezone sets it)")
