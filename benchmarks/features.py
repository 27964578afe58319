"""Each feature of the Python API as a job, with the same job for its peer. `benchmarks.speed` times them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hub
import kdss
import models
from benchmarks import kdss_reference
from benchmarks.timing import best_seconds
from leaderboard.metrics import confusion_matrix, mean_iou
from loaders import Scan, read_scan, write_scan

TEXT_BLOCK = 100_000
MOST_FOR_CKDTREE = 1_000_000  # Its time grows with the square of the points.


class Comparison(NamedTuple):
    """Our job, the peer's name, and a function that gives the peer's seconds."""

    job: Callable[[], object]
    peer: str = ""
    peer_seconds: Callable[[], float] | None = None


def _timed(job: Callable[[], object], repeats: int = 2) -> Callable[[], float]:
    return partial(best_seconds, job, repeats)


def read_ply(scan: Scan, folder: Path) -> Comparison:
    path, point = folder / "plain.ply", np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])
    write_scan(path, Scan(scan.xyz.astype(np.float32), np.ones(scan.xyz.shape, np.uint8)))
    header = path.stat().st_size - len(scan) * point.itemsize

    def from_file() -> np.ndarray:
        """The least that a reader can do: it is told the layout, checks nothing and leaves the colour where it lies."""
        return np.fromfile(path, point, offset=header)["xyz"].astype(np.float64)

    assert np.array_equal(read_scan(path).xyz, from_file())
    return Comparison(partial(read_scan, path), "numpy.fromfile", _timed(from_file, 3))


def read_text(scan: Scan, folder: Path, row: str, delimiter: str | None) -> Comparison:
    path, xyz = folder / "plain.txt", scan.xyz[:TEXT_BLOCK]
    np.savetxt(path, np.column_stack([xyz, np.random.default_rng(0).integers(0, 256, xyz.shape)]), row)
    assert np.array_equal(read_scan(path).xyz, np.loadtxt(path, delimiter=delimiter)[:, :3])
    path.write_bytes(path.read_bytes() * (len(scan) // len(xyz)))
    return Comparison(partial(read_scan, path), "numpy.loadtxt", _timed(partial(np.loadtxt, path, delimiter=delimiter)))


def write(scan: Scan, folder: Path, suffix: str) -> Comparison:
    return Comparison(partial(write_scan, folder / f"written{suffix}", scan, force=True))


def subsample(scan: Scan, folder: Path) -> Comparison:
    peer = _timed(partial(kdss_reference.subsample, scan.xyz, 2048), 1) if len(scan) <= MOST_FOR_CKDTREE else None
    return Comparison(partial(kdss.subsample, scan.xyz, 2048), "cKDTree", peer)


def predict(scan: Scan, folder: Path, name: str) -> Comparison:
    job = partial(models.load(name, device="cpu").predict, scan)
    return Comparison(job, "torch_geometric DGCNN", partial(reference_seconds, scan))


def reference_seconds(scan: Scan) -> float:
    """What the plain DGCNN's network alone would need at its best batch size: 8 blocks, scaled to the scan."""
    import torch

    from benchmarks.dgcnn_reference import ReferenceDGCNN
    from models.blocks import BlockedScan

    ours = models.load("dgcnn", device="cpu")
    reference, blocked = ReferenceDGCNN(ours), BlockedScan(scan, ours)
    x = torch.from_numpy(blocked.inputs(np.stack(blocked.groups[:8])))
    with torch.inference_mode():
        runs = [lambda size=size: [reference(batch) for batch in x.split(size)] for size in (1, 4)]
        return min(map(best_seconds, runs)) * len(blocked.groups) / len(x)


def traits(scan: Scan, folder: Path) -> Comparison:
    segment = partial(models.load(device="cpu").predict, scan)
    return Comparison(partial(hub.measure, scan, segment()), "segmenting", _timed(segment))


def score(scan: Scan, folder: Path) -> Comparison:
    from sklearn.metrics import jaccard_score

    labels = scan.labels, np.roll(scan.labels, len(scan) // 10)
    peer = _timed(partial(jaccard_score, *labels, average="macro"))
    return Comparison(lambda: mean_iou(confusion_matrix(*labels, 2)), "scikit-learn", peer)


FEATURES: dict[str, Callable[[Scan, Path], Comparison]] = {
    "read PLY": read_ply,
    "read CSV": partial(read_text, row="%.6f,%.6f,%.6f,%d,%d,%d", delimiter=","),
    "read aligned text": partial(read_text, row="%12.6f %12.6f %12.6f %3d %3d %3d", delimiter=None),
    **{f"write {suffix[1:].upper()}": partial(write, suffix=suffix) for suffix in (".ply", ".laz", ".csv")},
    "KD-SS": subsample,
    **{name: partial(predict, name=name) for name in ("phytonet", "pointnet2", "maspc", "dgcnn")},
    "traits": traits,
    "mIoU": score,
}
