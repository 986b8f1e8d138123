"""Model cards: what a model learned from, how well it does, and how to build it again."""

from collections.abc import Iterable, Sequence

from moodwire.model import files
from moodwire.model.scorer import Scorer
from moodwire.model.training.examples import Examples
from moodwire.model.training.metrics import FIGURE_NAMES, Measurement


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def measure(scorer: Scorer, examples: Examples, lang: str | None) -> dict[str, Measurement]:
    """For each column of labels, by its kind: polarity or emotion."""
    moods = scorer.read(examples.posts, lang)[1]
    return {task.name: Measurement.of(task, moods) for task in examples.tasks}


def figures_table(scorer: Scorer, sets: Sequence[Examples], lang: str | None) -> str:
    rows = [
        [examples.name, kind, len(found.gold), *(f"{v:.3f}" for v in found.summary().values())]
        for examples in sets
        for kind, found in measure(scorer, examples, lang).items()
        if len(found.gold) and len(found.classes) > 1
    ]
    return markdown_table(["set", "labels", "posts", *FIGURE_NAMES.values()], rows) if rows else ""


def write_own(
    model: files.SavedModel, started_from: str, sets: Sequence[Examples], figures: str, command: str
) -> None:
    measured = (
        f"On posts held out from training, which also calibrated it:\n\n{figures}"
        if figures
        else "None: there were too few posts to hold some out. Measure it with `moodwire evaluate`."
    )
    text = f"""# {model.name}

A {model.network} network for `{model.lang}` posts, started from {started_from}.

## Data

{markdown_table(["file", "posts"], [(s.name, len(s)) for s in sets])}

Where a file gives only the polarity or only the emotion, the rest was model-labelled by the
starting model, or else the shipped one.

## Terms

Those of the data above, and of the models named here.

## Figures

{measured}

## Known failures

It has not been measured on posts from other sources. The card of the shipped model lists what to
look for.

## Rebuild

```
{command}
```
"""
    (model.folder / files.CARD).write_text(text, "utf-8")
