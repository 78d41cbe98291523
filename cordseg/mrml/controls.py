"""Small pieces of a module's panel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _
from slicer.i18n import translate

from cordseg.parameters import BaseParameters, Spec
from cordseg.result import Cell, Table

MOST_ROWS = 14
"""A longer table scrolls."""
FINE_RANGE = 5
"""A parameter that goes no higher, such as a pixel size, needs more decimals."""
Control = Any
"""A Qt widget or layout. PythonQt has no type stubs."""
Bind = Callable[[Control, str, Callable[[], object]], None]
"""`WorkflowWidget.on`."""


def section(layout: Control, title: str, collapsed: bool = False) -> tuple[Control, Control]:
    """Add a collapsible section. Returns it, and its form layout."""
    button = ctk.ctkCollapsibleButton()
    button.text = title
    form = qt.QFormLayout(button)
    button.collapsed = collapsed
    layout.addWidget(button)
    return button, form


def row(*controls: Control) -> Control:
    """Controls side by side, in one widget that can be hidden or disabled."""
    widget = qt.QWidget()
    layout = qt.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for control in controls:
        layout.addWidget(control)
    return widget


def paragraph(text: str = "", bold: bool = False) -> Control:
    """Wrapped text that can be copied. It is never read as markup, so it may hold users' words."""
    label = qt.QLabel(text)
    label.setTextFormat(qt.Qt.PlainText)
    label.wordWrap = True
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    font = qt.QFont(label.font)
    font.setBold(bold)
    label.setFont(font)
    return label


def say(label: Control, text: str) -> None:
    """Set a label's text, and hide it while it has none."""
    label.text = text
    label.visible = bool(text)


def setChoices(box: Control, choices: Sequence[str], current: int) -> None:
    if [box.itemText(index) for index in range(box.count)] != list(choices):
        box.clear()
        box.addItems(list(choices))
    box.currentIndex = current


def cellText(cell: Cell, decimals: int = 1) -> str:
    if isinstance(cell, float):
        return f"{round(cell, decimals) + 0.0:.{decimals}f}"
    return "" if cell is None else str(cell)


class TableView:
    """Chosen columns of a result's table. `onRow` is called with the row that the user clicks or moves to."""

    def __init__(
        self, columns: Mapping[str, str], on: Bind, onRow: Callable[[dict[str, Cell]], object], decimals: int = 1
    ) -> None:
        """`columns` maps each column's name to its heading."""
        self._columns, self._decimals = columns, decimals
        self.rows: Table = ()
        self.table = qt.QTableWidget(0, len(columns))
        self.table.setHorizontalHeaderLabels(list(columns.values()))
        self.table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        self.table.verticalHeader().visible = False
        self.table.verticalHeader().defaultSectionSize = self.table.verticalHeader().minimumSectionSize

        def jump() -> None:
            if self.table.currentRow() >= 0:
                onRow(self.rows[self.table.currentRow()])

        for signal in ("cellClicked(int,int)", "currentCellChanged(int,int,int,int)"):
            on(self.table, signal, jump)

    def show(self, rows: Table, bold: Callable[[dict[str, Cell]], bool] = lambda _cells: False) -> None:
        if rows is self.rows:
            return
        self.rows = rows
        self.table.rowCount = len(rows)
        for number, cells in enumerate(rows):
            font = qt.QFont(self.table.font)
            font.setBold(bold(cells))
            for column, name in enumerate(self._columns):
                item = qt.QTableWidgetItem(cellText(cells[name], self._decimals))
                item.setFont(font)
                self.table.setItem(number, column, item)
        heights = sum(self.table.rowHeight(number) for number in range(min(len(rows), MOST_ROWS)))
        self.table.setFixedHeight(heights + self.table.horizontalHeader().sizeHint.height() + 2 * self.table.frameWidth)


class ParameterControls:
    """A control for every field of a parameters dataclass, with the rare ones folded away."""

    def __init__(self, form: Control, defaults: BaseParameters, on: Bind, change: Callable[..., object]) -> None:
        """`change` is called with the one field that the user changed, as a keyword."""
        self._specs = defaults.specs()
        self.controls: dict[str, Control] = {}
        self._labels: dict[str, Control] = {}
        rare = ctk.ctkCollapsibleButton()
        rare.text = _("Rarely needed")
        rareForm = qt.QFormLayout(rare)
        for name, spec in self._specs.items():
            control, signal = _control(spec, getattr(defaults, name))
            label = qt.QLabel(translate("cordseg", spec.label) + ":")
            control.toolTip = label.toolTip = f"<p>{translate('cordseg', spec.help).replace('<', '&lt;')}</p>"
            (rareForm if spec.rare else form).addRow(label, control)
            on(control, signal, partial(self._changed, name, change))
            self.controls[name], self._labels[name] = control, label
        if any(spec.rare for spec in self._specs.values()):
            rare.collapsed = True
            form.addRow(rare)
        self._defaults = defaults
        self.show(defaults)

    def _property(self, name: str) -> str:
        if self._specs[name].choices:
            return "currentText"
        return {bool: "checked", str: "text"}.get(type(getattr(self._defaults, name)), "value")

    def _changed(self, name: str, change: Callable[..., object]) -> None:
        change(**{name: getattr(self.controls[name], self._property(name))})

    def show(self, parameters: BaseParameters) -> None:
        """Controls that the chosen method does not read are disabled."""
        values = asdict(parameters)
        for name, control in self.controls.items():
            setattr(control, self._property(name), values[name])
            control.enabled = self._labels[name].enabled = self._specs[name].method in ("", values.get("method"))


def _control(spec: Spec, default: object) -> tuple[Control, str]:
    """The control for a parameter, and its signal."""
    if spec.choices:
        box = qt.QComboBox()
        box.addItems(list(spec.choices))
        return box, "currentIndexChanged(int)"
    if isinstance(default, bool):
        return qt.QCheckBox(), "toggled(bool)"
    if isinstance(default, str):
        return qt.QLineEdit(), "editingFinished()"
    whole = isinstance(default, int)
    box = qt.QSpinBox() if whole else qt.QDoubleSpinBox()
    if not whole:
        box.decimals = 4 if spec.limits and spec.limits[1] <= FINE_RANGE else 2
    box.minimum, box.maximum = spec.limits or (-(10**9), 10**9)
    box.stepType = qt.QAbstractSpinBox.AdaptiveDecimalStepType
    box.suffix = f" {spec.unit}".rstrip()
    box.keyboardTracking = False
    return box, "valueChanged(int)" if whole else "valueChanged(double)"
