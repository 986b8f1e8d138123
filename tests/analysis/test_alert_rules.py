import numpy as np
import pytest
from support.moods import drawn_tally

from moodwire.analysis.alerts import detect

HOURS = np.arange(24 * 20)
NIGHT = HOURS % 24 < 6
START = 24 * 17 + 12


def stream(seed=0, busy=1.0, scared=0.0, happy=0.0):
    """Nights are quiet and sad, every night."""
    posts = np.where(NIGHT, 60, 600) * busy
    shares = {"sad": np.where(NIGHT, 0.35, 0.1), "scared": 0.05 + scared, "happy": 0.4 + happy}
    return drawn_tally(np.random.default_rng(seed), posts, 3600, **shares)


def found(hourly, complete_until=np.inf):
    alerts = detect(hourly, complete_until)
    return [((a.hour - hourly.periods[0]) // 3600, a.measure, a.rising) for a in alerts]


def later(hourly, **options):
    """On its first day, a stream cannot know its own rhythm."""
    return [alert for alert in found(hourly, **options) if alert[0] >= 24]


@pytest.mark.parametrize("busy", [0.01, 0.1, 1])
def test_the_daily_rhythm_raises_under_one_alert_a_month(busy):
    seeds = range(8)
    months = len(seeds) * len(HOURS) / 24 / 30
    assert sum(len(later(stream(seed, busy))) for seed in seeds) / months < 1


def test_a_shift_raises_one_alert_in_its_first_hour_and_none_for_its_mirror():
    shift = 0.15 * (HOURS >= START)
    assert later(stream(scared=shift, happy=-shift)) == [(START, "scared", True)]


def test_a_fall_on_its_own_raises_an_alert():
    assert later(stream(happy=-0.2 * (HOURS >= START))) == [(START, "happy", False)]


def test_the_same_shift_in_a_handful_of_posts_raises_none():
    hourly = stream(busy=0.01, scared=0.15 * (HOURS == START))
    assert "scared" not in [measure for _, measure, _ in later(hourly)]


def test_one_author_flooding_raises_no_emotion_alert():
    hourly = stream()
    for column in ("posts", "scored", "scared"):
        hourly[column][START, 3] += 300
    assert later(hourly) == []


def test_a_burst_and_an_outage_raise_volume_alerts():
    busy = np.where(HOURS == START, 4.0, np.where(HOURS == START + 30, 0, 1))
    assert later(stream(busy=busy)) == [(START, "volume", True), (START + 30, "volume", False)]


def test_an_hour_that_is_still_filling_is_not_short_of_posts():
    hourly = stream(busy=np.where(HOURS[-1] == HOURS, 0.05, 1))
    assert later(hourly, complete_until=hourly.periods[-1] + 180) == []
    assert later(hourly) == [(HOURS[-1], "volume", False)]


def test_a_stream_in_its_first_day_is_held_against_its_earlier_hours():
    hourly = drawn_tally(np.random.default_rng(0), [500] * 9, 3600, scared=[0.05] * 8 + [0.3])
    assert found(hourly) == [(8, "scared", True)]
