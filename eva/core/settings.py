"""Checking what users write, and building the classes that their configs name."""

import difflib
import inspect
import pkgutil
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model, field_validator

from eva.core.credentials import hide
from eva.core.errors import InputError
from eva.node.host import import_from_here


class Settings(BaseModel):
    """Base of every model of user input: immutable, finite, and with no unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _no_flag_for_a_number(cls, given: Any, convert: Callable[[Any], Any]) -> Any:
        if _became_a_number(given, value := convert(given)):
            raise ValueError(f"it takes numbers, not {given!r:.60}.")
        return value


def parse[T: BaseModel](model: type[T], values: Any, where: str) -> T:
    """Validate `values`. `where` starts the error's key: `robot.`, or `task.yaml: `."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = ".".join(map(str, _typed(first["loc"], values)))
        subject = f"{where}{key}" if key else where.rstrip(".: ")
        if first["type"] == "extra_forbidden":
            remedy = choices(str(first["loc"][-1]), _keys(model, first["loc"][:-1]))
            raise InputError(f"{subject} is not a known key. {remedy}") from None
        if first["type"] == "missing":
            raise InputError(f"{subject} is missing. Set it.") from None
        if first["type"] == "value_error":
            cause = str(first["ctx"]["error"])
        else:
            cause = f"{first['msg']}, not {hide(first['input'], key)!r:.60}."
        raise InputError(f"{subject}: {cause}" if subject else cause) from None


def choices(wrong: str, valid: list[str]) -> str:
    """A sentence that lists what could stand in place of `wrong`."""
    guess = "".join(f"Did you mean {k}? " for k in difflib.get_close_matches(wrong, valid, n=1))
    return f"{guess}Choose from: {', '.join(valid)}." if valid else "Remove it."


def build(
    config: Mapping[str, Any], group: str, interface: type = object, /, **context: Any
) -> Any:
    """Make the class that `config["_target_"]` names, which must have what `interface` lists.

    The other keys are its arguments, checked against its annotations. It also gets each item of
    `context` that its constructor names. An item that is None is one that this rig lacks.
    """
    cls, arguments = check(config, group, context)
    wanted = inspect.signature(cls).parameters
    given = {key: value for key, value in context.items() if key in wanted}
    for key, value in given.items():
        if value is None and wanted[key].default is inspect.Parameter.empty:
            raise InputError(
                f"This {group} ({cls.__name__}) needs a {key}, and the rig has none. "
                f"Choose another {group}."
            )
    part = cls(**arguments, **given)
    members = (*inspect.get_annotations(interface), *vars(interface))
    if lacking := [name for name in members if name[0] != "_" and not hasattr(part, name)]:
        raise InputError(
            f"This {group} ({cls.__name__}) lacks {lacking[0]}. See docs/reference/extending.md."
        )
    return part


def check(
    config: Mapping[str, Any], group: str, context: Container[str], base: type[Settings] = Settings
) -> tuple[Any, dict[str, Any]]:
    """The class and the arguments that `build` would use. `base` has further valid keys."""
    cls = target_class(config, group)
    parameters = inspect.signature(cls).parameters
    hints = get_type_hints(cls.__init__, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if p.default is p.empty else p.default)
        for name, p in parameters.items()
        if name not in context and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    own = {key: value for key, value in config.items() if key != "_target_"}
    arguments = parse(create_model(cls.__name__, __base__=base, **fields), own, f"{group}.")
    return cls, dict(arguments)


def target_class(config: Mapping[str, Any], group: str) -> Any:
    if "_target_" not in config:
        raise InputError(
            f"{group} does not say what kind it is. Name a class in its _target_, or start its "
            "file in conf/ with `defaults: [NAME, _self_]` to build on a shipped one."
        )
    try:
        if not (target := str(config["_target_"])).startswith("eva."):
            import_from_here(target.partition(":")[0])
        return pkgutil.resolve_name(config["_target_"])
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{group}._target_ must name an installed class: {error}") from None


def _became_a_number(given: Any, value: Any) -> bool:
    """pydantic takes true for 1."""
    if isinstance(given, dict) and isinstance(value, dict):
        return any(map(_became_a_number, given.values(), value.values()))
    if isinstance(given, list | tuple) and isinstance(value, list | tuple):
        return any(map(_became_a_number, given, value))
    return isinstance(given, bool) and type(value) in (int, float)


def _typed(path: tuple[int | str, ...], value: Any) -> Iterator[int | str]:
    """An error's path, less the labels that pydantic gives the members of a union."""
    for part in path:
        if isinstance(value, int | float | str) or (
            isinstance(value, list) and isinstance(part, str)
        ):
            continue
        yield part
        value = value.get(part) if isinstance(value, Mapping) else None


def _keys(model: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    """The keys of the model found by following `path` through lists, maps and unions."""
    for part in path:
        if part in model.model_fields:
            model = _model_in(model.model_fields[str(part)].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
