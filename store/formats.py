"""Query results as text."""

import csv
import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from typing import Any, TextIO

import orjson
from wcwidth import wcswidth

from moodwire.store.engines.base import Result

# A spreadsheet runs a cell that starts like this as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# A post must not be able to move the cursor of the terminal that shows it.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def spreadsheet_safe(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def terminal_safe(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def write_jsonl(blocks: Iterable[Result], out: TextIO) -> None:
    for columns, rows in blocks:
        out.writelines(_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def write_csv(blocks: Iterable[Result], out: TextIO) -> None:
    writer = csv.writer(out)
    for position, (columns, rows) in enumerate(blocks):
        if position == 0 and columns:
            writer.writerow(columns)
        writer.writerows([_plain(spreadsheet_safe(value)) for value in row] for row in rows)


def write_table(blocks: Iterable[Result], out: TextIO) -> None:
    """Column widths come from the first block, so that a long result need not fit in memory."""
    widths: list[int] = []
    for columns, rows in blocks:
        lines = [[_cell(value) for value in row] for row in rows]
        if not widths and columns:
            lines.insert(0, [terminal_safe(name) for name in columns])
            widths = [min(60, max(map(wcswidth, cells))) for cells in zip(*lines, strict=True)]
            lines.insert(1, ["-" * width for width in widths])
        for line in lines:
            cells = (
                cell + " " * (width - wcswidth(cell))
                for cell, width in zip(line, widths, strict=True)
            )
            out.write("  ".join(cells).rstrip() + "\n")


def _json(value: Any) -> str:
    def other(unknown: Any) -> float | str:
        return float(unknown) if isinstance(unknown, Decimal) else str(unknown)

    return orjson.dumps(value, other, orjson.OPT_NON_STR_KEYS).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return _json(value)
    return value.isoformat() if isinstance(value, date) else value


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return str(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    return "NULL" if value is None else terminal_safe(str(_plain(value)))


WRITERS: dict[str, Callable[[Iterable[Result], TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "jsonl": write_jsonl,
}
