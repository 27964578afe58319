"""MASPC_Transform and the three ablations of its Table 2, each trained on `conn` for the same steps and seed."""

import subprocess
import sys
from tempfile import TemporaryDirectory

import models
from benchmarks.robustness import miou
from loaders import load_dataset

TRAIN = "--model maspc --dataset conn --steps 500 --batch-size 4 --set variety=0"

if __name__ == "__main__":
    conn = load_dataset("conn")
    for preset in ("point-transformer", "no-relative-code", "no-separation-loss", None):
        with TemporaryDirectory() as folder:
            options = [*TRAIN.split(), "--out", folder, *(["--preset", preset] if preset else [])]
            subprocess.run([sys.executable, "-m", "hub.train", *options], check=True)
            score = miou(models.load(weights=folder), conn, conn.split("test"))
        print(f"{preset or 'complete'}: test mIoU {score:.1f}", flush=True)
