"""Parameter declarations, from which validation, help, forms and tuning ranges are derived."""

import functools
import math
import numbers
import operator
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, cast, dataclass_transform

import attrs
import numpy as np

from rofw.utils.digests import digest_file
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors

_TYPE_DESCRIPTIONS = {int: "an integer", float: "a number", bool: "true or false", str: "text"}
_TYPE_DESCRIPTIONS |= {Path: "a path", cast(type, Callable): "a function"}
_LIMITS = {
    "low": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "high": (operator.le, "at most"),
    "under": (operator.lt, "under"),
}


def param(
    default: object = attrs.NOTHING,
    *,
    help: str = "",
    low: float | None = None,
    high: float | None = None,
    above: float | None = None,
    under: float | None = None,
    tune: object = None,
    file: bool = False,
    output: bool = False,
    ordered: bool = True,
) -> Any:
    """Declare a parameter of an algorithm, a problem family or an observer.

    Its type is the attribute's annotation: `int`, `float`, `bool`, `str`, `Path`, `Literal`,
    `list`, `Any`, or a union of those.

    Parameters
    ----------
    default
        The default value. Without one, the parameter is required.
    help
        One sentence for `rofw show` and the TUI's forms.
    low, high
        Inclusive bounds of a numeric value.
    above, under
        Exclusive bounds of a numeric value.
    tune
        The search range for `rofw tune`: a (low, high) pair, a list, or a `Real`, `Int` or
        `Choice`.
    file
        Whether the value is the path of an input file. It is relative to the study's directory,
        and stored runs are reused only while the file's content is unchanged.
    output
        Whether the value is the path of an output file, which is validated before the run.
    ordered
        False for a number that is only a label, such as an instance number. Reports then plot no
        trend over it.
    """
    limits = {"low": low, "above": above, "high": high, "under": under}
    given_limits = {name: limit for name, limit in limits.items() if limit is not None}
    options = {"tune": tune, "file": file, "output": output, "ordered": ordered}
    return attrs.field(default=default, metadata={"help": help, "limits": given_limits, **options})


@attrs.frozen
class Parameter:
    """One declared parameter. The fields after `default` are the arguments of `param`."""

    name: str
    annotation: object
    default: object
    help: str = ""
    limits: Mapping[str, float] = attrs.field(factory=dict)
    tune: object = None
    file: bool = False
    output: bool = False
    ordered: bool = True

    @property
    def is_required(self) -> bool:
        return self.default is attrs.NOTHING

    @property
    def choices(self) -> list[object]:
        """The values of the `Literal` members of the annotation."""
        literals = [
            member_type
            for member_type in _get_union_members(self.annotation)
            if typing.get_origin(member_type) is Literal
        ]
        return [choice for member_type in literals for choice in typing.get_args(member_type)]

    @property
    def accepted_types(self) -> list[object]:
        """The members of the annotation that are not `Literal`."""
        return [
            k for k in _get_union_members(self.annotation) if typing.get_origin(k) is not Literal
        ]

    @property
    def is_real(self) -> bool:
        """Whether the parameter accepts `float` and not `int`."""
        return float in _get_union_members(self.annotation) and int not in _get_union_members(
            self.annotation
        )

    @property
    def type_description(self) -> str:
        """The accepted types and bounds as text, such as "an integer, at least 1"."""
        limits = " and ".join(
            f"{_LIMITS[name][1]} {limit:,.12g}" for name, limit in self.limits.items()
        )
        return _describe_type(self.annotation) + (f", {limits}" if limits else "")

    def validate_value(self, value: object) -> object:
        """Return `value` converted to the declared type. Raise `InputError` if it is invalid."""
        if value is self.default:
            return value
        try:
            value = _convert_value(value, self.annotation)
            for number in value if isinstance(value, list) else [value]:
                if isinstance(number, int | float) and not all(
                    _LIMITS[name][0](number, limit) for name, limit in self.limits.items()
                ):
                    raise TypeError
        except (TypeError, OverflowError):
            if isinstance(value, str) and self.choices:
                raise make_unknown_name_error(self.name, value, map(str, self.choices)) from None
            raise InputError(
                f"{self.name} must be {self.type_description}, not {value!r:.80}"
            ) from None
        return value


def _get_union_members(annotation: object) -> tuple[Any, ...]:
    """Return the members of a union in declaration order, or else `(annotation,)`.

    Not cached: `int | float` equals `float | int`, so a cache would lose the order.
    """
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _describe_type(annotation: object) -> str:
    """Describe the values that `annotation` accepts, for help and error messages."""
    descriptions = []
    for member_type in _get_union_members(annotation):
        if typing.get_origin(member_type) is Literal:
            descriptions.append(" | ".join(map(str, typing.get_args(member_type))))
        elif typing.get_origin(member_type) is list:
            descriptions.append(f"a list, each {_describe_type(typing.get_args(member_type)[0])}")
        elif typing.get_origin(member_type) is Mapping:
            value_type = _describe_type(typing.get_args(member_type)[1])
            descriptions.append(f"a dict of {value_type.removeprefix('a ').removeprefix('an ')}")
        elif attrs.has(member_type):
            descriptions.append(f"a rofw.{member_type.__name__}")
        elif member_type is not type(None):
            descriptions.append(
                _TYPE_DESCRIPTIONS.get(typing.get_origin(member_type) or member_type, "a value")
            )
    return " or ".join(descriptions)


def _convert_value(value: Any, annotation: object) -> object:
    """Convert `value` to the first matching member of `annotation`, or raise `TypeError`."""
    if isinstance(value, np.generic):
        value = value.item()
    for member_type in _get_union_members(annotation):
        origin = typing.get_origin(member_type)
        if member_type is Any or (
            origin is Literal and _is_literal_choice(value, typing.get_args(member_type))
        ):
            return value
        if member_type in (int, float):
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            if is_number and math.isfinite(value) and (member_type is float or value == int(value)):
                return member_type(value)
        elif member_type is Path and isinstance(value, str | os.PathLike):
            return Path(value).expanduser()
        elif origin is list:
            if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
                return [_convert_value(item, typing.get_args(member_type)[0]) for item in value]
        elif origin is Mapping and isinstance(value, Mapping):
            return {
                key: _convert_value(value[key], typing.get_args(member_type)[1]) for key in value
            }
        elif origin is not Literal and isinstance(value, origin or member_type):
            return value
    raise TypeError


def _is_literal_choice(value: object, choices: tuple[object, ...]) -> bool:
    return isinstance(value, str | int) and value in choices


class Validated:
    """A base for attrs classes that validates each field against its annotation and `param`."""

    def __attrs_post_init__(self) -> None:
        for name, parameter in self.get_parameters().items():
            object.__setattr__(self, name, parameter.validate_value(getattr(self, name)))
        self.validate()

    def validate(self) -> None:
        """Raise `InputError` if the combination of parameter values is invalid."""

    @classmethod
    @functools.cache
    def get_parameters(cls) -> dict[str, Parameter]:
        """Return each parameter's declaration, by name."""
        hints = typing.get_type_hints(cls)
        return {
            field.name: Parameter(field.name, hints[field.name], field.default, **field.metadata)
            for field in attrs.fields(cls)  # type: ignore[arg-type]
            if field.init
        }


@dataclass_transform(kw_only_default=True)
class Parameterized(Validated):
    """A class whose annotated attributes are its parameters: see `param`.

    - The class keyword `name` is the name by which users select it. The first line of its
      docstring is its summary.
    - The class keyword `reproducible=True` declares that its results depend only on its
      parameters, the files that they name and its own source. Only then are stored runs reused
      without `--resume`. A subclass does not inherit it.
    - `libraries` names other packages whose versions affect its results.
    """

    name: ClassVar[str]
    reproducible: ClassVar[bool] = False
    libraries: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, name: str | None = None, reproducible: bool = False) -> None:
        cls.name, cls.reproducible = name or cls.__name__, reproducible
        attrs.define(cls, slots=False, kw_only=True, eq=False, on_setattr=attrs.setters.NO_OP)

    def __new__(cls, *positional: object, **params: object) -> Self:
        if unknown_keys := params.keys() - cls.get_parameters().keys():
            key = next(iter(unknown_keys))
            raise InputError(
                f"{cls.name}: {make_unknown_name_error('parameter', key, cls.get_parameters())}"
            )
        return super().__new__(cls)

    def __attrs_post_init__(self) -> None:
        with prefix_errors(self.name):
            super().__attrs_post_init__()

    @classmethod
    def create(cls, params: Mapping[str, object]) -> Self:
        """Return `cls(**params)`, but raise `InputError` if a required parameter is missing."""
        if params.keys() <= cls.get_parameters().keys():
            for name, parameter in cls.get_parameters().items():
                if parameter.is_required and name not in params:
                    raise InputError(f"{cls.name}: {name} is required. {parameter.help}")
        return cls(**params)

    @classmethod
    def get_summary(cls) -> str:
        """Return the first line of the class's docstring."""
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter's value, by name."""
        return {name: getattr(self, name) for name in self.get_parameters()}

    def digest_files(self) -> dict[str, str]:
        """Return a digest of each file that a parameter with `file=True` names."""
        return {
            name: digest_file(value)
            for name, value in self.params.items()
            if self.get_parameters()[name].file
            and isinstance(value, str | os.PathLike)
            and Path(value).is_file()
        }

    @property
    def changed(self) -> dict[str, object]:
        """The parameters that differ from their defaults."""
        return {
            name: value
            for name, value in self.params.items()
            if type(value) is not type(default := self.get_parameters()[name].default)
            or value != default
        }


def validate_argument(name: str, value: object, annotation: object, **limits: float) -> Any:
    """Validate and convert the argument `name`, as for a parameter declared with `limits`."""
    return Parameter(name, annotation, attrs.NOTHING, limits=limits).validate_value(value)
