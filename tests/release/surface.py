"""Collect the public surface of a checkout by using it on a pinned store."""

import csv
import json

from line_protocol_parser import parse_line
from prometheus_client.parser import text_string_to_metric_families

from tests.release import signatures, story
from tests.release.facts import of_schema, of_value, requirement
from tests.release.installation import Installation
from tests.release.product import Product


def collect(checkout, pin, folder):
    schema = json.loads((checkout / "config/schema.json").read_text("utf-8"))
    facts = set(of_schema("config site", schema, schema, is_input=True))
    with Product(checkout) as product, Installation(pin, folder) as site:
        facts |= product.call(signatures.of_commands) | product.call(signatures.of_packages)

        # All but the last readings, and so late that the shelving has run out and is told.
        site.advance_to(story.END - 0.25, clock=story.SHELVED_UNTIL)
        # As the release left them, one latest reading lacks its probe, and so is sure to have an explanation.
        facts.update(of_value("show assets", product.show(site, "assets")))
        product.run(site, "run", "--once")
        facts.update(_of_points(site), _of_webhook(site), _of_files(product, site), _of_show(product, site))

        # The last readings give the daemon's counters their labels.
        site.advance_to(story.END, clock=story.SHELVED_UNTIL + 1)
        with product.daemon(site) as client:
            facts.update(_of_api(client), _of_health(client))
    return facts


def _of_table(subject, text):
    return (f"csv {subject}: has {column}" for column in next(csv.reader(text.splitlines())))


def _of_files(product, site):
    yield from _of_table("alerts", product.run(site, "alerts", "--format", "csv"))
    # One tank shows every column.
    lines = (site.folder / "readings.csv").read_text().splitlines(keepends=True)
    (site.folder / "tank.csv").write_text(lines[0] + "".join(x for x in lines if f",{story.LEAKING}," in x))
    for command, *arguments in (
        ("replay", "tank.csv"),
        ("scan", "tank.csv"),
        ("report", "--period", "daily", "--date", story.time_of(story.UPGRADE)[:10]),
    ):
        product.run(site, command, *arguments, "--out", command)
        for file in (site.folder / command).glob("*.csv"):
            yield from _of_table(f"{command} {file.name}", file.read_text("utf-8"))


def _of_points(site):
    for request in site.received("/api/v2/write"):
        for point in map(parse_line, request.body.decode().splitlines()):
            subject = f"influxdb {point['measurement']}"
            for tag, value in point["tags"].items():
                yield f"{subject}: tag {tag}"
                if tag in ("state", "period"):
                    yield f"{subject}: tag {tag} may be {value}"
            yield from (f"{subject}: field {key} is {type(v).__name__}" for key, v in point["fields"].items())


def _of_webhook(site):
    for request in site.received("/hook"):
        yield f"webhook: {request.method} {request.headers['Content-Type']}"
        if "Idempotency-Key" in request.headers:
            yield "webhook: header Idempotency-Key"
        yield from of_value("webhook body", request.json)
        yield f"webhook body.version: is {request.json.get('version')}"
        for event in request.json.get("events", ()):
            yield f"webhook body.events[].state: may be {event.get('state')}"


def _of_show(product, site):
    incidents = product.show(site, "incidents", "all")
    yield from of_value("show incidents", incidents)
    for incident in incidents:
        yield from of_value("show incident", product.show(site, "incident", incident["id"]))
    yield from of_value("show readings", product.show(site, "readings", story.ROBBED))
    for name in ("assets", "verdicts", "audit", "system"):
        yield from of_value(f"show {name}", product.show(site, name))


def _of_api(client):
    document = client.get("/openapi.json").raise_for_status().json()
    for path, operations in document["paths"].items():
        if path.startswith("/api/v1/"):
            for method, operation in operations.items():
                yield from _of_operation(f"api {method.upper()} {path}", operation, document)
    yield from _of_table("/api/v1/report", client.get("/api/v1/report", params={"period": "daily"}).text)


def _of_operation(subject, operation, document):
    yield f"{subject}: exists"
    for parameter in operation.get("parameters", ()):
        name = f"{parameter['in']} {parameter['name']}"
        yield from of_schema(f"{subject} {name}", parameter["schema"], document, is_input=True)
        if parameter.get("required"):
            yield requirement(subject, name)
    body = operation.get("requestBody", {})
    if body.get("required"):
        yield requirement(subject, "a body")
    for name, message in {"body": body, **operation["responses"]}.items():
        for media_type, content in message.get("content", {}).items():
            # FastAPI lists a route's own media type for its refusals too, though they are JSON.
            if name != "4XX":
                yield f"{subject} {name}: {media_type}"
            yield from of_schema(f"{subject} {name}", content["schema"], document, is_input=message is body)


def _of_health(client):
    for path in ("/healthz", "/readyz"):
        response = client.get(path)
        yield f"health {path}: answers {response.status_code}"
        yield from of_value(f"health {path}", response.json())
    for family in text_string_to_metric_families(client.get("/metrics").text):
        # The times of creation are the client library's own.
        if family.name.startswith("tankwatch_") and not family.name.endswith("_created"):
            yield f"metric {family.name}: {family.type}"
            for sample in family.samples:
                yield from (f"metric {family.name}: label {label}" for label in sample.labels)
