"""Reading scan files against NumPy: `python -m benchmarks.formats [POINTS]`.

The targets, at 10 M points: binary PLY at least 0.5x `numpy.fromfile` plus the conversion to float64, and text at
least 2x `numpy.loadtxt`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import best_seconds, report
from loaders import Scan, read_scan, write_scan

POINT = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])
TEXT_BLOCK = 100_000


def from_file(path: Path, points: int) -> np.ndarray:
    """The least that a reader can do: it is told the layout, checks nothing and leaves the colour where it lies."""
    rows = np.fromfile(path, POINT, offset=path.stat().st_size - points * POINT.itemsize)
    return rows["xyz"].astype(np.float64)


def compare_ply(path: Path, scan: Scan) -> None:
    write_scan(path, scan)
    assert np.array_equal(read_scan(path).xyz, from_file(path, len(scan)))
    peer = best_seconds(lambda: from_file(path, len(scan)))
    report("binary PLY, xyz and colour", best_seconds(lambda: read_scan(path)), "numpy.fromfile", peer)


def compare_text(path: Path, scan: Scan, name: str, row: str, delimiter: str | None) -> None:
    np.savetxt(path, np.column_stack([scan.xyz[:TEXT_BLOCK], scan.rgb[:TEXT_BLOCK]]), row)
    assert np.array_equal(read_scan(path).xyz, np.loadtxt(path, delimiter=delimiter)[:, :3])
    path.write_bytes(path.read_bytes() * max(len(scan) // TEXT_BLOCK, 1))
    peer = best_seconds(lambda: np.loadtxt(path, delimiter=delimiter), repeats=2)
    report(name, best_seconds(lambda: read_scan(path), repeats=2), "numpy.loadtxt", peer)


def main(points: int) -> None:
    rng = np.random.default_rng(0)
    scan = Scan(rng.normal(0, 100, (points, 3)).astype(np.float32), rng.integers(0, 256, (points, 3), np.uint8))
    print(f"{points:,} points")
    with tempfile.TemporaryDirectory() as folder:
        compare_ply(Path(folder, "scan.ply"), scan)
        text = Path(folder, "scan.txt")
        compare_text(text, scan, "text, single spaces", "%.6f %.6f %.6f %d %d %d", None)
        compare_text(text, scan, "text, commas", "%.6f,%.6f,%.6f,%d,%d,%d", ",")
        compare_text(text, scan, "text, aligned columns", "%12.6f %12.6f %12.6f %3d %3d %3d", None)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
