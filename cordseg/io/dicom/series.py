"""Frames sorted into series, and a series into its parts: echoes, planes, stacks, and magnitude or phase."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.io.dicom.frames import Frame
from cordseg.io.gradients import UNWEIGHTED_B
from cordseg.io.guards import parsing

SAME_COSINE = 2e-3
"""Direction cosines of one stack differ by less than this, however coarsely they were rounded."""
_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}
_DIXON = {"W": "water", "WATER": "water", "F": "fat", "FAT": "fat", "IP": "in phase", "IN_PHASE": "in phase"}
_DIXON |= {"OP": "opposed phase", "OUT_PHASE": "opposed phase", "OPP_PHASE": "opposed phase"}


@dataclass(frozen=True, eq=False)
class Series:
    key: str
    """What `--series` takes: the series number, with `.1`, `.2` where parts or studies share it."""
    identity: tuple[Any, ...]
    """The same for all parts of one DICOM series."""
    frames: list[Frame]

    @property
    def folders(self) -> set[Path]:
        return {frame.path.parent for frame in self.frames}

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def plane(self) -> str:
        cosines = self.first.vector("ImageOrientationPatient")
        if cosines is None:
            return ""
        return ("sagittal", "coronal", "axial")[np.abs(np.cross(cosines[:3], cosines[3:])).argmax()]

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
        """Built from technical attributes alone, and the description only if that names nobody."""
        repetition_ms, count = self.first.number("RepetitionTime"), len(self.frames)
        facts = [
            self.plane,
            self.component,
            f"TR {repetition_ms:.0f} ms" if repetition_ms else "",
            f"TE {self.echo_ms:.0f} ms" if self.echo_ms else "",
            f"{count} image{'s' * (count > 1)}",
        ]
        description = self.first.description
        return f"series {self.key}{description and ' ' + description} ({', '.join(filter(None, facts))})"


def _echo_ms(frame: Frame) -> float:
    return frame.number("EffectiveEchoTime", "EchoTime")


def _component(frame: Frame) -> str:
    """Empty for an ordinary magnitude image."""
    words = (*frame.words("FrameType", "ImageType")[2:], *frame.words("ComplexImageComponent"))
    if _NOT_MAGNITUDE.intersection(words):
        return "not magnitude"
    return next((_DIXON[word] for word in words if word in _DIXON), "")


def split_series(frames: list[Frame]) -> list[Series]:
    parts: dict[tuple[Any, ...], list[Frame]] = defaultdict(list)
    planes: dict[tuple[Any, ...], list[np.ndarray]] = defaultdict(list)
    for frame in frames:
        with parsing(frame.path):
            uids = (str(frame.get(keyword)) for keyword in ("StudyInstanceUID", "SeriesInstanceUID"))
            series = (int(frame.number("SeriesNumber")), *uids)
            plane = _plane_number(planes[series], frame.vector("ImageOrientationPatient"))
            part = (round(_echo_ms(frame)), _component(frame), plane, str(frame.get("StackID")), frame.shape)
        parts[series + part].append(frame)
    stacks = [(key[:3], stack) for key in sorted(parts) for stack in _acquisitions(parts[key])]
    totals, seen = Counter(identity[0] for identity, _ in stacks), Counter[int]()
    found = []
    for identity, stack in stacks:
        number = identity[0]
        seen[number] += 1
        found.append(Series(f"{number}.{seen[number]}" if totals[number] > 1 else str(number), identity, stack))
    return found


def _acquisitions(frames: list[Frame]) -> list[list[Frame]]:
    """Repeats of a stack in one series, apart. Acquisitions that interleave, or that differ in weighting, are one."""
    places = {str(frame.get("ImagePositionPatient")) for frame in frames}
    if len(places) in (1, len(frames)) or any(frame.b_value for frame in frames):
        return [frames]
    repeats = defaultdict(list)
    for frame in frames:
        keywords = ("AcquisitionNumber", "TemporalPositionIdentifier", "EchoNumbers")
        repeats[tuple(frame.number(keyword) for keyword in keywords)].append(frame)
    whole = all(len(repeat) == len(places) for repeat in repeats.values())
    return [repeats[key] for key in sorted(repeats)] if whole else [frames]


def _plane_number(known: list[np.ndarray], cosines: np.ndarray | None) -> int:
    if cosines is None:
        return -1
    if known and (close := np.abs(np.array(known) - cosines).max(axis=1) < SAME_COSINE).any():
        return int(close.argmax())
    known.append(cosines)
    return len(known) - 1
