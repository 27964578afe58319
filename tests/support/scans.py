"""A scan with every attribute, and a comparison of two scans."""

import numpy as np

from loaders import ORGANS, Prediction, Scan
from loaders.formats.table import RGB


def full_scan(count=60, seed=0):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(count, 3))
    return Scan(
        xyz=rng.random((count, 3)) + np.array([665187.0, 5648349.0, 241.0]),
        rgb=rng.integers(0, 256, (count, 3), dtype=np.uint8),
        normals=(normals / np.linalg.norm(normals, axis=1, keepdims=True)).astype(np.float32),
        intensity=rng.random(count, dtype=np.float32),
        labels=rng.integers(-1, 2, count),
        classes=("stalk", "Blätter und mehr"),
        instances=rng.integers(0, 9, count, dtype=np.int32),
        units="m",
        up="-y",
        id="plot 7/day 3",
        plant="P07",
        fields={
            "confidence": rng.random(count),
            "Roughness (0.01)": rng.random(count, dtype=np.float32),
            "seen": rng.random(count) > 0.5,
            "bands": rng.integers(0, 60_000, (count, 4), dtype=np.uint16),
            "treatment": rng.choice(["dry", "wet, warm"], count),
        },
    )


def random_prediction(count, seed=0):
    rng = np.random.default_rng(seed)
    return Prediction(ORGANS, rng.integers(-1, 5, count), rng.random(count, np.float32), rng.integers(0, 300, count))


def assert_same_points(actual, expected, *, flat=False, atol=0, name=""):
    """Every per-point value is there. With `flat`, types are lost and a field of K values has become K fields."""
    np.testing.assert_allclose(actual.xyz, expected.xyz, rtol=0, atol=atol, err_msg=name)
    for attribute in ("rgb", "normals", "intensity", "labels", "instances"):
        np.testing.assert_array_equal(getattr(actual, attribute), getattr(expected, attribute), f"{name} {attribute}")
    for key, values in expected.fields.items():
        if flat and values.ndim > 1:
            found = np.column_stack([actual.fields[f"{key}_{index}"] for index in range(values.shape[1])])
        elif flat and key in RGB and key not in actual.fields:
            found = actual.rgb[:, RGB.index(key)]
        else:
            found = actual.fields[key]
        np.testing.assert_array_equal(found, values, f"{name} {key}")
