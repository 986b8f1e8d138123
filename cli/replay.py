"""`moodwire replay`."""

from pathlib import Path

import click

from moodwire.cli import options


@click.command("replay")
@click.argument("files", nargs=-1, required=True)
@click.option("--dataset", metavar="NAME")
@click.option("--timezone", "zone", metavar="ZONE")
@click.option("--speed", type=click.FloatRange(0, min_open=True))
@options.store
@options.model
@options.device
def command(
    files: tuple[str, ...],
    dataset: str | None,
    zone: str | None,
    speed: float | None,
    location: str | None,
    model: Path | None,
    device: str,
) -> None:
    """Score and store the posts in dump files."""
    import gzip

    from moodwire.cli.sinks import store_sink
    from moodwire.stream.delivery import deliver
    from moodwire.stream.pacing import paced
    from moodwire.stream.post import DEFAULT_DATASET, Post
    from moodwire.stream.wire import decode_lines

    items = (
        item._replace(dataset=dataset or item.dataset, timezone=zone or item.timezone)
        if isinstance(item, Post)
        else item
        for name in files
        for item in decode_lines((gzip.open if name.endswith(".gz") else open)(name, "rb"), name)
    )
    with store_sink(location, dataset or DEFAULT_DATASET, zone, model, device) as sink:
        click.echo(deliver(paced(items, speed) if speed else items, sink), err=True)
