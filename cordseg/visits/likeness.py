"""Whether two visits show one neck, with its levels counted alike. Results hold no identifier, so the bones tell."""

from collections.abc import Iterator

from cordseg.visits.differences import by_level
from cordseg.visits.visit import Visit


def doubts(first: Visit, second: Visit) -> Iterator[str]:
    both = f"The necks of {first.name} and {second.name}"
    bodies = [{row["level"] for row in by_level(visit).values() if row["kind"] == "body"} for visit in (first, second)]
    if not bodies[0] & bodies[1]:
        yield f"{both} share no named level. Name the levels in Slicer, or give each one's sagittal series."
    elif len({frozenset(name for name in own if "+" in name) for own in bodies}) > 1:
        yield f"{both} do not have the same fused levels. Check the names in both, and correct the wrong ones."
