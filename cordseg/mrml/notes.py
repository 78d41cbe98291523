"""The head of a panel: the finding, the warnings and the state of the review, always in view."""

import html
import re
from collections.abc import Callable, Sequence
from functools import partial

import qt
from slicer.i18n import tr as _

from cordseg.mrml.actions import Actions
from cordseg.mrml.controls import paragraph, say, scrolling

MOST_HEIGHT = 300
"""In pixels: what a window 768 high has to spare. More text scrolls."""
SPACING = 3


class Notes:
    """`places` finds the places that a text names. Each becomes a link, and a click gives its text to `goTo`."""

    def __init__(self, actions: Actions, places: re.Pattern[str], goTo: Callable[[str], object]) -> None:
        self._places = places
        self.finding, self.warnings, self.state = paragraph(bold=True), paragraph(), paragraph()
        self._labels = (actions.message, self.finding, self.warnings, self.state)
        for label in (self.finding, self.warnings):
            label.setTextFormat(qt.Qt.RichText)
            label.setTextInteractionFlags(qt.Qt.TextBrowserInteraction)
            actions.connect(label, "linkActivated(QString)", lambda place: actions.act(partial(goTo, place)))
        inner = qt.QWidget()
        layout = qt.QVBoxLayout(inner)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(SPACING)
        for label in self._labels:
            layout.addWidget(label)
        self.area = scrolling(inner)
        actions.connect(self.area.verticalScrollBar(), "rangeChanged(int,int)", lambda *_range: self.fit())

    def show(self, finding: str, warnings: Sequence[str], state: str) -> None:
        """A warning that names no place ends in a link that gives `goTo` its index."""
        say(self.finding, self._linked(finding))
        lines = [f"\N{WARNING SIGN} {self._linked(each)}" for each in warnings]
        for index, warning in enumerate(warnings):
            if not self._places.search(warning):
                lines[index] += f' <a href="{index}">{_("Show")}</a>'
        say(self.warnings, "<br>".join(lines))
        say(self.state, state)
        self.fit()

    def _linked(self, text: str) -> str:
        return self._places.sub(r'<a href="\g<0>">\g<0></a>', html.escape(text, quote=False))

    def fit(self) -> None:
        height = sum(label.heightForWidth(self.area.width) + SPACING for label in self._labels if label.text)
        self.area.setVerticalScrollBarPolicy(
            qt.Qt.ScrollBarAlwaysOn if height > MOST_HEIGHT else qt.Qt.ScrollBarAlwaysOff
        )
        self.area.setFixedHeight(min(height, MOST_HEIGHT))
