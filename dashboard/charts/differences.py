"""Charts with a row for each emotion, term or emoji."""

from collections.abc import Sequence

import pandas as pd

from moodwire.analysis.comparison import Comparison
from moodwire.analysis.shares import overall
from moodwire.analysis.terms import Shift
from moodwire.dashboard.charts.base import (
    Chart,
    Spec,
    category,
    clickable,
    layer,
    number,
    signed,
)
from moodwire.dashboard.colours import GREY, colour_of
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import percent
from moodwire.store.queries.emojis import EmojiUse

_POINTS_AXIS = {"labelExpr": signed("datum.value"), "tickCount": 6}
_ZERO: Spec = layer("rule", {"x": {"datum": 0}}, color=GREY) | {"data": {"values": [{}]}}
_OWN_COLOUR = category("colour", scale=None)


def change_chart(comparison: Comparison) -> Chart:
    table = pd.DataFrame(
        [
            (measure, overall(comparison.a, measure), overall(comparison.b, measure), *change)
            for measure, change in comparison.changes.items()
        ],
        columns=["measure", "share_a", "share_b", "change", "low", "high"],
    )
    data = (100 * table[["change", "low", "high"]]).assign(
        name=table.measure.map(name_of),
        colour=table.measure.map(colour_of),
        clear=(table.low > 0) | (table.high < 0),
    )
    x = number("change", axis=_POINTS_AXIS, title=t("B minus A, in percentage points"))
    tooltip = [category("name", title=" "), number("change", title=t("Change"), format="+.1f")]
    row = {"y": _rows("name", list(data.name)), "color": _OWN_COLOUR, "tooltip": tooltip}
    interval = row | {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    layers = [
        _ZERO,
        layer("rule", interval, strokeWidth=3, opacity=0.55, strokeCap="round"),
        layer("circle", row | {"x": x}, "datum.clear", size=120, opacity=1),
        layer("point", row | {"x": x}, "!datum.clear", size=80, opacity=1),
    ]
    return Chart({"height": 31 * len(data) + 60, "layer": layers}, data, table)


def shift_chart(shifts: Sequence[Shift], measure: str) -> Chart:
    table = pd.DataFrame(
        [(*shift.term, *shift[1:]) for shift in shifts],
        columns=["term", "kind", *Shift._fields[1:]],
    )
    data = pd.DataFrame(
        {
            "row": [float(row) for row in range(len(shifts))],
            "name": [f"{s.term.text} {'↑' if s.use_b > s.use_a else '↓'}" for s in shifts],
            "effect": 100 * table.effect,
            "colour": [colour_of(measure) if shift.effect > 0 else GREY for shift in shifts],
            "use": [f"{percent(s.use_a)} → {percent(s.use_b)}" for s in shifts],
            "share": [f"{percent(s.share_a)} → {percent(s.share_b)}" for s in shifts],
        }
    )
    title = t("Effect on the change in {name}, in percentage points", name=name_of(measure))
    y = _rows("name", list(data.sort_values("effect", ascending=False).name))
    # Each side of zero needs room for the other side's figures.
    room = 0.4 * float(data.effect.abs().max())
    domain = [min(float(data.effect.min()), -room), max(float(data.effect.max()), room)]
    x = number("effect", axis=_POINTS_AXIS, title=title, scale={"domain": domain, "nice": False})
    use = {"y": y, "x": {"datum": 0}, "text": category("use")}
    tooltip = [
        category("name", title=" "),
        number("effect", title=t("Effect"), format="+.2f"),
        category("use", title=t("Posts that have it, A → B")),
        category("share", title=t("{name} among them, A → B", name=name_of(measure))),
    ]
    bars = {"y": y, "x": x, "color": _OWN_COLOUR}
    layers = [
        layer("bar", bars, cornerRadius=2),
        layer("text", use, "datum.effect > 0", align="right", dx=-8, color=GREY),
        layer("text", use, "datum.effect <= 0", align="left", dx=8, color=GREY),
        _ZERO,
        _strips(y, tooltip, "row"),
    ]
    return Chart({"height": 22 * len(data) + 60, "layer": layers}, data, table)


def sense_chart(uses: Sequence[EmojiUse]) -> Chart:
    """For each emoji, its negative posts to the left and its positive ones to the right."""
    table = pd.DataFrame(uses, columns=list(EmojiUse._fields))
    shares = table[list(EmojiUse._fields[3:])].div(table.scored.where(table.scored > 0), axis=0)
    names = [f"{use.emoji}  {use.posts:,}" for use in uses]
    data = shares.assign(emoji=table.emoji, name=names, against=-shares.negative)
    axis = {"labelExpr": "format(abs(datum.value), '.0%')", "values": [-1, -0.5, 0, 0.5, 1]}
    x = {
        "axis": axis,
        "scale": {"domain": [-1, 1]},
        "title": t("← negative posts · positive posts →"),
    }
    y = _rows("name", names)
    tooltip = [category("emoji", title=t("Emoji"))]
    tooltip += [number(name, title=name_of(name), format=".0%") for name in shares.columns]
    layers = [
        layer("bar", {"y": y, "x": number("positive", **x)}, color=colour_of("positive")),
        layer("bar", {"y": y, "x": number("against", **x)}, color=colour_of("negative")),
        _ZERO,
        _strips(y, tooltip, "emoji"),
    ]
    return Chart({"height": 26 * len(data) + 60, "layer": layers}, data, table)


def _rows(field: str, order: list[str]) -> Spec:
    axis = {"title": None, "labelFontSize": 13, "labelLimit": 220, "ticks": False, "domain": False}
    scale = {"domain": order, "paddingInner": 0.25}
    return category(field, scale=scale, axis=axis | {"labelOverlap": False, "labelPadding": 8})


def _strips(y: Spec, tooltip: list[Spec], field: str) -> Spec:
    return clickable(layer("rect", {"y": y, "tooltip": tooltip}, color=GREY, opacity=0.001), field)
