"""A study's table and plot nodes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import slicer
import vtk
from slicer.i18n import tr as _

from cordseg.mrml.study import Study
from cordseg.mrml.volumes import Node
from cordseg.result import Result, Table

CHART = "Chart"
"""The chart's role. A table's is `Table.` and its name in the result."""


class Line(NamedTuple):
    """One line of a plot."""

    column: str
    title: str
    colour: tuple[int, int, int]


def writeTables(study: Study, result: Result) -> None:
    """A node for each of the result's tables, and one for its summary and its state of review."""
    review = {"status": result.status, "confirmed": "yes" if result.corrections.confirmed else "no"}
    figures = {**review, "excluded": result.corrections.excluded, **result.summary}
    summary: Table = tuple(
        {"name": name, "value": f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)}
        for name, value in figures.items()
    )
    for name, rows in {**result.tables, "summary": summary}.items():
        node = study.output(f"Table.{name}", "vtkMRMLTableNode", name.replace("_", " "))
        with slicer.util.NodeModify(node):
            node.SetAndObserveTable(_table(rows))
            node.SetUseColumnTitleAsColumnHeader(True)
            node.SetLocked(True)


def emptyTables(study: Study) -> None:
    """For when there is no result, so that no figure outlives the one that it came from."""
    for node in study.outputs():
        if node.IsA("vtkMRMLTableNode"):
            node.GetTable().SetNumberOfRows(0)
            node.Modified()


def _table(rows: Table) -> vtk.vtkTable:
    table = vtk.vtkTable()
    for name in rows[0] if rows else ():
        cells = [row[name] for row in rows]
        text = any(isinstance(cell, str) for cell in cells)
        column = vtk.vtkStringArray() if text else vtk.vtkDoubleArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(("" if text else math.nan) if cell is None else str(cell) if text else cell)
        table.AddColumn(column)
    return table


def writePlot(study: Study, table: str, x: str, lines: list[Line], titles: Mapping[str, str], label: str = "") -> Node:
    """Plot columns of a table that `writeTables` wrote. `titles` has `chart`, `x` and `y`; `label` names the points."""
    chart = study.output(CHART, "vtkMRMLPlotChartNode", _("plot"))
    with slicer.util.NodeModify(chart):
        chart.SetTitle(f"{study.volume.GetName()}: {titles['chart']}")
        chart.SetXAxisTitle(titles["x"])
        chart.SetYAxisTitle(titles["y"])
        for line in lines:
            series = study.output(f"Series.{line.column}", "vtkMRMLPlotSeriesNode", line.title)
            with slicer.util.NodeModify(series):
                series.SetName(line.title)
                series.SetPlotType(series.PlotTypeScatter)
                series.SetMarkerStyle(series.MarkerStyleNone)
                series.SetColor(*(part / 255 for part in line.colour))
                series.SetAndObserveTableNodeID(study.find(f"Table.{table}").GetID())
                series.SetXColumnName(x)
                series.SetYColumnName(line.column)
                series.SetLabelColumnName(label)
            if not chart.HasPlotSeriesNodeID(series.GetID()):
                chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart
