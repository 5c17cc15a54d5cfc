"""Detection of the parameters that apply in a form, and of their valid choices."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.budget import Budget
from rofw.model.problems.problem import Problem, ProblemFamily
from rofw.utils.errors import InputError
from rofw.utils.params import Parameter

_INVALID_CHOICE = "no such choice"


class ParameterProbe(NamedTuple):
    """Test parameter values against an algorithm's own validation, on `problems` with `budget`.

    `calibrated` holds the values that the algorithm calibrated in an earlier run.
    """

    problems: Sequence[Problem] = ()
    budget: Budget = Budget()
    calibrated: Mapping[str, object] = {}

    def is_valid(self, plugin_class: type[Algorithm], params: Mapping[str, object]) -> bool:
        """Return whether the algorithm accepts `params` on at least one of the problems."""
        problems: Sequence[Problem | None] = self.problems
        for problem in problems or [None]:
            try:
                algorithm = plugin_class.create(params)
                if problem:
                    algorithm.fit(problem, self.budget.for_problem(problem))
            except InputError:
                continue
            return True
        return False

    def list_valid_choices(
        self, plugin_class: type[Algorithm | ProblemFamily], parameter: Parameter
    ) -> list[object]:
        """Return all valid values of `parameter`, or an empty list if they are not enumerable."""
        types, choices = set(parameter.accepted_types) - {type(None)}, parameter.choices
        if not issubclass(plugin_class, Algorithm) or not self.is_valid(plugin_class, {}):
            return choices if not types else []
        if types - {str} or (
            types and self.is_valid(plugin_class, {parameter.name: _INVALID_CHOICE})
        ):
            return []
        operator_names = []
        if types:
            operator_names = [
                name for p in self.problems for name in (*p.all_moves, *p.all_crossovers)
            ]
        return [
            choice
            for choice in dict.fromkeys([*choices, *operator_names])
            if self.is_valid(plugin_class, {parameter.name: choice})
        ]

    def find_inapplicable_parameters(
        self, plugin_class: type[Algorithm | ProblemFamily], values: Mapping[str, object]
    ) -> set[str]:
        """Return the unset parameters that would be rejected in combination with `values`."""
        if not issubclass(plugin_class, Algorithm):
            selected_sources = [source for source in plugin_class.sources if source in values]
            source_parameters = {
                name
                for source, others in plugin_class.sources.items()
                for name in (source, *others)
            }
            applicable = {
                name for source in selected_sources for name in plugin_class.sources[source]
            }
            return (
                source_parameters
                - (applicable if selected_sources else set(plugin_class.sources))
                - set(values)
            )
        if not self.is_valid(plugin_class, values):
            return set()
        return {
            name
            for name, parameter in plugin_class.get_parameters().items()
            if name not in values
            and (probe_values := _make_probe_values(parameter))
            and not any(
                self.is_valid(plugin_class, {**values, name: value}) for value in probe_values
            )
        }


def _make_probe_values(parameter: Parameter) -> list[object]:
    """Return non-default values to test for `parameter`, or none if its type is not simple."""
    types, values = set(parameter.accepted_types), list(parameter.choices)
    if types - {int, float, bool, type(None)}:
        return []
    if bool in types:
        values += [True, False]
    if float in types:
        values += [0.01, 0.5, 0.99]
    if types & {int, float}:
        values += [1, 2, 10, 100, *parameter.limits.values()]
    return [value for value in values if value != parameter.default]
