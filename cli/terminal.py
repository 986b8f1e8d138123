"""Printing lines that hold users' text."""

from collections.abc import Iterable

import click


def show(lines: Iterable[str], *, err: bool = False) -> None:
    from moodwire.store.formats import terminal_safe

    for line in lines:
        click.echo(terminal_safe(line), err=err)
