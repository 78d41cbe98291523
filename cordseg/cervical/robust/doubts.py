"""What the default method is unsure of, in sentences that say where to look."""

from cordseg.cervical.robust.survey import Survey


def about_scan(found: Survey) -> tuple[str, ...]:
    return ()


def about_cord(found: Survey, clicked: bool) -> tuple[str, ...]:
    return ()


def about_names(found: Survey) -> tuple[str, ...]:
    return ("The names are unsure.",) if min(found.ladder.margin, found.ladder.margin_in_view) < 2 else ()
