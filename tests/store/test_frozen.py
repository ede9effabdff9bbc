"""A store as the first release wrote it must open in every later one, and mean the same."""

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import yaml
from sqlalchemy import func, select

from monitor.alerts.incident import Evidence
from monitor.clock import HOUR, iso
from monitor.config.loader import load_site
from monitor.feedback.training_set import training_set_of
from monitor.inventory.ledger import Unjudged
from monitor.operations.incidents import one_incident
from monitor.operations.tokens import list_tokens
from monitor.store import models, schema
from monitor.store.books import revisions
from monitor.store.feedback import assessments, bags
from monitor.store.format import FORMAT, stored_format
from monitor.store.operators import audit, handling
from monitor.store.settlement import ledgers, tickets
from monitor.store.store import open_store
from tests.daemon.bench import run_once
from tests.daemon.plant import ROWS, insert, queued, sql_source

FROZEN = Path(__file__).with_name("frozen")
FAULT, CHANGE, LOSS, SILENCE = "da36acadc42a05d3", "dd2c751e6c45235f", "b65f958c1eaa80e4", "943d8b4fbe69f3a7"
LATEST = int(datetime.fromisoformat("2026-03-30T22:00:00Z").timestamp()) * 10**6


@pytest.fixture(params=[3, 11, FORMAT], ids="format {}".format)
def config(request, tmp_path, receiver):
    with closing(sqlite3.connect(tmp_path / "tankwatch.db")) as database:
        for number in range(3, request.param + 1):
            database.executescript((FROZEN / f"format_{number}.sql").read_text("utf-8"))
    outside = {"sources": [sql_source(name="plant")], "notifications": receiver.settings}
    (tmp_path / "site.yaml").write_text((FROZEN / "format_3.yaml").read_text() + yaml.safe_dump(outside))
    return tmp_path / "site.yaml"


@pytest.fixture
def store(config):
    with open_store(load_site(config), create=False) as opened:
        yield opened


@pytest.mark.parametrize("config", [FORMAT], indirect=True)
def test_todays_format_has_a_frozen_store(store):
    assert stored_format(store.database) == FORMAT
    with store.reading() as connection:
        for table in schema.metadata.sorted_tables:
            assert connection.scalar(select(func.count()).select_from(table)), table.name


@pytest.mark.parametrize("config", [4], indirect=True)
def test_lapses_and_lessons(store):
    assert [asset.last_day.ongoing for asset in store.assets()] == [None, Unjudged.NO_GAUGE]
    with store.reading() as connection:
        learned = models.lesson_of(connection, "T101").learned
    assert (learned.table[0].high_m3, learned.meters["received"].value) == (113.1, -0.001)


@pytest.mark.parametrize("config", [6], indirect=True)
def test_tickets_settled_books_and_closed_months(store):
    with store.reading() as connection:
        (version,) = tickets.versions_of(connection, "M1")
        _, ledger = ledgers.between(connection, "A", 0, LATEST)
        (revision,) = revisions.listed(connection)
        statement = revisions.statement(connection, revision)
    assert (version.ticket.origin, version.ticket.volume_m3, version.source) == ("A", 210.4, "tickets")
    assert ledger["shipped_m3"] == pytest.approx([385.45])
    assert (revision.month, revision.number, revision.who) == ("2025-03", 1, "accounts")
    assert [line["asset"] for line in statement["lines"]] == ["A", "B", "C"]


@pytest.mark.parametrize("config", [10], indirect=True)
def test_maintenance_and_tokens(store):
    window = one_incident(store, FAULT).maintenance
    assert (window.state, window.reason, window.who) == ("ended", "Gauge recalibrated", "day shift")
    assert [(token.name, token.role) for token in list_tokens(store)] == [("historian", "viewer")]


def test_readings_and_scores(store):
    assert [(asset.name, asset.source, asset.readings, asset.last_time) for asset in store.assets()] == [
        ("T101", "plant", 359, LATEST),
        ("T102", "plant", 360, LATEST),
    ]
    assert store.series("T101").late.tolist() == [False] * 9 + [True, False, False]
    oldest = store.series("T101", limit=2)
    assert oldest.readings.numbers[:, store.site.field_names.index("level_m")].tolist() == [8.277, 8.171]
    assert oldest.scores.explanations.tolist() == [
        None,
        "balance: the book error moved by -101.3 standard deviations",
    ]
    latest, fields = store.latest(), store.site.field_names
    live = [fields.index(name) for name in ("level_m", "temperature_c", "volume_m3")]
    np.testing.assert_array_equal(
        latest.readings.numbers[:, live], [[8.174, 13.64, 924.458], [3.998, np.nan, 706.505]]
    )
    assert latest.readings.words[0, fields.index("product")] == "méthanol"
    scores = latest.scores
    assert scores.score == pytest.approx([0.515816, 1.479323])
    assert scores.outlier.tolist() == [False, True]
    assert scores.ledger["book_error_m3"][0] == pytest.approx(-12.605179)
    assert scores.factors[1, store.site.instance_names.index("settings")] == pytest.approx(0.70154, abs=1e-5)
    assert scores.explanations[1].startswith("settings: density is 0.9102")


def test_incidents_and_what_operators_made_of_them(store):
    fault, change, loss, silence = store.incidents()
    assert (fault.id, change.id, loss.id, silence.id) == (FAULT, CHANGE, LOSS, SILENCE)
    assert (loss.kind, loss.priority, loss.lost_m3, loss.lost_t) == ("sudden_loss", "high", 12.127, 9.602)
    assert (iso(loss.onset), iso(loss.cleared)) == ("2026-03-30T00:00:00Z", "2026-03-30T16:00:00Z")
    assert fault.evidence == (Evidence("live", "level_m", 32.767, 4.633),)
    with store.reading() as connection:
        handled = handling.handling_of(connection, [LOSS, SILENCE])
        assert handled[LOSS].acknowledged_by == "night shift"
        assert handled[SILENCE].shelved_until > silence.raised
        trail = audit.trail(connection, audit.Filter(incident=LOSS), 10)
        assert [(entry.action, entry.note) for entry in trail] == [
            ("mark_real", "Confirmed by dip"),
            ("acknowledge", "Drain valve found open"),
        ]
        assert [(a.incident, a.after) for a in models.accepted_between(connection, "T102", 0, LATEST)] == [
            (CHANGE, LATEST)
        ]
        assessed = assessments.of(connection, [LOSS])[LOSS]
        assert (assessed.likelihood, assessed.similar[0].incident) == (0.75, FAULT)
        assert assessments.learner_status(connection) == ["Too few verdicts to learn from."]
        assert bags.searched_until(connection) == {"T101": loss.raised}
    # The fault's readings are gone, so its labelled window can only come from the stored bag.
    labelled = training_set_of(store, keep=False).labelled
    assert [(item.incident, item.verdict.real) for item in labelled] == [(LOSS, True), (FAULT, False)]


def test_the_records_of_sources_and_outputs(store):
    assert [(source.name, source.error) for source in store.sources() if source.last_poll] == [
        ("plant", None)
    ]
    assert [row.text.split(",")[0] for row in store.rejected()] == ["yesterday"]
    assert [(cells.field, cells.cells) for cells in store.bad_cells()] == [("temperature_c", 1)]
    assert [(refit.instance, refit.cause) for refit in store.refits("T102")] == [("live", "drift")]
    assert queued(store, "influxdb")[1].startswith("tankwatch_score,asset=T101 ")


def test_the_daemon_goes_on_from_it_and_delivers_what_was_waiting(config, store, receiver):
    insert(config.parent, [row | {"time": iso(LATEST + 2 * HOUR)} for row in ROWS[:2]])
    assert run_once(config) == {}
    assert [asset.last_time for asset in store.assets()] == [LATEST + 2 * HOUR] * 2
    assert receiver.told() == [(key, state) for key in (LOSS, CHANGE) for state in ("cleared", "raised")]
    assert {FAULT, CHANGE, LOSS, SILENCE} <= {incident.id for incident in store.incidents()}
