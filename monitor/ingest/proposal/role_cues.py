"""What marks the field for each of the inventory's roles: the words in its name, its unit and its size."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.config.units import QUANTITY_OF
from monitor.ingest.proposal.cues import likely_unit, mentions

# The two-letter words are ISA 5.1 instrument codes.
LEVEL = (
    "*level* lvl lev li lt height innage dip depth sounding *füllstand* füllhöhe pegel niveau nivel *液位*"
)
# An American gauger's word for the level, but anyone's for an instrument.
GAUGE = "gauge gage"
ULLAGE = "ullage* outage distance leerraum creux *空高*"
_VOLUME = "*volum* vol tov gov gsv nsv inhalt contents inventory stock *体积*"
_MASS = "mass masse masa weight gewicht wia wiv wi wt wy *质量*"
TEMPERATURE = "temp temps tmp *temperatur* température ti tt *温度*"
DENSITY = "dens densit* densidad *dichte rho dy gravity api sg *密度*"
_WATER = "water* wasser* fwl fw bsw interface eau agua *水*"
_AIR = "amb ambient* air airtemp outside outdoor außen* aussen* umgebung* luft* *环境*"
_COEFFICIENT = "coef* *koeff* slope *系数*"
INWARD = "in inlet* recei* inflow fill filling zulauf* einlass* entrée entrada *进*"
OUTWARD = "out outlet* ship shipped shipment* shipping outflow dispatch* ablauf* auslass* sortie salida *出*"
# Either way: a filling station is delivered to, and a depot delivers.
_EITHER = "deliver*"
CLOSED = "closed close shut zu geschlossen fermé* cerrad* chius* zsc *关闭*"
# These say what the valve does, whatever its column is called.
POSITIONS = ("open", "opened", "closed", "close", "shut", "开", "关")
STANDARD = "tc net std standard* corrected compensated gsv nsv 15 20 60"
_ABOUT = "limit alarm* max* min minimum hi lo high low delta diff* change status quality fault error"
_OTHER_THING = (
    f"{_ABOUT} *flow* rate setpoint sp batt* signal rssi noise panel cpu board capacity press* humid*"
)
STOCK = f"{LEVEL} {ULLAGE} {_VOLUME} {_MASS}"
QUANTITIES = f"{STOCK} {TEMPERATURE} {DENSITY}"
_LIVE = ("measurement", "setting")


@dataclass(frozen=True)
class Cues:
    words: str
    unless: str = ""
    # Of several that fit, one with these words is taken.
    rather: str = ""
    quantity: str = ""
    # The typical value lies between these, in the inventory's own unit.
    low: float = -np.inf
    high: float = np.inf
    behaviours: tuple[str, ...] = _LIVE
    # Words that count only beside a unit of the quantity.
    with_unit: str = ""

    def fit(self, name: str, stated: str) -> bool:
        has_unit = QUANTITY_OF.get(likely_unit(stated) or "") == self.quantity
        named = mentions(name, self.words) or (has_unit and mentions(name, self.with_unit))
        return named and not (self.unless and mentions(name, self.unless))


_MOVED = "inlet* outlet* recei* ship* deliver* dispatch* transfer* sales sold zulauf* ablauf* *进* *出*"
_NO_PRODUCT = (
    f"{_OTHER_THING} {_MOVED} {_WATER} {ULLAGE} {TEMPERATURE} {DENSITY}"
    " roof vapo* available room free empty pumpable"
)
NO_VALVE = f"{QUANTITIES} {_WATER} alarm* fault error service sync range use auto* manual"
_NO_METER = f"{LEVEL} {TEMPERATURE} {DENSITY} {_MASS} rate count hours"
_NO_RATE = f"{_ABOUT} {LEVEL} {TEMPERATURE} {DENSITY} total* setpoint sp press* valve position"
_METER = ("total", "setting", "measurement")
# In order: a field takes the first role that it fits. The stock comes first, as it bears out the others.
CUES = {
    "volume": Cues(_VOLUME, f"{_NO_PRODUCT} {STANDARD}", "gov gross", "volume", 0),
    "mass": Cues(_MASS, _NO_PRODUCT, "", "mass", 0),
    "level": Cues(
        LEVEL, f"{_NO_PRODUCT} {_VOLUME} reference", "product fuel oil avg", "length", 0, 60, with_unit=GAUGE
    ),
    "ullage": Cues(ULLAGE, f"{_OTHER_THING} {_VOLUME}", "", "length", 0, 60),
    "water": Cues(
        _WATER, f"{_OTHER_THING} {_VOLUME} {TEMPERATURE} cut", "", "length", 0, 60, (*_LIVE, "state")
    ),
    "expansion": Cues("expansion* alpha ausdehnung*", low=1e-5, high=0.02),
    "density_slope": Cues(_COEFFICIENT, low=1e-5, high=0.02),
    "density": Cues(DENSITY, f"{_ABOUT} obs* vapo* air", "ref* std base 15 20 60", "density", 0.3, 3),
    "ambient": Cues(_AIR, f"{_OTHER_THING} rh {DENSITY} {_MASS}", "", "temperature", -60, 60),
    "temperature": Cues(
        TEMPERATURE,
        f"{_OTHER_THING} {_AIR} {_COEFFICIENT} {DENSITY} {_VOLUME} vap vapo* gas ref* shell room {_MOVED}",
        "product liquid avg average mean",
        "temperature",
        -200,
        400,
    ),
    "inlet": Cues(f"{INWARD} {_EITHER}", NO_VALVE, "valve open", behaviours=("state",)),
    "outlet": Cues(f"{OUTWARD} {_EITHER}", NO_VALVE, "valve open", behaviours=("state",)),
    "received": Cues(f"{INWARD} {_EITHER}", _NO_METER, "total*", "volume", behaviours=_METER),
    "shipped": Cues(f"{OUTWARD} {_EITHER}", _NO_METER, "total*", "volume", behaviours=_METER),
    "received_rate": Cues(f"{INWARD} {_EITHER}", _NO_RATE, "", "flow"),
    "shipped_rate": Cues(f"{OUTWARD} {_EITHER}", _NO_RATE, "", "flow"),
}
# What stands in where nothing has the role: a water tank's level, and a volume that is corrected already.
SECOND_BEST = {
    "volume": replace(CUES["volume"], unless=_NO_PRODUCT, rather="gsv"),
    "level": replace(CUES["level"], unless=f"{_OTHER_THING} {_VOLUME} {ULLAGE} free interface"),
}
