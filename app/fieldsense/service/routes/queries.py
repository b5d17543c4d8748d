"""Declared options, as a query gives them and as the OpenAPI page shows them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request

from fieldsense.options import Option, read_options

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


def query_options(
    request: Request, options: Sequence[Option], others: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The library's keywords. Options may also be among `others`, whose further keys are passed over."""
    if not request.scope["query_string"] and not others:
        return {}
    names = {each.name for each in options}
    more = [(name, str(value)) for name, value in (others or {}).items() if name in names]
    given = QueryParams([*more, *request.query_params.multi_items()])
    return read_options(options, {name: given.getlist(name) for name in given})


def described(body: dict[str, Any] | None = None, options: Sequence[Option] = ()) -> dict[str, Any]:
    """A route's `openapi_extra`, from its body's schemas by media type and the options of its query."""
    query = [
        {"name": each.name, "in": "query", "description": each.help, "schema": _schema(each)}
        for each in options
    ]
    return {"parameters": query} | ({"requestBody": {"required": True, "content": body}} if body else {})


def _schema(option: Option) -> dict[str, Any]:
    kinds = (str,) if option.parse else option.kinds
    bounds = {"minimum": option.low, "maximum": option.high}
    finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
    types = [{"type": _JSON_TYPES.get(kind, "string"), **finite} for kind in kinds]
    if option.choices:
        types.append({"type": "string", "enum": list(option.choices)})
    one = types[0] if len(types) == 1 else {"anyOf": types}
    return {"type": "array", "items": one} if option.repeatable else one
