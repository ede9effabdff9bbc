import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from monitor.alerts.incident import Incident
from monitor.alerts.registry import ASSET_RULES
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.subject import Subject
from monitor.engine.snapshot import Incompatible
from tests.engine.running import IdleTank, at, readings_of


@dataclass
class LowLevelRule(AssetRule):
    name = "low level"
    kinds = (AlertKind("low_level", "Low level", "Product"),)

    subject: Subject
    is_low: bool = False

    def check(self, analysis):
        (level,) = self.subject.layout.columns_of("level")
        for time, is_low in zip(analysis.times.tolist(), analysis.trusted[:, level] < 9.5, strict=True):
            if is_low != self.is_low:
                self.is_low = bool(is_low)
                incident = Incident(self.subject.asset, "low_level", "low", time, time, "The level is low.")
                yield Signal("begin" if is_low else "end", self.name, time, incident)


def register(monkeypatch):
    monkeypatch.setattr("monitor.engine.detector.ASSET_RULES", (*ASSET_RULES, LowLevelRule))


def test_a_registered_rule_is_checked_and_goes_on_from_a_snapshot(monkeypatch):
    register(monkeypatch)
    tank = IdleTank()
    tank.transfer(250, 1, -200)
    tank.transfer(350, 1, 200)
    (raised,) = tank.run({name: column[:300] for name, column in tank.columns().items()})
    assert (raised.kind, raised.raised, raised.cleared) == ("low_level", at(250), None)
    tank.fleet.restore("A", tank.fleet.snapshot("A"))
    (change,) = tank.fleet.process(readings_of(tank.site, tank.columns())[np.arange(300, 480)]).changes
    assert (change.state, change.time, change.incident.id) == ("cleared", at(350), raised.id)


def test_a_model_from_before_a_rule_was_registered_is_rebuilt(monkeypatch):
    tank = IdleTank(count=168)
    tank.run()
    snapshot = tank.fleet.snapshot("A")
    register(monkeypatch)
    with pytest.raises(Incompatible, match="other rules"):
        tank.fleet.restore("A", snapshot)


def test_rules_have_names_of_their_own_and_can_adopt_what_may_be_accepted():
    assert len({rule.name for rule in ASSET_RULES}) == len(ASSET_RULES)
    for rule in ASSET_RULES:
        assert hasattr(rule, "adopt") == any(kind.adoptable for kind in rule.kinds)


def test_listing_the_kinds_does_not_load_the_compiler():
    script = "import sys, monitor.alerts.registry; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
