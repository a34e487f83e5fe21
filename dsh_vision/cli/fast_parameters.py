"""Parameter classes that skip typer's validation for values that need no conversion.

typer imports pydantic to validate any value, even a string, which adds 170 ms of CPU time to a cache hit of 210 ms.
Strings, valid choices, plain floats and defaults bypass it here; typer handles all other values and every error.
"""

from typing import Any, Literal, get_args, get_origin

from typer.core import TyperArgument, TyperOption


def _process_value(parameter: Any, ctx: Any, value: Any) -> Any:
    if not (parameter.required and parameter.value_is_missing(value)):
        try:
            converted = _convert_plain_value(parameter, value)
        except ValueError:
            pass
        else:
            return parameter.callback(ctx, parameter, converted) if parameter.callback else converted
    return super(type(parameter), parameter).process_value(ctx, value)


class _FastArgument(TyperArgument):
    process_value = _process_value


class _FastOption(TyperOption):
    process_value = _process_value


def enable_fast_validation(parameter: Any) -> None:
    """Switch `parameter` to its subclass here: typer has a `cls` setting for commands, but none for parameters."""
    parameter.__class__ = _FastOption if isinstance(parameter, TyperOption) else _FastArgument


def _convert_plain_value(parameter: TyperArgument | TyperOption, value: Any) -> Any:
    """Return `value` as the command receives it. Raise ValueError if it needs typer's validation."""
    descriptor = parameter.type_descriptor
    annotation: Any = descriptor.validation_annotation
    constraints = descriptor.parameter_info
    if value is None:
        return None
    if not (constraints.parser or constraints.pattern or constraints.min_length or constraints.max_length):
        origin: object = get_origin(annotation)
        is_choice = origin is Literal and value in get_args(annotation)
        is_default = type(value) is annotation and value == parameter.default
        if is_choice or is_default or annotation in (str, list[str]):
            return list(value) if isinstance(value, tuple) else value
        if annotation is float and not descriptor.is_ranged:
            return float(value)
    raise ValueError(value)
