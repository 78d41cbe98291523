"""A result as a plot, and in a few sentences."""

import numpy as np
from slicer.i18n import tr as _

from cordseg.dti.result import DtiResult
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, HEMORRHAGE, SEGMENTS, SPARED
from cordseg.mrml import plots
from cordseg.mrml.study import Study
from cordseg.result import Table
from cordseg.workflow import Summary

PLOTTED = {
    CORD: "cord_area_mm2",
    SPARED: "spared_white_matter_area_mm2",
    DORSAL_COLUMN: "dorsal_column_area_mm2",
    HEMORRHAGE: "hemorrhage_area_mm2",
    CYST: "cyst_area_mm2",
}
PLOT = "ShownPlot"
"""The key of the plot that a study shows."""
SLICE_COLOUR, SHIFT_COLOUR, LOST_COLOUR = (160, 200, 230), (0, 114, 178), (213, 94, 0)
CORD_LINE_COLOUR = (60, 60, 60)
"""The cord's own yellow would not show on a white plot."""


def plotTitles() -> dict[str, str]:
    return {"areas": _("Areas"), "motion": _("Motion")}


def drawPlot(study: Study, result: DtiResult) -> None:
    if study.get(PLOT) == "motion" and "motion" in result.tables:
        _plotMotion(study, result.tables["motion"])
    else:
        _plotAreas(study, result)


def _plotMotion(study: Study, rows: Table) -> None:
    """A point for each slice of each volume. A picture that lost its signal is marked on the axis."""
    shifts = np.array([(row["volume"], row["shift_mm"]) for row in rows], float)
    known = shifts[np.isfinite(shifts[:, 1])]
    means = [(volume, known[known[:, 0] == volume, 1].mean()) for volume in np.unique(known[:, 0])]
    lines = {
        "shift": plots.PlotLine(_("A slice"), SLICE_COLOUR, shifts, width=0, dotted=True),
        "mean": plots.PlotLine(_("Mean"), SHIFT_COLOUR, np.reshape(means, (-1, 2))),
    }
    if lost := [(row["volume"], 0) for row in rows if row["lost"] == "yes"]:
        lines["lost"] = plots.PlotLine(_("Lost its signal"), LOST_COLOUR, np.array(lost, float), width=0, dotted=True)
    plots.writePlot(study, lines, (_("Volume"), _("Shift (mm)")))


def _plotAreas(study: Study, result: DtiResult) -> None:
    colours = {segment.name: segment.colour for segment in SEGMENTS} | {CORD: CORD_LINE_COLOUR}
    rows, lines = result.tables["measurements"], {}
    for name, column in PLOTTED.items():
        points = np.array([(row["distance_mm"], row[column]) for row in rows], float)
        if name != CYST or result.summary["cyst_volume_mm3"]:
            lines[column] = plots.PlotLine(name, colours[name], points, dotted=True)
    lesion = result.summary["epicentre_slice"] is not None
    along = _("Distance from the epicentre (mm)") if lesion else _("Distance from the middle slice (mm)")
    plots.writePlot(study, lines, (along, _("Area (mm²)")))


def columns(rows: Table) -> dict[str, str]:
    """The headings of the panel's table, by column."""
    rare = {"cyst_area_mm2": _("Cyst\nmm²"), "motion_mm": _("Moved\nmm")}
    return {
        "slice": _("Slice"),
        "distance_mm": _("Offset\nmm"),
        "cord_area_mm2": _("Cord\nmm²"),
        "spared_white_matter_area_mm2": _("Spared\nmm²"),
        "spared_white_matter_percent": _("Spared\n%"),
        "hemorrhage_area_mm2": _("Blood\nmm²"),
    } | {name: heading for name, heading in rare.items() if any(row.get(name) for row in rows)}


def details(result: DtiResult) -> str:
    return " ".join(filter(None, (_lesion(result.summary), _acquisition(result.summary))))


def _lesion(summary: Summary) -> str:
    if summary["epicentre_slice"] is None:
        return ""
    if summary["lesion_reaches_end"] == "yes":
        text = _("The lesion is at least {length:.3g} mm long, and holds {blood:.3g} mm³ of hemorrhage.")
    else:
        text = _("The lesion is {length:.3g} mm long, and holds {blood:.3g} mm³ of hemorrhage.")
    return text.format(length=summary["lesion_length_mm"], blood=summary["hemorrhage_volume_mm3"])


def _acquisition(summary: Summary) -> str:
    if summary["motion_corrected"] != "yes":
        sentences = [_("Motion was not corrected.")]
    elif summary["largest_shift_mm"]:
        sentences = [_("The cord moved by {motion_mm:.2g} mm, at most {largest_shift_mm:.2g} mm; this was corrected.")]
    else:
        sentences = [_("The cord lay still.")]
    if summary["lost_pictures"]:
        sentences.append(_("Pictures that lost their signal: {lost_pictures}."))
    if summary["b0_snr"]:
        sentences.append(_("Signal-to-noise ratio: {b0_snr:.0f}."))
    return " ".join(sentences).format(**summary)
