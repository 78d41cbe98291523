"""What a segment is, as the coded concepts of DICOM's Segmentation object (PS3.3 C.8.20.2, PS3.16)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    scheme: str
    value: str
    meaning: str


def snomed(value: int, meaning: str) -> Code:
    return Code("SCT", str(value), meaning)


# Categories, as Slicer's DICOM master list has them.
ANATOMY = snomed(123037004, "Anatomical Structure")
ALTERED = snomed(49755003, "Morphologically Altered Structure")
SPINAL_CORD = snomed(2748008, "Spinal cord")


@dataclass(frozen=True)
class Coding:
    category: Code
    kind: Code
    region: Code | None = None
    """Where an altered structure lies."""

    @property
    def slicer_entry(self) -> str:
        """As Slicer keeps it in a segment's `TerminologyEntry` tag."""
        category, kind, region = (
            f"{code.scheme}^{code.value}^{code.meaning}" if code else "^^"
            for code in (self.category, self.kind, self.region)
        )
        return (
            f"Segmentation category and type - DICOM master list~{category}~{kind}~^^"
            f"~Anatomic codes - DICOM master list~{region}~^^"
        )
