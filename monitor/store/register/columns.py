"""Every column that names an asset or an incident. A test fails when the schema has one more."""

from monitor.store import schema
from monitor.store.ahead.schema import rewrites, worked_out
from monitor.store.amending.schema import amendments, model_checkpoints, versions
from monitor.store.feedback.schema import assessments, searched, verdict_bags
from monitor.store.maintenance.schema import suppressions, windows
from monitor.store.operators.schema import audit, handling, verdicts
from monitor.store.paging.schema import pages
from monitor.store.settlement.schema import checkpoints, entries, settlements, tickets, unsettled

# An asset's own rows. They take its new name, and are deleted with it.
OF_ASSET = (
    schema.readings.c.asset,
    schema.blocks.c.asset,
    schema.models.c.asset,
    schema.lessons.c.asset,
    schema.refits.c.asset,
    schema.acceptances.c.asset,
    schema.bad_cells.c.asset,
    schema.aliases.c.asset,
    versions.c.asset,
    amendments.c.asset,
    model_checkpoints.c.asset,
    searched.c.asset,
    windows.c.asset,
    worked_out.c.asset,
    rewrites.c.asset,
)
# Likewise, where the asset is settled by itself.
OF_POOL = (settlements.c.pool, checkpoints.c.name, entries.c.pool, unsettled.c.pool)
# An incident's own rows.
OF_INCIDENT = (
    handling.c.incident,
    pages.c.incident,
    suppressions.c.incident,
    assessments.c.incident,
    schema.acceptances.c.incident,
    verdict_bags.c.subject,
)
# Records of what happened. They take the new name, and outlast the asset.
NAMING_ASSET = (audit.c.asset, tickets.c.origin, tickets.c.destination)
NAMING_INCIDENT = (audit.c.incident,)
# Their keys derive from the name, so `moving` and `standing` see to each by itself.
DERIVED = (schema.incidents.c.asset, verdicts.c.asset, verdicts.c.incident, verdicts.c.subject)
