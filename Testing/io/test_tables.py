from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion
from Testing.io.scans import (
    PAPER_DIRECTIONS,
    angles,
    assert_same,
    axial_diffusion,
    directions_of,
    orders,
    reordered,
    weighting,
)
from Testing.io.writers import fsl_directions, write_nifti

SCAN = axial_diffusion()
BVEC = fsl_directions(SCAN)
MRTRIX = np.c_[directions_of(SCAN), SCAN.b_values]


def text(table, gap=" ", end="\n", number="{:.7g}", point="."):
    return "".join(gap.join(number.format(x).replace(".", point) for x in row) + end for row in np.atleast_2d(table))


@pytest.fixture
def scan(tmp_path):
    return write_nifti(SCAN, tmp_path / "dwi.nii.gz")


@given(orders, angles)
def test_fsl_and_mrtrix_tables_give_the_same_weighting_in_any_axis_order(tmp_path_factory, order, tilt):
    image, folder = axial_diffusion(tilt=tilt), tmp_path_factory.mktemp("fsl")
    path = write_nifti(reordered(image, order), folder / "dwi.nii")
    assert_same(read_diffusion(path), image)
    np.savetxt(folder / "table.txt", np.c_[directions_of(image), image.b_values])
    assert_same(read_diffusion(path, bvec=folder / "table.txt"), image)


@pytest.mark.parametrize("first_axis", [-1, 1])
def test_fsl_reverses_the_first_axis_only_of_a_right_handed_grid(tmp_path, first_axis):
    image = replace(axial_diffusion(b_values=range(7)), to_ras=np.diag([first_axis, 1.0, 1, 1]))
    path = write_nifti(image, tmp_path / "dwi.nii")
    (tmp_path / "dwi.bval").write_text("0" + " 1000" * 6)
    (tmp_path / "dwi.bvec").write_text(text(PAPER_DIRECTIONS.T))
    np.testing.assert_allclose(
        read_diffusion(path).b_matrices[1], [[500, -500, 0], [-500, 500, 0], [0, 0, 0]], atol=1e-9
    )


SPELLINGS = {
    "tabs": lambda table: text(table, "\t"),
    "commas": lambda table: text(table, ","),
    "commas and spaces": lambda table: text(table, ", "),
    "trailing commas and empty rows": lambda table: text(table, ",", ",,\n") + ",,,\n\n",
    "CRLF": lambda table: text(table, end=" \r\n"),
    "CR": lambda table: text(table, end="\r"),
    "semicolons and decimal commas": lambda table: text(table, ";", point=","),
    "tabs and decimal commas": lambda table: text(table, "\t", point=","),
    "quoted decimal commas": lambda table: text(table, ",", number='"{:.7g}"', point=","),
    "exponents": lambda table: text(table, number="{:+.7E}"),
    "brackets": lambda table: str(np.atleast_2d(table).tolist()).replace("], ", "],\n"),
    "title and comments": lambda table: "Gradients, mouse 3\n# 2 shells\n" + text(table, end=" # note\n"),
    "typographic minus": lambda table: text(table, "\N{NO-BREAK SPACE}").replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("turn", [np.atleast_2d, lambda table: np.atleast_2d(table).T], ids=["columns", "rows"])
def test_every_spelling_reads_the_same(scan, spelling, turn):
    scan.with_name("dwi.bval").write_bytes(SPELLINGS[spelling](turn(SCAN.b_values)).encode())
    scan.with_name("dwi.bvec").write_bytes(SPELLINGS[spelling](turn(BVEC)).encode())
    assert_same(read_diffusion(scan), SCAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_read_the_same(scan, encoding):
    scan.with_name("dwi.bval").write_text("b in s/mm²\n" + text(SCAN.b_values), encoding)
    assert_same(read_diffusion(scan), SCAN)


@pytest.mark.parametrize(
    "names",
    [
        ("bvals.txt", "bvecs.txt"),
        ("bvals", "bvecs"),
        ("DWI.BVAL", "DWI.BVEC"),
        ("dwi.bvals", "dwi.bvecs"),
        ("dwi_bvals.csv", "dwi_bvecs.csv"),
        ("dwi.bval.txt", "dwi.bvec.txt"),
    ],
)
def test_tables_are_found_under_their_usual_names(scan, names):
    for ending, name in zip(("bval", "bvec"), names, strict=True):
        scan.with_name(f"dwi.{ending}").rename(scan.with_name(name))
    scan.with_name("dwi2.bval").write_text("another scan's")
    assert_same(read_diffusion(scan), SCAN)


@pytest.mark.parametrize("name", ["dwi.b", "grad.b", "encoding.b", "dwi_grad.txt"])
def test_an_mrtrix_table_is_found(tmp_path, name):
    (tmp_path / name).write_text("# command_history: mrinfo\n" + text(MRTRIX).replace("0 0 0 0", "nan -nan nan 0"))
    assert_same(read_diffusion(write_nifti(SCAN, tmp_path / "dwi.nii", tables=False)), SCAN)


def test_column_names_are_heeded(scan):
    scan.with_name("dwi.bvec").write_text(
        "Volume,b-value,Gz,Gx,Gy\n" + text(np.c_[range(9), MRTRIX[:, [3, 2, 0, 1]]], ",")
    )
    assert_same(read_diffusion(scan), SCAN)
    scan.with_name("dwi.bvec").write_text("y,x,z,note\n" + text(BVEC[:, [1, 0, 2]], ",", ",checked\n"))
    assert_same(read_diffusion(scan), SCAN)
    scan.with_name("dwi.bvec").write_text("".join(f"{tuple(row)}\n" for row in BVEC.tolist()))
    assert_same(read_diffusion(scan), SCAN)


def test_the_scans_own_tables_win_and_rivals_are_refused(scan):
    scan.with_name("bvecs").write_text(text(BVEC[::-1].T))
    assert_same(read_diffusion(scan), SCAN)
    scan.with_name("bvecs").rename(scan.with_name("dwi.bvecs"))
    with pytest.raises(RefusedError, match=r"dwi\.bvec and dwi\.bvecs both lie beside"):
        read_diffusion(scan)
    assert_same(read_diffusion(scan, bvec=str(scan.with_name("dwi.bvec"))), SCAN)


def test_a_bids_tree_may_keep_one_table_at_its_root(scan, tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "sub-01/dwi").mkdir(parents=True)
    assert_same(read_diffusion(scan.rename(tmp_path / "sub-01/dwi/sub-01_dwi.nii.gz")), SCAN)


@pytest.mark.parametrize("unit", [1e-3, 1e6])
def test_other_units_and_lengths_read_the_same(scan, unit):
    scan.with_name("dwi.bval").write_text(text(SCAN.b_values * unit))
    scan.with_name("dwi.bvec").write_text(text(BVEC.T * np.sqrt(2)))
    assert_same(read_diffusion(scan), SCAN)


def test_lengths_that_may_stand_for_shells_ask_for_review(scan):
    scan.with_name("dwi.bvec").write_text(text(BVEC.T * [*[1] * 7, 0.5, 0.5]))
    image = read_diffusion(scan)
    assert_same(image, SCAN, warnings=1)
    assert "differ in length" in image.warnings[0]


@pytest.mark.parametrize("b0", [5, 25])
def test_a_b0_with_no_direction_is_unweighted_whatever_it_is_called(scan, b0):
    scan.with_name("dwi.bval").write_text(text(SCAN.b_values.clip(b0)))
    assert_same(read_diffusion(scan), SCAN)


@pytest.mark.parametrize(
    ("ending", "content", "cause"),
    [
        ("bval", text(SCAN.b_values[1:]), r"dwi\.bval holds 8 b-values, but .* holds 9 volumes"),
        ("bvec", text(BVEC[2:].T), r"dwi\.bvec holds 7 directions, but .* holds 9 volumes"),
        ("bvec", text(BVEC[5:].T), r"dwi\.bvec holds 4 directions, but .* holds 9 volumes"),
        ("bvec", text(BVEC.T[:2]), "2 x 9 numbers"),
        ("bvec", text(BVEC.T)[:-25], "Line 3 of .* holds 7 values, and line 1 9"),
        ("bvec", text(BVEC[[0, 1, 2, 3, 4, 5, 1, 2, 3]].T), "5 independent .* among its 8 weighted .* needs 6"),
        ("bvec", text(BVEC[[0, 1, 2, 3, 4, 5, 6, 7, 0]].T), "no direction for volume 9"),
        ("bvec", text(MRTRIX[:, ::-1]), "not x, y, z and b"),
        ("bval", "0 1000 1OOO", "Line 1 of .* holds '1OOO', which is not a number"),
        ("bval", text(-SCAN.b_values), "negative"),
        ("bvec", "0,0,0\n(0.7),0.7,0", r"Line 2 of .* holds '\(0\.7\)'"),
        ("bval", "", "no table of numbers"),
        ("bval", "0 " * 300_000, "over the limit"),
        ("bval", None, r"There is no dwi\.bval beside .* --bval"),
    ],
    ids=range(14),
)
def test_a_table_that_does_not_fit_is_refused_with_the_cause(scan, ending, content, cause):
    table = scan.with_name(f"dwi.{ending}")
    table.unlink() if content is None else table.write_text(content)
    with pytest.raises(RefusedError, match=cause):
        read_diffusion(scan)


def test_real_tables_match_dipys_reading(shared_data):
    from dipy.io import read_bvals_bvecs

    folder = shared_data / "dwi/human-errsm23"
    image = read_diffusion(folder / "dwi.nii.gz")
    b_values, directions = read_bvals_bvecs(str(folder / "dwi.bval"), str(folder / "dwi.bvec"))
    np.testing.assert_allclose(weighting(b_values, fsl_directions(image)), weighting(b_values, directions), atol=0.1)
