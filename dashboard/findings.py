"""Results in words and tables, the same on the pages and in the report."""

from collections.abc import Mapping, Sequence, Sized
from datetime import date, datetime, tzinfo

import pandas as pd
from markupsafe import Markup

from moodwire.analysis.changes import Change
from moodwire.analysis.comparison import MEASURES, OVERTURNS, Comparison, Verdict, verdict
from moodwire.analysis.shares import Estimate, has_enough_days, overall
from moodwire.analysis.timeline import THIN_POSTS, Timeline
from moodwire.dashboard.i18n import name_of, t
from moodwire.dashboard.markup import figures, note, percent, points, swatch, table, tag
from moodwire.dashboard.view import View
from moodwire.store.queries.alerts import VOLUME, Alert
from moodwire.store.queries.composition import TOP_AUTHORS, Composition
from moodwire.stream.sample import SAMPLE_DATASET

_WORTH_A_WARNING = 0.1


def dataset_notes(view: View) -> Markup:
    notes = Markup()
    if view.selection.dataset == SAMPLE_DATASET:
        notes += note(t("Synthetic sample: Moodwire made up these posts, and their typhoon."))
    days, kept_from = view.reader.days(view.selection), view.extent.kept_from
    if days and days[0].day < kept_from:
        expired = t(
            "The posts from before {day} have expired. Plain charts still count them; topics, "
            "filters, checks and terms do not.",
            day=kept_from,
        )
        notes += note(expired, "warning")
    last = view.selection.last or date.max
    if ahead := sum(day.posts for day in view.extent.future if day.day > last):
        notes += note(t("Posts dated in the future are left out: {count}.", count=f"{ahead:,}"))
    return notes


def reading_guide() -> str:
    return t(
        "Band: 95% interval. ○ Under {thin} posts. ◇ Only partly covered. "
        "Dashed line: change point. Solid line: named event.",
        thin=THIN_POSTS,
    )


def emotions_guide() -> str:
    return t(
        "Each emotion has its own scale. Tributes and thanks can read as happy: read a peak's "
        "posts before you name it."
    )


def interval_guide() -> str:
    return t(
        "95% intervals allow for likeness within an author and a day, but not for the model's "
        "errors. A hollow dot's interval includes zero."
    )


def shift_guide(comparison: Comparison, a: Sized, b: Sized) -> str:
    """`a` and `b` are the posts that the terms were counted in."""
    guide = t(
        "A bar is how much of the change goes away without the posts that have the term. "
        "Beside it is the share of posts that have the term, A → B. Terms share posts, so the "
        "bars do not add up."
    )
    if len(a) + len(b) < sum(comparison.posts):
        guide += " " + t("From a random {a} and {b} posts.", a=f"{len(a):,}", b=f"{len(b):,}")
    return guide


def composition_notes(parts: Composition) -> Markup:
    warnings = [
        (parts.headlines, t("{share} are news headlines", share=f"{parts.headlines:.0%}")),
        (parts.copies, t("{share} are near-copies or reposts", share=f"{parts.copies:.0%}")),
        (
            parts.top_authors,
            t(
                "{share} come from {count} authors or fewer",
                share=f"{parts.top_authors:.0%}",
                count=TOP_AUTHORS,
            ),
        ),
    ]
    found = [text for share, text in warnings if share >= _WORTH_A_WARNING]
    if not found:
        return Markup()
    text = t(
        "Of these posts, {parts}. That can move a share when nobody's mood has moved; "
        "a comparison checks for it.",
        parts=t(", ").join(found),
    )
    if parts.sampled_days:
        text += " " + t("Judged on {count} of the days, evenly spaced.", count=parts.sampled_days)
    return note(text, "warning")


def side_figures(comparison: Comparison, names: Sequence[str]) -> Markup:
    sides = zip("AB", names, comparison.posts, strict=True)
    return figures(
        *(
            tag(
                "div",
                "mw-figure",
                tag("strong", "", f"{side} · {name}"),
                tag("div", "mw-quiet", size),
            )
            for side, name, posts in sides
            for size in [t("{count} scored posts", count=f"{posts:,}")]
        )
    )


def change_sentence(line: Timeline, change: Change) -> Markup:
    when = line.volume().period[change.position]
    moved = f" {percent(change.before)} → {percent(change.after)}"
    return tag("span", "", tag("b", "", when), " · ", swatch(change.measure), moved)


def summary(comparison: Comparison) -> Markup:
    changes = comparison.changes
    if not any(change.low <= change.high for change in changes.values()):
        return note(t("Cannot tell: one side has too few authors for an interval."), "warning")
    by_size = sorted(changes, key=lambda measure: -abs(changes[measure].value))
    sentences = []
    for direction, wording in ((1, t("Higher in B: ")), (-1, t("Lower in B: "))):
        moved = [m for m in by_size if changes[m].direction == direction]
        if moved:
            listed = t(", ").join(f"{name_of(m)} {points(changes[m].value)}" for m in moved)
            sentences.append(wording + listed + t(" points."))
    notes = note(" ".join(sentences) or t("No clear difference: every interval includes zero."))
    if not has_enough_days(comparison.a, comparison.b):
        few_days = t(
            "One side has under three days, so the intervals cannot allow for how much ordinary "
            "days differ. They describe these days only."
        )
        notes += note(few_days, "warning")
    return notes


def change_table(comparison: Comparison) -> Markup:
    rows = [
        (
            swatch(measure),
            percent(overall(comparison.a, measure)),
            percent(overall(comparison.b, measure)),
            _change(change),
            f"{points(change.low)} … {points(change.high)}",
        )
        for measure, change in comparison.changes.items()
    ]
    return table(["", "A", "B", t("Change"), t("95% interval")], rows, "mw-numbers")


def check_notes(main: Comparison, checked: Mapping[str, Comparison]) -> Markup:
    notes, passed = [], 0
    for check, other in checked.items():
        verdicts = {m: verdict(main.changes[m], other.changes[m]) for m in MEASURES}
        overturned = [
            t(
                "the difference in {name} {verdict}",
                name=name_of(m),
                verdict=_verdict_name(verdicts[m]),
            )
            + f" ({points(main.changes[m].value)} → {points(other.changes[m].value)})"
            for m in MEASURES
            if verdicts[m] in OVERTURNS
        ]
        if overturned:
            text = t("{check}, the finding changes: ", check=name_of(check))
            notes.append(note(text + t(", ").join(overturned), "warning"))
        elif set(verdicts.values()) == {"cannot tell"}:
            notes.append(
                note(t("{check}: too few posts or authors to check.", check=name_of(check)))
            )
        elif weakened := [name_of(m) for m in MEASURES if verdicts[m] == "less certain"]:
            text = t("{check}, less certain: ", check=name_of(check))
            notes.append(note(text + t(", ").join(weakened)))
        else:
            passed += 1
    if passed:
        text = t("The finding holds in {passed} of {all} checks.", passed=passed, all=len(checked))
        notes.append(note(text, "good" if passed == len(checked) else "info"))
    return Markup().join(notes)


def check_table(main: Comparison, checked: Mapping[str, Comparison]) -> Markup:
    def cell(measure: str, other: Comparison) -> Markup:
        outcome = verdict(main.changes[measure], other.changes[measure])
        remark = "" if outcome == "holds" else tag("span", "mw-quiet", _verdict_name(outcome), " ")
        css = "mw-overturned" if outcome in OVERTURNS else ""
        return tag("span", css, remark, _change(other.changes[measure]))

    rows: list[Sequence[object]] = [
        [swatch(m), _change(main.changes[m]), *(cell(m, other) for other in checked.values())]
        for m in MEASURES
    ]
    sizes = ("{:,} / {:,}".format(*each.posts) for each in (main, *checked.values()))
    rows.append([tag("span", "mw-quiet", text) for text in (t("Posts in A / B"), *sizes)])
    return table(["", t("As chosen"), *map(name_of, checked)], rows, "mw-numbers")


def check_figures(main: Comparison, checked: Mapping[str, Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (check, *other.posts, m, *other.changes[m], verdict(main.changes[m], other.changes[m]))
            for check, other in checked.items()
            for m in MEASURES
        ],
        columns=["check", "posts_a", "posts_b", "measure", "change", "low", "high", "verdict"],
    )


def alert_sentence(alert: Alert, zone: tzinfo) -> Markup:
    value, normal = percent(alert.value), percent(alert.normal)
    if alert.measure == VOLUME:
        value, normal = t("{count} posts", count=f"{alert.posts:,}"), f"{alert.normal:,.0f}"
    detail = t(
        "{value} against a normal {normal}, in the {hours} h to {until}",
        value=value,
        normal=normal,
        hours=alert.hours,
        until=f"{datetime.fromtimestamp(alert.until, zone):%Y-%m-%d %H:%M}",
    )
    name = f"{name_of(alert.measure)} {'↑' if alert.rising else '↓'}"
    return tag("span", "", tag("b", "", swatch(alert.measure, name)), " ", detail)


def _change(change: Estimate) -> Markup:
    return tag("span", "mw-clear" if change.direction else "mw-unclear", points(change.value))


def _verdict_name(outcome: Verdict) -> str:
    return {
        "less certain": t("less certain"),
        "vanishes": t("vanishes"),
        "appears": t("appears"),
        "reverses": t("reverses"),
        "cannot tell": t("cannot tell"),
    }[outcome]
