"""Shows how far a scan of the posts has got."""

from collections.abc import Callable
from functools import cache

from streamlit.delta_generator import DeltaGenerator

from moodwire.dashboard.i18n import t


def progress_bar(new_place: Callable[[], DeltaGenerator]) -> Callable[[float], None]:
    """For a `Reader`. It takes a place on the page only if some scan is slow."""
    place = cache(new_place)

    def report(done: float) -> None:
        if done < 1:
            place().progress(done, t("Reading the posts…"))
        else:
            place().empty()

    return report
