"""Fit the weights of the cues to the up direction, on training plants, and print them for hub/traits/up.py.

PHYTOSEG_DATA=../shared/data python -m benchmarks.fit_up
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp, softmax

from benchmarks.traits import lean
from hub.traits.labels import organ_labels
from hub.traits.survey import Survey
from hub.traits.up import DIRECTIONS, cues, parse_up
from loaders import Scan
from loaders.datasets import load_dataset
from loaders.datasets.generated import FIRST_FRESH_SEED
from loaders.generator import random_plant

GENERATED_SEEDS = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + 250)
TOLERANCE = np.radians(5)


def training_scans() -> Iterator[Scan]:
    for name in ("conn", "soybean", "pottedmaize"):
        for scan in load_dataset(name).split("train"):
            # Plants that lean are rare here, and are the hard ones.
            yield from [scan] * (4 if lean(scan, parse_up(scan.up or "z")) > 15 else 1)
    yield from (random_plant(seed, 4000).scan for seed in GENERATED_SEEDS)


def turned_cues(scan: Scan, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The cues of the scan in a random pose, and the true up in that pose."""
    turn = Rotation.random(rng=rng).as_matrix()
    survey = Survey(scan.xyz @ turn.T, organ_labels(scan, None, None))
    return cues(survey.shapes(), survey.background), turn @ parse_up(scan.up or "z")


def fit(examples: list[tuple[dict[str, np.ndarray], np.ndarray]]) -> dict[str, float]:
    """The weights under which the true directions are the most likely."""
    names = list(max((found for found, _ in examples), key=len))
    absent = np.zeros(len(DIRECTIONS))
    values = np.array([[found.get(name, absent) for name in names] for found, _ in examples])
    target = softmax(np.array([up for _, up in examples]) @ DIRECTIONS.T / TOLERANCE**2, axis=1)
    wanted = np.einsum("scd,sd->c", values, target)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = weights @ values
        expected = (values @ softmax(scores, axis=1)[..., None]).sum(axis=0)[:, 0]
        value = logsumexp(scores, axis=1).sum() - weights @ wanted + weights @ weights / 50
        return value, expected - wanted + weights / 25

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS", options={"gtol": 0.01}).x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print(fit([turned_cues(scan, rng) for scan in training_scans()]))
