"""Closed tours that begin at a given city, and open routes.

An open route is a closed tour through an extra dummy city, at distance 0 from all others. The edge
between the dummy city and a fixed end has length `-end_bonus`, so every optimal tour contains it.
"""

import functools
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.tsp.moves import get_city

FREE = -1


class RouteData(NamedTuple):
    """The real cities' `data`, the index of the dummy city, and the fixed ends or `FREE`."""

    data: Array
    dummy_city: int
    origin: int
    destination: int
    symmetric: bool
    end_bonus: float


@rofw.kernel
def _is_fixed_end_edge(route_data: RouteData, a: int, b: int) -> bool:
    """Return whether the edge from `a` to `b` joins the dummy city to a fixed end."""
    onward = (b == route_data.origin) | (a == route_data.destination)
    return bool(
        onward | (route_data.symmetric & ((a == route_data.origin) | (b == route_data.destination)))
    )


@rofw.kernel
def _find_index(x: Array, value: int) -> int:
    index = 0
    while x[index] != value:
        index += 1
    return index


@functools.cache
def make_route_kernels(get_distance: rofw.Kernel) -> tuple[rofw.Kernel, rofw.Kernel]:
    """Return the distance kernel extended to the dummy city, and the route length kernel."""

    @rofw.kernel
    def get_route_distance(route_data: RouteData, a: int, b: int) -> float:
        if rofw.rarely((a == route_data.dummy_city) | (b == route_data.dummy_city)):
            return -route_data.end_bonus * _is_fixed_end_edge(route_data, a, b)
        return float(get_distance(route_data.data, a, b))

    @rofw.kernel
    def compute_length(route_data: RouteData, x: Array) -> float:
        # Sum in the order of the decoded route, so that rounding matches `Problem.evaluate`.
        index = _find_index(x, route_data.dummy_city)
        first, last = get_city(x, index + 1), get_city(x, index - 1)
        is_backward = route_data.symmetric and (
            last == route_data.origin or first == route_data.destination
        )
        step, length = -1 if is_backward else 1, 0.0
        for offset in range(1, x.size - 1):
            start = index + step * offset
            length += get_distance(route_data.data, get_city(x, start), get_city(x, start + step))
        fixed_count = (route_data.origin != FREE) + (route_data.destination != FREE)
        satisfied_count = _is_fixed_end_edge(
            route_data, route_data.dummy_city, first
        ) + _is_fixed_end_edge(route_data, last, route_data.dummy_city)
        # One city counts twice.
        return length + max(fixed_count - satisfied_count, 0) * route_data.end_bonus

    return get_route_distance, compute_length


@functools.cache
def make_closed_tour_length(get_distance: rofw.Kernel) -> rofw.Kernel:
    """Return a length kernel that sums from city 0, so that rotation does not affect rounding."""

    @rofw.kernel
    def compute_length(data: Array, x: Array) -> float:
        index, length = _find_index(x, 0), 0.0
        for start in range(index, index + (x.size if x.size > 1 else 0)):
            length += get_distance(data, get_city(x, start - 1), get_city(x, start))
        return length

    return compute_length


@rofw.kernel
def _sample_route(fixed: Array, x: Array, rng: rofw.Rng) -> None:
    """Fill `x` with a random permutation that begins with the `fixed` cities."""
    for i in range(x.size):
        j = rofw.below(rng, i + 1)
        x[i] = x[j]
        x[j] = i
    for position in range(fixed.size):
        for i in range(x.size):
            if x[i] == fixed[position]:
                x[i], x[position] = x[position], x[i]


class Round(rofw.Permutation):
    """Closed tours, which are decoded to start at `origin`."""

    def __init__(self, n: int, origin: int) -> None:
        super().__init__(n)
        self.origin = origin

    def shown(self, x: Array) -> Array:
        return np.roll(x, -int((x == self.origin).argmax())).astype(self.wide)

    def shown_rows(self, rows: Array) -> Array:
        return (
            np.array([self.shown(x) for x in rows], self.wide).reshape(len(rows), -1)
            if len(rows)
            else rows
        )

    def any_solution(self) -> Array:
        return self.shown(np.arange(self.n))


class RouteSpace(Round):
    """Open routes, which are decoded without the dummy city, the last of the `n` cities."""

    def __init__(self, route_data: RouteData) -> None:
        super().__init__(route_data.dummy_city + 1, route_data.dummy_city)
        self._first = route_data.origin
        self._last = route_data.destination
        self._symmetric = route_data.symmetric
        fixed = [
            city
            for city in (route_data.destination, route_data.dummy_city, route_data.origin)
            if city != FREE
        ]
        self.sample, self.shape = _sample_route, np.array(fixed)

    def __repr__(self) -> str:
        return f"routes through {self.n - 1} cities"

    def shown(self, x: Array) -> Array:
        route = super().shown(x)[1:]
        is_backward = self._symmetric and (route[-1] == self._first or route[0] == self._last)
        return route[::-1].copy() if is_backward else route

    def check(self, solution: object) -> Array:
        route = rofw.Permutation(self.n - 1).check(solution)
        for verb, expected, actual in (
            ("begin", self._first, route[0]),
            ("end", self._last, route[-1]),
        ):
            if expected not in (FREE, actual):
                raise rofw.InputError(f"a route must {verb} at city {expected}, not at {actual}")
        return np.append(route, self.n - 1).astype(self.dtype)

    def to_open_route(self, tour: Array) -> Array:
        """Return the route that follows the closed `tour` as far as the fixed ends allow."""
        tour = np.roll(
            tour, -int((tour == (self._last if self._first == FREE else self._first)).argmax())
        )
        route: Array = np.append(tour[tour != self._last], tour[tour == self._last])
        return route

    def any_solution(self) -> Array:
        return self.to_open_route(np.arange(self.n - 1))
