"""KD-SS as in Figure 2 of OmniPlantSeg, on scipy's cKDTree."""

import numpy as np
from scipy.spatial import cKDTree


def subsample(xyz: np.ndarray, size: int, seed: int = 0) -> list[np.ndarray]:
    """Take sub-samples from one tree until one would overlap another, then rebuild it from the remaining points."""
    rng = np.random.default_rng(seed)
    remaining, groups = np.arange(len(xyz)), []
    while len(remaining) > size:
        tree = cKDTree(xyz[remaining])
        taken = np.zeros(len(remaining), bool)
        while len(remaining) - taken.sum() > size:
            centre = rng.choice(np.flatnonzero(~taken))
            group = tree.query(tree.data[centre], k=size)[1]
            if taken[group].any():
                break
            taken[group] = True
            groups.append(remaining[group])
        remaining = remaining[~taken]
    return [*groups, remaining]
