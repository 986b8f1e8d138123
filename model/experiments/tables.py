"""Figures with their spread, as the experiments print them."""

import statistics
from collections.abc import Sequence


def mean_and_spread(values: Sequence[float]) -> str:
    """The mean, and with several runs their standard deviation."""
    if not values:
        return "–"
    mean = f"{statistics.fmean(values):.3f}"
    return f"{mean} ± {statistics.stdev(values):.3f}" if len(values) > 1 else mean
