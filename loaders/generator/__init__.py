"""Seeded, generated plants with exact labels and traits."""

from loaders.generator.plant import KINDS, GeneratedPlant, generate_plant, random_plant

__all__ = ["KINDS", "GeneratedPlant", "generate_plant", "random_plant"]
