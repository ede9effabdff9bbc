"""A public surface as lines of `subject: detail`, and what it means to break one."""

_REQUIRES = ": requires "
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object", list: "array"}


def requirement(subject, name):
    return f"{subject}{_REQUIRES}{name}"


def broken(pinned, today):
    """A promise may be added and a requirement dropped. Only a new subject may bring new requirements."""
    subjects = {fact.partition(": ")[0] for fact in pinned}
    gone = [f"gone: {fact}" for fact in pinned - today if _REQUIRES not in fact]
    asked = [f"new: {fact}" for fact in today - pinned if fact.partition(_REQUIRES)[0] in subjects]
    return sorted(gone + asked)


def of_value(subject, value):
    """The keys and types of a JSON document."""
    if value is not None:
        yield f"{subject}: {_JSON_TYPES[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from of_value(f"{subject}[]", item)
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{subject}: has {key}"
            yield from of_value(f"{subject}.{key}", item)


def of_schema(subject, schema, document, *, is_input):
    """The keys, types and choices of a JSON Schema. References are followed, so class names do not show."""
    schema = _resolved(schema, document)
    inner = [(subject, option) for key in ("anyOf", "oneOf", "allOf") for option in schema.get(key, ())]
    if kind := schema.get("properties", {}).get("type", {}).get("const"):
        subject += f"({kind})"
    if schema.get("type", "null") != "null":
        yield f"{subject}: {schema['type']}"
    for choice in [schema["const"]] if "const" in schema else schema.get("enum", ()):
        yield f"{subject}: may be {choice}"
    for key in schema.get("required", ()):
        yield requirement(subject, key) if is_input else f"{subject}: always has {key}"
    inner += [(f"{subject}.{key}", part) for key, part in schema.get("properties", {}).items()]
    inner += [(f"{subject}[]", part) for part in (schema.get("items"), *schema.get("prefixItems", ()))]
    inner.append((f"{subject}.*", schema.get("additionalProperties")))
    for name, part in inner:
        if isinstance(part, dict):
            yield from of_schema(name, part, document, is_input=is_input)


def _resolved(schema, document):
    if "$ref" not in schema:
        return schema
    target = document
    for key in schema["$ref"].split("/")[1:]:
        target = target[key]
    return _resolved(target, document)
