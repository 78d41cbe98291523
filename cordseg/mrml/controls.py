"""Small pieces of a module's panel."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _
from slicer.i18n import translate

from cordseg.parameters import BaseParameters, Spec
from cordseg.result import Cell

LEAST_PAGE_HEIGHT = 130
FINE_RANGE = 5
"""A parameter that goes no higher, such as a pixel size, needs more decimals."""
Control = Any
"""A Qt widget or layout. PythonQt has no type stubs."""
Bind = Callable[[Control, str, Callable[[], object]], None]
"""`Actions.on`."""


def scrolling(inner: Control) -> Control:
    """A frameless area that scrolls a widget up and down.

    Wrapped labels belong in one: Slicer's panel lays itself out for a height that they had when it was last shown.
    """
    area = qt.QScrollArea()
    area.setFrameShape(qt.QFrame.NoFrame)
    area.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
    area.widgetResizable = True
    area.setWidget(inner)
    return area


class Pages:
    """Tabs that take whatever height the panel has left."""

    def __init__(self) -> None:
        self.tabs = qt.QTabWidget()
        self.tabs.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.tabs.minimumHeight = LEAST_PAGE_HEIGHT
        self._layouts: list[Control] = []

    def add(self, title: str, form: bool = True) -> Control:
        """Add a page, and return its layout: a form, or else a column."""
        page = qt.QWidget()
        layout = qt.QFormLayout(page) if form else qt.QVBoxLayout(page)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(4)
        if form:
            layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
        self.tabs.addTab(scrolling(page), title)
        self._layouts.append(layout)
        return layout

    def show(self, layout: Control) -> None:
        self.tabs.currentIndex = [each is layout for each in self._layouts].index(True)


def row(*controls: Control) -> Control:
    """Controls side by side, in one widget that can be hidden or disabled."""
    widget = qt.QWidget()
    layout = qt.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for control in controls:
        layout.addWidget(control)
    return widget


def paragraph(bold: bool = False) -> Control:
    """Wrapped text that can be copied. It is never read as markup, so it may hold users' words."""
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.wordWrap = True
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    font = qt.QFont(label.font)
    font.setBold(bold)
    label.setFont(font)
    label.visible = False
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


class ParameterControls:
    """A control for every field of a parameters dataclass, with the rare ones last."""

    def __init__(
        self, form: Control, defaults: BaseParameters, on: Bind, change: Callable[..., object], but: Sequence[str] = ()
    ) -> None:
        """`change` is called with the one field that the user changed, as a keyword. `but` have controls elsewhere."""
        self._specs = {name: spec for name, spec in defaults.specs().items() if name not in but}
        self.controls: dict[str, Control] = {}
        self._labels: dict[str, Control] = {}
        rare = qt.QGroupBox(_("Rarely needed"))
        rareForm = qt.QFormLayout(rare)
        for name, spec in self._specs.items():
            control, signal = _control(spec, getattr(defaults, name))
            label = qt.QLabel(translate("cordseg", spec.label) + ":")
            control.toolTip = label.toolTip = f"<p>{translate('cordseg', spec.help).replace('<', '&lt;')}</p>"
            (rareForm if spec.rare else form).addRow(label, control)
            on(control, signal, partial(self._changed, name, change))
            self.controls[name], self._labels[name] = control, label
        if any(spec.rare for spec in self._specs.values()):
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
