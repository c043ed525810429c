"""Stored values are metric; people read them in the units they choose."""

from dataclasses import dataclass
from typing import Literal

from yieldops.season.crops import Crop

HA_PER_ACRE = 0.40468564
KG_PER_POUND = 0.45359237

UnitSystem = Literal["metric", "us"]


@dataclass(frozen=True)
class YieldUnit:
    """How one crop's yields are shown."""

    label: str
    kg_ha: float
    decimals: int

    @classmethod
    def of(cls, crop: Crop | None, system: UnitSystem) -> "YieldUnit":
        """Bushels for US readers where the crop has a bushel, and tonnes otherwise."""
        if system == "us" and crop and crop.kg_ha_per_bu_ac:
            return cls("bu/ac", crop.kg_ha_per_bu_ac, 1)
        return cls("t/ha", 1000.0, 2)

    def number(self, kg_ha: float, *, signed: bool = False) -> str:
        return f"{kg_ha / self.kg_ha:{'+' if signed else ''}.{self.decimals}f}"

    def text(self, kg_ha: float, *, signed: bool = False) -> str:
        return f"{self.number(kg_ha, signed=signed)} {self.label}"
