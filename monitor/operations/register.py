"""The names that are not among the watched assets: on probation, awaited, retired, or former."""

from monitor.clock import DAY
from monitor.operations.views.register import NameView, RegisterView
from monitor.store.assets import established
from monitor.store.database import now
from monitor.store.register import names
from monitor.store.store import Store

# Why a reading is set aside. The rejected rows that give it show which retired assets still report.
RETIRED = "this asset is retired; to have it watched again, reinstate it with `tankwatch asset reinstate`"
_LATELY = 7 * DAY


def register_of(store: Store, limit: int, offset: int = 0) -> RegisterView:
    """`limit` and `offset` choose among the names on probation."""
    with store.reading() as connection:
        count, on_probation = names.on_probation(connection, store.listed, limit, offset)
        records, former = established(connection, store.listed), names.former(connection)
        retired = [record for record in records if record.retired is not None]
        reporting = names.still_reporting(connection, RETIRED, now() - _LATELY)
    return RegisterView(
        on_probation=count,
        probationers=[NameView.model_validate(record) for record in on_probation],
        never_reported=sorted(store.listed.difference(former, (record.name for record in records))),
        retired=[NameView.model_validate(record) for record in retired],
        still_reporting=sorted(reporting),
        former_names=former,
    )
