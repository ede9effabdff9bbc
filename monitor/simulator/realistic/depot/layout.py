"""The depot's tanks, how each is filled and drawn, and who carries the product."""

from dataclasses import dataclass
from typing import Literal

from monitor.simulator.realistic.design import CRUDE, DIESEL, GASOLINE, JET, TankDesign

# The classes of movement, and so of ticket.
Mode = Literal["cargo", "pipeline", "truck", "transfer"]

# Its cargoes are always smaller than their bills of lading, by this part.
SHORT_CARRIER, SHORTFALL = "MT Petrel", 0.003
CARRIERS: dict[Mode, tuple[str, ...]] = {
    "cargo": ("MT Fulmar", "MT Gannet", SHORT_CARRIER),
    "pipeline": ("Trunk line",),
    "truck": ("North Haulage", "Valley Fuels", "Coast Tankers"),
}


@dataclass(frozen=True)
class Service:
    design: TankDesign
    # A number stands for transfers from that tank, counted from 0.
    filled_by: Literal["cargo", "pipeline"] | int
    drawn_by: Literal["cargo", "pipeline", "truck"]
    # Shared with other tanks. Its tickets do not say which of them a truck was loaded from.
    rack: str | None = None


LAYOUT = (
    Service(TankDesign(DIESEL, 15, 14), "cargo", "truck", "RACK1"),
    Service(TankDesign(DIESEL, 13, 14), "cargo", "truck", "RACK1"),
    Service(TankDesign(GASOLINE, 18, 16, floating_roof=True), "pipeline", "truck"),
    Service(TankDesign(JET, 18, 14), "cargo", "pipeline"),
    Service(TankDesign(JET, 12, 12), 3, "pipeline"),
    Service(TankDesign(CRUDE, 24, 16, floating_roof=True), "pipeline", "cargo"),
)
