"""`python -m validation.refit_names`: fit the weights that name the levels, and test them on patients left out."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, optimize, special

from cordseg.cervical import curves
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.robust import ladder, landmarks
from cordseg.cervical.robust.survey import survey
from cordseg.errors import RefusedError
from validation.alterations import alterations
from validation.references import Scan, disc_centres, pipeline, suitable_scans

CANDIDATES, SAME_DISC_MM, RIDGE = 14, 5, 0.25


@dataclass(frozen=True)
class Choice:
    """The places where one scan's C2-C3 might lie. The last is above the image."""

    patient: str
    altered: bool
    terms: np.ndarray
    right: np.ndarray


def choice(patient: str, altered: bool, scan: Scan) -> Choice | None:
    try:
        found = survey(SagittalStack.of(pipeline(scan).image), None, np.empty((0, 3)))
    except RefusedError:
        return None
    true_mm = curves.locate(found.column.guide, disc_centres(scan)[0])[0]
    _, topped, headless = ladder.ladder_scores(found.evidence)
    best = topped.max(0)
    peaks = np.flatnonzero(best == ndimage.maximum_filter1d(best, 7))
    places = np.resize(peaks[np.argsort(-best[peaks])], CANDIDATES)
    profiles = landmarks.profiles(found.column, found.evidence, found.strip, found.canal_mm, found.signal)
    cues = landmarks.cue_values(profiles, ladder.SIZES)[:, topped.argmax(0)[places], places]
    terms = np.vstack([np.c_[best[places], np.zeros(CANDIDATES), cues.T], [headless, 1, *0 * cues[:, 0]]])
    right = np.append(np.abs(places - true_mm) <= SAME_DISC_MM, true_mm < SAME_DISC_MM)
    return Choice(patient, altered, terms, right) if right.any() else None


def fit(choices: list[Choice]) -> np.ndarray:
    """Conditional logistic regression."""
    terms, right = np.array([c.terms for c in choices]), np.array([c.right for c in choices])

    def loss(weights: np.ndarray) -> float:
        odds = terms @ weights
        misfit = special.logsumexp(odds, 1) - special.logsumexp(odds, 1, b=right)
        return float(misfit.sum() + RIDGE * weights @ weights)

    return optimize.minimize(loss, np.zeros(terms.shape[2]), method="L-BFGS-B").x


def main() -> None:
    made = [
        choice(original.name, bool(name), scan)
        for original in suitable_scans()
        for name, scan in [("", original), *alterations(original)]
    ]
    choices = [c for c in made if c]
    names = ["ladder", "headless", *(f"{cue.profile} {cue.above_mm}" for cue in landmarks.CUES)]
    in_use = [ladder.LADDER_WEIGHT, ladder.HEADLESS_ODDS, *(cue.weight for cue in landmarks.CUES)]
    for name, weight, used in zip(names, fit(choices), in_use, strict=True):
        print(f"{name:<28} fitted {weight:5.2f}  in use {used:5.2f}")
    weights = {p: fit([c for c in choices if c.patient != p]) for p in {c.patient for c in choices}}
    print(f"\n{len(made) - len(choices)} scans offer no right place. With each patient left out of the fit:")
    for altered in (False, True):
        odds = [(c.terms @ weights[c.patient], c.right) for c in choices if c.altered == altered]
        margins = np.array([values[right].max() - values[~right].max() for values, right in odds])
        wrong, sure = margins < 0, np.abs(margins) >= Parameters().naming_margin
        kind = "altered" if altered else "original"
        print(
            f"{len(margins)} {kind}: {wrong.sum()} wrong, {(wrong & sure).sum()} of them sure; {(~sure).sum()} unsure"
        )


if __name__ == "__main__":
    main()
