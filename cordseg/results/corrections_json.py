"""A workflow's `Corrections` to and from JSON, by the dataclass's type hints. Standard library only.

    {"version": 1, "workflow": "cervical", "corrections": {"shift": 1, ...}}

Other keys at the top level are passed over: `results.review` records there which scan the corrections are for.
"""

import json
import math
import types
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from cordseg.corrections import BaseCorrections
from cordseg.errors import RefusedError
from cordseg.io.guards import read_text
from cordseg.workflow import C

VERSION = 1
_PLAIN = {bool: "true or false", int: "a whole number", float: "a number", str: "text", types.NoneType: "null"}


def to_dict(corrections: BaseCorrections) -> dict[str, Any]:
    return {"version": VERSION, "workflow": corrections.workflow, "corrections": _encode(corrections)}


def from_dict(kind: type[C], data: Any, origin: str = "The corrections") -> C:
    """`origin` starts each refusal."""
    if not isinstance(data, dict) or "corrections" not in data or type(data.get("version")) not in (int, float):
        raise RefusedError(f'{origin}: this is not a corrections file, with a "version" number and "corrections".')
    if not 1 <= data["version"] <= VERSION:
        raise RefusedError(
            f"{origin}: the format version is {data['version']}, and this release reads {VERSION}. Update cordseg."
        )
    if data.get("workflow", kind.workflow) != kind.workflow:
        raise RefusedError(f"{origin}: they are for the {_shown(data['workflow'])} workflow, not {kind.workflow}.")
    if misplaced := sorted(data.keys() & {field.name for field in fields(kind)}):
        raise RefusedError(f'{origin}: "{misplaced[0]}" belongs inside "corrections".')
    try:
        return _decode(kind, data["corrections"], "corrections")
    except RefusedError as error:
        raise RefusedError(f"{origin}: {error}") from None


def read_dict(path: str | PathLike[str]) -> Any:
    """The whole of a corrections file, for `from_dict`."""
    text, origin = read_text(Path(path)), str(path)

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, value in pairs:
            if key in entries:
                raise RefusedError(f"{origin}: {_shown(key)} is given twice.")
            entries[key] = value
        return entries

    try:
        return json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        raise RefusedError(f"{origin}: line {error.lineno}, column {error.colno} is not JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise RefusedError(f"{origin}: this is not a corrections file.") from None


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value  # numpy's numbers


def _decode(hint: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        if value is None and types.NoneType in arguments:
            return None
        refusals = []
        for option in arguments:
            try:
                return _decode(option, value, where)
            except RefusedError as refusal:
                refusals.append(refusal)
        raise refusals[0]
    if origin is Literal:
        if value in arguments:
            return value
        wanted = " or ".join(map(_shown, arguments))
    elif origin is tuple:
        any_length = arguments[-1] is Ellipsis
        if isinstance(value, list) and (any_length or len(value) == len(arguments)):
            return tuple(_decode(arguments[0 if any_length else n], v, f"{where}[{n}]") for n, v in enumerate(value))
        wanted = "a list" if any_length else f"a list of {len(arguments)} values"
    elif is_dataclass(hint):
        if isinstance(value, dict):
            return _decode_fields(hint, value, where)
        wanted = "an object in braces"
    elif hint in (int, float) and type(value) in (int, float):
        if abs(value) < 2**53 and math.isfinite(value) and hint(value) == value:
            return hint(value)
        wanted = _PLAIN[hint]
    elif type(value) is hint:
        return value
    else:
        wanted = _PLAIN[hint]
    raise RefusedError(f"{where} must be {wanted}, not {_shown(value)}.")


def _decode_fields(kind: Any, given: dict[str, Any], where: str) -> Any:
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind)]
    for key in given:
        if key not in names:
            close = get_close_matches(key[:100], names, 1)
            advice = f'Did you mean "{close[0]}"?' if close else f"It may have: {', '.join(names)}."
            raise RefusedError(f"{where} has the unknown key {_shown(key)}. {advice}")
    for field in fields(kind):
        if field.name not in given and field.default is MISSING and field.default_factory is MISSING:
            raise RefusedError(f'{where} lacks "{field.name}".')
    return kind(**{key: _decode(hints[key], value, f"{where}.{key}") for key, value in given.items()})


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."
