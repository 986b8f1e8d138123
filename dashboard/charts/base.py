"""What all charts share."""

from typing import Any, NamedTuple

import pandas as pd

Spec = dict[str, Any]

PICK = "pick"
PERCENT_AXIS = {"format": ".1~%", "tickCount": 4, "title": None}


class Chart(NamedTuple):
    spec: Spec
    # What is drawn, and the same figures as they download.
    data: pd.DataFrame
    table: pd.DataFrame


def signed(value: str) -> str:
    """An expression for an axis label with a plus or a minus."""
    return f"{value} == 0 ? '0' : format({value}, '+.2~f')"


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def category(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def layer(kind: str, encoding: Spec, where: str = "", **mark: Any) -> Spec:
    only = {"transform": [{"filter": where}]} if where else {}
    return {"mark": {"type": kind, **mark}, "encoding": encoding, **only}


def clickable(target: Spec, field: str) -> Spec:
    """A click on this layer reports the field's value."""
    pick = {"name": PICK, "select": {"type": "point", "fields": [field], "toggle": False}}
    return {**target, "mark": {**target["mark"], "cursor": "pointer"}, "params": [pick]}
