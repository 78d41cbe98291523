"""A study's table nodes. A table's role is `Table.` and its name in the result."""

import math

import slicer
import vtk

from cordseg.mrml.study import Study
from cordseg.result import Result, Table


def writeTables(study: Study, result: Result) -> None:
    """A node for each table, and one for the summary. Those that a person confirmed stay as they are."""
    before = study.find("Table.summary")
    settled = result.corrections.confirmed and before and before.GetNumberOfRows() and before.GetCellText(1, 1) == "yes"
    review = {"status": result.status, "confirmed": "yes" if result.corrections.confirmed else "no"}
    figures = {**review, "excluded": result.corrections.excluded, **result.summary}
    summary: Table = tuple(
        {"name": name, "value": f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)}
        for name, value in figures.items()
    )
    if not settled:
        gone = (role for role in study.roles() if role.startswith("Table.") and role != "Table.summary")
        study.remove(*(role for role in gone if role.removeprefix("Table.") not in result.tables))
    for name, rows in {**result.tables, "summary": summary}.items():
        if settled and study.find(f"Table.{name}"):
            continue
        node = study.output(f"Table.{name}", "vtkMRMLTableNode", name.replace("_", " "), saved=True)
        with slicer.util.NodeModify(node):
            node.SetAndObserveTable(tableOf(rows))
            node.SetUseColumnTitleAsColumnHeader(True)
            node.SetLocked(True)


def emptyTables(study: Study) -> None:
    """For when there is no result, so that no figure outlives the one that it came from."""
    for node in study.outputs():
        if node.IsA("vtkMRMLTableNode"):
            node.GetTable().SetNumberOfRows(0)
            node.Modified()


def tableOf(rows: Table) -> vtk.vtkTable:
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
