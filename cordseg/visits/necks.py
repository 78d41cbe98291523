"""Compare the visits of one neck."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from cordseg.visits.differences import differences
from cordseg.visits.likeness import doubts
from cordseg.visits.neck_page import evidence
from cordseg.visits.neck_words import finding
from cordseg.visits.visit import Change, Visit


def compare_necks(visits: Sequence[Visit]) -> Change:
    """The last visit against the first, which shows a slow change, and then each against the one before it."""
    overall = visits[0], visits[-1]
    pairs = {pair: differences(*pair) for pair in dict.fromkeys([overall, *pairwise(visits)])}
    rows = [
        difference.row() | {"earlier_visit": first.name, "later_visit": second.name}
        for (first, second), own in pairs.items()
        for difference in own
    ]
    warnings = tuple(doubt for pair in pairs for doubt in doubts(*pair))
    return Change(finding(pairs[overall]), rows, warnings, partial(evidence, visits, pairs))
