"""KD-SS against the paper's pseudo-code on cKDTree, and its growth from 1 M to 10 M points."""

import kdss
from benchmarks import kdss_reference
from benchmarks.scans import real_scan
from benchmarks.timing import best_seconds, report

if __name__ == "__main__":
    million, ten_million = real_scan(1_000_000).xyz, real_scan(10_000_000).xyz
    seconds = best_seconds(lambda: kdss.subsample(million, 2048), 5)
    report("KD-SS, 1 M points", seconds, "cKDTree", best_seconds(lambda: kdss_reference.subsample(million, 2048), 1))
    longer = best_seconds(lambda: kdss.subsample(ten_million, 2048))
    print(f"KD-SS, 10 M points: {longer:.3f} s, {longer / seconds:.1f} times as long")
