"""Whatever has been packed, the store answers as a plain dictionary of the readings would."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from unittest.mock import Mock

import numpy as np
import pytest
from sqlalchemy import func, select, update

from monitor.clock import HOUR, MINUTE
from monitor.daemon.jobs.packing import pack_readings
from monitor.daemon.judging.pipeline import Pipeline
from monitor.engine.outcome import Scores
from monitor.ingest.readings import Readings
from monitor.inventory.ledger import as_matrix
from monitor.store import blocks, packing, readings, schema, silences, survey
from monitor.store.assets import AssetRecord, Outdated
from monitor.store.backup import back_up
from monitor.store.database import StoreBroken, put_rows
from monitor.store.format import FORMAT
from monitor.store.judged import judged_between
from monitor.store.operators import hindsight
from monitor.store.readings import Series
from monitor.store.register import moving, standing
from tests.daemon.bench import feed, store_at
from tests.daemon.plant import READINGS

STEP, ODD = 10 * MINUTE, [np.nan, np.inf, -np.inf, -0.0, 5e-324, 1.7e308]
TEXTS = np.array([None, None, None, "ON", 'two\nlines, "é"'], object)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "FULL", 8)
    monkeypatch.setattr(packing, "_DUE", 3)
    monkeypatch.setattr(packing, "_AT_ONCE", 30)
    monkeypatch.setattr(readings, "RECENT_READINGS", 16)


def listed(series):
    """Each reading, with the very bits of its numbers."""
    scores, words = series.scores, series.readings.words
    parts = series.readings.numbers, as_matrix(scores.ledger), scores.factors, scores.shares, scores.score
    words = np.full(series.readings.numbers.shape, None) if words is None else words
    plain = series.readings.times, series.late, np.isnan(scores.score), scores.outlier, scores.explanations
    bits = [row.tobytes() for row in np.column_stack(parts)]
    return list(zip(*(column.tolist() for column in (*plain, words)), bits, strict=True))


class Twins:
    """A store, and by asset and time what it should hold."""

    def __init__(self, store, seed):
        self.store, self.rng, self.held = store, np.random.default_rng(seed), defaultdict(dict)
        self.names = (f"T{number}" for number in count())

    def write(self, how, asset, times, late=False):
        rng, shape, size = self.rng, self.store.shape, len(times)
        scores = Scores.blank(size, len(shape.instances))
        numbers = rng.choice([*ODD, *rng.normal(size=9)], (size, len(shape.fields)))
        words = rng.choice(TEXTS, numbers.shape)
        if not late:
            scores.score[:] = rng.choice([np.nan, *rng.random(2)], size)
            scores.outlier[:], scores.explanations[:] = rng.random(size) < 0.3, rng.choice(TEXTS, size)
            as_matrix(scores.ledger)[:] = rng.choice([*ODD, rng.normal()], as_matrix(scores.ledger).shape)
            scores.factors[:], scores.shares[:] = rng.random((2, *scores.factors.shape), np.float32)
        new = Readings(np.array(times, np.int64), np.full(size, asset, object), numbers, words)
        series = Series(new, scores, np.full(size, late))
        self.held[asset] |= {one[0]: one for one in listed(series)}
        if rng.random() < 0.2:
            shape = replace(shape, fields=shape.fields[::-1])
            series = replace(series, readings=replace(new, numbers=numbers[:, ::-1], words=words[:, ::-1]))
        record = AssetRecord(asset, "plant", "", 1, 100, 10, max(self.held[asset]))
        with self.store.transaction() as connection:
            put_rows(connection, schema.assets, [vars(record)])
            how(connection, shape, series)

    def span(self, asset):
        return sorted(self.rng.integers(-STEP, max(self.held[asset]) + 2 * STEP, 2) // MINUTE * MINUTE)

    def go_on(self, asset):
        steps = self.rng.choice([MINUTE, STEP, STEP], self.rng.integers(20, 60))
        self.write(readings.add, asset, max(self.held[asset], default=0) + steps.cumsum())

    def come_late(self, asset):
        start, end = min(self.held[asset]) - HOUR, max(self.held[asset])
        times = set((self.rng.integers(start, end, 6) // MINUTE * MINUTE).tolist()) - set(self.held[asset])
        self.write(readings.add, asset, sorted(times), late=True)

    def judge_anew(self, asset):
        start, end = self.span(asset)
        if times := [t for t in sorted(self.held[asset]) if start <= t < end and self.rng.random() < 0.9]:
            self.write(readings.rewrite, asset, times[:25])

    def prune(self, asset):
        end = int(min(self.span(asset)[0], sorted(self.held[asset])[len(self.held[asset]) // 4]))
        gone = [self.held[asset].pop(time) for time in list(self.held[asset]) if time < end]
        with self.store.transaction() as connection:
            assert readings.remove_before(connection, asset, end) == len(gone)

    def pack(self, asset):
        while packing.pack_some(self.store.database, asset) and self.rng.random() < 0.9:
            pass

    def move(self, asset):
        """To a new name, or into another asset."""
        record, into = (
            self.store.asset(asset),
            self.rng.choice(sorted({*self.held, next(self.names)} - {asset})),
        )
        with self.store.transaction() as connection:
            if into in self.held:
                moving.merge(connection, self.store, record, self.store.asset(into))
            else:
                moving.rename(connection, self.store, record, str(into))
        self.held[str(into)] = self.held.pop(asset) | self.held[str(into)]

    def delete(self, asset):
        del self.held[asset]
        with self.store.transaction() as connection:
            standing.remove(connection, [asset])

    def compare(self, connection, asset):
        shape, every = self.store.shape, [one for _, one in sorted(self.held[asset].items())]
        (start, end), most = map(int, self.span(asset)), int(self.rng.choice([1, 2, 9, 40]))
        times, on_time = [one[0] for one in every], [one for one in every if not one[1]]
        inside = [one for one in every if start <= one[0] < end]
        assert listed(readings.between(connection, shape, asset, None, None)) == every
        assert listed(readings.between(connection, shape, asset, start, end, limit=most)) == inside[:most]
        earlier = [one for one in on_time if one[0] < end][-most:]
        assert listed(readings.before(connection, shape, asset, end, most)) == earlier
        scored = [one[0] for one in inside if not one[2]]
        assert readings.scored_times(connection, asset, start, end, limit=most) == scored[:most]
        assert readings.scored_times(connection, asset, start, end, limit=most, newest=True) == scored[-most:]
        asked = [start, end, *times[::7]]
        assert set(readings.cells_at(connection, shape, asset, asked)) == set(asked) & set(times)
        judged, whole = (
            judged_between(connection, shape, asset, start, end),
            self.store.series(asset, start, end),
        )
        assert judged.times.tolist() == [one[0] for one in inside]
        np.testing.assert_array_equal(np.transpose([*judged.ledger.values()]), as_matrix(whole.scores.ledger))
        assert readings.count(connection, [asset]) == len(every)
        behind = [one for one in every if one[0] <= times[-1] - 2 * HOUR][-1:]
        assert listed(readings.behind_latest(connection, shape, 2 * HOUR, [asset])) == behind
        assert silences.recent_times(connection, [asset])[asset].tolist() == [one[0] for one in on_time[-16:]]

    def compare_all(self):
        names = sorted(self.held)
        with self.store.reading() as connection:
            for asset in names:
                self.compare(connection, asset)
            firsts = [min(self.held[asset]) for asset in names]
            assert [one.first_time for one in survey.of_assets(connection, FORMAT)] == firsts
            assert hindsight.first_time(connection) == min(firsts, default=None)
        assert listed(self.store.latest()) == [self.held[asset][max(self.held[asset])] for asset in names]


def packed_readings(store):
    with store.reading() as connection:
        return connection.scalar(select(func.sum(schema.blocks.c.readings))) or 0


def test_any_sequence_of_changes_leaves_every_reading_as_it_was_written(store_url):
    with store_at(store_url) as store:
        twins, most_packed = Twins(store, 0 if store.database.file else 1), 0
        changes = [twins.go_on, twins.come_late, twins.judge_anew] * 3 + [twins.prune, twins.move] * 2
        for _ in range(25):
            while len(twins.held) < 2:
                twins.go_on(next(twins.names))
            for change in (twins.rng.choice([*changes, twins.delete]), twins.pack):
                change(str(twins.rng.choice(sorted(twins.held))))
            twins.compare_all()
            most_packed = max(most_packed, packed_readings(store))
        assert most_packed > 50


def test_readers_see_each_reading_once_while_two_workers_pack_and_one_judges_anew(store_url):
    with store_at(store_url) as store, ThreadPoolExecutor() as pool:
        twins, done = Twins(store, 0), threading.Event()
        times = list(range(0, 300 * STEP, STEP))
        twins.write(readings.add, "A", times)

        def keep(doing):
            while not done.wait(0.002):
                doing()

        def read():
            assert store.series("A").readings.times.tolist() == times

        others = [read, *[lambda: packing.pack_some(store.database, "A")] * 2]
        running = [pool.submit(keep, doing) for doing in others]
        try:
            for _ in range(15):
                twins.judge_anew("A")
        finally:
            done.set()
        assert [one.result() for one in running] == [None] * 3
        twins.compare_all()


def test_a_late_reading_that_another_worker_has_stored_is_refused_though_it_is_packed(store_url):
    with store_at(store_url) as store:
        twins = Twins(store, 0)
        twins.write(readings.add, "A", range(0, 50 * STEP, STEP))
        twins.write(readings.add, "A", [MINUTE], late=True)
        while packing.pack_some(store.database, "A"):
            pass
        with pytest.raises(Outdated):
            twins.write(readings.add, "A", [MINUTE], late=True)


def test_a_late_reading_is_refused_if_its_asset_has_just_been_renamed(store_url):
    with store_at(store_url) as store:
        Twins(store, 0).write(readings.add, "A", [0, STEP])
        late = Series.of_late(store.series("A").readings[:1], len(store.shape.instances))
        with store.transaction() as connection:
            moving.rename(connection, store, store.asset("A"), "B")
        with pytest.raises(Outdated), store.transaction() as connection:
            readings.add(connection, store.shape, late)


def test_an_asset_whose_backlog_never_ends_leaves_the_others_their_turn(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/tankwatch.db") as store:
        twins, pipeline, rests = Twins(store, 0), Pipeline(store), count()
        for asset in "AB":
            twins.write(readings.add, asset, range(0, 40 * STEP, STEP))

        def rest(_seconds):
            twins.go_on("A")
            return next(rests) > 20

        pipeline.stopping.wait = rest
        pack_readings(pipeline)
        with store.reading() as connection:
            assert set(connection.scalars(select(schema.blocks.c.asset))) == {"A", "B"}


def test_the_file_gives_back_what_a_backlog_took(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "FULL", 1000)
    monkeypatch.setattr(packing, "_AT_ONCE", 2000)
    file = tmp_path / "tankwatch.db"
    with store_at(f"sqlite:///{file}") as store:
        Twins(store, 0).write(readings.add, "A", range(0, 10_000 * STEP, STEP))
    unpacked = file.stat().st_size
    with store_at(f"sqlite:///{file}") as store:
        pack_readings(Pipeline(store))
    assert file.stat().st_size < unpacked / 2


def test_a_failure_between_the_rows_and_the_block_loses_nothing(store_url, monkeypatch):
    with store_at(store_url) as store:
        twins = Twins(store, 0)
        twins.write(readings.add, "A", range(0, 60 * STEP, STEP))
        twins.write(readings.add, "A", [MINUTE], late=True)
        packing.pack_some(store.database, "A")
        monkeypatch.setattr(blocks, "put", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            packing.pack_some(store.database, "A")
        twins.compare_all()


def test_a_daemon_that_packs_judges_as_one_that_does_not_and_so_does_its_backup(
    store_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(blocks, "FULL", 100)
    monkeypatch.setattr(packing, "_AT_ONCE", 400)
    own = READINGS[READINGS.assets == "T101"]
    first = own[np.delete(np.arange(600), 550)]
    with store_at(store_url) as packed, store_at(f"sqlite:///{tmp_path}/plain.db") as plain:
        for store in (packed, plain):
            feed(store, first)
        pack_readings(Pipeline(packed))
        assert packed_readings(packed) == len(first) - 16
        back_up(packed.database, tmp_path / "copy.db")
        with store_at(f"sqlite:///{tmp_path}/copy.db") as copy:
            for store in (plain, packed, copy):
                # Duplicates, the late one, and new ones, for a model that must be replayed first.
                feed(store, own[500:])
                assert listed(store.series("T101")) == listed(plain.series("T101"))
                assert store.incidents() == plain.incidents() != []
        assert (len(plain.series("T101")), plain.series("T101").late.any()) == (len(own), False)


def test_a_damaged_block_is_named_and_never_read_as_other_numbers(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/tankwatch.db") as store:
        Twins(store, 0).write(readings.add, "A", range(0, 25 * STEP, STEP))
        packing.pack_some(store.database, "A")
        with store.transaction() as connection:
            frame = bytearray(connection.scalars(select(schema.blocks.c.packed)).one())
            frame[len(frame) // 2] ^= 1
            connection.execute(update(schema.blocks).values(packed=bytes(frame)))
        with pytest.raises(StoreBroken, match="readings of A are damaged"):
            store.series("A")
