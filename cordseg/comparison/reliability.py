"""How well two raters' sizes agree over a cohort: the intraclass correlation, and Bland and Altman's limits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from cordseg.cohort.inference import CONFIDENCE, Estimates, Sample
from cordseg.comparison.pairs import DRAWN
from cordseg.results.tables import plain

VOLUME, AREA = "volume_mm3", "area_mm2"
MIN_SCANS = 3
LIMITS_SDS = 1.96


def icc(ratings: np.ndarray) -> tuple[float, float, float]:
    """ICC(2,1), for absolute agreement of single ratings, shape (scans, raters), and its interval.

    The interval is McGraw and Wong's (1996). Each is NaN where it is not defined.
    """
    n, k = ratings.shape
    by_scan, by_rater = ratings.mean(1, keepdims=True), ratings.mean(0)
    scans, raters = k * by_scan.var(ddof=1), n * by_rater.var(ddof=1)
    error = ((ratings - by_scan - by_rater + ratings.mean()) ** 2).sum() / ((n - 1) * (k - 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        value = (scans - error) / (scans + (k - 1) * error + k * (raters - error) / n)
        a = k * value / (n * (1 - value))
        b = 1 + a * (n - 1)
        df = (a * raters + b * error) ** 2 / ((a * raters) ** 2 / (k - 1) + (b * error) ** 2 / ((n - 1) * (k - 1)))
        lower, upper = (stats.f.ppf((1 + CONFIDENCE) / 2, *pair) for pair in ((n - 1, df), (df, n - 1)))
        spread = k * raters + (k * n - k - n) * error
        low = n * (scans - lower * error) / (lower * spread + n * scans)
        return value, low, n * (upper * scans - error) / (spread + n * upper * scans)


@dataclass(frozen=True, eq=False)
class PairedSizes:
    """One segment's size by two raters, in each scan that both outlined."""

    measure: str
    rows: Sequence[Mapping[str, Any]]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Shape (scans, 2)."""
        return np.array([[row[f"{which}_{self.measure}"] for which in ("first", "second")] for row in self.rows], float)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """A row of `reliability.csv`. Differences are the first rater's minus the second's."""
        enough = len(self.rows) >= MIN_SCANS
        overlap = Sample.of(
            [row["dice"] for row, both in zip(self.rows, self.sizes, strict=True) if both.any()] or [np.nan]
        )
        bias = Sample.of((self.sizes[:, 0] - self.sizes[:, 1]).tolist(), exact=enough)
        (interval,) = Estimates.of_means([bias]).intervals()
        correlation = icc(self.sizes) if enough else (None,) * 3
        figures = {
            **{name: self.rows[0][name] for name in ("segment", "first", "second")},
            "measure": self.measure,
            "n": bias.n,
            "dice_mean": overlap.mean,
            "dice_sd": overlap.sd,
            **dict(zip(("icc", "icc_ci_low", "icc_ci_high"), correlation, strict=True)),
            "bias": bias.mean,
            "bias_ci_low": interval["ci_low"],
            "bias_ci_high": interval["ci_high"],
            "limit_low": bias.mean - LIMITS_SDS * bias.sd,
            "limit_high": bias.mean + LIMITS_SDS * bias.sd,
        }
        return {name: plain(value) for name, value in figures.items()}


def paired_sizes(rows: Sequence[Mapping[str, Any]]) -> list[PairedSizes]:
    """Where raters drew only some slices, volumes differ from scan to scan by their number, which would flatter the
    correlation. The mean area is then taken instead.
    """
    pairs = defaultdict(list)
    for row in rows:
        pairs[row["segment"].casefold(), row["first"], row["second"]].append(row)
    by_area = [all(r["slices"] for r in own) and any(r["extent"] == DRAWN for r in own) for own in pairs.values()]
    return [PairedSizes(AREA if area else VOLUME, own) for area, own in zip(by_area, pairs.values(), strict=True)]
