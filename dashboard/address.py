"""Widgets whose values live in the page's address, so that a link shows the same thing.

Streamlit's own binding would write a widget's translated label there, not its value.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any

import streamlit as st

from moodwire.dashboard.i18n import language
from moodwire.stream.post import FIRST_YEAR, LAST_YEAR

Span = tuple[date | None, date | None]


def values() -> dict[str, str]:
    remembered: dict[str, str] = st.session_state.setdefault("address", st.query_params.to_dict())
    return remembered


def publish() -> None:
    """Changing page empties the address, so every run writes it again."""
    if st.query_params.to_dict() != values():
        st.query_params.from_dict(values())


def assign(**changes: str) -> None:
    """Sets values from code; the widgets start afresh from them. An empty value is dropped."""
    st.session_state.address = {name: v for name, v in (values() | changes).items() if v}
    st.session_state.generation = st.session_state.get("generation", 0) + 1


def select(
    label: str, name: str, options: Mapping[str, str], default: str = "", **more: Any
) -> str:
    """Option labels are plain text here, so they may come from users."""
    default = default if default in options else next(iter(options))
    current = _current(name, options, default)
    chosen = st.selectbox(
        label,
        list(options),
        list(options).index(current),
        lambda option: options.get(option, option),
        _key(name, default),
        **more,
    )
    return _keep(name, chosen or "", default)


def segments(label: str, name: str, options: Mapping[str, str], default: str, **more: Any) -> str:
    chosen = st.segmented_control(
        label,
        list(options),
        default=_current(name, options, default),
        required=True,
        format_func=options.__getitem__,
        key=_key(name, default, *options),
        **more,
    )
    return _keep(name, str(chosen), default)


def text(label: str, name: str, **more: Any) -> str:
    typed = st.text_input(label, values().get(name, ""), key=_key(name), **more)
    return _keep(name, (typed or "").strip(), "")


def switch(label: str, name: str, **more: Any) -> bool:
    on = st.checkbox(label, values().get(name) == "1", key=_key(name), **more)
    return bool(_keep(name, "1" if on else "", ""))


def day(label: str, name: str, bounds: tuple[date, date], **more: Any) -> date | None:
    current = _parse_day(values().get(name, ""))
    chosen = _calendar(label, current, [current], bounds, _key(name), **more)
    _keep(name, str(chosen or ""), "")
    return chosen if isinstance(chosen, date) else None


def span(label: str, name: str, bounds: tuple[date, date], default: Span = (None, None)) -> Span:
    given = sorted(filter(None, map(_parse_day, values().get(name, "").split("..")[:2])))
    current = given or list(filter(None, default))
    chosen = _calendar(label, current, current, bounds, _key(name, default))
    first, last = (*chosen, None, None)[:2]
    _keep(name, span_text(first, last), span_text(*default))
    return (first, last) if first else default


def span_text(first: date | None, last: date | None) -> str:
    return f"{first}..{last or ''}" if first else ""


def _calendar(
    label: str, value: Any, days: list[Any], bounds: tuple[date, date], key: str, **more: Any
) -> Any:
    known = [*bounds, *filter(None, days)]
    return st.date_input(label, value, min(known), max(known), key, format="YYYY-MM-DD", **more)


def _parse_day(written: str) -> date | None:
    with suppress(ValueError):
        parsed = date.fromisoformat(written)
        if FIRST_YEAR <= parsed.year <= LAST_YEAR:
            return parsed
    return None


def _current(name: str, options: Mapping[str, str], default: str) -> str:
    return values()[name] if values().get(name) in options else default


def _key(name: str, *depends_on: object) -> str:
    """A new key makes a new widget, which starts from the address."""
    return f"{name}-{(language.get(), st.session_state.get('generation'), *depends_on)}"


def _keep(name: str, value: str, default: str) -> str:
    if value == default:
        values().pop(name, None)
    else:
        values()[name] = value
    return value
