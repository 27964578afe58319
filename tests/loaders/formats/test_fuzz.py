"""Whatever is done to a file, our parsers give a scan that can be written again, or our own error."""

import contextlib
import random

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from loaders import PhytosegError, read_scan, write_scan
from tests.support.scans import full_scan, random_prediction

ROUNDS = 250
PLY_HEADER = (
    "ply\nformat {} 1.0\ncomment ppf_version 1.0\nelement vertex 2\nproperty float x\nproperty float y\n"
    "property float z\nproperty list uchar uchar views\nproperty uchar label\nelement face 1\n"
    "property list uchar uchar vertex_indices\nend_header\n"
)
TEXTS = {
    "text.ply": PLY_HEADER.format("ascii").encode() + b"1 2 3 1 5 1\n4 5 6 2 5 6 2\n3 0 1 1\n",
    "lists.ply": PLY_HEADER.format("binary_big_endian").encode()
    + b"?\0\0\0" * 3
    + b"\1\5\1"
    + b"@\0\0\0" * 3
    + b"\2\5\6\2\3\0\1\1",
    "text.pcd": b"VERSION .7\nFIELDS x y z rgb label\nSIZE 4 4 4 4 4\nTYPE F F F F U\nCOUNT 1 1 1 1 1\nWIDTH 2\n"
    b"HEIGHT 1\nPOINTS 2\nDATA ascii\n1 2 3 2.3e-38 1\nnan 5 6 0 2\n",
    "named.csv": b'Title\n"x";"y";"z";r;g;b;label;note\n1,5;2;3;9;8;200;1;a\n4;5,5;6;1;2;3;2;b\n;;;;;;;\n',
    "plain.pts": b"2\n1.5 2 3 -900 10 200 30\n4 5.5 6 12 40 50 60\n1\n7 8 9 0 1 2 3\n",
    "mesh.obj": b"# mesh\nv 1 2 3 0.5 0.5 1\nvn 0 0 1\nv 4 5 6 0 1 0\nvn 0 1 0\n",
}
WORDS = [
    *(b"0", b"-1", b"1", b"3", b"255", b"4294967295", b"9" * 19, b"9" * 30, b"1e999", b"nan", b"0.5", b"x", b"rgb"),
    *(b"\n", b"\r", b" ", b",", b";", b'"', b"#", b"\0", b"\xff", "²".encode(), b"list", b"double", b"label", b""),
]


def sample(name, folder):
    path = folder / name
    if name in TEXTS:
        return TEXTS[name]
    if name == "compressed.pcd":
        PointCloud.from_xyz_points(np.ones((50, 3))).save(path, Encoding.BINARY_COMPRESSED)
    elif name == "array.npy":
        np.save(path, np.arange(14.0).reshape(2, 7))
    else:
        write_scan(path, full_scan(3), random_prediction(3))
    return path.read_bytes()


def mutate(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        lines = data.split(b"\n")
        row, place = rng.randrange(len(lines)), rng.randrange(len(data) + 1)
        words = lines[row].split(b" ")
        words[rng.randrange(len(words))] = rng.choice(WORDS)
        data = rng.choice(
            [
                data[:place],
                data[:place] + rng.randbytes(1) + data[place + 1 :],
                data[:place] + rng.choice(WORDS) + data[place + rng.randrange(4) :],
                b"\n".join([*lines[:row], b" ".join(words), *lines[row + 1 :]]),
                b"\n".join(lines[:row] + lines[row + 1 :]),
                b"\n".join(lines[: row + 1] + lines[row:]),
            ]
        )
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Reading `.npy`")
@pytest.mark.parametrize("name", [*TEXTS, "ours.ply", "ours.pcd", "ours.npz", "compressed.pcd", "array.npy"])
def test_only_our_error_comes_out(name, tmp_path):
    original, path, rng = sample(name, tmp_path), tmp_path / name, random.Random(0)
    path.write_bytes(original)
    read_scan(path)
    for _ in range(ROUNDS):
        path.write_bytes(mutate(original, rng))
        with contextlib.suppress(PhytosegError):
            write_scan(tmp_path / "out.ply", read_scan(path), force=True)
