"""The measurements as nodes and in words."""

import slicer
from slicer.i18n import tr as _

from CervicalCordSegLib.handles import styleMarkups
from CervicalCordSegLib.outlines import inSlice, markedSlice
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.segments import CANAL_COLOUR, CORD_COLOUR
from cordseg.mrml import tables
from cordseg.mrml.controls import cellText
from cordseg.mrml.study import Study

CALIPERS = ("Caliper.canal", "Caliper.cord")


def writeMeasurements(study: Study, result: CervicalResult) -> None:
    tables.writeTables(study, result)
    lines = [tables.Line("canal_ap_mm", _("Canal"), CANAL_COLOUR), tables.Line("cord_ap_mm", _("Cord"), CORD_COLOUR)]
    titles = {"chart": _("Depth along the neck"), "x": _("Distance from the upper limit (mm)"), "y": _("Depth (mm)")}
    tables.writePlot(study, "profile", "distance_mm", lines, titles, label="level")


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
        line = study.output(role, "vtkMRMLMarkupsLineNode", title)
        if new:
            styleMarkups(line, colour, labels=bool(text), glyphScale=1.2)
            line.GetDisplayNode().SetLineThickness(0.6)
            line.SetLocked(True)
        with slicer.util.NodeModify(line):
            slicer.util.updateMarkupsControlPointsFromArray(line, inSlice(result.anatomy.plane.stack, sliceIndex, ends))
            line.SetNthControlPointLabel(0, "")
            line.SetNthControlPointLabel(1, text)


def finding(result: CervicalResult) -> str:
    """The narrowest level and its depths."""
    cells = {name: cellText(value) for name, value in result.summary.items()}
    rows = {(row["level"], cellText(row["canal_ap_mm"])) for row in result.tables["measurements"]}
    if cells["narrowest_level"] and result.anatomy.bodies:
        sentence = _("Narrowest near {level}: canal {canal} mm, cord {cord} mm.")
        if (cells["narrowest_level"], cells["narrowest_canal_ap_mm"]) in rows:  # and not between two of its rows
            sentence = _("Narrowest at {level}: canal {canal} mm, cord {cord} mm.")
    else:
        sentence = _("At the narrowest point: canal {canal} mm, cord {cord} mm.")
    return sentence.format(
        level=cells["narrowest_level"], canal=cells["narrowest_canal_ap_mm"], cord=cells["narrowest_cord_ap_mm"]
    )


def details(result: CervicalResult) -> str:
    """The other figures of the whole scan, of those that could be measured."""
    phrases = {
        "mcc_percent": _("MCC {value}%"),
        "mscc_percent": _("MSCC {value}%"),
        "kang_grade": _("suggested Kang grade {value}"),
        "cobb_c2_c7_deg": _("C2-C7 Cobb angle {value}\N{DEGREE SIGN}"),
    }
    known = {name: value for name in phrases if (value := result.summary[name]) is not None}
    return ", ".join(phrases[name].format(value=cellText(value, 0)) for name, value in known.items())
