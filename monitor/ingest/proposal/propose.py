"""From a file of readings to a commented config."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from connectors.errors import UserError
from connectors.formats.names import listed
from connectors.layout import ReadingsSettings
from monitor.clock import DAY, span
from monitor.config.detection import USUAL_WARMUP
from monitor.config.site import MAX_FIELDS, MAX_INSTANCES, Site
from monitor.ingest.cleaning import Cleaner
from monitor.ingest.proposal.behaviour import Profile, moving_together, profiles
from monitor.ingest.proposal.draft import Section, render
from monitor.ingest.proposal.layout import Excerpt, excerpt_of
from monitor.ingest.proposal.roles import propose_inventory
from monitor.ingest.proposal.spacing import propose_spacing
from monitor.ingest.readings import Readings
from monitor.ingest.repeats import distinct
from monitor.ingest.samples import readings_of
from monitor.ingest.slots import Assembler
from monitor.ingest.tags import TagMap
from monitor.ingest.tally import ProblemTally

_LEFT_OUT = {
    "total": "they only count up",
    "label": "their names suggest labels, not readings (unsure)",
    "caption": "they always hold the same text",
    "text": "they hold free text",
    "empty": "they hold no values",
}
_LONGEST_WARMUP = 2000


def propose(path: Path, given: dict[str, Any]) -> str:
    """`given` holds the keys of `readings` that the user has settled."""
    try:
        ReadingsSettings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise UserError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}") from None
    excerpt = excerpt_of(path, given)
    excerpt.readings.remarks.insert(
        0, f'Proposed from {excerpt.table.height:,} rows of {path.name}. Check what is marked "Unsure".'
    )
    settings = Section()
    names = _field_names(path, excerpt, settings)
    everything = {"all": {"kind": "measurement", "fields": names}}
    site = Site.model_validate(
        {"readings": excerpt.readings.keys, "instances": everything, "fields": settings.keys}
    )
    readings = _readings(path, excerpt, site)
    fields = profiles(names, readings)
    inventory = propose_inventory(fields, _units(excerpt, site), settings)
    instances = _instances(fields, set(inventory.keys.values()))
    if not instances.keys:
        raise UserError(f"{path} has no column of measurements or states. {' '.join(instances.remarks)}")
    used = {
        *inventory.keys.values(),
        *(name for instance in instances.keys.values() for name in instance["fields"]),
    }
    settings.keys = {name: keys for name, keys in settings.keys.items() if name in used}
    if isinstance(tags := excerpt.readings.keys.get("tags"), dict):
        excerpt.readings.keys["tags"] = {pattern: name for pattern, name in tags.items() if name in used}
    sources = Section(
        remarks=[
            f"For `tankwatch run`, add a source, such as `sources: [{{type: file, path: {path.name}}}]`."
        ]
    )
    model = _model(excerpt, readings)
    return render(
        {
            "readings": excerpt.readings,
            "instances": instances,
            "fields": settings,
            "inventory": inventory,
            "model": model,
            "sources": sources,
        }
    )


def _field_names(path: Path, excerpt: Excerpt, settings: Section) -> list[str]:
    if not excerpt.fields:
        raise UserError(f"{path} has no columns beside time and asset; check the separator and the header")
    if len(excerpt.fields) > MAX_FIELDS:
        raise UserError(
            f"{path} has {len(excerpt.fields):,} fields, and the limit is {MAX_FIELDS:,}; export fewer"
        )
    names = []
    for name in map(str.strip, excerpt.fields):
        if name in ("time", "asset", excerpt.layout.time, excerpt.layout.asset):
            settings.put(f"{name}_field", {"column": name})
            name = f"{name}_field"
        names.append(name)
    return names


def _units(excerpt: Excerpt, site: Site) -> dict[str, str]:
    """By field. Where its tags disagree, the text names all their units, and is none that is known."""
    if not site.readings.tagged:
        return dict(excerpt.units)
    tags, units = TagMap(site, site.readings), defaultdict(set)
    for tag, unit in excerpt.units:
        if unit.strip() and (found := tags.find(tag.strip())):
            units[site.field_names[found[1]]].add(unit.strip())
    return {name: " or ".join(sorted(found)) for name, found in units.items()}


def _readings(path: Path, excerpt: Excerpt, site: Site) -> Readings:
    """The sample, read as `replay` would read it."""
    cleaned = Cleaner(site, site.readings).clean(excerpt.table)
    if cleaned.samples.is_empty():
        reason = next((f"{row.where}: {row.reason}" for row in cleaned.rejected), "no tag is of use")
        raise UserError(f"{path} holds no readings: {reason}")
    if site.readings.time:
        propose_spacing(cleaned.samples, excerpt.readings, carries=bool(site.readings.carry))
    tally = ProblemTally()
    tally.set_aside(cleaned.rejected)
    if not site.readings.tagged:
        repeats = cleaned.samples.height - cleaned.samples.n_unique(["time", "asset"])
        if repeats:
            found = distinct(cleaned.samples, len(site.field_names))
            tally.count_repeats(repeats, found.corrections)
    excerpt.readings.remarks += [f"Unsure: {line}." for line in tally.lines()]
    if not site.readings.tagged:
        return readings_of(cleaned.samples, len(site.field_names))
    assembler = Assembler(site, excerpt.layout)
    early = assembler.take(cleaned.samples.sort("time", maintain_order=True), None)
    return Readings.join([early, assembler.flush(None)])


def _instances(fields: list[Profile], roles: set[str]) -> Section:
    instances = Section()
    for name, kind, comment in (
        ("states", "state", "Each takes only a few values, as a switch does."),
        (
            "settings",
            "setting",
            "These seldom or never change. Unsure: a gauge that stood still looks the same.",
        ),
    ):
        if names := [field.name for field in fields if field.behaviour == kind]:
            instances.put(name, {"kind": kind, "fields": names}, comment)
    groups = moving_together([field for field in fields if field.behaviour == "measurement"])
    groups[MAX_INSTANCES - 3 :] = filter(
        None, [[name for group in groups[MAX_INSTANCES - 3 :] for name in group]]
    )
    for number, group in enumerate(groups, 1):
        comment = "Unsure: grouped by how they move together. Regroup them by what they mean." * (number == 1)
        name, comment = (f"live_{number}", comment) if len(groups) > 1 else ("live", "")
        instances.put(name, {"kind": "measurement", "fields": group}, comment)
    for behaviour, reason in _LEFT_OUT.items():
        if names := [
            field.name for field in fields if field.behaviour == behaviour and field.name not in roles
        ]:
            instances.remarks.append(f"Left out, as {reason}: {listed(names)}.")
    return instances


def _model(excerpt: Excerpt, readings: Readings) -> Section:
    """Two weeks of warm-up, but at most a third of what the file has for an asset."""
    model, usual, fortnight = Section(), USUAL_WARMUP, 14 * DAY // span(excerpt.layout.every)
    rows = max(Counter(readings.assets.tolist()).values())
    wanted = min(max(fortnight, usual), _LONGEST_WARMUP)
    warmup = min(wanted, max(rows // 3, 10 if excerpt.whole else usual))
    if usual < warmup == fortnight:
        model.put(
            "warmup", "14d", "How long to learn from each asset's first readings. They should be healthy."
        )
    elif warmup != usual:
        doubt = " Unsure: the file is short; more would be better." * (warmup < usual)
        model.put("warmup", warmup, f"Readings of each asset to learn from. They should be healthy.{doubt}")
    return model
