"""What stands between a panel's controls and its Logic."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import qt
import slicer
from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.mrml.controls import Control, paragraph, say

STATUS_MS = 10_000
Action = Callable[[], object]


class Actions:
    """Controls call the Logic through `act`, which then has every control set from the Logic. Neither holds state."""

    def __init__(self, panel: Control, refresh: Action) -> None:
        self._panel, self._refresh = panel, refresh
        self._connections: list[tuple[Control, str, Callable[..., object]]] = []
        self._shortcuts: list[Control] = []
        self.busy = False
        self.message = paragraph(bold=True)
        self.message.setFrameShape(qt.QFrame.StyledPanel)
        self.message.margin = 4

    def close(self) -> None:
        self.busy = True
        for control, signal, slot in self._connections:
            control.disconnect(signal, slot)
        for shortcut in self._shortcuts:
            shortcut.enabled = False
        self._connections.clear()

    # Binding

    def connect(self, control: Control, signal: str, slot: Callable[..., object]) -> None:
        """Connect until `close`. The slot runs even during another action, as that of a Cancel button must."""
        if not control.connect(signal, slot):
            raise ValueError(f"There is no signal {signal}.")
        self._connections.append((control, signal, slot))

    def on(self, control: Control, signal: str, action: Action) -> None:
        """Run an action, with no arguments, through `act` when the user works a control."""
        self.connect(control, signal, lambda *_arguments: self.act(action))

    def button(self, text: str, toolTip: str, action: Action, *keys: str) -> Control:
        button = qt.QPushButton(text)
        button.minimumWidth = button.fontMetrics().horizontalAdvance(text) + 12
        named = f" ({qt.QKeySequence(keys[0]).toString(qt.QKeySequence.NativeText)})" if keys else ""
        button.toolTip = f"<p>{toolTip}{named}</p>"
        self.on(button, "clicked()", action)
        for each in keys:
            self.onKeys(each, lambda: button.enabled and action())
        return button

    def choice(self, toolTip: str, action: Callable[[int], object]) -> Control:
        """A list. `action` is given the index that the user chose."""
        box = qt.QComboBox()
        box.toolTip = f"<p>{toolTip}</p>"
        box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.on(box, "currentIndexChanged(int)", lambda: action(box.currentIndex))
        return box

    def onKeys(self, keys: str, action: Action) -> None:
        """Keys such as `Ctrl+Z`. They work anywhere in the window while the panel is on show."""
        shortcut = qt.QShortcut(self._panel)
        shortcut.setKey(qt.QKeySequence(keys))
        shortcut.autoRepeat = False
        self.on(shortcut, "activated()", action)
        self._shortcuts.append(shortcut)

    # Running

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Meanwhile controls start no action, and a refusal is shown as a sentence."""
        busy, self.busy = self.busy, True
        try:
            yield
        except RefusedError as error:
            self.tell(str(error))
        finally:
            self.busy = busy

    def act(self, action: Action, keepMessage: bool = False) -> None:
        """Run an action, show any error as a sentence in the panel, and refresh the controls."""
        if self.busy:
            return
        if not keepMessage:
            self.clearMessage()
        try:
            with self.quietly():
                action()
        except Exception:
            self.tell(_("Something went wrong that should not have. The error log has the details."))
            raise
        finally:
            self._refresh()

    def tell(self, sentence: str) -> None:
        """In the status bar too, since the markers go on working while another module is open."""
        say(self.message, sentence)
        slicer.util.showStatusMessage(sentence, STATUS_MS)

    def clearMessage(self) -> None:
        say(self.message, "")

    # Asking

    def askForFolder(self, title: str) -> str:
        return qt.QFileDialog.getExistingDirectory(self._panel, title)

    def askForFile(self, title: str) -> str:
        return qt.QFileDialog.getOpenFileName(self._panel, title)

    def askForReason(self) -> str:
        return qt.QInputDialog.getText(self._panel, _("Exclude this scan"), _("Reason:"))
