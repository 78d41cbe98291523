import re
import statistics
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cordseg import RefusedError
from cordseg.cohort.animal_measures import EPICENTRE_AREA, EPICENTRE_SHARE, LESION_LENGTH, SPARED_AREA, SPARED_SHARE
from cordseg.cohort.animals import control_group, group_tables
from cordseg.cohort.animals_page import animal_study
from cordseg.cohort.days import in_time_order, tell_their_order
from cordseg.cohort.inference import holm
from cordseg.cohort.study import Entry, StudyScan
from cordseg.results.tables import write_table

WHITE_AD = "spared_white_matter_ad_mean_um2_ms"


def entry(root, subject, group, day, area, slices=None, *, cord=2.0, blood=0.0, summary=(), **facts):
    """A scan whose spared area by distance is `slices`. Its white matter's AD is a tenth of that."""
    folder = root / str(len(list(root.iterdir())))
    folder.mkdir()
    slices = slices or {0.0: area}
    rows = [
        {"distance_mm": distance, SPARED_AREA: value, "cord_area_mm2": cord, "hemorrhage_area_mm2": blood}
        for distance, value in slices.items()
    ]
    regions = [
        {"distance_mm": distance, "region": "Spared white matter", "ad_mean_um2_ms": value and value / 10}
        | {"rd_mean_um2_ms": 0.2, "fa_mean": 0.8}
        for distance, value in slices.items()
    ]
    whole = {"region": "Ventral", "voxels": 9, "fa_mean": area, "fa_sd": 0.1, "volume_mm3": len(slices)}
    for stem, table in (("measurements", rows), ("regions", regions), ("animal_regions", [whole])):
        write_table(folder / f"{stem}.csv", table)
    place = {"path": folder, "name": folder.name, "folder": folder, "subject": subject, "group": group, "day": day}
    figures = {EPICENTRE_AREA: area, "cord_volume_mm3": cord * len(slices), "hemorrhage_volume_mm3": blood}
    return Entry(**place, **{"status": "ok", "warnings": ()} | facts, summary=figures | dict(summary))


def only(rows, measure, **where):
    (row,) = [row for row in rows if row.items() >= {"measure": measure, **where}.items()]
    return row


def pick(rows, measure, *keys):
    return {tuple(row[key] for key in keys): (row["n"], row["mean"]) for row in rows if row["measure"] == measure}


@given(st.lists(st.lists(st.integers(1, 100), min_size=1, max_size=3), min_size=2, max_size=4))
def test_the_animal_is_the_unit(tmp_path_factory, animals):
    root = tmp_path_factory.mktemp("groups")
    entries = [entry(root, f"m{n}", "sci", 7, area) for n, scans in enumerate(animals) for area in scans]
    entries.append(entry(root, "out", "sci", 7, 1000, excluded=""))
    tables, means = group_tables(entries, ""), [statistics.mean(scans) for scans in animals]
    for name in ("groups", "group_profiles", "group_regions"):
        (row,) = [row for row in tables[name] if row["measure"] in (EPICENTRE_AREA, SPARED_AREA, "fa_mean")]
        assert (row["n"], row["mean"], row["sd"]) == pytest.approx(
            (len(means), statistics.mean(means), statistics.stdev(means)), 1e-5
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


def test_two_levels_are_never_averaged_and_each_has_its_own_controls(tmp_path):
    scans = [("c", "sham", 2.0, "T9"), ("c", "sham", 4.0, "l1"), ("m", "sci", 1.0, "t9"), ("m", "sci", 3.0, "L1")]
    entries = [entry(tmp_path, who, group, 7, area, details={"level": level}) for who, group, area, level in scans]
    shares = pick(group_tables(entries, "sham")["groups"], EPICENTRE_SHARE, "level", "group")
    assert (shares["T9", "sci"], shares["L1", "sci"]) == ((1, 50), (1, 75))


def test_scans_of_unlike_cords_are_not_taken_for_repeats(tmp_path):
    entries = [entry(tmp_path, "a", "sci", 7, 1.0, cord=cord) for cord in (2.0, 2.6)]
    entries += [entry(tmp_path, "b", "sci", 7, 3.0, cord=cord) for cord in (2.0, 2.05)]
    part = animal_study(entries, "")
    assert pick(part.tables["groups"], EPICENTRE_AREA) == {(): (1, 3)}
    assert [row["subject"] for row in part.tables["left_out"]] == ["a", "a"]
    assert 'Add a "level" column' in part.section
    assert "Left out" in animal_study(entries[:2], "").section


def test_diffusivities_of_another_b_value_are_not_pooled_but_areas_are(tmp_path):
    scans = (("a", 1.0, "0; 1000"), ("b", 2.0, "0; 1040"), ("c", 6.0, "0; 1000; 3000"))
    entries = [entry(tmp_path, who, "sci", 7, area, summary={"b_values_used": b}) for who, area, b in scans]
    tables = group_tables(entries, "")
    assert pick(tables["group_profiles"], WHITE_AD) == {(): (2, pytest.approx(0.15))}
    assert pick(tables["group_profiles"], SPARED_AREA) == {(): (3, 3)}
    assert [row["subject"] for row in tables["left_out"]] == ["c"]


def test_a_lesion_that_outruns_its_scan_stays_a_lower_bound(tmp_path):
    def scan(who, group, day, length, cut):
        lesion = {LESION_LENGTH: length, "lesion_reaches_end": "yes" if cut else "no"}
        return entry(tmp_path, who, group, day, length, blood=0.1 * cut, summary=lesion)

    entries = [scan(f"m{n}", "mild", day, 1.0 + n, False) for n in range(3) for day in (1, 7)]
    entries += [scan(f"s{n}", "severe", day, 2.0 + n + day, n > 0 and day > 1) for n in range(3) for day in (1, 7)]
    part = animal_study(entries, "")
    for table, value, bound in (("groups", "mean", 10), ("group_changes", "change", 6)):
        row = only(part.tables[table], LESION_LENGTH, group="severe", day=7)
        assert (row[value], row["n_lower_bounds"], row["sd"], row["ci_high"]) == (bound, 2, None, None)
    assert part.tables["animals"][-1]["lower_bounds"] == f"hemorrhage_volume_mm3 {LESION_LENGTH}"
    assert only(part.tables["animal_changes"], LESION_LENGTH, subject="s1")["is_lower_bound"]
    assert [row["day"] for row in part.tables["group_differences"] if row["measure"] == LESION_LENGTH] == [1]
    assert "\N{GREATER-THAN OR EQUAL TO} 10.0<small>2 of 3 outrun" in part.section
    assert "severe, at least" in part.charts[f"chart-time-course-{LESION_LENGTH}"]


def test_volumes_of_unequal_stacks_are_taken_over_the_stretch_that_all_cover(tmp_path):
    entries = [entry(tmp_path, f"m{n}", "sci", 1, 1.0, dict.fromkeys(range(-n, n + 1), 1.0)) for n in (1, 2, 4)]
    tables = group_tables(entries, "")
    assert pick(tables["groups"], "cord_volume_mm3") == pick(tables["group_regions"], "volume_mm3") == {}
    assert pick(tables["groups"], "cord_common_volume_mm3") == {(): (3, 6)}
    assert pick(tables["groups"], "hemorrhage_volume_mm3") == {(): (3, 0)}
    assert pick(group_tables(entries[1:2], "")["groups"], "cord_volume_mm3") == {(): (1, 10)}


def test_an_end_that_one_animal_reaches_is_counted_but_not_drawn(tmp_path):
    slices = {-1.0: 2.0, 0.0: 2.0, 1.0: 2.0}
    entries = [entry(tmp_path, f"c{n}", "sham", 1, 2.0, slices | ({2.0: 0.5} if n else {})) for n in (0, 1)]
    part = animal_study(entries, "sham")
    assert pick(part.tables["group_profiles"], WHITE_AD, "distance_mm")[2,] == (1, 0.05)
    assert list(pick(part.tables["group_profiles"], SPARED_SHARE, "distance_mm")) == [(-1,), (0,), (1,)]
    drawing = ElementTree.fromstring(part.charts[f"chart-along-the-cord-{SPARED_AREA}"])
    assert len(drawing.find("{*}polyline").get("points").split()) == 3
    assert [text.text for text in drawing.findall("{*}text")][-5:] == ["n", "2", "2", "2", "1"]


def test_no_line_is_drawn_through_a_distance_that_no_animal_has(tmp_path):
    entries = [
        entry(tmp_path, "m", group, 1, 2.0, {-1: 2.0, 0: at_0, 1: 2.0}) for group, at_0 in (("a", None), ("b", 1))
    ]
    drawing = ElementTree.fromstring(animal_study(entries, "").charts[f"chart-along-the-cord-day-1-{WHITE_AD}"])
    assert [len(line.get("points").split()) for line in drawing.findall("{*}polyline")] == [1, 1, 3]


SAMPLES = st.lists(st.integers(1, 1000), min_size=2, max_size=6, unique=True)


@given(SAMPLES, SAMPLES)
def test_intervals_and_tests_are_scipys(tmp_path_factory, sham, sci):
    root, later = tmp_path_factory.mktemp("tests"), [value + n * n for n, value in enumerate(sci)]
    groups = (("sham", 1, sham), ("sci", 1, sci), ("sci", 7, later))
    tables = group_tables([entry(root, f"{g}{n}", g, d, x) for g, d, xs in groups for n, x in enumerate(xs)], "sham")
    for row, test in (
        (only(tables["group_differences"], EPICENTRE_AREA), stats.ttest_ind(sci, sham, equal_var=False)),
        (only(tables["group_changes"], EPICENTRE_AREA), stats.ttest_rel(later, sci)),
    ):
        expected = (test.statistic, test.df, test.pvalue, *test.confidence_interval())
        assert [row[name] for name in ("t", "df", "p", "ci_low", "ci_high")] == pytest.approx(expected, 1e-4, 1e-6)
    row = only(tables["groups"], EPICENTRE_AREA, group="sham")
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(sham, 0).confidence_interval(), 1e-4)


def test_holms_correction_runs_over_the_pairs_and_days_of_a_measure(tmp_path):
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    scans = [(f"{g}{n}", g, day, 9 * k + n) for k, g in enumerate("abc") for day in (1, 7) for n in range(3)]
    tables = group_tables([entry(tmp_path, *scan) for scan in scans], "b")
    rows = [row for row in tables["group_differences"] if row["measure"] == EPICENTRE_AREA]
    assert [row["group"] + row["reference_group"] for row in rows] == ["ab", "cb", "ca"] * 2
    assert rows[2]["p_holm"] == pytest.approx(6 * rows[2]["p"], 1e-4)
    assert only(tables["group_changes"], EPICENTRE_AREA, group="a")["p"] is None, "no spread, so no test"


def test_an_animal_that_missed_the_baseline_has_no_change(tmp_path):
    scans = [("a", "1w", 3.0), ("a", "pre", 5.0), ("a", "3d", 1.0), ("b", "3d", 2.0), ("b", "1w", 9.0)]
    tables = group_tables([entry(tmp_path, who, "sci", day, area) for who, day, area in scans], "")
    changes = [
        (r["subject"], r["day"], r["change"]) for r in tables["animal_changes"] if r["measure"] == EPICENTRE_AREA
    ]
    assert changes == [("a", "3d", -4), ("a", "1w", -2)]


@pytest.mark.parametrize(
    "days",
    [
        [-3, 0, 2, 14],
        ["ses-preop", "ses-6wk", "ses-3mo", "ses-1y"],
        ["baseline", 3, "1 week"],
        ["V2", "V10"],
        ["2024-12-01", "2025-02-01"],
        ["14.03.2024", "02.04.2024", "01.01.2025"],
        ["3/14/24", "4/2/24"],
    ],
)
def test_days_are_put_in_the_order_of_time(days):
    assert in_time_order(days[::-1]) == in_time_order(days * 2) == days
    assert tell_their_order(days)


@pytest.mark.parametrize("days", [["03/04/2024", "04/03/2024"], ["subacute", "chronic"], [3, "final"]])
def test_days_that_do_not_tell_their_order_keep_the_sheets(days):
    assert (in_time_order(days), in_time_order(days[::-1]), tell_their_order(days)) == (days, days[::-1], False)
    assert in_time_order([9, "final", 2]) == [2, "final", 9]


def test_eight_groups_on_five_days_stay_distinct_in_charts_that_stand_alone(tmp_path):
    slices = {-1.0: 2.0, 0.0: 1.0}
    entries = [entry(tmp_path, "m", f"<{g}>", day, 1.0, slices) for g in range(8) for day in (0, 1, 7, 14, 28)]
    charts = animal_study(entries, "").charts
    assert sum(name.endswith(f"-{SPARED_AREA}") for name in charts) == 5
    for name in (f"chart-along-the-cord-day-7-{WHITE_AD}", f"chart-time-course-{EPICENTRE_AREA}"):
        keys = ElementTree.fromstring(charts[name]).findall("{*}g")
        assert [key.find("{*}text").text for key in keys] == [f"<{g}>" for g in range(8)]
        assert len({key.find("{*}path").get("fill") for key in keys}) == 8
        assert len({key.find("{*}path").get("d") for key in keys}) == 8
        assert not re.search(r"nan|class=", charts[name])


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
