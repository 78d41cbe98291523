import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cordseg
from cordseg.cohort.wide import write_wide
from cordseg.results.record import is_whole
from Testing.results.scans import mouse, neck, record_of, rows_of, save


@pytest.fixture(scope="module")
def necks(tmp_path_factory):
    """One patient's two visits, and another's damaged file."""
    root = tmp_path_factory.mktemp("necks")
    for seed in (0, 1):
        save(neck(seed), root / f"n{seed}.nii")
    (root / "bad.nii").write_bytes(b"cut short")
    lines = [
        "path;subject;day;mJOA score;6 min walk;status",
        "n0.nii;A;0;13,5;=1;x",
        "n1.nii;A;90;007;;y",
        "bad.nii;B;0;;;",
    ]
    (root / "sheet.csv").write_text("\n".join(lines))
    cordseg.run_batch("cervical", root / "sheet.csv", root / "out", jobs=1)
    return root / "out"


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    """Two groups on two days, with one shorter stack."""
    root, lines = tmp_path_factory.mktemp("mice"), ["path,subject,group,day,level"]
    for group, injury in (("sham", 0), ("injured", 0.6)):
        for day in (1, 7):
            image = mouse(injury, day)
            save(replace(image, voxels=image.voxels[:, :, : 2 + (day > 1)]), root / f"{group}{day}.nii")
            lines.append(f"{group}{day}.nii,{group} 1,{group},{day},T9")
    (root / "sheet.csv").write_text("\n".join(lines))
    cordseg.run_batch("dti", root / "sheet.csv", root / "out", jobs=1)
    return root / "out"


@pytest.mark.parametrize("name", ["necks", "mice"])
def test_no_column_lacks_its_unit_and_meaning(request, name):
    folder = request.getfixturevalue(name)
    entries = {(row["table"], row["column"]): row for row in rows_of(folder / "dictionary.csv")}
    tables = {path.name: rows_of(path) for path in folder.glob("*.csv") if path.name != "dictionary.csv"}
    columns = {(table, column) for table, rows in tables.items() for column in rows[0]}
    measures = {(table, row["measure"]) for table, rows in tables.items() for row in rows if "measure" in row}
    assert {"necks": "change.csv", "mice": "group_changes.csv"}[name] in tables
    assert entries.keys() == columns | measures
    assert sorted({column for (_, column), row in entries.items() if not (row["unit"] and row["meaning"])}) == []
    units = {column: row["unit"] for (_, column), row in entries.items()}
    expected = {
        "necks": {"C5_C6__cord_ap_mm": "mm", "cobb_c2_c7_deg": "degrees", "mjoa_score": "as in the sheet"},
        "mice": {"ad_mean_um2_ms": "µm²/ms", "fa_mean": "none", "cord_common_volume_mm3": "mm³"},
    }
    assert units.items() >= expected[name].items()


def test_the_wide_table_has_a_row_a_scan_with_the_sheet_and_every_level(necks):
    rows = rows_of(necks / "wide.csv")
    assert [(row["scan"], row["status"], row["sheet_status"]) for row in rows] == [
        ("n0", "ok", "x"),
        ("n1", "ok", "y"),
        ("bad", "refused", ""),
    ]
    assert [(row["mjoa_score"], row["sheet_6_min_walk"]) for row in rows] == [("13.5", "'=1"), ("007", ""), ("", "")]
    wide = {row["scan"]: row for row in rows}
    for row in rows_of(necks / "measurements.csv"):
        assert wide[row["scan"]][f"{row['level'].replace('-', '_')}__canal_ap_mm"] == row["canal_ap_mm"]
    assert "C5__disc_height_mm" not in rows[0]


@given(st.lists(st.text(min_size=1, max_size=80) | st.sampled_from(["to", "TO", "a b", "a_b", "A_B"]), unique=True))
def test_any_heading_becomes_a_name_that_spss_takes(tmp_path_factory, headings):
    path = tmp_path_factory.mktemp("wide") / "wide.csv"
    names = list(write_wide(path, [None], [dict.fromkeys(headings, 1)], {}))
    assert len({name.casefold() for name in names}) == len(headings)
    assert all(
        re.fullmatch(r"[^\W\d_]\w*", name) and len(name.encode()) <= 64 and name.lower() != "to" for name in names
    )


def test_the_sheets_level_goes_into_the_long_tables_and_the_charts_into_files(mice):
    assert {
        row["level"] for name in ("measurements", "regions", "groups") for row in rows_of(mice / f"{name}.csv")
    } == {"T9"}
    links = re.findall(r'href="(chart-.*?)"', (mice / "index.html").read_text(encoding="utf-8"))
    assert sorted(links) == sorted(path.name for path in mice.glob("*.svg")) != []


def test_a_report_follows_the_sheet_without_a_new_run(tmp_path):
    save(mouse(), tmp_path / "m.nii")
    folder, written = tmp_path / "out" / "scans" / "m", set()
    for group in ("blinded [1]", "treated"):
        (tmp_path / "sheet.csv").write_text(f"path,subject,group\nm.nii,M1,{group}")
        (entry,) = cordseg.run_batch("dti", tmp_path / "sheet.csv", tmp_path / "out", jobs=1)
        written.add((folder / "overlay.png").stat().st_mtime_ns)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<title>m · Cord diffusion [M1 · treated]</title>" in page
    assert "blinded" not in page
    assert (len(written), entry.status, is_whole(folder, record_of(folder))) == (1, "ok", True)
