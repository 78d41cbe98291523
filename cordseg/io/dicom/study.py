"""A study's files, surveyed once, from which series are then read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.frames import read_frames
from cordseg.io.dicom.series import Series, split_series
from cordseg.io.formats import dicom_files
from cordseg.io.packages import MissingPackageError
from cordseg.io.stored import Stored


@dataclass(frozen=True)
class SurveyedStudy:
    path: Path
    series: list[Series]
    unreadable: dict[Path, RefusedError]

    @classmethod
    def of(cls, path: Path, files: list[Path] | None = None, brief: bool = True) -> "SurveyedStudy":
        """Of the files listed, or else of those at or below the path."""
        frames, unreadable = read_frames(dicom_files(path) if files is None else files, brief)
        if not frames:
            raise next(iter(unreadable.values()), RefusedError(f"{path} holds DICOM, but no images."))
        return cls(path, split_series(frames), unreadable)

    def read(
        self, choose: Callable[[list[Series]], Series], stack: Callable[[Series], list[Stored]]
    ) -> tuple[Series, list[Stored]]:
        """A file too damaged to name its series refuses the scan if it lies among that series' files alone."""
        try:
            chosen = choose(self.series)
            slabs = [] if self.lost_from(chosen) else stack(chosen)
        except MissingPackageError:
            raise
        except RefusedError as refusal:
            raise RefusedError(" ".join(map(str, [refusal, *list(self.unreadable.values())[:1]]))) from None
        if not slabs:
            raise self.lost_from(chosen)[0]
        count = len(self.unreadable)
        doubt = f"{count} of the study's files could not be read. Check that the right series was, and in full."
        return chosen, doubted(slabs, *[doubt] * bool(count))

    def lost_from(self, chosen: Series) -> list[RefusedError]:
        own_files = {frame.path for frame in chosen.frames}
        own = {series.identity for series in self.series if series.first.path in own_files}
        folders = chosen.folders.difference(*(series.folders for series in self.series if series.identity not in own))
        return [refusal for file, refusal in self.unreadable.items() if file.parent in folders]


def doubted(slabs: list[Stored], *doubts: str) -> list[Stored]:
    return [replace(slab, warnings=slab.warnings + doubts) for slab in slabs]
