"""Each of the paper's equations and rules against a literal, slow reading, with I(y, z) as printed."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.cervical.published import cord_edges, cord_path, intensity, labelling, ligaments, midsagittal, regions
from cordseg.cervical.published.intensity import GREYS, Intensity, Mixture

ROWS, COLUMNS = 6, 28
rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def picture_and_classes(rng, rows=ROWS):
    return rng.integers(0, 256, (rows, COLUMNS)).astype(float), rng.integers(0, 4, (rows, COLUMNS))


def reader(picture):
    return lambda y, z: picture[z, min(max(y, 0), COLUMNS - 1)]


def everywhere(f):
    return np.array([[f(y, z) for y in range(COLUMNS)] for z in range(ROWS)])


def mixture(weights, means, deviations):
    return Mixture(np.array(weights, float), np.array(means, float), np.square(deviations, dtype=float))


@given(rngs)
def test_eq_1_symmetry(rng):
    images = rng.integers(0, 256, (13, 3, 4)).astype(float)
    expected = {}
    for k in np.arange(4, 10.5, 0.5):
        pairs = [(j, int(2 * k - j)) for j in range(1, 14) if 1 <= 2 * k - j <= 13]
        expected[k - 1] = sum(np.std(images[p - 1] - images[q - 1]) / len(pairs) for p, q in pairs)
    assert midsagittal.asymmetry(images) == pytest.approx(expected)


@pytest.mark.parametrize(("middle", "expected"), [(6, [6]), (4.5, [4, 5]), (9, [9]), (7.5, [7, 8])])
def test_a_whole_middle_gives_one_candidate_and_a_half_gives_two(middle, expected):
    images = np.abs(np.arange(13) - middle)[:, None, None] * np.arange(12).reshape(3, 4)
    assert midsagittal.candidates(images) == expected


@given(st.integers(1, 300), st.floats(0.3, 6))
def test_any_stack_gives_up_to_13_slices_about_its_middle(count, spacing):
    slices = midsagittal.protocol_slices(count, spacing)
    assert 1 <= len(slices) <= 13
    assert 0 <= (count - 1 - slices[-1]) - slices[0] <= 1
    assert slices[0] >= 0
    assert (np.abs(np.diff(slices) * spacing - 3.33) <= max(spacing / 2, spacing - 3.33) + 1e-9).all()


def test_one_em_step_is_the_textbooks(monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 256, 200)
    start = [(0.4, 30, 20), (0.6, 150, 50)]
    densities = [[w * statistics.NormalDist(m, s).pdf(x) for w, m, s in start] for x in pixels]
    shares = np.array([[d / sum(row) for d in row] for row in densities]).T
    means = [np.average(pixels, weights=share) for share in shares]
    variances = [np.average((pixels - mean) ** 2, weights=share) for share, mean in zip(shares, means, strict=True)]
    monkeypatch.setattr(intensity, "MOST_ITERATIONS", 1)
    stepped = intensity.converged(intensity.histogram_of(pixels), mixture(*zip(*start, strict=True)))
    assert np.array([stepped.weights, stepped.means, stepped.variances]) == pytest.approx(
        np.array([shares.mean(1), means, variances])
    )


def test_em_grows_to_the_four_gaussians_that_made_a_histogram():
    true = mixture([0.35, 0.25, 0.3, 0.1], [8, 25, 76, 180], [2.5, 9, 16, 25])
    fitted = intensity.fit(true.contributions().sum(0))
    assert fitted.means == pytest.approx(true.means, abs=1.5)
    assert fitted.weights == pytest.approx(true.weights, abs=0.02)


@given(st.lists(st.integers(0, 255), min_size=1, max_size=6))
def test_em_survives_a_picture_of_a_few_grey_levels(greys):
    classes = intensity.classify(np.sort(np.array([greys], float)), np.empty((0, 2), int))
    assert (np.diff(classes.astype(int)) >= 0).all()
    assert classes.max() <= Intensity.HYPER


def test_a_grey_level_goes_to_the_largest_gaussian_and_the_darkest_to_air():
    fitted = mixture([0.35, 0.25, 0.3, 0.1], [12, 25, 76, 180], [2.5, 12, 16, 25])
    largest = fitted.contributions().argmax(0)
    assert largest[0] == Intensity.HYPO
    expected = [Intensity.AIR if grey < 12 else largest[grey] for grey in range(256)]
    assert np.searchsorted(intensity.thresholds(fitted), GREYS).tolist() == expected


@pytest.mark.parametrize(
    ("upper", "mean", "expected"),
    [(64, 50, 64), (127, 80, 127), (63, 40, 128), (128, 80, 127), (170, 110, 140), (220, 150, 159)],
)
def test_the_threshold_repairs(upper, mean, expected):
    assert intensity.repaired(upper, mixture([0.25] * 4, [5, 20, mean, 230], [2, 8, 30, 20])) == expected


@given(rngs)
def test_eq_6_to_10(rng):
    picture, classes = picture_and_classes(rng)
    i, kind, t_vb = reader(picture), reader(classes), rng.uniform(20, 200)
    f1 = everywhere(lambda y, z: sum(1 if kind(y + j, z) == Intensity.ISO else 0 for j in range(-2, 3)))
    f2 = everywhere(lambda y, z: sum(65536 - (i(y + j + 1, z) - i(y + j, z)) ** 2 for j in range(-3, 3)))
    f3 = everywhere(lambda y, z: (256 - i(y, z)) ** 2)
    f5 = everywhere(lambda y, z: (256 - i(y, z)) ** 2 + sum(i(y + j, z) ** 2 for j in range(1, 17)))
    f6 = everywhere(
        lambda y, z: (256 - i(y, z)) ** 2 + 65536 * sum(1 if i(y + j, z) < t_vb else 0 for j in range(1, 21))
    )
    assert (cord_path.isointense_fitness(classes, 5) == f1).all()
    assert (cord_path.homogeneity_fitness(picture) == f2)[:, 3:].all()  # the print says nothing of the image's side
    assert (ligaments.darkness_fitness(picture) == f3).all()
    assert (ligaments.anterior_fitness(picture) == f5).all()
    assert (regions.truncation_fitness(picture, t_vb) == f6).all()


@given(rngs, st.sampled_from([cord_edges.FRONT, cord_edges.BACK]))
def test_eq_11_to_16(rng, side):
    picture, classes = picture_and_classes(rng)
    i, c = reader(picture), rng.integers(80, 300, ROWS) / 2

    def f(y, z):
        before, here, one, two, three = (i(y + side * j, z) for j in range(-1, 4))
        s = (
            0.5 * (before - c[z]) ** 2
            - 3 * (here - c[z]) ** 2
            - (one - c[z]) ** 2
            - (two - c[z]) ** 2
            - (three - c[z]) ** 2
        )
        h = -((here - one) ** 2) - (here - two) ** 2 - (here - three) ** 2
        p = -131072 if classes[z, y] in (Intensity.AIR, Intensity.HYPER) else 0
        return s + h + 0.5 * (here - before) ** 2 + p

    assert (cord_edges.edge_fitness(picture, classes, c, side) == everywhere(f)).all()


@given(rngs)
def test_the_cords_median_grey_level(rng):
    picture, classes = picture_and_classes(rng, 40)
    path = rng.integers(0, COLUMNS, 40)
    expected = [
        statistics.median(
            picture[row, y]
            for row in range(max(z - 15, 0), min(z + 15, 39) + 1)
            for y in range(max(path[z] - 5, 0), min(path[z] + 5, COLUMNS - 1) + 1)
            if classes[row, y] in (Intensity.HYPO, Intensity.ISO)
        )
        for z in range(40)
    ]
    assert cord_edges.cord_greys(picture, classes, path).tolist() == expected


@given(rngs)
def test_the_instability_of_a_path(rng):
    picture, path = picture_and_classes(rng, 60)[0], rng.integers(0, COLUMNS, 60)
    greys = [picture[z, path[z]] for z in range(60)]
    averages = [statistics.mean(greys[min(max(z + j, 0), 59)] for j in range(-15, 16)) for z in range(60)]
    assert cord_path.instability(picture, path) == pytest.approx(
        sum(abs(greys[z] - averages[z]) for z in range(20, 60))
    )


@pytest.mark.parametrize("dark_share", [0.3, 0.7])
def test_the_marrow_threshold_is_midway_between_the_peaks_whichever_is_higher(dark_share):
    histogram = mixture([dark_share, 1 - dark_share, 0.1], [20, 80, 250], [6, 9, 1]).contributions().sum(0)
    assert regions.marrow_threshold(np.repeat(GREYS, np.rint(1e5 * histogram).astype(int))) == 50


@given(rngs, st.integers(0, 6))
def test_region_growing_from_every_seed(rng, least):
    mask = rng.random((9, 9)) < 0.55
    waiting, expected = set(map(tuple, np.argwhere(mask).tolist())), set()
    while waiting:
        region = [waiting.pop()]
        for pixel in region:
            touching = {other for other in waiting if math.dist(pixel, other) == 1}
            waiting -= touching
            region += touching
        expected |= {frozenset(region)} if len(region) > least else set()
    grown = regions.grow(mask, least)
    assert {frozenset(map(tuple, region.tolist())) for region in grown} == expected
    assert (np.diff([region[:, 0].mean() for region in grown]) >= 0).all()


def stacked(heights, first_gap=6):
    tops = np.cumsum([0, heights[0] + first_gap, *np.add(heights[1:-1], 6)])
    return [np.argwhere(np.ones((height, 20))) + np.array([top, 0]) for top, height in zip(tops, heights, strict=True)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (stacked([44] + [18] * 6), 0),
        (stacked([44] + [18] * 5), None),
        (stacked([18] * 8), None),
        (stacked([44] + [18] * 6, first_gap=38), 0),
        (stacked([44] + [18] * 6, first_gap=39), None),
        (stacked([50, 44] + [18] * 6), 1),
    ],
    ids=["usual", "five below", "none tall", "69 apart", "70 apart", "clivus above"],
)
def test_the_c2_rule(column, expected):
    assert labelling.find_c2(column, 70) == expected
