"""Write docs/configuration.md and config/schema.json from the settings. Run it with `make manual`."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import SecretStr
from pydantic.json_schema import GenerateJsonSchema

from connectors.settings import Settings
from monitor.config.sections import MAX_ASSETS, MAX_FIELDS, MAX_INSTANCES
from monitor.config.site import Site

ROOT = Path(__file__).resolve().parent.parent
Schema = dict[str, Any]

_INTRODUCTION = f"""\
<!-- Generated from the settings by `make manual`. -->
# Configuration

A site is one YAML file. `tankwatch init FILE` proposes one, and `tankwatch check -c SITE` tries it.
[config/](../config) has commented examples, and [a JSON Schema](../config/schema.json) for your editor.

- A wrong or repeated key is an error, given with its file, line and remedy.
- Names mean what you typed: a field `on` or an asset `0101` needs no quotes.
- `${{NAME}}` is replaced by that environment variable, which must be set. `$${{NAME}}` is the text itself.
- A duration is a number with a unit (`ms`, `s`, `min`, `h`, `d`, `w`), such as `30s`, `1h30min` or `14d`.
- Relative paths start at the config file. Secrets appear in no log or message.
- The limits are {MAX_FIELDS:,} fields, {MAX_INSTANCES} instances and {MAX_ASSETS:,} assets.
"""
_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}
_UNITS = (("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("min", timedelta(minutes=1)))


def _docstrings(section: type) -> dict[str, str]:
    """By key. pydantic can find them too, but would do so at the start of every command."""
    found = {}
    for owner in (one for one in reversed(section.__mro__) if issubclass(one, Settings)):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for statement, below in pairwise(definition.body):
            if isinstance(statement, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[statement.target.id] = inspect.cleandoc(below.value.value)
    return found


class _AsWritten(GenerateJsonSchema):
    """Gives each key its docstring, and defaults as a user would write them."""

    def model_schema(self, schema: Any) -> Schema:
        described, section = super().model_schema(schema), schema["cls"]
        for name, text in _docstrings(section).items():
            if name in section.model_fields:
                described["properties"][section.model_fields[name].alias or name]["description"] = text
        return described

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, timedelta):
            whole = (f"{dft // size}{unit}" for unit, size in _UNITS if not dft % size)
            return next(whole, f"{dft.total_seconds():g}s")
        if isinstance(dft, Settings):
            return {}
        return dft.get_secret_value() if isinstance(dft, SecretStr) else super().encode_default(dft)

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value


def _sections_in(node: Schema, path: str, definitions: Schema) -> Iterator[tuple[str, str]]:
    """The sections that a key holds: each one's definition and its path in the config."""
    if "$ref" in node:
        name = node["$ref"].rsplit("/", 1)[1]
        kind = definitions[name].get("properties", {}).get("type", {}).get("const")
        yield name, f"{path} ({kind})" if kind else path
    for option in node.get("anyOf", node.get("oneOf", ())):
        yield from _sections_in(option, path, definitions)
    if "items" in node:
        yield from _sections_in(node["items"], path, definitions)
    if isinstance(node.get("additionalProperties"), dict):
        yield from _sections_in(node["additionalProperties"], f"{path}.NAME", definitions)


def _kind(node: Schema, paths: dict[str, str]) -> str:
    if "$ref" in node:
        path = paths[node["$ref"].rsplit("/", 1)[1]]
        anchor = re.sub(r"[^\w -]", "", path).lower().replace(" ", "-")
        return f"[{path.rsplit('(', 1)[1][:-1] if path.endswith(')') else 'section'}](#{anchor})"
    if options := node.get("anyOf", node.get("oneOf")):
        kinds = " or ".join(dict.fromkeys(_kind(o, paths) for o in options if o.get("type") != "null"))
        kinds = kinds.replace("text or number or true or false", "value")
        return re.sub(r"^list of (.+) or \1$", r"\1, or a list", kinds)
    if "enum" in node or "const" in node:
        return ", ".join(f"`{value}`" for value in node.get("enum") or [node["const"]])
    if node.get("type") == "array":
        return f"list of {_kind(node['items'], paths)}" if "items" in node else "two numbers"
    if node.get("type") == "object":
        inner = node.get("additionalProperties")
        return f"by name: {_kind(inner, paths)}" if isinstance(inner, dict) else "keys and values"
    if node.get("title") == "duration":
        return "duration"
    return {"password": "secret", "path": "path"}.get(node.get("format", "")) or _TYPES.get(
        node.get("type", ""), "any"
    )


def _table(section: Schema, paths: dict[str, str]) -> Iterator[str]:
    yield from ("| Key | Value | Default | Meaning |", "|---|---|---|---|")
    for key, node in section["properties"].items():
        default = node.get("default")
        shown = "" if default in (None, {}, [], "") else "`" + json.dumps(default).replace('"', "") + "`"
        meaning = " ".join(node.get("description", "").split()).replace("|", r"\|")
        shown = "required" if key in section.get("required", ()) else shown
        yield f"| `{key}` | {_kind(node, paths)} | {shown} | {meaning} |"


def manual(schema: Schema) -> str:
    definitions, paths = schema["$defs"], {}

    def visit(section: Schema, parent: str) -> None:
        for key, node in section["properties"].items():
            for name, path in _sections_in(node, f"{parent}.{key}".lstrip("."), definitions):
                if name not in paths:
                    paths[name] = path
                    visit(definitions[name], re.sub(r" \(\w+\)", "", path))

    # The top-level sections first, so that a section which recurs is named for its main place.
    visit({"properties": {key: schema["properties"][key] for key in ("fields", "model")}}, "")
    visit(schema, "")
    order = list(schema["properties"])
    lines = [_INTRODUCTION, *_table(schema, paths)]
    for name, path in sorted(paths.items(), key=lambda item: order.index(re.split(r"[. ]", item[1])[0])):
        about = " ".join(definitions[name].get("description", "").split())
        lines += ["", f"## {path}", "", about, "", *_table(definitions[name], paths)]
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    schema = Site.model_json_schema(schema_generator=_AsWritten)
    return {
        ROOT / "config/schema.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n",
        ROOT / "docs/configuration.md": manual(schema),
    }


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, encoding="utf-8")
