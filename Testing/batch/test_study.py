import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg import RefusedError
from cordseg.batch.gather import gather
from cordseg.batch.plan import Plan, choose_names
from cordseg.batch.sheet import read_sheet
from cordseg.cohort.study import StudyScan
from cordseg.workflows import CERVICAL, DTI

CLEAN = "path,subject,group,day,pixel_size_mm,sex\nraw/a b.png,007,lésion,0.5,0.68,f\nb.png,M2,control,7,,m\n"


def read(tmp_path, text, encoding="utf-8", named=None):
    (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    return read_sheet(tmp_path / "sheet.csv", CERVICAL, named)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace(",", ";").replace("0.", "0,").replace("/", "\\"), "utf-16-le"),
        ("sep=;\nContusion study;;\n;;\n" + CLEAN.replace(",", ";").replace("\n", ";;\n") + ";;;\n", "utf-8"),
        (CLEAN.replace("path,subject,group,day,pixel_size_mm", "File,Animal ID, GROUP ,Day,Pixel size (mm)"), "utf-8"),
        (
            CLEAN.replace("0.68", '"0,68 mm"').replace(",7,", ",7.00,").replace("raw/a b.png", '"""raw/a b.png"""'),
            "utf-8",
        ),
        (CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}").replace("control", "control\N{NO-BREAK SPACE}"), "utf-8"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    first = {"subject": "007", "group": "lésion", "day": 0.5, "details": {"sex": "f"}}
    assert read(tmp_path, text, encoding) == [
        StudyScan(path=tmp_path / "raw" / "a b.png", options={"pixel_size_mm": 0.68}, **first),
        StudyScan(path=tmp_path / "b.png", subject="M2", group="control", day=7, details={"sex": "m"}),
    ]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("lésion", "cp1252"), ("łuk", "cp1250"), ("контроль", "cp1251"), ("対照", "cp932"), ("对照组", "gbk")],
)
def test_a_code_page_is_asked_for_and_never_guessed(tmp_path, word, encoding):
    text = CLEAN.replace("lésion", word)
    with pytest.raises(RefusedError, match="--encoding"):
        read(tmp_path, text, encoding)
    assert read(tmp_path, text, encoding, encoding)[0].group == word


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", 'no column headed "path"'),
        (CLEAN.replace("sex", "Group"), 'two columns headed "group"'),
        (CLEAN.replace("0.68", "0,68"), "Line 2 .* does not fit"),
        (CLEAN.replace("007", '"007'), "does not fit"),
        (CLEAN.replace("0.68", "small"), 'Line 2 .* "small"'),
        (CLEAN.replace("0.68", "680"), "Line 2 .* between"),
        (CLEAN + "./b.png,M3,control,7\n", "Lines 3 and 4 .* same scan"),
        (CLEAN + "c.png,M3,Control,7\n", '"control" and "Control"'),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(RefusedError, match=cause):
        read(tmp_path, text)


@given(st.text("ab,;\t\"'=é ", min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_any_label_survives_any_separator(tmp_path_factory, label, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["group", "path"], [label, "a.nii"]])
    (scan,) = read(tmp_path_factory.mktemp("sheet"), text.getvalue())
    assert (scan.group, scan.path.name) == (" ".join(label.split()), "a.nii")


def test_a_bids_tree_gives_subjects_sessions_and_groups(tmp_path):
    for name in ("sub-10/ses-d7/dwi/sub-10_ses-d7_dwi.nii.gz", "sub-2/dwi/sub-2_dwi.nii.gz"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "participants.tsv").write_text("participant_id\tgroup\tage\nsub-2\tsham\tn/a\nsub-10\tsci\t12\n")
    scans = gather(DTI, [tmp_path, tmp_path / "sub-2"], {}, None)
    assert [(s.subject, s.group, s.day, s.details) for s in scans] == [
        ("sub-2", "sham", "", {"age": ""}),
        ("sub-10", "sci", "ses-d7", {"age": "12"}),
    ]


def test_a_sheets_own_options_come_before_the_commands(tmp_path):
    read(tmp_path, CLEAN)
    scans = gather(CERVICAL, [tmp_path / "b.png", tmp_path / "sheet.csv"], {"pixel_size_mm": 0.5}, None)
    assert [scan.options["pixel_size_mm"] for scan in scans] == [0.68, 0.5]


@pytest.mark.parametrize(
    ("name", "cause"), [("study.xlsx", "as CSV"), ("", "holds no scan"), ("no.csv", "Cannot read")]
)
def test_inputs_with_no_scans_are_refused(tmp_path, name, cause):
    with pytest.raises(RefusedError, match=cause):
        gather(CERVICAL, [tmp_path / name], {}, None)


PARTS = st.sampled_from(["a", "A", "a_a", "a-2", "con", "..x", "é", "<>", "a.nii", "a.nii.gz", "x" * 200])


@given(st.lists(st.lists(PARTS, min_size=1, max_size=3).map(tuple), min_size=1, max_size=8, unique=True), st.randoms())
def test_folder_names_never_collide_and_never_change(parts, random):
    scans = [StudyScan(path=Path("/no such place").joinpath(*own)) for own in parts]
    names = choose_names(scans, {})
    assert len({name.casefold() for name in names}) == len(scans)
    assert all(len(name) < 80 and name[0].isalnum() and name != "con" and not {*name} & {*"<>/"} for name in names)
    known = dict(zip(names, scans, strict=True))
    kept = random.sample(names, max(len(names) - 1, 1))
    assert choose_names([known[name] for name in kept], known) == kept
    moved = [StudyScan(path=Path("/elsewhere", *scan.path.parts[1:])) for scan in scans]
    numbered = {f"scan {number}": scan for number, scan in enumerate(scans)}
    assert choose_names(moved, numbered) == list(numbered)


def test_a_namesake_never_takes_the_folder_of_a_scan_left_out(tmp_path):
    names = []
    for animal in ("m1", "m2", "m1"):
        (tmp_path / animal).mkdir(exist_ok=True)
        (tmp_path / animal / "dwi.nii").touch()
        plan = Plan.make(tmp_path / "out", DTI, DTI.parameters(), [StudyScan(path=tmp_path / animal / "dwi.nii")], "")
        plan.write()
        names += plan.scans
    assert names == ["dwi", "dwi-2", "dwi"]


def test_a_new_animal_never_takes_the_name_of_one_that_was_deleted():
    def scans(root, *animals):
        return [StudyScan(path=Path(root, animal, "day7", "dwi.nii")) for animal in animals]

    known = dict(zip(choose_names(scans("/gone", "m1", "m2"), {}), scans("/gone", "m1", "m2"), strict=True))
    assert choose_names(scans("/gone", "m1", "m9"), known) == ["m1_dwi", "m9_dwi"]
    assert choose_names(scans("/moved", "m9", "m1"), known) == ["m9_dwi", "m1_dwi"]


def test_a_participant_listed_without_the_prefix_has_its_group(tmp_path):
    (tmp_path / "sub-03" / "anat").mkdir(parents=True)
    (tmp_path / "sub-03" / "anat" / "sub-03_T2w.nii").touch()
    (tmp_path / "participants.tsv").write_text("participant_id\tgroup\n03\tcontrol\n")
    assert [scan.group for scan in gather(CERVICAL, [tmp_path], {}, None)] == ["control"]


def test_a_pattern_that_the_shell_left_is_expanded(tmp_path):
    for name in ("n10.nii", "n2.nii", "n[1].nii", "other.nii"):
        (tmp_path / name).touch()
    found = gather(CERVICAL, [tmp_path / "n[1].nii", tmp_path / "n*.nii"], {}, None)
    assert [scan.path.name for scan in found] == ["n[1].nii", "n2.nii", "n10.nii"]


def test_a_mistyped_input_is_refused_unless_others_are_there(tmp_path):
    with pytest.raises(RefusedError, match="does not exist"):
        gather(CERVICAL, [tmp_path / "nekcs"], {}, None)
    (tmp_path / "a.nii").touch()
    assert len(gather(CERVICAL, [tmp_path / "nekcs", tmp_path / "a.nii"], {}, None)) == 2


def test_a_batch_of_format_1_opens_whole():
    plan = Plan.read(Path(__file__).parent / "format-1")
    (scan,) = plan.scans.values()
    assert (plan.workflow, plan.control, plan.parameters.voxel_scale) == (DTI, "sham", 10)
    assert (scan.subject, scan.day, scan.details, scan.options["bval"].name) == ("M1", 7, {"sex": "f"}, "scheme.bval")
