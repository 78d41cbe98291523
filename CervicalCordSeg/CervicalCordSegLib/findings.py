"""The measurements as nodes and in words."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.markers import styleMarkups
from CervicalCordSegLib.outlines import inSlice, markedSlice
from cordseg.cervical.measures import HEALTHY
from cordseg.cervical.result import CervicalResult, SectionedResult
from cordseg.cervical.sections.healthy import HEALTHY_AREAS
from cordseg.cervical.segments import CANAL_COLOUR, CORD_COLOUR
from cordseg.mrml import plots
from cordseg.mrml.controls import cellText
from cordseg.mrml.study import Study
from cordseg.mrml.views import SAGITTAL

CALIPERS = ("Caliper.canal", "Caliper.cord")
HEALTHY_COLOUR = (218, 226, 214)
HEALTHY_SDS = 2
PLOTS = ("depths", "areas")


def drawPlot(study: Study, result: SectionedResult, plot: str) -> None:
    """One of `PLOTS` along the neck, head up as in the view beside it, over the bands of healthy adults."""
    areas = plot == "areas"
    rows, unit, norms = (
        (result.tables["sections"], "area_mm2", HEALTHY_AREAS)
        if areas
        else (result.tables["profile"], "ap_mm", HEALTHY)
    )
    levels = [row for row in result.tables["measurements"] if row["kind"] == "body" and row["distance_mm"] is not None]
    bodies = [(-float(row["distance_mm"] or 0), str(row["level"])) for row in levels]
    known = sorted((height, *norms[level]) for height, level in bodies if level in norms)
    heights, *healthy = np.reshape(known, (-1, 5)).T
    lines = {}
    for name, title, (mean, sd) in (("healthy cord", _("Healthy"), healthy[:2]), ("healthy canal", "", healthy[2:])):
        band = plots.band(mean - HEALTHY_SDS * sd, mean + HEALTHY_SDS * sd, heights)
        lines[name] = plots.PlotLine(title if len(band) else "", HEALTHY_COLOUR, band, width=4)
    for part, title, colour in (("canal", _("Canal"), CANAL_COLOUR), ("cord", _("Cord"), CORD_COLOUR)):
        points = np.array([(row[f"{part}_{unit}"], row["distance_mm"]) for row in rows], float).reshape(-1, 2)
        lines[part] = plots.PlotLine(title, colour, points * (1, -1), dotted=areas and bool(result.axial))
    titles = (_("Area (mm²)") if areas else _("Depth (mm)"), "" if bodies else _("Height (mm)"))
    plots.writePlot(study, lines, titles, bodies)


def drawCalipers(study: Study, result: CervicalResult) -> None:
    """Lines across the cord and the canal where it is narrowest. They share one label, since they overlap."""
    sliceIndex = markedSlice(result.anatomy)
    narrowest, summary = result.measures.narrowest, result.summary
    label = _("   cord {cord} mm\n   canal {canal} mm").format(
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
            line.GetDisplayNode().GetTextProperty().SetLineSpacing(1.4)
            line.SetLocked(True)
        with slicer.util.NodeModify(line):
            slicer.util.updateMarkupsControlPointsFromArray(line, inSlice(result.anatomy.plane.stack, sliceIndex, ends))
            line.SetNthControlPointLabel(0, "")
            line.SetNthControlPointLabel(1, text)


def section(result: SectionedResult, number: int) -> str:
    """One row of the table `sections`."""
    rows = result.tables["sections"]
    cells = {name: cellText(value) for name, value in rows[number].items()}
    planes = {
        "axial": _("axial series"),
        "sagittal": _("cut from the sagittal slices"),
        "volume": _("cut from the volume"),
    }
    place = _("Section {number} of {count}").format(number=number + 1, count=len(rows))
    lines = [", ".join(filter(None, (place, cells["level"], planes[cells["plane"]])))]
    if cells["flag"]:
        lines.append(_("Not measured: {flag}."))
    else:
        lines.append(_("Cord {cord_area_mm2} mm², {cord_ap_mm} mm deep and {cord_width_mm} mm wide."))
        lines.append(
            _("Canal {canal_area_mm2} mm².") if cells["canal_area_mm2"] else _("The canal's edge is not seen.")
        )
    return "\n".join(lines).format(**cells)


def details(result: SectionedResult) -> str:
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
