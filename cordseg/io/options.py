"""What a user may have to tell a reader. `read_scan(path, **asdict(options))` takes them, as does `read_diffusion`."""

from dataclasses import dataclass

from cordseg.parameters import BaseParameters, parameter

USUAL_SLICE_SPACING_MM = 3.33
"""A clinical sagittal stack, as in the cervical paper: 3 mm slices with gaps of 0.33 mm."""
NO_AXIAL = "none"


@dataclass(frozen=True)
class _SeriesOptions(BaseParameters):
    series: str = parameter(
        "",
        "Series",
        "Which series of a DICOM study to read: its number, or a part of its description. Empty: the one that fits.",
    )


@dataclass(frozen=True)
class ScanOptions(_SeriesOptions):
    pixel_size_mm: float = parameter(
        0.0,
        "Pixel size",
        "The width of a pixel. Pictures need it; scans that record their own do not use it.",
        unit="mm",
        limits=(0, 5),
    )
    slice_spacing_mm: float = parameter(
        USUAL_SLICE_SPACING_MM,
        "Slice spacing",
        "The distance between the pictures of a stack.",
        unit="mm",
        limits=(0.05, 20),
        rare=True,
    )


@dataclass(frozen=True)
class StudyOptions(ScanOptions):
    axial: str = parameter(
        "",
        "Axial file",
        "An axial T2 or T2* series from the same sitting: a NIfTI or NRRD file, or a DICOM folder.",
        names_file=True,
    )
    axial_series: str = parameter(
        "",
        "Axial series",
        "Which axial series of a DICOM study to read: its number, a part of its description, or none. "
        "Empty: the one that fits.",
    )
    cord_mask: str = parameter(
        "",
        "Cord mask",
        "A mask of the cord, made by another tool. It is measured instead of the automatic outline.",
        names_file=True,
    )
    canal_mask: str = parameter(
        "",
        "Canal mask",
        "A mask of the canal (dural sac), made by another tool. It is measured instead of the automatic outline.",
        names_file=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("series", "axial_series"):
            object.__setattr__(self, name, str(getattr(self, name)).strip())


@dataclass(frozen=True)
class DiffusionOptions(_SeriesOptions):
    bval: str = parameter(
        "", "b-value file", "The b-values of a NIfTI scan. Empty: the file beside the scan.", names_file=True
    )
    bvec: str = parameter(
        "",
        "Direction file",
        "The directions of a NIfTI scan: an FSL bvec file or an MRtrix table. Empty: the file beside the scan.",
        names_file=True,
    )
