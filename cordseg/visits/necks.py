"""Compare the visits of one neck."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from cordseg.visits.differences import COMPRESSED_GRADE, GRADE, PLANE, differences
from cordseg.visits.likeness import doubts
from cordseg.visits.neck_page import evidence
from cordseg.visits.neck_words import finding, signal_change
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
    warnings = tuple(doubt for pair in pairs for doubt in (*doubts(*pair), *_unlike_figures(*pair)))
    before, after = (visit.record["summary"] for visit in overall)
    sentences = finding(pairs[overall], (after.get("borderline_levels") or "").split()), signal_change(before, after)
    return Change(" ".join(filter(None, sentences)), rows, warnings, partial(evidence, visits, pairs))


def _unlike_figures(first: Visit, second: Visit) -> Iterator[str]:
    """What "no change" would otherwise pass over in silence."""
    both = f"{first.name} and {second.name}"
    planes = [{row.get(PLANE) for row in visit.levels.values()} - {None} for visit in (first, second)]
    if planes[0] != planes[1]:
        yield (
            f"The cross-sections of {both} are not from the same kind of series, so areas are not compared and grades "
            "may differ for that reason. Give both visits the same series."
        )
    for visit, other in ((first, second), (second, first)):
        pressed = [level for level, row in visit.levels.items() if (row.get(GRADE) or 0) >= COMPRESSED_GRADE]
        if missing := [level for level in pressed if other.levels.get(level, {}).get(GRADE) is None]:
            yield (
                f"The cord is compressed at {', '.join(missing)} in {visit.name}, but not measured there in "
                f"{other.name}. Judge that level on the pictures."
            )
