"""Coincident, collinear and clustered cities get valid neighbours without SciPy's slow cases."""

import numpy as np
import pytest

from rofw_combinatorial.tsp import metrics, neighbours

N = 12_000
LINE_PARAMETERS = np.random.default_rng(0).random(N)
CORNERS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])[np.arange(N) % 4]
SCATTERED = np.random.default_rng(1).random((N, 2))
LINE = np.column_stack([LINE_PARAMETERS, 2 * LINE_PARAMETERS + 1])


def build_lists(points):
    return neighbours.build_neighbour_lists(metrics.make_euclidean_cities(points))


@pytest.mark.parametrize("points", [CORNERS, CORNERS + 1e-12 * SCATTERED, LINE, CORNERS * 0])
def test_each_city_has_eight_distinct_neighbours_sorted_by_distance(points):
    lists = build_lists(points)
    assert (np.diff(np.sort(np.column_stack([np.arange(N), lists]))) > 0).all()
    for city in range(0, N, 500):
        distances = np.linalg.norm(points - points[city], axis=1)
        assert (np.diff(distances[lists[city]]) >= 0).all()
        assert distances[lists[city, 0]] <= np.sort(distances)[8] + 1e-11


def test_only_coincident_and_collinear_points_are_perturbed_or_thinned(monkeypatch):
    assert len(np.unique(neighbours._perturb_coincident_points(CORNERS), axis=0)) > 0.99 * N
    assert np.array_equal(neighbours._perturb_coincident_points(SCATTERED), SCATTERED)
    sizes, triangulation = [], neighbours._triangulate_cities

    def record_size(embedding, cities):
        sizes.append(len(cities))
        return triangulation(embedding, cities)

    monkeypatch.setattr(neighbours, "_triangulate_cities", record_size)
    for points in (SCATTERED, LINE, CORNERS, CORNERS + 1e-9 * SCATTERED):
        build_lists(points)
    assert sizes[0] == N > 5 * max(sizes[1:])


def test_block_size_does_not_affect_neighbours(monkeypatch):
    expected = build_lists(SCATTERED[:500])
    monkeypatch.setattr(neighbours, "_BLOCK_SIZE", 77)
    assert np.array_equal(build_lists(SCATTERED[:500]), expected)
