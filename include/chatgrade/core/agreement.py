"""How well two sets of ratings agree. A figure is None where the data cannot give one."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import correlation, fmean, quantiles

Statistic = Callable[[Sequence[float], Sequence[float]], float | None]

RESAMPLES = 1_000
# With fewer independent cases, resampling only reshuffles a handful of values and the interval looks too tight.
MIN_GROUPS = 5


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None
    """The 95% bootstrap interval."""


def spearman(scores: Sequence[float], labels: Sequence[float]) -> float | None:
    """Rank correlation, from -1 to 1. None if either side never varies."""
    if len(set(scores)) < 2 or len(set(labels)) < 2:
        return None
    return correlation(_ranks(scores), _ranks(labels))


def auc(scores: Sequence[float], labels: Sequence[float]) -> float | None:
    """The chance that a case labelled 1 outscores one labelled 0; a tie counts half. None without both labels."""
    good = [rank for rank, label in zip(_ranks(scores), labels, strict=True) if label]
    bad = len(labels) - len(good)
    return (fmean(good) - (len(good) + 1) / 2) / bad if good and bad else None


def estimate(
    statistic: Statistic,
    scores: Sequence[float],
    labels: Sequence[float],
    groups: Sequence[Hashable] | None = None,
) -> Estimate | None:
    """A statistic with its interval. Cases of one group are not independent, so they are drawn together.

    The same cases give the same interval, in any order.
    """
    value = statistic(scores, labels)
    if value is None:
        return None
    members: defaultdict[Hashable, list[tuple[float, float]]] = defaultdict(list)
    for score, label, group in zip(scores, labels, range(len(scores)) if groups is None else groups, strict=True):
        members[group].append((score, label))
    if len(members) < MIN_GROUPS:
        return Estimate(value, None)

    clusters = sorted(map(sorted, members.values()))
    draw = random.Random(0)
    values = []
    for _ in range(RESAMPLES):
        cases = [case for cluster in draw.choices(clusters, k=len(clusters)) for case in cluster]
        if (resampled := statistic([case[0] for case in cases], [case[1] for case in cases])) is not None:
            values.append(resampled)
    cuts = quantiles(values, n=40, method="inclusive")
    return Estimate(value, (cuts[0], cuts[-1]))


def _ranks(values: Sequence[float]) -> list[float]:
    """Ranks from 1. Equal values share the mean of their ranks."""
    rank, below = {}, 0
    for value, count in sorted(Counter(values).items()):
        rank[value] = below + (count + 1) / 2
        below += count
    return [rank[value] for value in values]
