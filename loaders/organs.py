"""The organ vocabulary that lets any model be scored on any dataset."""

from collections.abc import Mapping
from typing import TypeAlias

ORGANS = ("stem", "leaf", "flower", "fruit", "background")
STEM, LEAF, FLOWER, FRUIT, BACKGROUND = range(len(ORGANS))

ClassOrgans: TypeAlias = Mapping[str, tuple[str, ...]]
"""Class names in label order, each with the organs that it covers: `{"stalk": ("stem", "flower", "fruit"), ...}`."""

ORGAN_CLASSES: ClassOrgans = {organ: (organ,) for organ in ORGANS}

# From Okabe and Ito's colour-blind-safe palette.
ORGAN_COLOURS = {
    "stem": "#E69F00",
    "leaf": "#009E73",
    "flower": "#CC79A7",
    "fruit": "#D55E00",
    "background": "#56B4E9",
}
