"""`moodwire experiment`."""

from pathlib import Path
from typing import Any

import click

from moodwire.cli.options import PATH

_out = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.",
)


@click.group("experiment")
def command() -> None:
    """Make the tables and figures of the two papers.

    \b
    Example:
      moodwire experiment cemo weibo.jsonl --lexicons lexicons --out results
    """


@command.command()
@click.argument("tweets", nargs=-1, required=True, type=PATH)
@click.option("--train", required=True, type=PATH, help="Tweets with a polarity, to fine-tune on.")
@click.option("--test", required=True, type=PATH, help="Tweets with a polarity, to test on.")
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
@_out
def bisense(tweets: tuple[str, ...], train: str, test: str, seeds: int, out: Path) -> None:
    """Tables 2 and 3 and the t-SNE figure of the bi-sense paper, from unlabelled TWEETS.

    \b
    Example:
      moodwire experiment bisense tweets.jsonl --train a.csv --test b.csv --out results
    """
    from moodwire.cli.labelled import read_labelled, read_unlabelled, training_progress
    from moodwire.model.experiments.bisense import run

    human_train, human_test = read_labelled([train, test])
    out.mkdir(parents=True, exist_ok=True)
    with training_progress():
        _publish(
            run(read_unlabelled(tweets), human_train, human_test, out, seeds), out / "bisense.md"
        )


@command.command()
@click.argument("file", type=PATH)
@click.option(
    "--lexicons",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Word lists for the rule-based baseline.",
)
@click.option("--folds", type=click.IntRange(2), default=10, show_default=True)
@click.option(
    "--seeds", type=click.IntRange(1), default=1, show_default=True, help="Repeats of all folds."
)
@click.option("--bert-folds", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--bert-posts", type=click.IntRange(10), help="The most that BERT trains or tests on."
)
@click.option("--bert-base", metavar="NAME", help="[default: google-bert/bert-base-chinese]")
@_out
def cemo(file: str, out: Path, **settings: Any) -> None:
    """RQ1 to RQ3 of the CEmo-LSTM paper, from a FILE of Chinese posts with a polarity.

    \b
    Example:
      moodwire experiment cemo weibo.jsonl --lexicons lexicons --bert-folds 0 --out results
    """
    from moodwire.cli.labelled import read_labelled, training_progress
    from moodwire.model.experiments.cemo import Settings, run

    (examples,) = read_labelled([file])
    out.mkdir(parents=True, exist_ok=True)
    with training_progress():
        _publish(run(examples, Settings(**settings)), out / "cemo.md")


def _publish(tables: str, path: Path) -> None:
    path.write_text(tables, "utf-8")
    click.echo(tables, nl=False)
