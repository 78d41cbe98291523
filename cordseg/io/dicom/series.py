"""Frames sorted into series, and a series into its parts: echoes, planes, stacks, and magnitude or phase."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import Frame
from cordseg.io.gradients import UNWEIGHTED_B
from cordseg.io.guards import parsing
from cordseg.io.slices import even_step, group_by_position, plane_of

T = TypeVar("T")

SAME_COSINE = 2e-3
"""Direction cosines of one stack differ by less than this, however coarsely they were rounded."""
SAME_ECHO_MS = 2.0
"""The slices of one stack may differ this much in echo time. The echoes of a spin echo lie further apart."""
_REPEAT_COUNTERS = ("AcquisitionNumber", "TemporalPositionIdentifier", "TemporalPositionIndex", "EchoNumbers")
_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
_DIXON = {"W": "water", "WATER": "water", "F": "fat", "FAT": "fat", "IP": "in phase", "IN_PHASE": "in phase"}
_DIXON |= {"OP": "opposed phase", "OUT_PHASE": "opposed phase", "OPP_PHASE": "opposed phase"}


@dataclass(frozen=True, eq=False)
class Series:
    key: str
    """What `--series` takes: the series number, with `.1`, `.2` where parts or studies share it."""
    frames: list[Frame]
    part_keys: tuple[str, ...] = ()
    """Those of the slabs that it was joined from."""

    def answers_to(self, wanted: str) -> bool:
        return any(wanted in (key, key.partition(".")[0]) for key in (self.key, *self.part_keys))

    @cached_property
    def identity(self) -> tuple[int, str, str]:
        """The same for all parts of one DICOM series."""
        return _identity(self.first)

    @cached_property
    def folders(self) -> frozenset[Path]:
        return frozenset(frame.path.parent for frame in self.frames)

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def plane(self) -> str:
        return plane_of(self.first.normal)

    @cached_property
    def centres(self) -> np.ndarray:
        """The middle of each frame, of shape (frames, 3), in LPS millimetres."""
        return np.array([frame.centre for frame in self.frames])

    @property
    def is_placed(self) -> bool:
        return bool(np.isfinite(self.centres).all())

    @property
    def echo_ms(self) -> float:
        return _echo_ms(self.first)

    @property
    def component(self) -> str:
        return _component(self.first)

    @cached_property
    def is_diffusion(self) -> bool:
        return any(frame.b_value > UNWEIGHTED_B for frame in self.frames)

    def __str__(self) -> str:
        """Numbers and our own words alone: any text in a header may name the patient."""
        repetition_ms, count = self.first.number("RepetitionTime"), len(self.frames)
        facts = [
            self.plane,
            self.component,
            f"TR {repetition_ms:.0f} ms" if repetition_ms else "",
            f"TE {self.echo_ms:.0f} ms" if self.echo_ms else "",
            f"{count} image{'s' * (count > 1)}",
        ]
        return f"series {self.key} ({', '.join(filter(None, facts))})"


def _echo_ms(frame: Frame) -> float:
    return frame.number("EffectiveEchoTime", "EchoTime")


def _component(frame: Frame) -> str:
    """Empty for an ordinary magnitude image."""
    words = (*frame.words("FrameType", "ImageType")[2:], *frame.words("ComplexImageComponent"))
    if _NOT_MAGNITUDE.intersection(words):
        return "not magnitude"
    return next((_DIXON[word] for word in words if word in _DIXON), "")


def _identity(frame: Frame) -> tuple[int, str, str]:
    with parsing(frame.path):
        return (
            int(frame.number("SeriesNumber")),
            str(frame.get("StudyInstanceUID")),
            str(frame.get("SeriesInstanceUID")),
        )


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def split_series(frames: list[Frame]) -> list[Series]:
    named = grouped(frames, _identity)
    parts = [part for series in named if len(series) > 1 for part in split_parts(series)]
    # Some anonymisers give each file a series of its own. Three slices lie evenly only if they belong together.
    for lone in grouped((series[0] for series in named if len(series) == 1), lambda frame: frame.path.parent):
        for part in split_parts(lone):
            parts += [part] if count_even_slices(part) > 2 else [[frame] for frame in part]
    stacks = [stack for part in parts for scan in _scans(part) for stack in _acquisitions(scan)]
    stacks.sort(key=lambda stack: _identity(stack[0]))
    numbers = [_identity(stack[0])[0] for stack in stacks]
    totals, seen = Counter(numbers), Counter[int]()
    found = []
    for number, stack in zip(numbers, stacks, strict=True):
        seen[number] += 1
        found.append(Series(f"{number}.{seen[number]}" if totals[number] > 1 else str(number), stack))
    return found


def split_parts(frames: list[Frame]) -> list[list[Frame]]:
    parts = defaultdict(list)
    echoes: list[Any] = []
    planes: list[Any] = []
    for frame in frames:
        with parsing(frame.path):
            echo_ms = echoes[_number_among(echoes, _echo_ms(frame), SAME_ECHO_MS)]
            plane = -1 if frame.cosines is None else _number_among(planes, frame.cosines, SAME_COSINE)
            parts[echo_ms, _component(frame), plane, str(frame.get("StackID")), frame.shape].append(frame)
    return [parts[key] for key in sorted(parts)]


def _number_among(known: list[Any], value: Any, tolerance: float) -> int:
    """The index of the first known value that is close to this one, which is added if there is none."""
    if known and (close := np.abs(np.subtract(known, value)).reshape(len(known), -1).max(axis=1) < tolerance).any():
        return int(close.argmax())
    known.append(value)
    return len(known) - 1


def count_even_slices(frames: list[Frame]) -> int:
    """The number of slices, or 0 if they make no even stack."""
    cosines = frames[0].cosines
    if cosines is None or any(frame.position is None for frame in frames):
        return 0
    positions, normal = np.array([frame.position for frame in frames]), np.cross(*cosines)
    slices = [group[0] for group in group_by_position(positions, normal)]
    try:
        even_step("", positions[slices], normal, 0)
    except RefusedError:
        return 0
    return len(slices)


def _scans(frames: list[Frame]) -> list[list[Frame]]:
    """Scans that an anonymiser ran into one series, apart: by folder and protocol, if that gives each a stack."""

    def protocol(frame: Frame) -> Hashable:
        times = (frame.number(keyword) for keyword in ("RepetitionTime", "InversionTime"))
        return frame.path.parent, str(frame.get("SeriesDescription")), *times

    if any(frame.b_value for frame in frames) or count_even_slices(frames) == len(frames):
        return [frames]
    scans = grouped(frames, protocol)
    return scans if all(count_even_slices(scan) == len(scan) > 1 for scan in scans) else [frames]


def _acquisitions(frames: list[Frame]) -> list[list[Frame]]:
    """Repeats of a stack in one series, apart. Acquisitions that interleave, or that differ in weighting, are one."""

    def repeat(frame: Frame) -> tuple[float, ...]:
        return tuple(map(frame.number, _REPEAT_COUNTERS))

    places = {str(frame.get("ImagePositionPatient")) for frame in frames}
    if len(places) in (1, len(frames)) or any(frame.b_value for frame in frames):
        return [frames]
    repeats = grouped(sorted(frames, key=repeat), repeat)
    return repeats if all(len(each) == len(places) for each in repeats) else [frames]
