from datetime import UTC

import numpy as np
import pytest
from support.moods import drawn_tally

from moodwire.analysis.changes import MEASURES, change_points
from moodwire.analysis.timeline import Timeline
from moodwire.store.queries.selection import Selection


def wobbly(seed, posts, scared):
    """Days that vary more than sampling explains."""
    draw = np.random.default_rng(seed)
    shares = {name: draw.normal(0.1, 0.015, len(posts)) for name in MEASURES}
    shares["scared"] += scared
    return drawn_tally(draw, posts, **shares)


def changes_in(days):
    return change_points(
        Timeline(Selection("x"), "day", UTC, days, np.zeros(len(days.periods), bool))
    )


def test_a_step_is_found_on_its_day_across_gaps_and_thin_days():
    posts = np.full(60, 1000)
    posts[10:17], posts[20:23] = 0, 5
    (change,) = changes_in(wobbly(0, posts, 0.1 * (np.arange(60) >= 40)))
    assert (change.position, change.measure) == (40, "scared")
    assert change.after - change.before == pytest.approx(0.1, abs=0.02)


def test_days_that_only_wobble_have_no_change():
    assert not any(changes_in(wobbly(seed, [1000] * 90, 0)) for seed in range(30))


def test_one_busy_author_arriving_is_no_change_of_mood():
    days = wobbly(1, [1000] * 40, 0)
    days["scored"][20:, 0] += 400
    days["scared"][20:, 0] += 400
    assert changes_in(days) == []
