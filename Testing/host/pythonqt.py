"""Slicer's `qt` module, imitated over PySide6 so that code which would fail on PythonQt fails here too.

Qt properties are attributes and cannot be called; keyword arguments and new attributes raise; enums are integers; lists
are tuples; a slot gets as many of a signal's arguments as it names, and its exceptions only reach `sys.excepthook`.
"""

import enum
import functools
import inspect
import sys

import shiboken6
from PySide6 import QtCore, QtGui, QtWidgets

QT6_ONLY = {"setRowVisible", "isRowVisible", "checkStateChanged", "typeId"}
"""Slicer is also built on Qt 5."""
COERCIONS = {
    "QString": str,
    "bool": bool,
    "int": lambda value: int(value + 0),
    "double": lambda value: float(value + 0),
}


class Enum(int):
    def __new__(cls, original):
        self = super().__new__(cls, original.value)
        self.original = original
        return self

    def __or__(self, other):
        return Enum(self.original | other.original)


def wrap(value):
    if isinstance(value, enum.Enum):
        return Enum(value)
    if isinstance(value, list | tuple):
        return tuple(map(wrap, value))
    if isinstance(value, dict):
        return {key: wrap(item) for key, item in value.items()}
    if isinstance(value, type):
        return wrapper_class(value)
    if isinstance(value, shiboken6.Shiboken.Object):
        return getattr(value, "_wrapper", None) or object.__new__(wrapper_class(type(value)))._adopt(value)
    if callable(value):
        return lambda *args, **keywords: call(value, args, keywords)
    return value


def unwrap(value):
    if isinstance(value, Enum):
        return value.original
    if isinstance(value, list | tuple):
        return list(map(unwrap, value))
    return value._qt if isinstance(value, Wrapper | WrapperClass) else value


def call(function, args, keywords):
    if keywords:
        raise ValueError("PythonQt takes no keyword arguments")
    return wrap(function(*map(unwrap, args)))


def deliver(slot, args):
    if inspect.isfunction(slot) or inspect.ismethod(slot):
        code = slot.__code__
        if not code.co_flags & inspect.CO_VARARGS:
            args = args[: code.co_argcount - inspect.ismethod(slot)]
    try:
        slot(*args)
    except Exception:
        sys.excepthook(*sys.exc_info())


class BoundSignal:
    def __init__(self, owner, signature):
        self.connect = functools.partial(owner.connect, signature)
        self.disconnect = functools.partial(owner.disconnect, signature)


class WrapperClass(type):
    def __getattr__(cls, name):
        return wrap(getattr(cls._qt, name))


class Wrapper(metaclass=WrapperClass):
    def __init__(self, *args, **keywords):
        if keywords:
            raise ValueError("PythonQt takes no keyword arguments")
        self._adopt(type(self)._qt(*map(unwrap, args)))

    def _adopt(self, original):
        vars(self).update(_qt=original, _slots={})
        original._wrapper = self
        return self

    def __bool__(self):
        return shiboken6.isValid(self._qt)

    def _meta(self):
        if not self:
            raise ValueError("the Qt object has been deleted")
        return self._qt.metaObject() if isinstance(self._qt, QtCore.QObject) else QtCore.QObject.staticMetaObject

    def _property(self, name):
        index = self._meta().indexOfProperty(name)
        hidden = name == "singleShot"  # by QTimer's static method
        return self._meta().property(index) if index >= 0 and not hidden else None

    def __getattr__(self, name):
        if name in QT6_ONLY:
            raise AttributeError(f"{name} is not in Qt 5")
        if self._property(name):
            return wrap(self._qt.property(name))
        if name.startswith("set") and (target := self._property(name[3:4].lower() + name[4:])):
            coerce = COERCIONS.get(target.typeName(), lambda value: value)
            return lambda value, *rest: call(getattr(self._qt, name), (coerce(value), *rest), {})
        member = getattr(self._qt, name)
        if isinstance(member, QtCore.SignalInstance):
            methods = map(self._meta().method, range(self._meta().methodCount()))
            signatures = [bytes(m.methodSignature().data()).decode() for m in methods if m.name() == name.encode()]
            return BoundSignal(self, max(signatures, key=len))
        return wrap(member)

    def __setattr__(self, name, value):
        target = self._property(name)
        if target and target.isWritable():
            try:
                written = target.write(self._qt, COERCIONS.get(target.typeName(), unwrap)(value))
            except TypeError:
                written = False
            if not written:
                raise AttributeError(f"{name} does not accept {value!r}")
        elif target or hasattr(self._qt, name) or "_qt" in vars(type(self)):
            raise AttributeError(f"{name} cannot be set on {type(self).__name__}")
        else:
            object.__setattr__(self, name, value)

    def connect(self, signature, slot):
        if self._meta().indexOfSignal(signature) < 0 or signature.partition("(")[0] in QT6_ONLY:
            return False
        if signature not in self._slots:
            slots = self._slots[signature] = []

            def emit(*args):
                for each in list(slots):
                    deliver(each, wrap(args))

            QtCore.QObject.connect(self._qt, QtCore.SIGNAL(signature), emit)
        self._slots[signature].append(slot)
        return True

    def disconnect(self, signature, slot):
        self._slots[signature].remove(slot)
        return True

    def className(self):
        return self._meta().className()

    def delete(self):
        shiboken6.delete(self._qt)


@functools.cache
def wrapper_class(original):
    return WrapperClass(original.__name__, (Wrapper,), {"_qt": original})


def __getattr__(name):
    for module in (QtCore, QtGui, QtWidgets):
        if name.startswith("Q") and hasattr(module, name):
            return wrapper_class(getattr(module, name))
    raise AttributeError(name)


def _log(_kind, _context, message):
    if "propagateSizeHints" not in message:  # which only the offscreen platform says
        print(message, file=sys.stderr)


QtCore.qInstallMessageHandler(_log)
application = QtWidgets.QApplication(["host", "-platform", "offscreen"])
