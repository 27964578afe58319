"""Statistics of many groups of points at once, so that a hundred leaves cost hardly more calls than one."""

import numpy as np


class Groups:
    """N rows in G groups. `of_row` (N,) names each row's group, from 0."""

    def __init__(self, of_row: np.ndarray, count: int) -> None:
        self.of_row = of_row
        self.sizes = np.bincount(of_row, minlength=count)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(G, ...) means of (N, ...) values; 0 for an empty group."""
        if values.ndim == 1:
            return np.bincount(self.of_row, values, len(self)) / np.maximum(self.sizes, 1)
        columns = values.reshape(len(values), -1).T
        return np.array([self.mean(column) for column in columns]).T.reshape(len(self), *values.shape[1:])

    def median(self, values: np.ndarray) -> np.ndarray:
        """(G,) the upper medians of (N,) values."""
        return values[self.ranked(self.order(values), self.sizes // 2)]

    def members(self) -> list[np.ndarray]:
        """The rows of each group."""
        return np.split(np.argsort(self.of_row, kind="stable"), self.starts[1:])

    def axes(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) points about their group's centre, and the (G, 3, 3) covariances."""
        centred = xyz - self.mean(xyz)[self.of_row]
        return centred, self.mean(centred[:, :, None] * centred[:, None])

    def order(self, values: np.ndarray) -> np.ndarray:
        """(N,) the rows by group, and within a group by value."""
        return np.argsort(self.of_row + (values - values.min()) / (2 * np.ptp(values) + 1e-300))

    def ranked(self, order: np.ndarray, rank: np.ndarray | int) -> np.ndarray:
        """(G,) the row with this rank in each group, where 0 is the lowest and -1 the highest."""
        place = np.maximum(np.minimum(rank + self.sizes * (rank < 0), self.sizes - 1), 0)
        return order[np.minimum(self.starts + place, len(order) - 1)]


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Zero vectors stay zero."""
    return vectors / np.maximum(norm(vectors), 1e-300)[..., None]
