from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cordseg.cervical.search import best_path

shapes = st.tuples(st.integers(1, 5), st.integers(1, 5))
thorough = settings(max_examples=150)


def boards(least, most):
    """Few values, so that ties are common."""
    return arrays(float, shapes, elements=st.integers(least, most), fill=st.nothing())


def every_path(rows, columns):
    for start, steps in product(range(columns), product((-1, 0, 1), repeat=rows - 1)):
        path = np.cumsum([start, *steps])
        if ((path >= 0) & (path < columns)).all():
            yield path


def as_printed(f, y_ant, y_post):
    """Eq. 2-5 and the tie rule, pixel by pixel."""
    rows, columns = f.shape
    q, p = {}, {}
    for z, y in product(range(rows), range(columns)):
        left, middle, right = (q.get((y + step, z - 1), 0) for step in (-1, 0, 1))
        if y < y_ant[z] or y > y_post[z]:
            q[y, z] = 0
        else:
            q[y, z] = f[z, y] if z == 0 else max(left, middle, right) + f[z, y]
        if left > middle and left > right:
            p[y, z] = -1
        elif right > left and right > middle:
            p[y, z] = 1
        else:
            p[y, z] = 0 if middle == max(left, middle, right) else -1
    b = [max(range(columns), key=lambda y: q[y, rows - 1])]
    for z in range(rows - 1, 0, -1):
        b.insert(0, b[0] + p[b[0], z])
    return b


@thorough
@given(boards(1, 3), st.data())
def test_the_path_is_the_printed_one_ties_included(fitness, data):
    guide = data.draw(st.sampled_from(list(every_path(*fitness.shape))))
    front, back = guide - data.draw(st.integers(0, 4)), guide + data.draw(st.integers(0, 4))
    assert best_path(fitness, front, back).tolist() == as_printed(fitness, front, back)


@thorough
@given(boards(-9, 9), st.data())
def test_no_path_is_better_whatever_the_signs_bounds_and_points(fitness, data):
    rows, columns = fitness.shape
    front, back = data.draw(arrays(int, (2, rows), elements=st.integers(-1, columns)))
    points = data.draw(st.sets(st.tuples(st.integers(0, rows - 1), st.integers(0, columns - 1)), max_size=3))

    def merit(path):
        taken = sum(path[row] == column for row, column in points)
        return taken, ((path >= front) & (path <= back)).sum(), fitness[range(rows), path].sum()

    found = best_path(fitness, front, back, np.array(list(points), int).reshape(-1, 2))
    assert np.abs(np.diff(found)).max(initial=0) <= 1
    assert merit(found) == max(map(merit, every_path(rows, columns)))


def test_the_tie_rule_prefers_straight_and_then_the_front():
    assert best_path(np.array([[1.0, 1, 1], [0, 5, 0]])).tolist() == [1, 1]
    assert best_path(np.array([[1.0, 0, 1], [0, 5, 0]])).tolist() == [0, 1]
