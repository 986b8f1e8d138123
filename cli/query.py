"""`moodwire query`."""

import sys

import click

from moodwire.cli import options


@click.command("query")
@click.argument("sql")
@options.output_format
@options.store
def command(sql: str, output: str, location: str | None) -> None:
    """Run read-only SQL on the store. Give - to read it from standard input.

    \b
    Example:
      moodwire query "SELECT day, posts, net_sentiment FROM daily_emotions ORDER BY day"
    """
    from contextlib import closing

    from moodwire.store import Store
    from moodwire.store.formats import WRITERS

    statement = (sys.stdin.read() if sql == "-" else sql).strip().removesuffix(";")
    with Store(location) as store, closing(store.stream(statement)) as blocks:
        WRITERS[output](blocks, sys.stdout)
