"""A result's table in a panel."""

from collections.abc import Callable, Mapping

import qt

from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import cellText
from cordseg.result import Cell, Table

Row = dict[str, Cell]
NEXT_ROW_KEYS, PREVIOUS_ROW_KEYS = "Ctrl+Down", "Ctrl+Up"


class TableView:
    """`onRow` is called with the row that the user clicks, or moves to with the keys."""

    def __init__(self, actions: Actions, onRow: Callable[[Row], object], decimals: int = 1) -> None:
        self._onRow, self._decimals = onRow, decimals
        self.rows: Table = ()
        self._cells: list[list[tuple[str, bool]]] = []
        self._headings: list[str] = []
        self.table = qt.QTableWidget()
        self.table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.table.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.table.horizontalHeader().highlightSections = False
        rows = self.table.verticalHeader()
        rows.visible = False
        rows.defaultSectionSize = rows.minimumSectionSize = self.table.fontMetrics().height() + 2
        for signal in ("cellClicked(int,int)", "currentCellChanged(int,int,int,int)"):
            actions.on(self.table, signal, self._jump)
        actions.onKeys(NEXT_ROW_KEYS, lambda: self._step(1))
        actions.onKeys(PREVIOUS_ROW_KEYS, lambda: self._step(-1))

    @property
    def chosen(self) -> Row | None:
        return self.rows[self.table.currentRow()] if self.table.selectedItems() else None

    def _jump(self) -> None:
        if self.table.currentRow() >= 0:
            self._onRow(self.rows[self.table.currentRow()])

    def _step(self, direction: int) -> None:
        if self.rows:
            start = self.table.currentRow() if self.chosen else -1 if direction > 0 else len(self.rows)
            self.table.setCurrentCell(min(max(start + direction, 0), len(self.rows) - 1), 0)
            self._jump()

    def choose(self, column: str, value: Cell) -> None:
        """Highlight the first row that has this value, or else none."""
        number = next((n for n, cells in enumerate(self.rows) if cells.get(column) == value), -1)
        self.table.setCurrentCell(number, min(number, 0))
        if number < 0:
            self.table.clearSelection()

    def scrollTo(self, column: str, value: Cell) -> None:
        for number, cells in enumerate(self.rows):
            if cells.get(column) == value:
                self.table.scrollToItem(self.table.item(number, 0), qt.QAbstractItemView.PositionAtCenter)

    def show(self, rows: Table, columns: Mapping[str, str], bold: Callable[[Row], bool]) -> None:
        """`columns` maps each column's name to its heading."""
        self.rows = rows
        cells = [[(cellText(each.get(name), self._decimals), bold(each)) for name in columns] for each in rows]
        if self._headings != list(columns.values()):
            self._headings, self._cells = list(columns.values()), []
            self.table.columnCount = len(columns)
            self.table.setHorizontalHeaderLabels(self._headings)
        self.table.rowCount = len(rows)
        for number, texts in enumerate(cells):
            if self._cells[number : number + 1] != [texts]:
                for column, (text, isBold) in enumerate(texts):
                    item, font = qt.QTableWidgetItem(text), qt.QFont(self.table.font)
                    font.setBold(isBold)
                    item.setFont(font)
                    self.table.setItem(number, column, item)
        self._cells = cells
