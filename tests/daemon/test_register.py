"""Assets are retired, deleted, renamed and merged beside a pipeline that holds their models."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import Text, select

from monitor.alerts.incident import Change
from monitor.clock import DAY
from monitor.config.notifications import WebhookSettings
from monitor.daemon.config_doubts import note_config, with_doubts
from monitor.daemon.jobs.name_upkeep import tend_names
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging import pipeline as pipeline_module
from monitor.daemon.notifications.sender import senders
from monitor.daemon.reconfiguring import start_afresh
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.ticket import Ticket
from monitor.operations.assets import one_asset
from monitor.operations.incidents import one_incident
from monitor.operations.operator import Operator, ReportedEvent
from monitor.operations.records import audit_trail, list_verdicts
from monitor.operations.register import register_of
from monitor.operations.registrar import Order, carry_out
from monitor.store import schema
from monitor.store.amending import versions
from monitor.store.assets import Outdated
from monitor.store.register import columns
from monitor.store.settlement import tickets
from monitor.store.updates import IncidentUpdates
from tests.daemon import depot
from tests.daemon.bench import OUTPUTS, feed, judge_anew, paged, store_at
from tests.daemon.plant import READINGS
from tests.daemon.test_silence import store, watch

__all__ = ["store"]
# It leaks from day 52 on.
OLD, NEW = "T105", "Tank 5"
OWN = READINGS[READINGS.assets == OLD]
DAYS = (OWN.times - OWN.times[0]) / DAY


def days(first, last, name=OLD):
    part = OWN[(first <= DAYS) & (last > DAYS)]
    return replace(part, assets=np.full(len(part), name, object))


def do(store, verb, *names, **more):
    order = Order(verb, pairs=[names]) if verb in ("rename", "merge") else Order(verb, names, **more)
    return carry_out(store, Operator(store, "anna", "cli"), order, "why")


def leaking(store):
    pipeline = feed(store, days(0, 40))
    feed(store, days(40, 64), pipeline)
    (leak,) = store.incidents(only_open=True)
    assert leak.kind == "slow_loss"
    return pipeline, leak


# What receivers know an incident by.
ALREADY_TOLD = {"outbox.body", "pages.first_id"}


def mentions(store, *texts):
    """The columns in which a cell is one of these, or quotes it."""
    with store.reading() as connection:
        return {
            str(column)
            for table in schema.metadata.tables.values()
            for column in table.c
            for cell in connection.scalars(select(column).distinct())
            if any(cell == text or f'"{text}"' in str(cell) for text in texts)
        }


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with store_at(f"sqlite:///{tmp_path_factory.mktemp('clean')}/tankwatch.db") as store:
        feed(store, days(0, 70, NEW))
        return store.series(NEW), store.incidents()


def test_every_column_that_names_an_asset_or_an_incident_is_known():
    lists = [value for name, value in vars(columns).items() if name.isupper()]
    known = {str(column) for listed in lists for column in listed}
    text = (
        column
        for table in schema.metadata.tables.values()
        for column in table.c
        if isinstance(column.type, Text)
    )
    words = ("asset", "tank", "incident", "pool", "subject", "origin", "destination")
    assert {str(column) for column in text if any(word in column.name for word in words)} <= known
    named = {table.name for table in schema.metadata.tables.values() if "name" in table.c}
    assert named <= {"assets", "aliases", "checkpoints", "sources", "partitions", "leases", "memos", "tokens"}


def test_a_renamed_tank_goes_on_as_if_it_had_always_had_that_name(store, undisturbed):
    pipeline, leak = leaking(store)
    anna = Operator(store, "anna", "cli")
    anna.acknowledge([leak.id])
    anna.mark(leak.id, True)
    anna.report([ReportedEvent(OLD, int(OWN.times[400]), int(OWN.times[410]), False)])
    pipeline.save_models()
    do(store, "rename", OLD, NEW)
    assert mentions(store, OLD, leak.id) - ALREADY_TOLD == {"aliases.name"}

    feed(store, days(64, 67), pipeline)
    feed(store, days(67, 70, NEW), pipeline)
    np.testing.assert_array_equal(store.series(NEW).scores.score, undisturbed[0].scores.score)
    assert store.incidents() == undisturbed[1]
    assert not any("rebuilt" in refit.cause for refit in store.refits(NEW))
    moved = one_incident(store, replace(leak, asset=NEW).id)
    assert (moved.state, moved.verdict.real) == ("acknowledged", True)
    assert [(one["id"], one["asset"]) for one in paged(store)] == [(moved.id, NEW)]
    assert [one.asset for one in list_verdicts(store)] == [NEW, NEW]
    assert [one.action for one in audit_trail(store, incident=moved.id)] == ["mark_real", "acknowledge"]
    assert audit_trail(store, asset=NEW)[0].note == "from T105: why"


def test_the_doubt_from_a_change_of_config_follows_a_renamed_incident(store):
    start_afresh(store)
    _, leak = leaking(store)
    changed = store.site.model_copy(
        update={"inventory": store.site.inventory.model_copy(update={"area": "9"})}
    )
    with store.transaction() as connection:
        note_config(connection, changed)
    do(store, "rename", OLD, NEW)
    end = Change("cleared", leak.raised + DAY, replace(leak, asset=NEW, cleared=leak.raised + DAY))
    with store.reading() as connection:
        assert with_doubts(connection, IncidentUpdates(live=[end])).live[0].unresolved


def test_a_channel_that_told_of_an_incident_under_the_old_name_tells_of_its_end(store, monkeypatch):
    sent = []
    monkeypatch.setattr(WebhookSettings, "send", lambda _, notice: sent.extend(notice.data["events"]))
    sender = senders(store.site, store)["notify:webhook"]
    leaking(store)
    sender.deliver(hurry=True)
    do(store, "rename", OLD, NEW)
    do(store, "delete", NEW)
    tend_names(store)
    sender.deliver(hurry=True)
    assert [(one["asset"], one["state"]) for one in sent] == [(OLD, "raised"), (NEW, "cleared")]
    assert sent[1]["unresolved"]


def test_two_names_of_one_tank_are_merged_and_its_open_loss_stays_open(store, undisturbed):
    pipeline, leak = leaking(store)
    feed(store, days(63, 68, NEW), pipeline)
    watch(store, 68 * 24 - 1)
    assert [one["kind"] for one in paged(store)] == ["slow_loss", "silence"]
    do(store, "merge", OLD, NEW)
    tend_names(store)
    judge_anew(pipeline)
    feed(store, days(68, 70), pipeline)
    np.testing.assert_array_equal(store.series(NEW).scores.score, undisturbed[0].scores.score)
    assert store.incidents(only_open=True) == undisturbed[1]
    assert [(asset.name, asset.readings) for asset in store.assets()] == [(NEW, len(OWN))]
    assert [(one["kind"], one["state"]) for one in paged(store)[2:]] == [("silence", "cleared")]
    assert mentions(store, OLD, leak.id) - ALREADY_TOLD == {"aliases.name"}


def test_where_both_names_have_a_reading_the_second_counts_and_both_are_kept(store):
    other = days(0, 1, NEW)
    other.numbers[5, 0] += 1
    feed(store, Readings.join([days(0, 1), other]))
    do(store, "merge", OLD, NEW)
    np.testing.assert_array_equal(store.series(NEW).readings.numbers, other.numbers)
    with store.reading() as connection:
        kept = versions.between(connection, store.shape, NEW, 0, 2**62)
    field = store.site.field_names[0]
    assert [one.cells[field] for one in kept] == [OWN.numbers[5, 0], other.numbers[5, 0]]


def test_a_retired_tank_is_not_watched_and_shows_if_it_still_reports(store):
    pipeline, leak = leaking(store)
    do(store, "retire", OLD)
    tend_names(store)
    watch(store, 100 * 24)
    (closed,) = paged(store)[1:]
    assert (closed["id"], closed["unresolved"]) == (leak.id, True)
    assert "does not prove that it has ended" in closed["message"]
    assert (store.incidents(only_open=True), one_asset(store, OLD).overdue) == ([], False)

    feed(store, days(63, 64), pipeline)
    assert register_of(store, 0).still_reporting == []
    feed(store, days(64, 65), pipeline)
    assert (len(store.series(OLD)), len(store.rejected())) == (len(days(0, 64)), 12)
    assert register_of(store, 0).still_reporting == [OLD]

    do(store, "reinstate", OLD)
    feed(store, days(65, 70), pipeline)
    assert register_of(store, 0).still_reporting == []
    assert [one.kind for one in store.incidents(only_open=True)] == ["slow_loss"]


def test_a_deleted_tank_leaves_only_the_audit_trail(store):
    pipeline, leak = leaking(store)
    Operator(store, "anna", "cli").mark(leak.id, True)
    Operator(store, "anna", "cli").acknowledge([leak.id])
    pipeline.save_models()
    do(store, "delete", pattern="T10?")
    tend_names(store)
    assert mentions(store, OLD, leak.id) == {"audit.asset", "audit.incident", "outbox.body"}


@pytest.mark.parametrize("change", [("delete", OLD), ("rename", OLD, NEW), ("retire", OLD)])
def test_a_batch_that_is_under_way_does_not_undo_a_change(store, monkeypatch, change):
    pipeline, commit, refused = feed(store, days(0, 1)), pipeline_module.commit, []

    def overtaken(_, work):
        monkeypatch.undo()
        do(store, *change)
        with pytest.raises(Outdated) as refusal:
            commit(store, work)
        refused.append(refusal.value)
        raise refusal.value

    monkeypatch.setattr(pipeline_module, "commit", overtaken)
    feed(store, days(1, 2), pipeline)
    expected = {"delete": (OLD, 12), "rename": (NEW, 24), "retire": (OLD, 12)}[change[0]]
    assert [(asset.name, len(store.series(asset.name))) for asset in store.assets()] == [expected]
    assert refused


def test_a_correction_that_is_under_way_follows_a_renamed_tank(store, monkeypatch):
    pipeline, commit = feed(store, days(0, 1)), pipeline_module.commit

    def overtaken(_, work):
        monkeypatch.undo()
        do(store, "rename", OLD, NEW)
        commit(store, work)

    monkeypatch.setattr(pipeline_module, "commit", overtaken)
    corrected = days(0, 1)
    corrected.numbers[5, 0] += 1
    judge_anew(feed(store, corrected, pipeline))
    np.testing.assert_array_equal(store.series(NEW).readings.numbers, corrected.numbers)
    assert mentions(store, OLD) - ALREADY_TOLD == {"aliases.name"}


def test_a_ticket_that_comes_under_a_former_name_follows_and_is_no_correction(store):
    feed(store, days(0, 1))
    first, second = (Ticket(number, 0, DAY, OLD, "Airfield", 25.0) for number in "AB")
    with store.transaction() as connection:
        tickets.add(connection, [first], source="office")
    do(store, "rename", OLD, NEW)
    with store.transaction() as connection:
        assert tickets.add(connection, [first, second], source="office") == 1
        assert [one.id for one in tickets.touching(connection, [NEW], 0, DAY)] == ["A", "B"]


def go_on(plant, day):
    """All that a daemon does here, but for sending its messages."""
    plant.go_on_until(day)
    with plant.worker() as worker:
        tend_names(worker.pipeline.store)
        for source in worker.feeds:
            source.poll()
        judge_anew(worker.pipeline)
        settle(worker.pipeline)
        assert worker.failing() == []


@pytest.mark.long
def test_a_settlement_follows_its_tank_and_keeps_what_was_told(tmp_path, store_url):
    plant = depot.Plant(tmp_path, store=store_url, **OUTPUTS)
    go_on(plant, depot.WARM)
    go_on(plant, depot.DAYS)
    before, new = plant.incidents(), {"T202": "Tank 2", "T203": "Tank 3", "T204": "Tank 4"}
    assert any(one.cleared is None and one.asset in new for one in before)
    for table in list(tmp_path.rglob("T20*.csv")):
        table.with_stem(new.get(table.stem, "spare")).write_text(table.read_text())
    text = plant.config.read_text()
    for pair in new.items():
        text = text.replace(*pair)
    plant.config.write_text(text)

    def facts(incidents):
        return sorted((new.get(one.asset, one.asset), one.kind, one.raised, one.cleared) for one in incidents)

    with plant.store() as store:
        told = len(paged(store))
        carry_out(store, Operator(store, "anna", "cli"), Order("rename", pairs=list(new.items())))
        go_on(plant, depot.DAYS)
        assert (facts(plant.incidents()), paged(store)[told:]) == (facts(before), [])
        assert mentions(store, *new) - {"memos.value", "partitions.position"} == {"aliases.name"}

        do(store, "retire", pattern="*")
        go_on(plant, depot.DAYS)
        assert [one for one in plant.incidents() if one.cleared is None] == []
