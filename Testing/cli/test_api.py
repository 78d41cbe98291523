"""The Python interface, given what a caller's own code makes."""

from dataclasses import replace

import numpy as np
import pytest

import cordseg
from cordseg.cervical.corrections import Corrections as CervicalCorrections
from cordseg.dti.corrections import Corrections
from Testing.results.scans import mouse, neck, record_of


def test_numpy_values_are_written_as_plain_ones(tmp_path):
    corrections = Corrections(dorsal=np.array([0, 1, 0]), crop=np.array([[-9, -9, -9], [9, 9, 9]]))
    cordseg.segment_dti(mouse(), tmp_path, corrections=corrections, voxel_scale=np.float32(2), seed=np.int64(3))
    record = record_of(tmp_path)
    assert (record["parameters"]["voxel_scale"], record["parameters"]["seed"]) == (2, 3)
    assert cordseg.segment_dti(mouse(), tmp_path).corrections == corrections


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cordseg.segment_dti(neck()), "DiffusionImage with 4 axes"),
        (lambda: cordseg.segment_cervical(mouse()), "Image with 3 axes"),
        (lambda: cordseg.segment_cervical(neck().voxels), "as a path"),
        (lambda: cordseg.segment_cervical(replace(neck(), to_ras=np.eye(3))), "to_ras"),
        (lambda: cordseg.segment_dti(replace(mouse(), b_matrices=mouse().b_values)), "b_matrices"),
        (lambda: cordseg.segment_dti(mouse(), corrections=CervicalCorrections()), "dti.corrections"),
        (lambda: cordseg.segment_dti(mouse(), seed=1.5), "seed must be of type int"),
        (lambda: cordseg.segment_dti(mouse(), voxel_scale="ten"), "voxel_scale must be of type float"),
        (lambda: cordseg.segment_dti(mouse(), axial_threshold_um2_ms=0.0015), "Give it in um2/ms"),
        (lambda: Corrections(dorsal="left"), "finite numbers"),
        (lambda: cordseg.compare("first.nii", "second.nii"), "one list"),
    ],
)
def test_a_slip_is_refused_with_its_cause(call, cause):
    with pytest.raises(cordseg.RefusedError, match=cause):
        call()
