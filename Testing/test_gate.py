import pytest
from hypothesis import given
from hypothesis import strategies as st

from validation.gate import PRINTED, RECORDED, Score, regressions, scores_in, table

REPORT = """\
one-scan                           ok        0.6 s  cord 0.2

crashes, share                     {crashes:7.3f}  n=80   bar <= 0
named, share                       {named:7.3f}  n=50   bar >= 0.95
cord, Dice                         {dice:7.3f}  n=12   bar >= 0.95  SHORT
depth error, mm                    {error:7.3f}  n=300  bar <= 0.4
"""
BEFORE = {"crashes": 0, "named": 1, "dice": 0.94, "error": 0.2}


def fallen(text):
    recorded = scores_in(table(scores_in(REPORT.format(**BEFORE), PRINTED)), RECORDED)
    return [line.partition(":")[0] for line in regressions(recorded, scores_in(text, PRINTED))]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"named": 0.98, "dice": 0.938, "error": 0.215}, []),
        ({"dice": 0.99, "error": 0.01}, []),
        ({"crashes": 1 / 80}, ["crashes, share"]),
        ({"named": 0.96}, ["named, share"]),
        ({"dice": 0.93, "error": 0.25}, ["cord, Dice", "depth error, mm"]),
    ],
)
def test_only_a_fall_beyond_the_noise_fails_even_above_the_bar(change, expected):
    assert fallen(REPORT.format(**BEFORE | change)) == expected


def test_a_figure_that_is_no_longer_measured_fails():
    assert fallen(REPORT.format(**BEFORE).rpartition("depth error")[0]) == ["depth error, mm"]


@given(st.integers(0, 10_000), st.integers(1, 999), st.sampled_from(["<=", ">="]), st.integers(0, 100))
def test_the_page_gives_back_what_was_recorded(thousandths, count, side, percent):
    scores = {"a: b, mm": Score("a: b, mm", thousandths / 1000, count, side, percent / 100)}
    assert scores_in(table(scores), RECORDED) == scores
