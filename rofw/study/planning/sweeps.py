"""Parameter sweeps of a study's entry: grids, one-at-a-time variation and random sampling."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from rofw.host import get_host
from rofw.model.spaces.variables import Choice, Variable, parse_variable, to_value_sequence
from rofw.study.planning.inline_grids import expand_ranges
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors
from rofw.utils.json_values import to_json_value
from rofw.utils.params import Parameterized, validate_argument

ParameterValues = dict[str, object]
SWEEP_KEYS = ("grid", "vary", "random")


@attrs.frozen
class Sweep:
    """The Cartesian product of `grid`, each single value in `vary`, and `draws` random samples.

    With `adds_base`, the entry also runs with no value from `vary`.
    """

    grid: Mapping[str, list[object]] = attrs.field(factory=dict)
    vary: Mapping[str, list[object]] = attrs.field(factory=dict)
    random: Mapping[str, Variable] = attrs.field(factory=dict)
    draws: int = 1
    adds_base: bool = False

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Sweep":
        """Parse the `grid`, `vary` and `random` tables of `entry`."""
        for key in SWEEP_KEYS:
            if not isinstance(entry.get(key, {}), Mapping):
                raise InputError(f"{key} must be a table, such as {key} = {{ n = [10, 20] }}")
        ranges = dict(entry.get("random", {"draws": 1}))
        if "draws" not in ranges:
            raise InputError("random needs draws, the number of configurations to try")
        draws = validate_argument("random.draws", ranges.pop("draws"), int, low=1)
        grid, vary = _parse_value_lists(entry, "grid"), _parse_value_lists(entry, "vary")
        for key in (named := [*grid, *ranges]):
            if key in entry or key in vary or named.count(key) > 1:
                raise InputError(f"{key} is given twice")
        classes = (
            get_host().catalog[kind].get(str(entry["name"])) for kind in ("problem", "algorithm")
        )
        real_parameters = {
            p.name for c in classes if c for p in c.get_parameters().values() if p.is_real
        }
        for key, specification in ranges.items():
            with prefix_errors(f"random.{key}"):
                ranges[key] = parse_variable(specification, key in real_parameters)
                if unknown_keys := (ranges[key].when or {}).keys() - {*named, *vary}:
                    other = next(iter(unknown_keys))
                    raise make_unknown_name_error("swept parameter in when", other, [*named, *vary])
        return cls(grid, vary, ranges, draws, bool(vary) and _needs_base_configuration(entry, vary))

    @property
    def count(self) -> int:
        """The number of configurations, computed without generating them."""
        variation_count = max(1, self.adds_base + sum(map(len, self.vary.values())))
        return math.prod(map(len, self.grid.values())) * variation_count * self.draws

    def list_configurations(self, draw_seed: int) -> list[ParameterValues]:
        """Return the swept values of each configuration, which override the entry's fixed ones."""
        generator, rows = np.random.default_rng(draw_seed), itertools.product(*self.grid.values())
        grid_points = [dict(zip(self.grid, row, strict=True)) for row in rows]
        variations = [{key: value} for key, values in self.vary.items() for value in values]
        if self.adds_base or not variations:
            variations.insert(0, {})
        samples = [
            {key: _sample_variable(variable, generator) for key, variable in self.random.items()}
            for _ in range(self.draws)
        ]
        return [
            self._drop_inactive({**a, **b, **c})
            for a, b, c in itertools.product(grid_points, variations, samples)
        ]

    def _drop_inactive(self, configuration: ParameterValues) -> ParameterValues:
        """Delete from `configuration` the sampled values whose `when` condition does not hold."""
        for key, variable in self.random.items():
            if any(
                configuration.get(other) not in to_value_sequence(values)
                for other, values in (variable.when or {}).items()
            ):
                del configuration[key]
        return configuration


def _needs_base_configuration(entry: Mapping[str, Any], vary: Mapping[str, list[object]]) -> bool:
    """Return whether `entry` is complete without `vary`, and no value in `vary` reproduces it."""
    name, catalog = entry["name"], get_host().catalog
    is_object = isinstance(name, Parameterized)
    declared = name if is_object else None
    for kind in ("problem", "algorithm"):
        declared = declared or catalog[kind].get(str(name))
    parameters = declared.get_parameters() if declared else {}
    base = {key: p.default for key, p in parameters.items() if not p.is_required}
    base |= {**(name.params if is_object else {}), **entry}
    # A problem whose instance `vary` names, such as by its file, has no base instance.
    is_problem = str(name) in catalog["problem"]
    if any(key not in base or (is_problem and base[key] is None) for key in vary):
        return False
    return not any(
        to_json_value(base[key]) in map(to_json_value, values) for key, values in vary.items()
    )


def _parse_value_lists(entry: Mapping[str, Any], key: str) -> dict[str, list[object]]:
    """Validate and return `entry[key]`, a table of non-empty lists."""
    with prefix_errors(key):
        lists = {
            name: validate_argument(name, expand_ranges(given), list[Any])
            for name, given in entry.get(key, {}).items()
        }
        for name, values in lists.items():
            if not values:
                raise InputError(f"{name} is an empty list")
    return lists


def _sample_variable(variable: Variable, generator: np.random.Generator) -> object:
    if isinstance(variable, Choice):
        return variable.values[int(generator.integers(len(variable.values)))]
    value = variable.at(generator.random())
    # Round to four significant digits, so that a short label shows the exact value used.
    rounded = type(value)(float(f"{value:.{13 if variable.step else 4}g}"))
    return min(max(rounded, variable.low), variable.high)
