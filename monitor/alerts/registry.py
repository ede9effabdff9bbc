"""Every rule, and the kinds of alert they raise. A new rule on one asset is its file and one entry here."""

from typing import TYPE_CHECKING, Literal

from monitor.alerts.rule import AssetRule
from monitor.alerts.rules.outlier import OutlierRule
from monitor.alerts.rules.sensor_fault import SensorFaultRule
from monitor.alerts.rules.setting_change import SettingRule
from monitor.alerts.rules.silence import SilenceRule
from monitor.alerts.rules.stock import StockRule
from monitor.alerts.rules.unusual_state import StateRule, ValveRule

# Where two signal one incident at one reading, the earlier describes it.
ASSET_RULES: tuple[type[AssetRule], ...] = (
    SensorFaultRule,
    StockRule,
    SettingRule,
    StateRule,
    ValveRule,
    OutlierRule,
)

_RAISED = [kind for kinds in (*(rule.kinds for rule in ASSET_RULES), SilenceRule.kinds) for kind in kinds]
# As people see them listed: losses first.
KINDS = {kind.name: kind for kind in sorted(_RAISED, key=lambda kind: not kind.loss)}
LOSSES = frozenset(name for name, kind in KINDS.items() if kind.loss)
ADOPTABLE = frozenset(name for name, kind in KINDS.items() if kind.adoptable)
LASTING = frozenset(name for name, kind in KINDS.items() if kind.lasting)

# For the API, which lists the choices and refuses any other.
if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]
