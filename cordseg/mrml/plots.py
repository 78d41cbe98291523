"""A study's plot. It has a table of its own, and is drawn again whenever the scene is opened."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk

from cordseg.mrml.nodes import Colour, Node, inMemory
from cordseg.mrml.study import Study

CHART = "Chart"
"""The chart's role. A line's is `Series.` and its name."""
FONT_SIZE = 12
MARGIN = 0.04


class PlotLine(NamedTuple):
    title: str
    """Empty for one that the legend leaves out."""
    colour: Colour
    points: np.ndarray
    """Shape (n, 2): x and y. A row that is not a number breaks the line."""
    width: float = 2.5
    """0 for points alone."""
    dotted: bool = False


def band(low: np.ndarray, high: np.ndarray, y: np.ndarray, strokes: int = 400) -> np.ndarray:
    """The points of a line that shades x from `low` to `high` along rising `y`, since Slicer's plots cannot fill."""
    if len(y) < 2:
        return np.empty((0, 2))
    fine = np.linspace(y[0], y[-1], strokes)
    return np.column_stack([np.where(np.arange(strokes) % 2, np.interp(fine, y, low), np.interp(fine, y, high)), fine])


def writePlot(
    study: Study, lines: Mapping[str, PlotLine], titles: tuple[str, str], ticks: Sequence[tuple[float, str]] = ()
) -> None:
    """Draw lines, by name, on axes that hold them all. `titles` are those of x and y, and `ticks` name places on y."""
    data = study.output("Plotted", "vtkMRMLTableNode", _("plotted"))
    chart = study.output(CHART, "vtkMRMLPlotChartNode", _("plot"))
    study.remove(*(role for role in study.roles() if role.startswith("Series.") and role[7:] not in lines))
    table, rows = vtk.vtkTable(), max(2, *(len(line.points) for line in lines.values()))
    for name, line in lines.items():
        points = line.points if len(line.points) else np.full((1, 2), np.nan)
        for axis, values in zip("xy", np.pad(points, ((0, rows - len(points)), (0, 0)), "edge").T, strict=True):
            column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
            column.SetName(f"{name} {axis}")
            table.AddColumn(column)
    with slicer.util.NodeModify(chart):
        data.SetAndObserveTable(table)
        for name, line in lines.items():
            series = _series(study, name, line, data)
            if not chart.HasPlotSeriesNodeID(series.GetID()):
                chart.AddAndObservePlotSeriesNodeID(series.GetID())
        _setAxes(chart, np.vstack([line.points for line in lines.values()]), titles)
    inMemory(chart)["ticks"] = ticks
    dressViews()


def _series(study: Study, name: str, line: PlotLine, data: Node) -> Node:
    series = study.output(f"Series.{name}", "vtkMRMLPlotSeriesNode", name)
    with slicer.util.NodeModify(series):
        series.SetName(line.title)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetMarkerStyle(series.MarkerStyleCircle if line.dotted else series.MarkerStyleNone)
        series.SetMarkerSize(6)
        series.SetLineStyle(series.LineStyleSolid if line.width else series.LineStyleNone)
        series.SetLineWidth(line.width or 1)
        series.SetColor(*np.divide(line.colour, 255))
        series.SetAndObserveTableNodeID(data.GetID())
        series.SetXColumnName(f"{name} x")
        series.SetYColumnName(f"{name} y")
    return series


def _setAxes(chart: Node, points: np.ndarray, titles: tuple[str, str]) -> None:
    """A view's automatic range stays that of the first lines that it drew."""
    points = points[np.isfinite(points).all(axis=1)]
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    margin = np.where(high > low, MARGIN * (high - low), 1)
    for axis, title, ends in zip("XY", titles, zip(low - margin, high + margin, strict=True), strict=True):
        getattr(chart, f"Set{axis}AxisTitle")(title)
        getattr(chart, f"Set{axis}AxisRangeAuto")(False)
        getattr(chart, f"Set{axis}AxisRange")(*ends)
    chart.SetTitleVisibility(False)
    for setSize in (chart.SetLegendFontSize, chart.SetAxisTitleFontSize, chart.SetAxisLabelFontSize):
        setSize(FONT_SIZE)


def removePlot(study: Study) -> None:
    study.remove(CHART, "Plotted", *(role for role in study.roles() if role.startswith("Series.")))


def showChart(study: Study | None) -> None:
    """Show the study's chart, or take any other study's away if it has none."""
    chart = study.find(CHART) if study else None
    for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        shown = view.GetPlotChartNode()
        if shown is not chart and (chart or "ticks" in inMemory(shown)):
            view.SetPlotChartNodeID(chart.GetID() if chart else None)


def dressViews() -> None:
    """Give the views of our charts named ticks and a legend above the lines, for which a chart node has no place."""
    manager = slicer.app.layoutManager()
    for number in range(manager.plotViewCount if manager else 0):
        view = manager.plotWidget(number)
        node, chart = view.mrmlPlotViewNode().GetPlotChartNode(), view.plotView().chart()
        ticks = inMemory(node).get("ticks") if node else None
        places, names = vtk.vtkDoubleArray(), vtk.vtkStringArray()
        for place, name in ticks or ():
            places.InsertNextValue(place)
            names.InsertNextValue(name)
        chart.GetAxis(vtk.vtkAxis.LEFT).SetCustomTickPositions(*((places, names) if ticks else (None, None)))
        legend = chart.GetLegend()
        legend.SetInline(ticks is None)
        legend.SetHorizontalAlignment(legend.RIGHT if ticks is None else legend.CENTER)
