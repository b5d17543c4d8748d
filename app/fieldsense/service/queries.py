"""Query options, declared once as a pydantic model for both parsing and the OpenAPI page.

Routes read them by hand: FastAPI's own injection costs more than a small prediction.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import QueryParams
from starlette.requests import Request

from fieldsense.errors import UsageError
from fieldsense.options import Option, read_options

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


QueryT = TypeVar("QueryT", bound=Query)


def read_query(request: Request, kind: type[QueryT], others: Mapping[str, Any] | None = None) -> QueryT:
    """Options may also be among `others`, whose further keys are passed over."""
    more = [(name, str(value)) for name, value in (others or {}).items() if name in kind.model_fields]
    given = QueryParams([*more, *request.query_params.multi_items()])
    lists = {name for name, field in kind.model_fields.items() if get_origin(field.annotation) is list}
    try:
        return kind.model_validate(
            {name: given.getlist(name) if name in lists else given[name] for name in given}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            raise UsageError(
                f"there is no option {name!r}; choose from {', '.join(kind.model_fields)}"
            ) from None
        raise UsageError(f"the option {name} is invalid: {fault['msg']}") from None


def query_parameters(kind: type[Query]) -> list[dict[str, Any]]:
    parameters = []
    for name, schema in kind.model_json_schema()["properties"].items():
        # A query has no null: an option is given or left out.
        given = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), schema)
        parameters.append(
            {"name": name, "in": "query", "description": schema.get("description", ""), "schema": given}
        )
    return parameters


def query_options(
    request: Request, options: Sequence[Option], others: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The library's keywords. Options may also be among `others`, whose further keys are passed over."""
    names = {each.name for each in options}
    more = [(name, str(value)) for name, value in (others or {}).items() if name in names]
    given = QueryParams([*more, *request.query_params.multi_items()])
    return read_options(options, {name: given.getlist(name) for name in given})


def option_parameters(options: Sequence[Option]) -> list[dict[str, Any]]:
    """The options as OpenAPI describes a query."""
    return [
        {"name": each.name, "in": "query", "description": each.help, "schema": _schema(each)}
        for each in options
    ]


def _schema(option: Option) -> dict[str, Any]:
    kinds = (str,) if option.parse else option.kinds
    bounds = {"minimum": option.low, "maximum": option.high}
    finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
    types = [{"type": _JSON_TYPES.get(kind, "string"), **finite} for kind in kinds]
    if option.choices:
        types.append({"type": "string", "enum": list(option.choices)})
    one = types[0] if len(types) == 1 else {"anyOf": types}
    return {"type": "array", "items": one} if option.repeatable else one
