"""The common alternative rule for spared white matter: an axial diffusivity that control animals reach."""

import math
from collections.abc import Iterable, Mapping
from statistics import fmean, pvariance
from typing import Any

from cordseg.errors import RefusedError

STANDARD_DEVIATIONS = 2.0


def threshold_from_controls(summaries: Iterable[Mapping[str, Any]]) -> float:
    """The mean less two standard deviations of the controls' ventrolateral white matter voxels, in um2/ms.

    Takes the `summary` of each control's result, made with no threshold. Each animal weighs the same, and the spread
    includes that between animals. The value goes in `Parameters.axial_threshold_um2_ms`.
    """
    pairs = [(s["spared_white_matter_ad_mean_um2_ms"], s["spared_white_matter_ad_sd_um2_ms"]) for s in summaries]
    measured = [(mean, sd) for mean, sd in pairs if sd is not None]
    if not measured:
        raise RefusedError("No control animal has white matter to take an axial diffusivity threshold from.")
    means = [mean for mean, _ in measured]
    spread = math.sqrt(fmean(sd**2 for _, sd in measured) + pvariance(means))
    threshold = fmean(means) - STANDARD_DEVIATIONS * spread
    if threshold <= 0:
        raise RefusedError("The controls' axial diffusivity varies too widely to give a threshold.")
    return threshold
