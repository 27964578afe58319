"""Each model on a real 1 M-point scan, against the plain torch_geometric DGCNN.

The peer's time is that of its network alone at its best batch size, measured on 8 blocks and scaled to the scan.
"""

from functools import partial

import numpy as np
import torch

import models
from benchmarks.dgcnn_reference import ReferenceDGCNN
from benchmarks.scans import real_scan
from benchmarks.timing import best_seconds, report
from loaders import Scan
from models.blocks import BlockedScan


@torch.inference_mode()
def reference_seconds(scan: Scan) -> float:
    """What the peer would need for all the blocks of the scan."""
    ours = models.load("dgcnn", device="cpu")
    reference, blocked = ReferenceDGCNN(ours), BlockedScan(scan, ours)
    x = torch.from_numpy(blocked.inputs(np.stack(blocked.groups[:8])))
    runs = [lambda size=size: [reference(batch) for batch in x.split(size)] for size in (1, 4)]
    return min(map(best_seconds, runs)) * len(blocked.groups) / len(x)


if __name__ == "__main__":
    scan = real_scan(1_000_000)
    peer_seconds = reference_seconds(scan)
    for name in ("phytonet", "pointnet2", "maspc", "dgcnn"):
        model = models.load(name, device="cpu")
        model.predict(scan.select(np.arange(10_000)))
        seconds = best_seconds(partial(model.predict, scan), 5 if name == "phytonet" else 1)
        report(f"{name}, 1 M points", seconds, "torch_geometric DGCNN", peer_seconds)
