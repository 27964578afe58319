"""Plant and leaf traits from a labelled scan."""

from hub.traits.tables import LEAF_COLUMNS, PLANT_COLUMNS, Traits, measure
from hub.traits.up import parse_up

__all__ = ["LEAF_COLUMNS", "PLANT_COLUMNS", "Traits", "measure", "parse_up"]
