"""MASPC_Transform and the three ablations of its Table 2, each trained on `conn` for the same steps and seed."""

from tempfile import TemporaryDirectory

from benchmarks.adaptation import trained
from benchmarks.robustness import miou
from loaders import load_dataset

TRAIN = "--model maspc --dataset conn --steps 500 --batch-size 4 --set variety=0"

if __name__ == "__main__":
    conn = load_dataset("conn")
    for preset in ("point-transformer", "no-relative-code", "no-separation-loss", None):
        with TemporaryDirectory() as folder:
            model = trained(folder, f"{TRAIN} --preset {preset}" if preset else TRAIN)
            score = miou(model, conn, conn.split("test"))
        print(f"{preset or 'complete'}: test mIoU {score:.1f}", flush=True)
