"""How well class probabilities agree with gold labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moodwire.model.moods import Floats, Indices
from moodwire.model.training.examples import Task

Figures = NDArray[np.float64]
FIGURE_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "macro_recall": "macro-recall",
    "calibration_error": "calibration error",
    "share_error_counted": "share error, counted",
    "share_error_mean_probability": "share error, mean probability",
}
_CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Measurement:
    classes: list[str]
    gold: Indices
    # A row a post, a column a class. A row of zeros is an unscored post, which counts as wrong.
    probabilities: Floats

    @classmethod
    def of(cls, task: Task, moods: Floats) -> Self:
        """Over the posts that have exactly one label."""
        single = task.gold >= 0
        probabilities = task.class_probabilities(moods) * moods.any(1, keepdims=True)
        return cls(list(task.classes), task.gold[single], probabilities[single])

    @property
    def scored(self) -> NDArray[np.bool_]:
        return np.asarray(self.probabilities.any(1))

    @property
    def confusion(self) -> Indices:
        """A row for each gold class, a column for each predicted one."""
        counts = np.zeros((len(self.classes),) * 2, np.int64)
        np.add.at(counts, (self.gold, self.probabilities.argmax(1)), self.scored)
        return counts

    @property
    def support(self) -> Indices:
        return np.bincount(self.gold, minlength=len(self.classes))

    @property
    def precision(self) -> Figures:
        return np.asarray(self.confusion.diagonal() / self.confusion.sum(0).clip(1))

    @property
    def recall(self) -> Figures:
        return np.asarray(self.confusion.diagonal() / self.support.clip(1))

    @property
    def f1(self) -> Figures:
        precision, recall = self.precision, self.recall
        return np.asarray(2 * precision * recall / (precision + recall).clip(1e-12))

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten bins of confidence."""
        confidence = self.probabilities.max(1)
        right = (self.probabilities.argmax(1) == self.gold) & self.scored
        bins = (confidence * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
        return float(abs(np.bincount(bins, right - confidence)).sum() / len(self.gold))

    def share_error(self, totals: NDArray[Any]) -> float:
        """The mean over classes of the gap between estimated and true share."""
        return float(abs(totals / max(totals.sum(), 1) - self.support / len(self.gold)).mean())

    def per_class(self) -> dict[str, dict[str, float]]:
        columns = {
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "posts": self.support,
        }
        return {
            name: {figure: values[position].item() for figure, values in columns.items()}
            for position, name in enumerate(self.classes)
        }

    def summary(self) -> dict[str, float]:
        present = self.support > 0
        return {
            "accuracy": float(self.confusion.trace() / len(self.gold)),
            "macro_f1": float(self.f1[present].mean()),
            "macro_recall": float(self.recall[present].mean()),
            "calibration_error": self.calibration_error,
            "share_error_counted": self.share_error(self.confusion.sum(0)),
            "share_error_mean_probability": self.share_error(self.probabilities.sum(0)),
        }
