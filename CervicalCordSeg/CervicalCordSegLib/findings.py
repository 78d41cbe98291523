"""The measurements as nodes and in words."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.handles import styleMarkups
from CervicalCordSegLib.outlines import inSlice, markedSlice
from cordseg.cervical.measures import HEALTHY
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import CANAL_COLOUR, CORD_COLOUR
from cordseg.mrml import plots
from cordseg.mrml.controls import cellText
from cordseg.mrml.study import Study
from cordseg.mrml.views import SAGITTAL

CALIPERS = ("Caliper.canal", "Caliper.cord")
HEALTHY_COLOUR = (218, 226, 214)
HEALTHY_SDS = 2


def drawPlot(study: Study, result: CervicalResult) -> None:
    """The depths along the neck, head up as in the view beside it, over the band of healthy adults."""
    profile = result.tables["profile"]
    levels = [(-float(row["distance_mm"] or 0), str(row["level"])) for row in result.tables["measurements"]]
    bodies = [(height, level) for height, level in levels if "-" not in level]
    known = sorted((height, *HEALTHY[level]) for height, level in bodies if level in HEALTHY)
    heights, *healthy = np.reshape(known, (-1, 5)).T
    lines = {}
    for name, title, (mean, sd) in (("healthy cord", _("Healthy"), healthy[:2]), ("healthy canal", "", healthy[2:])):
        band = plots.band(mean - HEALTHY_SDS * sd, mean + HEALTHY_SDS * sd, heights)
        lines[name] = plots.Line(title, HEALTHY_COLOUR, band, width=4)
    for column, title, colour in (("canal_ap_mm", _("Canal"), CANAL_COLOUR), ("cord_ap_mm", _("Cord"), CORD_COLOUR)):
        points = np.array([(row[column], row["distance_mm"]) for row in profile], float).reshape(-1, 2)
        lines[column] = plots.Line(title, colour, points * (1, -1))
    along = "" if result.anatomy.bodies else _("Height from the upper limit (mm)")
    plots.writePlot(study, lines, (_("Depth (mm)"), along), bodies if result.anatomy.bodies else ())


def drawCalipers(study: Study, result: CervicalResult) -> None:
    """Lines across the cord and the canal where it is narrowest. They share one label, since they overlap."""
    sliceIndex = markedSlice(result.anatomy)
    narrowest, summary = result.measures.narrowest, result.summary
    label = "   " + _("cord {cord} mm, canal {canal} mm").format(
        cord=cellText(summary["narrowest_cord_ap_mm"]), canal=cellText(summary["narrowest_canal_ap_mm"])
    )
    drawings = (
        (_("canal caliper"), (255, 255, 255), narrowest.canal, label),
        (_("cord caliper"), CORD_COLOUR, narrowest.cord, ""),
    )
    for role, (title, colour, ends, text) in zip(CALIPERS, drawings, strict=True):
        new = not study.find(role)
        line = study.output(role, "vtkMRMLMarkupsLineNode", title, view=SAGITTAL)
        if new:
            styleMarkups(line, colour, labels=bool(text), glyphScale=1.2)
            line.GetDisplayNode().SetLineThickness(0.6)
            line.SetLocked(True)
        with slicer.util.NodeModify(line):
            slicer.util.updateMarkupsControlPointsFromArray(line, inSlice(result.anatomy.plane.stack, sliceIndex, ends))
            line.SetNthControlPointLabel(0, "")
            line.SetNthControlPointLabel(1, text)


def details(result: CervicalResult) -> str:
    """The other figures of the whole scan, of those that could be measured."""
    phrases = {
        "mcc_percent": _("canal compromise (MCC) {value}%"),
        "mscc_percent": _("cord compression (MSCC) {value}%"),
        "cobb_c2_c7_deg": _("C2-C7 Cobb angle {value}\N{DEGREE SIGN}"),
        "signal_change_length_mm": _("signal change over {value} mm"),
    }
    known = {name: value for name in phrases if (value := result.summary[name]) is not None}
    if not known.get("signal_change_length_mm"):
        known.pop("signal_change_length_mm", None)
    text = ", ".join(phrases[name].format(value=cellText(value, 0)) for name, value in known.items())
    return text and f"{text[0].upper()}{text[1:]}."
