"""`python -m validation.refit_names`: fit the weights that name the levels, and test them on patients left out."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize, special

from cordseg.cervical import curves
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.robust import ladder, landmarks
from cordseg.cervical.robust.survey import survey
from cordseg.errors import RefusedError
from cordseg.image import Image
from validation.alterations import alterations
from validation.references import disc_centres, pipeline, scans, suitable_scans

CANDIDATES, SAME_DISC_MM, RIDGE, FOLDS = 10, 5, 0.25, 8
changes = importlib.import_module("changes")


@dataclass(frozen=True)
class Choice:
    """The places, and sizes of neck, at which one scan's C2-C3 might lie. The last is above the image."""

    patient: int
    kind: str
    terms: np.ndarray
    right: np.ndarray


def examples() -> Iterator[tuple[int, str, Image, np.ndarray]]:
    """The patient's number, the kind of scan, the scan, and C2-C3 as a plane point."""
    for patient, original in enumerate(suitable_scans()):
        stack = scans.thick(original) if len(original.voxels) > 30 else original
        forms = [("original", original), ("pinched", changes.pinched(stack))]
        for kind, scan in [*forms, *(("altered", scan) for _, scan in alterations(original))]:
            if scan:
                yield patient, kind, pipeline(scan).image, disc_centres(scan)[0]
    for seed, lordosis_deg in enumerate(range(-25, 50, 6)):
        phantom = make_phantom(slices=1, lordosis_deg=lordosis_deg, seed=seed)
        yield -1, "phantom", phantom.image, phantom.anatomy.discs[0].centre


def choice(patient: int, kind: str, image: Image, top_disc: np.ndarray) -> Choice | None:
    try:
        found = survey(SagittalStack.of(image), None, np.empty((0, 3)))
    except RefusedError:
        return None
    true_mm = curves.locate(found.column.guide, top_disc)[0]
    _, topped, headless = ladder.ladder_scores(found.evidence)
    best = topped.max(0)
    peaks = np.flatnonzero(best == ndimage.maximum_filter1d(best, 7))
    places = np.resize(peaks[np.argsort(-best[peaks])], CANDIDATES)
    profiles = landmarks.profiles(found.column, found.evidence, found.strip, found.canal_mm, found.signal)
    cues = landmarks.cue_values(profiles, ladder.SIZES)
    in_view = np.stack([topped, np.zeros_like(topped), *cues], -1)[:, places].reshape(-1, len(cues) + 2)
    terms = np.vstack([in_view, [headless, 1, *np.zeros(len(cues))]])
    right = np.append(np.tile(np.abs(places - true_mm) <= SAME_DISC_MM, len(ladder.SIZES)), true_mm < SAME_DISC_MM)
    return Choice(patient, kind, terms, right) if right.any() else None


def fit(terms: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Conditional logistic regression. `terms` has shape (scans, candidates, terms)."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = terms @ weights
        right_odds = np.where(right, odds, -np.inf)
        misfit = special.logsumexp(odds, 1) - special.logsumexp(right_odds, 1)
        slope = np.tensordot(special.softmax(odds, 1) - special.softmax(right_odds, 1), terms)
        return float(misfit.sum() + RIDGE * weights @ weights), slope + 2 * RIDGE * weights

    return optimize.minimize(loss, np.zeros(terms.shape[2]), jac=True, method="L-BFGS-B").x


def margins_left_out(terms: np.ndarray, right: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Each scan's lead of the right place over the best wrong one, with weights fitted to other patients."""
    odds = np.zeros(right.shape)
    for fold in range(FOLDS):
        left_out = patients % FOLDS == fold
        odds[left_out] = terms[left_out] @ fit(terms[~left_out], right[~left_out])
    return np.where(right, odds, -np.inf).max(1) - np.where(right, -np.inf, odds).max(1)


def tally(margins: np.ndarray) -> str:
    wrong, sure = margins < 0, np.abs(margins) >= Parameters().naming_margin
    return f"{wrong.sum()} of {len(margins)} wrong, {(wrong & sure).sum()} of them sure; {(~sure).sum()} unsure"


def main() -> None:
    made = [choice(*example) for example in examples()]
    terms, right, patients, kinds = (
        np.array([getattr(c, field) for c in made if c]) for field in ("terms", "right", "patient", "kind")
    )
    names = ["ladder", "headless", *(f"{cue.profile} {cue.above_mm}" for cue in landmarks.CUES)]
    in_use = [ladder.LADDER_WEIGHT, ladder.HEADLESS_ODDS, *(cue.weight for cue in landmarks.CUES)]
    for index, (name, weight, used) in enumerate(zip(names, fit(terms, right), in_use, strict=True)):
        without = tally(margins_left_out(np.delete(terms, index, 2), right, patients))
        print(f"{name:<24} fitted {weight:5.2f}  in use {used:5.2f}  without it: {without}")
    print(f"\n{len(made) - len(terms)} scans offer no right place. With their patients left out of the fit:")
    margins = margins_left_out(terms, right, patients)
    for kind in np.unique(kinds):
        print(f"{kind}: {tally(margins[kinds == kind])}")


if __name__ == "__main__":
    main()
