import numpy as np
import pytest

from monitor.engine import replay
from monitor.engine.settlement.settlement import Settlement
from monitor.engine.snapshot import pack, unpack
from tests.engine.settlement.berth import Berth


def eventful():
    berth = Berth(groups={"RACK": ["A", "B"]})
    berth.post(berth.move("late", 21.02, "A", "Truck", 60), 29, origin="RACK")
    berth.post(berth.move("short", 27.02, "Ship", "B", 200, arrives=185))
    berth.lose("A", 36.02, 20)
    berth.stuck["B"] = (43, 45)
    return berth


@pytest.mark.parametrize("seed", range(3))
def test_neither_batches_nor_snapshots_change_an_incident(monkeypatch, seed):
    whole = eventful().replay()
    assert [(found.kind, bool(found.lost_m3)) for found in whole] == [
        ("transfer_mismatch", False),
        ("transfer_mismatch", True),
        ("sudden_loss", True),
        ("sensor_fault", False),
    ]

    def in_pieces(chunks):
        (readings,) = chunks
        cuts = np.unique(np.random.default_rng(seed).integers(1, len(readings), 60))
        return (readings[rows] for rows in np.split(np.arange(len(readings)), cuts))

    def after_a_restart(settlement, past, clock, advance=Settlement.advance):
        vars(settlement).update(vars(Settlement.restore(settlement.pool, unpack(pack(settlement.state())))))
        return advance(settlement, past, clock)

    monkeypatch.setattr(replay, "_in_batches", in_pieces)
    monkeypatch.setattr(Settlement, "advance", after_a_restart)
    assert eventful().replay() == whole
