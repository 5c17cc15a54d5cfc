"""The TSP problem family."""

import math
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import naming
from rofw_combinatorial.graphs.graph import make_circular_layout
from rofw_combinatorial.sources import check_optimum, has_exact_sums, select_source
from rofw_combinatorial.tables import normalize_name
from rofw_combinatorial.tsp import arrays, chains, metrics, moves, routes, table, tsplib
from rofw_combinatorial.tsp.candidate_builder import CandidateListBuilder
from rofw_combinatorial.tsp.greedy import construct_tour
from rofw_combinatorial.tsp.lengths import make_length_kernels
from rofw_combinatorial.tsp.matrix import reject_negative_sentinel
from rofw_combinatorial.tsp.metrics import Cities
from rofw_combinatorial.tsp.neighbours import build_neighbour_lists

# A lookup is faster than computing a distance while the matrix fits in the CPU cache.
_MAX_TABULATED_CITIES = 300
_MAX_TABULATED_CITIES_IF_COSTLY = 3000


class Tsp(rofw.ProblemFamily, name="tsp", reproducible=True):
    """The shortest closed tour through all cities. Distances may be asymmetric."""

    objective_label = "tour length"
    extensions = (".tsp", ".atsp")

    sources: ClassVar = {"file": (), "coordinates": (), "distances": (), "n": ("instance",)}

    file: Path | None = rofw.param(
        None, file=True, help="A TSPLIB file, or a table of cities or of distances."
    )
    coordinates: Any = rofw.param(None, help="An array or a data frame, with a row for each city.")
    distances: Any = rofw.param(
        None, help="A square array or a data frame: from the row to the column."
    )
    n: int | None = rofw.param(
        None, low=1, high=rofw.MOST_VARIABLES, help="Generate this many cities in the unit square."
    )
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the generated instance.")
    tour: Path | None = rofw.param(
        None, file=True, help="A TSPLIB file with an optimal tour, whose length is the optimum."
    )

    origin: int | str | None = rofw.param(
        None,
        ordered=False,
        help="The city to begin at: as the file names or numbers it, or else its index from 0.",
    )
    open: bool = rofw.param(False, help="Do not return to the first city.")
    destination: int | str | None = rofw.param(
        None, ordered=False, help="The city to end at, which makes the route open."
    )

    def _resolve_city(self, parameter_name: str, cities: Cities) -> int:
        """Return the index of the city that `origin` or `destination` gives, or `FREE` if unset."""
        given, n, first = getattr(self, parameter_name), len(cities.data), 1 if self.file else 0
        if given is None:
            return routes.FREE
        if cities.names is not None:
            names = [" ".join(name.split()) for name in cities.names]
            found = [i for i, name in enumerate(names) if name == str(given)]
            found = found or [
                i
                for i, name in enumerate(names)
                if normalize_name(name) == normalize_name(str(given))
            ]
            if len(found) > 1:
                raise rofw.InputError(f"{parameter_name}: {len(found)} cities are called {given!r}")
            if found:
                return found[0]
            if self.file or isinstance(given, str):  # a data frame's cities also have indices
                raise rofw.InputError(
                    f"{parameter_name}: {rofw.make_unknown_name_error('city', given, names)!s:.300}"
                )
        if isinstance(given, str) or not first <= given < n + first:
            raise rofw.InputError(
                f"{parameter_name} must be from {first} to {n - 1 + first}, not {given!r}"
            )
        return int(given) - first

    def _load_cities(self) -> Cities:
        source = select_source(self)
        if self.n:
            return metrics.make_euclidean_cities(
                np.random.default_rng(self.instance).random((self.n, 2))
            )
        if self.file:
            cities = tsplib.read_cities(self.file) or table.read_cities(self.file)
        elif source == "distances":
            cities = arrays.read_distances(self.distances)
        else:
            cities = arrays.read_coordinates(self.coordinates)
        if cities.get_distance is metrics.get_matrix_distance:
            np.fill_diagonal(cities.data, 0)
            reject_negative_sentinel(cities, str(self.file or source), 1 if self.file else 0)
        return cities

    def solution_text(self, solution: Array, suffix: str) -> str | None:
        return tsplib.format_tour(solution) if suffix.lower() == ".tour" else None

    def build(self) -> rofw.Problem:
        cities = self._load_cities()
        n, neighbours = len(cities.data), build_neighbour_lists(cities)
        get_distance: rofw.Kernel = cities.get_distance
        data: Any = cities.data
        exact = get_distance in metrics.INTEGER_METRICS and bool(6 * np.abs(data).max() * n < 2**53)
        symmetric = True
        if get_distance is metrics.get_matrix_distance:
            exact = has_exact_sums(data, np.abs(data).max() * n)
            symmetric = np.array_equal(data, data.T)
        elif n <= (
            _MAX_TABULATED_CITIES_IF_COSTLY
            if get_distance in metrics.COSTLY_METRICS
            else _MAX_TABULATED_CITIES
        ):
            get_distance, data = metrics.get_matrix_distance, metrics.build_distance_matrix(cities)
        origin, destination = (
            self._resolve_city(parameter_name, cities)
            for parameter_name in ("origin", "destination")
        )
        if destination != routes.FREE and origin == destination:
            raise rofw.InputError(
                "origin and destination are the same: for a closed tour give only the origin"
            )
        space = rofw.Permutation(n) if origin == routes.FREE else routes.Round(n, origin)
        is_open = self.open or destination != routes.FREE
        length_kernels = make_length_kernels(get_distance)
        candidate_builder = CandidateListBuilder(cities, neighbours, get_distance, data)
        keeps_precision = metrics.has_safe_distance_range(cities)
        if is_open:
            if not keeps_precision and {origin, destination} != {routes.FREE}:
                raise rofw.InputError(
                    f"a route's fixed ends need smaller distances. {metrics.MISSING_EDGE_ADVICE}"
                )
            if self.tour:
                raise rofw.InputError(
                    "tour is a closed tour, so it does not apply to an open route"
                )
            data = routes.RouteData(
                data,
                n,
                origin,
                destination,
                symmetric,
                2 * n * metrics.compute_distance_bound(cities),
            )
            get_distance, total = routes.make_route_kernels(get_distance)
            length_kernels = make_length_kernels(get_distance)._replace(total=total)
            space = routes.RouteSpace(data)
            candidate_builder = candidate_builder.add_dummy_city(get_distance, data)
            exact = exact and 4 * data.end_bonus < 2**53
            neighbours = candidate_builder.route_neighbours
        elif origin != routes.FREE:
            length_kernels = length_kernels._replace(
                total=routes.make_closed_tour_length(get_distance)
            )
        neighbour_moves = rofw.Moves(
            draw=moves.sample_move,
            nth=moves.get_nth_move,
            count=neighbours.size * moves.count_variants(neighbours.shape[1], symmetric),
            apply=moves.apply_move,
            state=lambda step: moves.TourState(
                data, neighbours, np.zeros(space.n, np.int32), symmetric
            ),
            delta=rofw.Delta(
                length_kernels.near, reset=moves.reset_state, commit=moves.commit_move, exact=exact
            ),
        )
        delta_kernels = {"swap": length_kernels.swap, "insert": length_kernels.insert}
        if symmetric:
            delta_kernels["reverse"] = length_kernels.reverse
        points = make_circular_layout(n) if cities.display_points is None else cities.display_points

        def draw_solution(x: Array) -> rofw.Picture:
            edge_count = n - 1 if is_open else n
            edges = np.column_stack([x, np.roll(x, -1)])[:edge_count]
            return rofw.Drawing(points, edges, caption=f"{n:,} cities")

        def construct_solution(max_seconds: float = math.inf) -> Array:
            tour = construct_tour(cities, candidate_builder.neighbours, max_seconds)
            return space.to_open_route(tour) if isinstance(space, routes.RouteSpace) else tour

        def make_chains(log: rofw.EvaluationLog | None = None) -> rofw.Chains:
            return rofw.Chains(
                prepare=candidate_builder.find_candidates,
                state=lambda candidates: chains.make_state(data, candidates, log or 0),
                exact=exact,
                with_log=make_chains,
                **chains.make_kernels(get_distance, length_kernels.total if log else None),
            )

        has_chains = symmetric and n >= chains.MIN_CITIES and keeps_precision
        known_optimum = None
        if self.tour:
            known_optimum = rofw.compiled(length_kernels.total)(
                data, space.check(tsplib.read_tour(self.tour, n))
            )
        return rofw.Problem(
            length_kernels.total,
            space,
            "min",
            optimum=check_optimum(self, known_optimum, f"the tour in {self.tour}"),
            data=data,
            moves={"near": neighbour_moves},
            deltas={
                k: rofw.Delta(v, state=lambda: data, exact=exact) for k, v in delta_kernels.items()
            },
            distances=rofw.Distances(get_distance, data, neighbours, symmetric),
            chains=make_chains() if has_chains else None,
            construct=construct_solution if has_chains else None,
            picture=draw_solution,
            names=naming.make_permutation_formatter(cities.names)
            if self.file or cities.names is not None
            else None,
        )
