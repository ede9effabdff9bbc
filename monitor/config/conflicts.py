"""What can be wrong between the sections of a config."""

import math
from collections.abc import Iterator

from connectors.sources.registry import AnySource
from monitor.clock import DAY, span
from monitor.config.fields import FieldSettings
from monitor.config.inventory_rules import constant_problem, flow_problem
from monitor.config.movements import layout_problem
from monitor.config.sections import BALANCE, MAX_FIELDS, Conflict, KeyPath, Sections, tank_problem
from monitor.config.units import GRAVITIES, QUANTITY_OF
from monitor.gauging import ctl


def conflicts(site: Sections) -> Iterator[Conflict]:
    yield from _bag_conflicts(site)
    yield from _renaming_conflicts(site)
    yield from _field_conflicts(site)
    yield from _inventory_conflicts(site)
    yield from _group_conflicts(site)
    yield from _retention_conflicts(site)
    yield from _source_conflicts(site)
    yield from _notification_conflicts(site)


def _is_time_or_asset(site: Sections, name: str) -> bool:
    return name in ("time", "asset", site.readings.time, site.readings.asset)


def _bag_conflicts(site: Sections) -> Iterator[Conflict]:
    if len(site.field_names) > MAX_FIELDS:
        yield Conflict(
            ("instances",), f"{len(site.field_names)} fields are more than the limit of {MAX_FIELDS}"
        )
    if BALANCE in site.instances and site.inventory_fields:
        yield Conflict(("instances", BALANCE), "the inventory adds an instance of this name; choose another")
    if all(instance.weight == 0 for instance in site.instances.values()):
        yield Conflict(("instances",), "every weight is 0; give at least one instance a weight above it")
    for name, instance in site.instances.items():
        for index, field in enumerate(instance.fields):
            path = ("instances", name, "fields", index)
            if field in instance.fields[:index]:
                yield Conflict(path, f"{field} is listed twice; remove one")
            if _is_time_or_asset(site, field):
                yield Conflict(path, f"{field} names the reading's time or asset, so it cannot be a field")


def _renaming_conflicts(site: Sections) -> Iterator[Conflict]:
    for asset, own in site.assets.items():
        for name in (name for name, field in own.fields.items() if field.formerly):
            yield Conflict(
                ("assets", asset, "fields", name, "formerly"),
                "a field has one name on every asset; move this to the site's `fields`",
            )
    for name, field in site.fields.items():
        for former in field.formerly:
            path, heir = ("fields", name, "formerly"), site.renamed[former]
            if former == name:
                yield Conflict(path, "this is its present name; write the one that it had before")
            if former in site.field_names:
                yield Conflict(
                    path,
                    f"{former} is still a field, and keeps its own history; write {name} in its place"
                    " under `instances` and `inventory`, or remove this",
                )
            if heir != name:
                yield Conflict(path, f"{heir} was also formerly {former}; keep that for one of the two")
            if former in site.fields:
                names = ", ".join([*field.formerly, *site.fields[former].formerly])
                yield Conflict(
                    ("fields", former),
                    f"it is now {name}; move its keys there, and write formerly: [{names}]",
                )


def _field_conflicts(site: Sections) -> Iterator[Conflict]:
    sections: dict[KeyPath, dict[str, FieldSettings]] = {("fields",): site.fields}
    sections |= {("assets", name, "fields"): asset.fields for name, asset in site.assets.items()}
    for path, fields in sections.items():
        for name, field in fields.items():
            if name not in site.field_names:
                yield Conflict(
                    (*path, name), "no instance or inventory role uses this field; check its spelling"
                )
            if field.limits and _is_time_or_asset(site, name):
                yield Conflict((*path, name), "this names the reading's time or asset; name a field")
            if field.type == "category" and name in site.inventory_fields:
                yield Conflict((*path, name), "the inventory needs this field as a number; remove its type")


def _inventory_conflicts(site: Sections) -> Iterator[Conflict]:
    tanks = [name for name, asset in site.assets.items() if asset.inventory.stated()]
    for asset in (None, *tanks):
        path = ("inventory",) if asset is None else ("assets", asset, "inventory")
        tank = site.tank_of(asset)
        for role, value in tank.roles().items():
            if problem := _role_problem(site, role, value, asset):
                yield Conflict((*path, role), problem)
        if tank.product in site.field_names:
            yield Conflict((*path, "product"), f"{tank.product} is a field; write the product's own name")
        # The site's keys may be incomplete where each tank adds its own, such as its area.
        is_whole = asset is not None or not tanks
        if (
            is_whole
            and tank.stated() - {"reference", "product", "tickets"}
            and (problem := tank_problem(tank))
        ):
            yield Conflict(path, problem)


def _role_problem(site: Sections, role: str, value: str, asset: str | None) -> str | None:
    if _is_time_or_asset(site, value):
        return f"{value} names the reading's time or asset; name a field"
    if (constant := site.constant(value)) is None:
        unit = site.field(value, asset).unit
        wanted = {"ullage": "length", "water": "length", "ambient": "temperature"}.get(role)
        if unit and ((wanted and QUANTITY_OF[unit] != wanted) or (unit in GRAVITIES and role != "density")):
            return f"{value} is in {unit}, which is no unit for {role}; check fields.{value}.unit"
        return flow_problem(role, unit, site.tank_of(asset).stated())
    tank, problem = site.tank_of(asset), constant_problem(role, constant)
    if role == "density" and tank.liquid and not problem:
        try:
            ctl(1000 * constant, tank.base_temperature, tank.liquid, tank.reference)
        except ValueError as error:
            return str(error)
    return problem


def _group_conflicts(site: Sections) -> Iterator[Conflict]:
    if site.movements and not site.inventory_fields:
        yield Conflict(("movements",), "tickets are checked against a tank's stock; add `inventory`")
    if site.groups and not site.movements:
        yield Conflict(("groups",), "a group is balanced against its tickets; add `movements`")
    for group, tanks in site.groups.items():
        if group in site.group_of or group in site.assets:
            yield Conflict(("groups", group), f"{group} is also an asset; give the group its own name")
        for index, tank in enumerate(tanks):
            path = ("groups", group, index)
            if tank in tanks[:index] or site.group_of[tank] != group:
                yield Conflict(path, f"{tank} is listed twice; join the groups that share it into one")
            if not site.pool_of(tank):
                yield Conflict(path, f"{tank} has no complete inventory, or has `tickets: false`")
            if site.tank_of(tank).reference != site.tank_of(tanks[0]).reference:
                yield Conflict(path, f"{tank} and {tanks[0]} differ in `reference`; give them the same")


def _retention_conflicts(site: Sections) -> Iterator[Conflict]:
    if site.movements and site.daemon.keep_readings < site.movements.readings_needed:
        days = math.ceil(span(site.movements.readings_needed) / DAY)
        is_stated = "keep_readings" in site.daemon.model_fields_set
        yield Conflict(
            ("daemon", "keep_readings") if is_stated else ("movements", "window"),
            "a late ticket is judged against the readings of movements.window, `due` and a week more;"
            f" set daemon.keep_readings to at least {days}d, or shorten the window",
        )


def _notification_conflicts(site: Sections) -> Iterator[Conflict]:
    cure = f"use one of: {', '.join(site.groups)}" if site.groups else "list its tanks under `assets`"
    for number, channel in enumerate(site.notifications):
        for index, group in enumerate(channel.groups or ()):
            if group not in site.groups:
                path = ("notifications", number, "groups", index)
                yield Conflict(path, f"the site's `groups` has no {group}; {cure}")


def _source_conflicts(site: Sections) -> Iterator[Conflict]:
    names = [source.name for source in site.sources]
    for index, name in enumerate(names):
        if name in names[:index]:
            yield Conflict(("sources", index), f"another source is named {name}; give each its own name")
    for index, source in enumerate(site.sources):
        if source.carries == "movements":
            yield from _ticket_source_conflicts(site, ("sources", index), source)


def _ticket_source_conflicts(site: Sections, path: KeyPath, source: AnySource) -> Iterator[Conflict]:
    if not source.can_carry_tickets:
        cure = "take tickets from a source of type sql, file, http or kafka"
        yield Conflict((*path, "carries"), f"{source.type} gives only present values; {cure}")
    if not site.movements:
        yield Conflict((*path, "carries"), "add a `movements` section, which names a ticket's columns")
    if problem := layout_problem(source.readings):
        yield Conflict((*path, "readings"), problem)
    if getattr(source, "assets", None):
        yield Conflict((*path, "assets"), "tickets come from one address for all tanks; remove assets")
