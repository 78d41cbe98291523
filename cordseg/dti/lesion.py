"""Which slices are injured, from the size of each part in them."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

LESION_FILLING = 0.01
"""A slice is in the lesion if this share of its cord is hemorrhage or cyst,"""
LESION_OF_USUAL = 0.65
"""or one side's spared white matter is below this part of the upper quartile of the animal's sides,"""
LESION_WHITE = 0.3
"""or all its white matter is below this share, which no healthy level comes near,"""
LESION_COLUMN = 0.02
"""or its dorsal column, about a tenth of a healthy cord, is below this share."""


@dataclass(frozen=True, eq=False)
class Shares:
    """Of the cord's area, by slice of the stack. NaN where there is no cord, or nothing can be said of that part."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    hemorrhage: np.ndarray
    cyst: np.ndarray

    def without(self, slices: Collection[int]) -> "Shares":
        unknown = np.isin(np.arange(len(self.left)), list(slices))
        return Shares(*(np.where(unknown, np.nan, getattr(self, part.name)) for part in fields(self)))


@dataclass(frozen=True)
class Lesion:
    """Slices are the stack's."""

    epicentre: int | None = None
    slices: range = range(0)
    side: str | None = None
    """`left` or `right` if only that side has lost white matter at the epicentre, else `both`."""
    degeneration: tuple[int, ...] = ()
    """The slices beyond it that have lost only their dorsal column."""
    elsewhere: tuple[int, ...] = ()
    """Slices that look injured, but are neither of these."""


def find_lesion(shares: Shares, margin_slices: float = 1, coarse: bool = False) -> Lesion:
    """The epicentre, and the unbroken run of injured slices around it.

    The epicentre is the injured slice with the least white matter less cyst; among equals, with most hemorrhage.
    Slices of which nothing can be said do not break the run, since the cord may be lost where the lesion is worst.
    A loss of the dorsal column alone is the lesion's margin for up to `margin_slices`. If it runs on, it is the
    degeneration of the cut tracts. In a `coarse` scan, whose sides and columns are a few noisy voxels, only the
    whole section counts, and only if a neighbouring slice bears it out; anything less is listed as `elsewhere`.
    """
    filling = shares.hemorrhage + shares.cyst
    known = np.flatnonzero((filling >= LESION_FILLING) | np.isfinite(shares.left))
    sides, column, filling = np.array([shares.left, shares.right])[:, known], shares.column[known], filling[known]
    white = sides.sum(axis=0) + column
    usual = np.nanpercentile(sides, 75) if np.isfinite(sides).any() else 0
    weak = sides < LESION_OF_USUAL * usual
    core = (filling >= LESION_FILLING) | (white < LESION_WHITE) | (weak.any(axis=0) & (not coarse))
    bare = (column < LESION_COLUMN) & ~core
    looks_injured = known[core]
    if coarse:
        suspect = core | (sides < LESION_OF_USUAL * usual / 2).any(axis=0)
        core &= _beside(known, looks_injured)
        core |= suspect & _beside(known, known[core])
        looks_injured = known[suspect | bare]
        bare &= ~suspect & core.any()
    if not core.any():  # A lesion of the dorsal column itself.
        core, bare = bare, core
    if not core.any():
        return Lesion(elsewhere=tuple(looks_injured.tolist()))

    stretches = np.cumsum(~bare)
    degenerate = bare & (np.bincount(stretches, bare)[stretches] > max(margin_slices, 1))
    injured = core | (bare & ~degenerate)
    ranks = np.where(np.isnan(white), np.nanmin([*white, 1]), white) - shares.cyst[known]
    worst = min(np.flatnonzero(core), key=lambda i: (ranks[i], -filling[i], abs(i - (len(known) - 1) / 2)))
    runs = np.cumsum(~injured)
    run = injured & (runs == runs[worst])
    lopsided = weak[:, worst].sum() == 1 and sides[:, worst].min() < LESION_OF_USUAL * sides[:, worst].max()
    return Lesion(
        int(known[worst]),
        range(known[run][0], known[run][-1] + 1),
        ("left", "right")[weak[:, worst].argmax()] if lopsided else "both",
        tuple(known[bare & ~run].tolist()),
        tuple(np.setdiff1d(looks_injured, known[run | bare]).tolist()),
    )


def _beside(slices: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isin(slices - 1, others) | np.isin(slices + 1, others)
