import numpy as np
from torch_geometric.loader import DataLoader

from loaders import generate_plant
from models.geometric import GeometricSplit


def test_a_split_batches_in_torch_geometric_without_losing_utm_digits():
    scans = [generate_plant(seed=seed, points=100).scan for seed in range(2)]
    scans[1].xyz = scans[1].xyz / 1000 + [665187, 5648349, 241]
    scans[1].xyz[0] = np.nan
    batch = next(iter(DataLoader(GeometricSplit(scans, ["rgb"]), batch_size=2)))
    assert batch.x.shape == (199, 3)
    np.testing.assert_allclose((batch.pos + batch.origin[batch.batch])[100:], scans[1].xyz[1:], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(batch.y[100:], scans[1].labels[1:])
