"""Speed beside accuracy, for the tools that a user might choose instead. Needs labelled/."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from snownlp import SnowNLP
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.harness import Bench, Row, cores, timed
from moodwire.model import Scorer
from moodwire.stream.readers import read_rows

Labeller = Callable[[Sequence[str]], list[str]]


def run(bench: Bench) -> Iterator[Row]:
    """Set BERT_MODEL to a folder from `moodwire train --network bert` to include it."""
    if bench.data is None:
        return
    torch.set_num_threads(1)
    scorer = Scorer(device="cpu")
    scorer.score(["load both models", "加载模型"])
    chinese: dict[str, Labeller] = {"Moodwire": partial(_two_classes, scorer), "SnowNLP": _snownlp}
    if folder := os.environ.get("BERT_MODEL"):
        bert = Scorer(folder, "cpu")
        bert.network("zh")
        chinese["bert-base-chinese"] = partial(_two_classes, bert)
    english: dict[str, Labeller] = {
        "Moodwire": lambda texts: [str(score["polarity"]) for score in scorer.score(texts)],
        "VADER": _vader,
    }
    for name, labellers in (("zh/weibo2018", chinese), ("en/tweeteval_sentiment", english)):
        rows = list(read_rows(str(bench.data / "labelled" / f"{name}.test.jsonl.gz")))
        texts, gold = [row["text"] for row in rows], [row["polarity"] for row in rows]
        for peer, label in labellers.items():
            found: list[str] = []
            with cores(1):
                seconds = timed(lambda: found.extend(label(texts)))  # noqa: B023
            right = [g for g, f in zip(gold, found, strict=True) if g == f]
            recall = sum(right.count(c) / gold.count(c) for c in set(gold)) / len(set(gold))
            figures = f"accuracy {len(right) / len(gold):.3f}, macro-recall {recall:.3f}"
            yield Row(f"{peer} on {name}: {figures}", "posts/s", [len(texts) / seconds])


def _two_classes(scorer: Scorer, texts: Sequence[str]) -> list[str]:
    scores = (score["polarities"] for score in scorer.score(texts))
    return [max(("positive", "negative"), key=p.__getitem__) if p else "" for p in scores]


def _snownlp(texts: Sequence[str]) -> list[str]:
    return ["positive" if SnowNLP(text).sentiments > 0.5 else "negative" for text in texts]


def _vader(texts: Sequence[str]) -> list[str]:
    scores = (s["compound"] for s in map(SentimentIntensityAnalyzer().polarity_scores, texts))
    return ["positive" if s >= 0.05 else "negative" if s <= -0.05 else "neutral" for s in scores]
