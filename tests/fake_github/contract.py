"""Finds a request's operation in GitHub's description, and holds the request and its answer to it."""

import json
import re
from datetime import datetime
from functools import cache, cached_property, lru_cache
from urllib.parse import unquote

from jsonschema import Draft4Validator, FormatChecker
from jsonschema.exceptions import best_match

from tests.fake_github.description import install

# Any endpoint can give these, though the description lists them for only some.
_COMMON_STATUSES = {304, 401, 403, 404, 409, 422, 429, 500, 502, 503, 504}
_FORMATS = FormatChecker(())
_FORMATS.checks("date-time", ValueError)(
    lambda value: not isinstance(value, str) or datetime.fromisoformat(value).tzinfo is not None
)


class Violation(Exception):
    pass


@cache
def _description():
    return json.loads(install().read_bytes())


@cache
def _component(reference):
    _, _, kind, name = reference.split("/")
    return _inlined(_description()["components"][kind][name])


def _inlined(node):
    if isinstance(node, list):
        return [_inlined(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _component(node["$ref"])
    # Some of GitHub's `oneOf` choices overlap, so that no real answer fits exactly one.
    return {"anyOf" if key == "oneOf" else key: _inlined(each) for key, each in node.items()}


def _check(what, schema, value):
    if error := best_match(Draft4Validator(schema, format_checker=_FORMATS).iter_errors(value)):
        raise Violation(f"{what} at {error.json_path}: {error.message[:300]}")


def _json_schema(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


class Operation:
    def __init__(self, template, described):
        self.id, self._template, self._described = described["operationId"], template, described
        self._check_part = lru_cache(4096)(self._check_part)  # most answers repeat earlier ones

    @cached_property
    def pattern(self):
        spanning = re.sub(r"\{(path|ref)\}", r"(?P<\1>.+)", self._template)  # these may hold slashes
        return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", spanning))

    @cached_property
    def _spec(self):
        return _inlined(self._described)

    def parameters(self, place, given):
        """Return the path's or the query's values with their types, and the defaults of the others."""
        described = {each["name"]: each for each in self._spec.get("parameters", []) if each["in"] == place}
        values = {name: p["schema"]["default"] for name, p in described.items() if "default" in p["schema"]}
        for name, text in given.items():
            if name not in described:
                raise Violation(f"there is no {place} parameter {name}")
            schema = described[name]["schema"]
            typed = schema.get("type") in ("integer", "boolean") and re.fullmatch(r"\d+|true|false", text)
            values[name] = json.loads(text) if typed else text
            # `created` is described as a time, and documented as a search such as >=TIME.
            _check(
                f"parameter {name}", schema, text.removeprefix(">=") if name == "created" else values[name]
            )
        return values

    def body(self, content):
        described = self._spec.get("requestBody", {})
        if not content:
            if described.get("required"):
                raise Violation("the request has no body")
            return {}
        if not described:
            raise Violation("this request takes no body")
        try:
            body = json.loads(content)
        except ValueError:
            raise Violation("the request is not JSON") from None
        schema = _json_schema(described)
        _check("request", schema, body)
        if "properties" in schema and (unknown := body.keys() - schema["properties"].keys()):
            raise Violation(f"the request has unknown fields {sorted(unknown)}")
        return body

    def check_answer(self, status, body):
        described = self._spec["responses"].get(str(status))
        if described is None and status not in _COMMON_STATUSES:
            raise Violation(f"status {status} is not described")
        if status < 400 and (body is None) != (_json_schema(described or {}) is None):
            raise Violation(f"status {status} {'needs a' if body is None else 'takes no'} body")
        if body is not None:
            for part in [[item] for item in body] if body and isinstance(body, list) else [body]:
                self._check_part(status, json.dumps(part))

    def _check_part(self, status, text):
        schema = _json_schema(self._spec["responses"].get(str(status), {}))
        _check(f"answer {status}", schema or _component("#/components/schemas/basic-error"), json.loads(text))


@cache
def _operations(method, root):
    """Fixed words go first, so that issues/comments is not taken for issues/{issue_number}."""
    paths = _description()["paths"]
    templates = [each for each in paths if method in paths[each] and each.split("/")[1] == root]
    templates.sort(key=lambda each: [("{" in part) for part in each.split("/")] + [2])
    return [Operation(template, paths[template][method]) for template in templates]


def find(method, path):
    """Return the operation, and the text of the path's parameters."""
    for operation in _operations(method.lower(), path.split("/")[1]):
        if match := operation.pattern.fullmatch(path):
            return operation, {name: unquote(text) for name, text in match.groupdict().items()}
    raise Violation("GitHub describes no such endpoint")
