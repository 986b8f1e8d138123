"""`moodwire rescore`."""

from pathlib import Path

import click

from moodwire.cli import options


@click.command("rescore")
@click.option("--dataset", required=True, metavar="NAME")
@options.model
@options.device
@options.store
def command(dataset: str, model: Path | None, device: str, location: str | None) -> None:
    """Score a dataset's stored posts again, with the shipped models or your own.

    \b
    Example:
      moodwire rescore --dataset wuhan --model my-model
    """
    from contextlib import closing

    from tqdm import tqdm

    from moodwire.model.helpers import Helpers
    from moodwire.model.tuning import command_scorer
    from moodwire.store import Store
    from moodwire.stream.rescore import rescore

    scorer = command_scorer(model, device)
    with (
        Store(location) as store,
        closing(Helpers(model, device)) as helpers,
        tqdm(unit=" posts", disable=None, leave=False) as bar,
    ):
        count = rescore(
            store, dataset, scorer, lambda done: bar.update(done.posts - bar.n), helpers
        )
    click.echo(f"Scored {count:,} posts of {dataset} again.", err=True)
