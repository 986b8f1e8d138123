"""Options that several commands share."""

from pathlib import Path

import click

from moodwire.model.labels import SCORED_LANGUAGES

# Checks nothing, since it may be a glob, a URL or -, but lets the shell complete it.
PATH = click.Path(readable=False)

store = click.option(
    "--store",
    "location",
    type=PATH,
    envvar="MOODWIRE_STORE",
    show_envvar=True,
    metavar="DIR|URL",
    help="A folder, or a clickhouse:// URL.  [default: your data directory]",
)
kafka = click.option(
    "--kafka",
    envvar="MOODWIRE_KAFKA",
    show_envvar=True,
    metavar="HOST:PORT",
    help="Kafka's address.",
)
model = click.option(
    "--model",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A model that `moodwire train` wrote, in place of the shipped one for its language.",
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    show_default=True,
    help="Where the networks run.",
)
lang = click.option("--lang", type=click.Choice(SCORED_LANGUAGES), help="Skip language detection.")
label_field = click.option(
    "--label-field",
    "label_fields",
    multiple=True,
    metavar="COLUMN",
    help="The column with the labels.  [default: polarity, sentiment, emotion, emotions, label]",
)
output_format = click.option(
    "--format",
    "output",
    type=click.Choice(["table", "csv", "jsonl"]),
    default="table",
    show_default=True,
)
