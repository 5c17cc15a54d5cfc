"""The QAP problem family."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import naming
from rofw_combinatorial.graphs.graph import make_circular_layout
from rofw_combinatorial.qap import swaps
from rofw_combinatorial.qap.qaplib import MAX_FACILITIES, read_matrices
from rofw_combinatorial.sources import select_source


class Qap(rofw.ProblemFamily, name="qap", reproducible=True):
    """Assign facilities to locations, minimizing the sum of flow times distance.

    The quadratic assignment problem of Koopmans and Beckmann (1957).
    """

    objective_label = "assignment cost"
    extensions = (".dat",)

    sources: ClassVar = {"file": (), "n": ("instance",)}

    file: Path | None = rofw.param(None, file=True, help="A QAPLIB file.")
    n: int | None = rofw.param(
        None,
        low=1,
        high=MAX_FACILITIES,
        help="Generate this many facilities, with symmetric flows and distances from 0 to 99.",
    )
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the generated instance.")

    def _load_matrices(self) -> tuple[Array, Array]:
        select_source(self)
        if self.file:
            return read_matrices(self.file)
        assert self.n
        upper = np.triu(
            np.random.default_rng(self.instance).integers(100, size=(2, self.n, self.n)), 1
        )
        flows, distances = (upper + upper.transpose(0, 2, 1)).astype(float)
        return flows, distances

    def build(self) -> rofw.Problem:
        flows, distances = self._load_matrices()
        n, space = len(flows), rofw.Permutation(len(flows))
        if 4 * np.abs(flows).sum() * np.abs(distances).max() >= 2**53:
            raise rofw.InputError(f"{self.file}: costs could pass the limit of 2e15")

        def draw_solution(x: Array) -> rofw.Picture:
            pair_flows = np.triu(flows + flows.T, 1).ravel()
            heaviest = np.argpartition(-pair_flows, n - 1)[:n]
            pairs = np.column_stack(np.divmod(heaviest[pair_flows[heaviest] > 0], n))
            caption = f"the {len(pairs)} heaviest flows between {n} locations"
            return rofw.Drawing(make_circular_layout(n), x[pairs], caption=caption)

        delta = rofw.Delta(
            swaps.compute_delta,
            reset=swaps.reset_state,
            commit=swaps.commit_move,
            state=lambda: swaps.AssignmentState.from_matrices(flows, distances),
            exact=True,
        )
        sweep = attrs.evolve(
            space.moves["swap"],
            draw=swaps.select_next_pair,
            in_order=True,
            state=lambda step: rofw.record(i=0, j=0),
        )
        return rofw.Problem(
            swaps.compute_cost,
            space,
            "min",
            bound=_compute_lower_bound(flows, distances),
            data=(flows, distances),
            deltas={"swap": delta},
            moves={"sweep": sweep},
            picture=draw_solution,
            names=naming.make_permutation_formatter() if self.file else None,
        )


def _compute_lower_bound(flows: Array, distances: Array) -> float:
    """Return the rearrangement bound, which pairs the largest flows with the shortest distances."""
    diagonal = np.eye(len(flows), dtype=bool)
    parts = (diagonal, ~diagonal)
    return float(sum(np.sort(flows[part]) @ np.sort(distances[part])[::-1] for part in parts))
