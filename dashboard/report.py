"""The case study of a dataset, as one HTML page with no script and no request."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import orjson
import vl_convert
from markupsafe import Markup

from moodwire.analysis.changes import change_points
from moodwire.analysis.comparison import checkable, checks, compare, default_split, split_at
from moodwire.analysis.shares import NET, overall
from moodwire.analysis.terms import side_samples, word_shift
from moodwire.analysis.timeline import natural_step, timeline
from moodwire.dashboard import findings
from moodwire.dashboard.charts.base import Chart, Spec
from moodwire.dashboard.charts.differences import change_chart, sense_chart, shift_chart
from moodwire.dashboard.charts.over_time import Marks, share_chart, volume_chart
from moodwire.dashboard.colours import GREY
from moodwire.dashboard.downloads import csv_bytes
from moodwire.dashboard.i18n import language, name_of, t
from moodwire.dashboard.markup import STYLE, chips, figure, figures, note, percent, points, tag
from moodwire.dashboard.view import View
from moodwire.model.labels import SEVEN_EMOTIONS
from moodwire.store.errors import StoreError
from moodwire.store.queries.composition import composition
from moodwire.store.queries.emojis import top_emojis
from moodwire.store.queries.notes import events
from moodwire.store.queries.posts import model_names

CHART_STYLE = {
    "background": "transparent",
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelColor": GREY,
        "titleColor": GREY,
        "titleFontWeight": "normal",
        "labelFontSize": 12,
        "titleFontSize": 12,
        "gridColor": f"{GREY}30",
        "domain": False,
        "tickColor": f"{GREY}30",
    },
}
_PAGE = Markup("""<!doctype html>
<html lang="{lang}"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }}
body {{ margin: 2rem auto; max-width: 960px; padding: 0 1rem; }}
body > *, figure {{ margin: 0 0 1rem; }}
h2 {{ margin-top: 2.2rem; }}
figure {{ break-inside: avoid; }}
figure a {{ color: inherit; float: right; }}
svg {{ height: auto; max-width: 100%; }}
.small {{ display: grid; gap: 0 1.5rem; }}
@media (min-width: 50rem) {{ .small {{ grid-template-columns: 1fr 1fr; }} }}
</style>
<body>{body}</body></html>
""")
_WIDE, _NARROW = 960, 468


def report(view: View, split: date | None = None) -> str:
    """`split` is the first day of the later period. The page quotes terms, but no post."""
    view = replace(view, selection=view.reader.up_to_today(view.selection))
    body = Markup("\n").join([*_over_time(view), *_comparison(view, split), *_emoji(view)])
    made = t(
        "Made by Moodwire. Scored by: {models}. Shares by: {method}.",
        models=", ".join(model_names(view.reader, view.selection)),
        method=name_of(view.method),
    )
    title = f"{view.selection.dataset} · Moodwire"
    body += tag("p", "mw-quiet", made)
    return str(_PAGE.format(lang=language.get(), title=title, style=STYLE, body=body))


def drawable(chart: Chart, width: int) -> Spec:
    """The chart with its data inside, for drawing outside a browser."""
    values = orjson.loads(chart.data.to_json(orient="records"))
    size = {"width": width, "autosize": {"type": "fit", "contains": "padding"}}
    return chart.spec | size | {"data": {"values": values}}


def _over_time(view: View) -> Iterator[Markup]:
    reader, selection = view.reader, view.selection
    line = timeline(reader, selection, natural_step(reader, selection), view.method)
    if not line.tally.total("scored"):
        raise StoreError(f"dataset {selection.dataset!r} has no scored posts that match")
    days, changes = reader.days(selection), change_points(line)
    marks = Marks(events(view.store, selection.dataset), changes)
    scope = f"{days[0].day} – {days[-1].day} · {view.extent.zone_name}"
    yield tag("div", "mw-head", tag("h1", "", selection.dataset), scope, chips(view.filters))
    yield findings.dataset_notes(view)
    yield figures(
        figure(t("Posts"), f"{line.tally.total('posts'):,}"),
        figure(name_of("positive"), percent(overall(line.tally, "positive"))),
        figure(name_of(NET), points(overall(line.tally, NET))),
        figure(name_of("with_emoji"), percent(overall(line.tally, "with_emoji"))),
    )
    yield findings.composition_notes(composition(reader, selection))
    yield tag("h2", "", t("Evolution"))
    positive = share_chart(line, "positive", 280, marks=marks)
    yield _figure(t("Share of positive posts"), "positive", positive, findings.reading_guide())
    marks = marks._replace(named=False)
    yield _figure(t("Posts collected"), "volume", volume_chart(line, 130, marks))
    yield tag("p", "mw-quiet", findings.emotions_guide())
    small = (
        _figure(name_of(m), m, share_chart(line, m, 170, marks=marks), width=_NARROW)
        for m in (*SEVEN_EMOTIONS, NET)
    )
    yield tag("div", "small", *small)
    yield tag("h2", "", t("Change points"))
    listed = [tag("li", "", findings.change_sentence(line, change)) for change in changes]
    yield tag("ul", "", *listed) if listed else tag("p", "", t("None found."))


def _comparison(view: View, split: date | None) -> Iterator[Markup]:
    reader, days = view.reader, view.reader.days(view.selection)
    first, last = days[0].day, days[-1].day
    if split and not first < split <= last:
        raise StoreError(f"the posts run from {first} to {last}, so {split} does not split them")
    if first == last:
        return
    named = events(view.store, view.selection.dataset)
    split = split or default_split(days, [event.day for event in named])
    main = compare(reader, *split_at(view.selection.within(first, last), split), view.method)
    yield tag("h2", "", t("Before {day}, and from then on", day=split))
    yield findings.side_figures(main, [f"{side.first} – {side.last}" for side in main.sides])
    if not min(main.posts):
        yield note(t("No posts match."))
        return
    kept = checkable(reader, main, view.method)
    checked = dict(checks(reader, kept, view.method))
    yield tag("div", "", findings.summary(main), findings.check_notes(kept, checked))
    chart = change_chart(main)
    changes = _figure(
        t("The change from A to B"), "change", chart, findings.interval_guide(), _NARROW
    )
    yield tag("div", "small", changes, findings.change_table(main))
    yield tag("h2", "", t("Does it hold up?"))
    yield findings.check_table(kept, checked)
    samples = side_samples(reader, main)
    yield tag("h2", "", t("Words, hashtags and emoji"))
    yield tag("p", "mw-quiet", findings.shift_guide(kept, *samples))
    drivers = [
        _figure(name_of(measure), f"shift-{measure}", shift_chart(shifts, measure), width=_NARROW)
        for measure in ("positive", main.largest)
        if (shifts := word_shift(*samples, measure, view.method, 20))
    ]
    yield tag("div", "small", *drivers) if drivers else note(t("No term stands out from chance."))


def _emoji(view: View) -> Iterator[Markup]:
    if uses := top_emojis(view.reader, view.selection, 12):
        yield tag("h2", "", t("Emoji"))
        yield _figure(t("Each emoji's two senses"), "senses", sense_chart(uses))


def _figure(title: str, name: str, chart: Chart, caption: str = "", width: int = _WIDE) -> Markup:
    svg = vl_convert.vegalite_to_svg(
        drawable(chart, width), config=CHART_STYLE, allowed_base_urls=[]
    )
    link = Markup('<a class="mw-quiet" download="{}.csv" href="data:text/csv;base64,{}">CSV</a>')
    download = link.format(name, b64encode(csv_bytes(chart.table)).decode())
    heading = tag("figcaption", "", download, tag("b", "", title), tag("div", "mw-quiet", caption))
    return tag("figure", "", heading, Markup(svg))  # Vega escapes the text in it.
