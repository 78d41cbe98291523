"""DICOM: from a study's files to the one series that a workflow needs."""

from dataclasses import replace
from pathlib import Path

from cordseg.io.dicom.choice import choose_anatomy, choose_diffusion
from cordseg.io.dicom.frames import quiet, read_frames
from cordseg.io.dicom.series import split_series
from cordseg.io.dicom.stack import stack_anatomy, stack_diffusion
from cordseg.io.options import ScanOptions
from cordseg.io.stored import Stored


def read_anatomy(path: Path, options: ScanOptions) -> Stored:
    with quiet():
        frames, unreadable = read_frames(path)
        series, doubts = choose_anatomy(path, split_series(frames), options.series, unreadable)
        stored = stack_anatomy(path, series, options)
    return replace(stored, warnings=stored.warnings + doubts)


def read_diffusion(path: Path, wanted: str) -> Stored:
    with quiet():
        frames, unreadable = read_frames(path)
        series, doubts = choose_diffusion(path, split_series(frames), wanted, unreadable)
        stored = stack_diffusion(path, series)
    return replace(stored, warnings=stored.warnings + doubts)
