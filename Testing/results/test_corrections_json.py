import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.cervical.corrections import BodyMark, Corrections
from cordseg.dti.corrections import Corrections as DtiCorrections
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.results.corrections_json import from_dict, read_dict, to_dict

STORED = """{
  "version": 1,
  "workflow": "cervical",
  "corrections": {
    "cord_points": [[0, -12.5, 30]],
    "bodies": [{"position": [0, 4, 20], "name": "C3"}, {"position": [0, 4, 3], "name": null}],
    "shift": -1,
    "confirmed": true,
    "excluded": "bougé"
  }
}"""
MEANT = Corrections(
    cord_points=((0, -12.5, 30),),
    bodies=(BodyMark((0, 4, 20), "C3"), BodyMark((0, 4, 3))),
    shift=-1,
    confirmed=True,
    excluded="bougé",
)
points = st.tuples(*[st.floats(-500, 500)] * 3)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["position", "name", "x"]), inner),
    max_leaves=8,
)


def there_and_back(corrections):
    return from_dict(type(corrections), json.loads(json.dumps(to_dict(corrections))))


@given(
    st.builds(
        Corrections,
        slice_point=st.none() | points,
        cord_points=st.lists(points, max_size=3).map(tuple),
        bodies=st.lists(st.builds(BodyMark, points, st.sampled_from([None, "C3", "C5+C6"])), max_size=3).map(tuple),
        shift=st.integers(-2, 2),
        excluded=st.none() | st.text(),
    )
)
def test_corrections_come_back_exactly(corrections):
    assert there_and_back(corrections) == corrections


def test_edited_masks_and_numpys_numbers_come_back():
    mask = EditedMask.from_array("Hemorrhage", np.indices((4, 5, 2)).sum(axis=0) % 3 == 0, np.eye(4))
    corrections = DtiCorrections(dorsal=tuple(np.float32([0, -1, 0])), masks=(mask,))
    assert there_and_back(corrections) == corrections


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens_as_windows_editors_save_it(tmp_path, encoding):
    (tmp_path / "corrections.json").write_text(STORED, encoding, newline="\r\n")
    assert from_dict(Corrections, read_dict(tmp_path / "corrections.json")) == MEANT


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version is 2, and this release reads 1"),
        ('"version": 1', '"version": "1"', "not a corrections file"),
        ('"cervical"', '"dti"', 'for the "dti" workflow'),
        ('"shift"', '"shfit"', 'unknown key "shfit". Did you mean "shift"'),
        ('"shift": -1', '"shift": 0.5', "corrections.shift must be a whole number, not 0.5"),
        ('"shift": -1', '"shift": true', "must be a whole number, not true"),
        ('"shift": -1', '"shift": -1, "shift": 1', '"shift" is given twice'),
        ('"version": 1', '"version": 1, "shift": 1', '"shift" belongs inside "corrections"'),
        ("true", '"false"', "confirmed must be true or false"),
        ("-12.5", "-12,5", r"cord_points\[0\] must be a list of 3 values"),
        ("-12.5", "NaN", r"cord_points\[0\]\[1\] must be a number"),
        ('"position": [0, 4, 3], ', "", r'bodies\[1\] lacks "position"'),
        ('"C3"', '"C9"', "C9"),
        ('"bougé"', '"bougé",', "line .*, column .* is not JSON"),
        ('"bougé"', "[" * 100_000, "not a corrections file"),
    ],
    ids=range(15),
)
def test_a_slip_is_refused_with_its_place(tmp_path, old, new, cause):
    path = tmp_path / "corrections.json"
    path.write_text(STORED.replace(old, new), "utf-8")
    with pytest.raises(RefusedError, match=f"corrections.json: .*{cause}"):
        from_dict(Corrections, read_dict(path), str(path))


@given(st.sampled_from([Corrections, DtiCorrections]), st.data())
def test_any_json_is_refused_or_kept_whole(kind, data):
    stored = to_dict(kind())
    key = data.draw(st.sampled_from(sorted(stored["corrections"])))
    stored["corrections"][key] = data.draw(json_values)
    try:
        corrections = from_dict(kind, stored)
    except RefusedError as refusal:
        assert str(refusal).startswith("The corrections: ")
    else:
        assert there_and_back(corrections) == corrections
