import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg import RefusedError
from cordseg.cohort.animals import (
    EPICENTRE_AREA,
    EPICENTRE_SHARE,
    SPARED_AREA,
    SPARED_SHARE,
    control_group,
    group_tables,
)
from cordseg.cohort.study import Entry, StudyScan
from cordseg.results.tables import write_table


def entry(root, subject, group, day, area, slices=None, **facts):
    folder = root / str(len(list(root.iterdir())))
    folder.mkdir()
    rows = [{"distance_mm": distance, SPARED_AREA: value} for distance, value in (slices or {0.0: area}).items()]
    write_table(folder / "measurements.csv", rows)
    write_table(folder / "animal_regions.csv", [{"region": "Ventral", "voxels": 9, "fa_mean": area, "fa_sd": 0.1}])
    place = {"path": folder, "name": folder.name, "folder": folder, "subject": subject, "group": group, "day": day}
    return Entry(**place, **{"status": "ok", "warnings": ()} | facts, summary={EPICENTRE_AREA: area})


def pick(rows, measure, *keys):
    return {tuple(row[key] for key in keys): (row["n"], row["mean"]) for row in rows if row["measure"] == measure}


@given(st.lists(st.lists(st.integers(1, 100), min_size=1, max_size=3), min_size=2, max_size=4))
def test_the_animal_is_the_unit(tmp_path_factory, animals):
    root = tmp_path_factory.mktemp("groups")
    entries = [entry(root, f"m{n}", "sci", 7, area) for n, scans in enumerate(animals) for area in scans]
    entries.append(entry(root, "out", "sci", 7, 1000, excluded=""))
    tables, means = group_tables(entries, ""), [statistics.mean(scans) for scans in animals]
    for name in ("groups", "group_profiles", "group_regions"):
        (row,) = tables[name]
        assert (row["n"], row["mean"], row["sd"]) == pytest.approx(
            (len(means), statistics.mean(means), statistics.stdev(means))
        )


def test_shares_are_of_the_same_days_controls_or_else_of_all(tmp_path):
    scans = [("c1", "sham", 1, 1.0), ("c1", "sham", 7, 3.0), ("c2", "sham", 7, 5.0)]
    scans += [("m", "sci", day, 0.7) for day in (1, 7, 14)]
    tables = group_tables([entry(tmp_path, *scan, status="review") for scan in scans], "sham")
    shares = pick(tables["groups"], EPICENTRE_SHARE, "group", "day")
    assert [shares["sci", day][1] for day in (1, 7, 14)] == pytest.approx([70, 17.5, 20])
    assert list(shares)[:3] == [("sci", 1), ("sci", 7), ("sci", 14)]
    assert all(row["n_needing_review"] == row["n"] for row in tables["groups"])


def test_profiles_line_up_on_the_epicentre_whatever_the_slices(tmp_path):
    entries = [
        entry(tmp_path, "c", "sham", 1, 2, {-1.0: 2.0, 0.0: 2.0, 1.0: 4.0}),
        entry(tmp_path, "a", "sci", 1, 0, {2.0: 1.5, 1.0: 1.0, 0.0: 0.0, -1.0: None}),
        entry(tmp_path, "b", "sci", 1, 1, {-2.0: 2.0, 0.0: 1.0, 2.0: 3.0}),
    ]
    rows = [row for row in group_tables(entries, "sham")["group_profiles"] if row["group"] == "sci"]
    areas = {(-2,): (1, 2), (-1,): (1, 1.5), (0,): (2, 0.5), (1,): (2, 1.5), (2,): (2, 2.25)}
    assert pick(rows, SPARED_AREA, "distance_mm") == areas
    assert pick(rows, SPARED_SHARE, "distance_mm") == {(-1,): (1, 75), (0,): (2, 25), (1,): (2, 37.5)}


def test_the_control_group_is_named_or_called_so(tmp_path):
    scans = [StudyScan(path=tmp_path, group=group) for group in ("SCI", "Sham", "WT")]
    assert [control_group(scans, None), control_group(scans, "wt"), control_group(scans[:1], None)] == [
        "Sham",
        "WT",
        "",
    ]
    with pytest.raises(RefusedError, match="SCI, Sham, WT"):
        control_group(scans, "naive")
    with pytest.raises(RefusedError, match="--control"):
        control_group([*scans, StudyScan(path=tmp_path, group="Control")], None)
