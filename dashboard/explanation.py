"""Shows why a text got its score. PyTorch loads only when someone asks."""

from threading import Lock
from typing import TYPE_CHECKING

import streamlit as st
from markupsafe import Markup

from moodwire.dashboard.colours import colour_of
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import bars, note, points, tag

if TYPE_CHECKING:
    from moodwire.model import Scorer

_NOTICEABLE = 0.005
_one_at_a_time = Lock()


def explanation(text: str, lang: str | None = None, scored_by: str = "") -> Markup:
    with st.spinner(t("Loading the model…")), _one_at_a_time:
        from moodwire.model.explain import explain

        scorer = _scorer()
        why = explain(scorer, text, lang)
    score = why.score
    if score["polarities"] is None or score["emotions"] is None:
        return note(t("This is neither Chinese nor English, so it gets no score."))
    parts = [(word.text, word.effect) for word in why.words]
    parts += [(emoji.text, emoji.effect) for emoji in why.emojis]
    scale = max([0.1, *(abs(effect) for _, effect in parts)])
    guide = t(
        "Each number is how far that word or emoji moves positive minus negative, in points, "
        "against the same text without it."
    )
    if why.emojis:
        guide += " " + t("Emoji usage: {usage}.", usage=name_of(score["emoji_usage"]))
    shown = (
        tag("div", "mw-large", *(_word(word, effect, scale) for word, effect in parts))
        + tag("p", "mw-quiet", guide)
        + tag("div", "mw-pair", bars(score["polarities"]), bars(score["emotions"]))
    )
    if scored_by and scored_by != (own := scorer.models[score["lang"]].name):
        other = t("{other} scored this post; this is how {own} reads it.", other=scored_by, own=own)
        return note(other, "warning") + shown
    return shown


@st.cache_resource(show_spinner=False)
def _scorer() -> "Scorer":
    from moodwire.model import Scorer

    return Scorer(device="cpu")


def _word(word: str, effect: float, scale: float) -> Markup:
    if abs(effect) < _NOTICEABLE:
        return tag("span", "mw-word", word)
    opacity = int(30 + 120 * abs(effect) / scale)
    tint = f"{colour_of('positive' if effect > 0 else 'negative')}{opacity:02x}"
    return Markup('<span class="mw-word" style="background:{}">{}<small>{}</small></span>').format(
        tint, word, points(effect)
    )
