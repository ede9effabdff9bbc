"""What the config says about one asset, in terms of the columns of its readings."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.arrays import Bools, Floats
from monitor.config.detection import ModelSettings
from monitor.config.inventory_rules import LINES, possible_range
from monitor.config.sections import BALANCE
from monitor.config.site import Site


@dataclass(frozen=True)
class Layout:
    fields: tuple[str, ...]
    instances: tuple[Instance, ...]
    # For each field: "number", "category", or None to let the readings decide.
    types: tuple[str | None, ...]
    # Lowest and highest possible value of each field.
    ranges: Floats
    role_columns: dict[str, int]
    role_constants: dict[str, float]
    model: ModelSettings
    # The stored readings under these names are a part of what is learned from.
    renamed: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, site: Site, asset: str | None) -> Self:
        column = {name: index for index, name in enumerate(site.field_names)}
        settings = {name: site.field(name, asset) for name in site.field_names}
        roles = {role: (value, site.constant(value)) for role, value in site.inventory_of(asset).items()}
        role_of = {name: role for role, (name, constant) in roles.items() if constant is None}
        return cls(
            fields=site.field_names,
            instances=tuple(
                Instance(
                    name, instance.kind, tuple(column[field] for field in instance.fields), instance.weight
                )
                for name, instance in site.instances.items()
            ),
            types=tuple(
                "number" if field.range or name in site.inventory_fields else field.type
                for name, field in settings.items()
            ),
            ranges=np.array(
                [field.range or possible_range(role_of.get(name)) for name, field in settings.items()], float
            ),
            role_columns={role: column[name] for role, (name, constant) in roles.items() if constant is None},
            role_constants={role: constant for role, (_, constant) in roles.items() if constant is not None},
            model=site.model_of(asset),
            renamed=tuple(sorted(site.renamed.items())),
        )

    @cached_property
    def scored_instances(self) -> tuple[Instance, ...]:
        """With the stock balance, whose column follows the fields."""
        balance = Instance(BALANCE, "residual", (len(self.fields),), None)
        valves = tuple(self.columns_of("inlet", "outlet"))
        own = tuple(replace(instance, valves=valves) for instance in self.instances)
        return (*own, balance) if self.role_columns else own

    def out_of_range(self, values: Floats) -> Bools:
        return (values < self.ranges[:, 0]) | (values > self.ranges[:, 1])

    def columns_of(self, *roles: str) -> list[int]:
        return [self.role_columns[role] for role in roles if role in self.role_columns]

    def meter_of(self, line: int) -> int:
        """The column of a metered line's total or rate."""
        total, rate, _ = LINES[line]
        return self.columns_of(total, rate)[0]

    def instance_of(self, column: int) -> str:
        return next((instance.name for instance in self.instances if column in instance.columns), "")

    @cached_property
    def fingerprint(self) -> str:
        """Differs when what was learned under one layout is of no use under the other."""
        shape = [(instance.name, instance.kind, instance.columns) for instance in self.instances]
        warmup = self.model.warmup if isinstance(self.model.warmup, int) else str(self.model.warmup)
        parts = [
            self.fields,
            shape,
            self.types,
            self.role_columns,
            self.role_constants,
            warmup,
            *self.renamed,
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
