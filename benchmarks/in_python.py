"""The Python interface, as scripts for `worker`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cordseg
from cordseg.cervical import pipeline as cervical_pipeline
from cordseg.dti import pipeline as dti_pipeline
from cordseg.dti.corrections import Corrections as DtiCorrections

Steps = Iterator[str | None]


def read(scan: Path, _out: Path) -> Steps:
    if scan.name.startswith("dwi"):
        cordseg.read_diffusion(scan)
    else:
        cordseg.read_scan(scan, pixel_size_mm=0.5)
    yield "read"


def cervical(scan: Path, out: Path) -> Steps:
    image = cordseg.read_scan(scan)
    pipeline = cervical_pipeline.Pipeline(image)
    result = pipeline.run()
    result.segmentation  # noqa: B018
    yield "cervical: read, segment and measure"
    edge = result.anatomy.canal.posterior
    right, front, up = result.anatomy.plane.to_ras(edge[len(edge) // 2])
    yield None
    pipeline.run(replace(result.corrections, posterior_points=((right, front - 1, up),)))
    yield "cervical: correct an edge"
    cordseg.write_result(result, out / "robust")
    yield "cervical: write the files and the report"
    published = cordseg.segment_cervical(image, method="published")
    yield "cervical: as published"
    cordseg.write_result(published, out / "published")
    yield None
    cordseg.compare([out / "robust", out / "published"])
    yield "compare two results"


def dti(scan: Path, out: Path) -> Steps:
    image = cordseg.read_diffusion(scan)
    pipeline = dti_pipeline.Pipeline(image)
    pipeline.scan()
    yield "dti: read and fit tensors"
    result = pipeline.run()
    result.segmentation  # noqa: B018
    yield "dti: segment and measure"
    pipeline.run(DtiCorrections(dorsal=(1.0, 0.0, 0.0)))
    yield "dti: correct the dorsal side"
    cordseg.write_result(result, out)
    yield "dti: write the files and the report"
    cordseg.segment_dti(image, method="published")
    yield "dti: as published"
