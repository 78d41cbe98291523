"""Confidence intervals and tests of means, for many small samples at once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import nan, sqrt
from statistics import fmean

import numpy as np

from cordseg.result import Cell
from cordseg.results.tables import plain

CONFIDENCE = 0.95
ROUNDING = 1e-9
"""A spread below this share of the mean is none."""


@dataclass(frozen=True)
class Sample:
    n: int
    mean: float
    sd: float
    """NaN for one value, and where some values are only bounds: no interval or test then follows."""

    @classmethod
    def of(cls, values: Sequence[float], *, exact: bool = True) -> "Sample":
        n, mean = len(values), fmean(values)
        sd = sqrt(sum((value - mean) ** 2 for value in values) / (n - 1)) if n > 1 and exact else nan
        return cls(n, mean, 0.0 if sd <= ROUNDING * abs(mean) else sd)


@dataclass(frozen=True)
class Estimates:
    """Means or differences of means, with their standard errors and degrees of freedom, each of shape (n,)."""

    value: np.ndarray
    error: np.ndarray
    df: np.ndarray

    @classmethod
    def of_means(cls, samples: Sequence[Sample]) -> "Estimates":
        """Student's t. Of each animal's own changes, it is the paired test."""
        n, mean, sd = np.reshape([(sample.n, sample.mean, sample.sd) for sample in samples], (-1, 3)).T
        return cls(mean, sd / np.sqrt(n), n - 1)

    @classmethod
    def of_differences(cls, samples: Sequence[Sample], references: Sequence[Sample]) -> "Estimates":
        """Welch's t, which does not take the two spreads to be equal: injured animals vary more than controls."""
        one, other = cls.of_means(samples), cls.of_means(references)
        error = np.hypot(one.error, other.error)
        with np.errstate(invalid="ignore", divide="ignore"):
            return cls(one.value - other.value, error, error**4 / (one.error**4 / one.df + other.error**4 / other.df))

    def intervals(self) -> list[dict[str, Cell]]:
        from scipy.stats import t

        reach = t.ppf((1 + CONFIDENCE) / 2, self.df) * self.error
        return _rows(ci_low=self.value - reach, ci_high=self.value + reach)

    def tests(self, families: Sequence[Hashable]) -> list[dict[str, Cell]]:
        """Two-sided, against zero. Each is corrected for the others of its family. There is none without spread."""
        from scipy.stats import t

        statistic = self.value / np.where(self.error > 0, self.error, nan)
        p = 2 * t.sf(np.abs(statistic), self.df)
        members, corrected = defaultdict(list), np.full_like(p, nan)
        for index in np.flatnonzero(np.isfinite(p)).tolist():
            members[families[index]].append(index)
        for indices in members.values():
            corrected[indices] = holm(p[indices])
        tested = _rows(t=statistic, df=np.where(np.isfinite(p), self.df, nan), p=p, p_holm=corrected)
        return [interval | test for interval, test in zip(self.intervals(), tested, strict=True)]


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction, which holds however the tests depend on each other."""
    order, corrected = np.argsort(p), np.empty_like(p)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected


def _rows(**columns: np.ndarray) -> list[dict[str, Cell]]:
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, map(plain, row), strict=True)) for row in cells]
