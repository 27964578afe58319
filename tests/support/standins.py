"""Tiny stand-ins for each dataset's files, written without phytoseg's own writers.

The five real datasets, PLANesT-3D and Pheno4D are in their known layouts. The layouts of rosex, sorghum, cherry and
wheat are invented, each in another way, since the real ones are unknown.
"""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

STEM, LEAF, FLOWER, GROUND = range(4)
ROSEX_COLOURS = np.array([(0, 0, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
ROSEX_LABELS = "#0000ff=stem,#00ff00=leaf,#ff0000=flower"
_PLY_TYPES = {"float32": "float", "float64": "double", "uint8": "uchar", "int32": "int", "int64": "int"}


class Plant(NamedTuple):
    xyz: np.ndarray
    organ: np.ndarray
    leaf: np.ndarray

    @property
    def columns(self):
        return dict(zip("xyz", self.xyz.T, strict=True))


def plant(seed, flower=False, ground=False):
    """A stem of 60 points and three leaves of 50, in shuffled rows; a flower adds 30 and the ground 40."""
    random = np.random.default_rng(seed)
    parts = [(STEM, 0, 60, (0, 0, 5), (0.1, 0.1, 5))]
    parts += [(LEAF, k, 50, (2 * np.cos(2 * k), 2 * np.sin(2 * k), 2 * k + 1), (1.4, 1.4, 0.1)) for k in (1, 2, 3)]
    parts += [(FLOWER, 0, 30, (0, 0, 11), (0.7, 0.7, 0.7))] * flower + [
        (GROUND, 0, 40, (0, 0, -0.3), (3, 3, 0.2))
    ] * ground
    xyz = np.concatenate([centre + random.uniform(-1, 1, (count, 3)) * size for _, _, count, centre, size in parts])
    organ, leaf = (np.repeat([part[index] for part in parts], [part[2] for part in parts]) for index in (0, 1))
    order = random.permutation(len(xyz))
    # Multiples of 1/64 are exact in float32 and in six decimals.
    return Plant(np.round(xyz[order] * 64) / 64, organ[order], leaf[order])


def colour_columns(rgb):
    return dict(zip(("red", "green", "blue"), np.asarray(rgb, np.uint8).T, strict=True))


def natural_colour(each):
    return colour_columns(np.random.default_rng(0).integers(256, size=each.xyz.shape))


def write_ply(path, columns, comment="a stand-in"):
    columns = {
        name: values.astype(np.int32) if values.dtype == np.int64 else values for name, values in columns.items()
    }
    rows = np.rec.fromarrays(list(columns.values()), names=list(columns))
    properties = "".join(f"property {_PLY_TYPES[values.dtype.name]} {name}\n" for name, values in columns.items())
    header = f"ply\nformat binary_little_endian 1.0\ncomment {comment}\nelement vertex {len(rows)}\n{properties}"
    write(path, f"{header}end_header\n".encode() + rows.tobytes())


def write_text(path, *columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack(columns), **{"fmt": "%.10g", "comments": ""} | options)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_organs(each, stem_path, leaf_path):
    for leaf in range(4):
        xyz = each.xyz[each.leaf == leaf]
        colour = colour_columns(np.full(xyz.shape, 60 * leaf))
        write_ply(leaf_path(leaf) if leaf else stem_path, dict(zip("xyz", xyz.T, strict=True)) | colour)


def write_conn(folder):
    for seed, name in enumerate(
        ["benthi_control_A_D00", "benthi_control_A_D02", "m82D_heat_C_D00", "m82D_shade_A_D04"]
    ):
        each = plant(seed)
        write_text(folder / f"{name}_centre_filter.txt", each.xyz, each.leaf + 2)


def write_soybean(folder):
    for seed, name in enumerate(["20180612_DN251", "20180619_DN251", "20180612_DN252", "20180612_HN51"]):
        each = plant(seed)
        write_text(folder / f"{name}.txt.pcd0.txt", each.xyz, each.leaf, each.organ)


def write_maize(folder):
    for seed, name in enumerate(["1", "2", "4", "Leaf_1"]):
        write_organs(plant(seed), folder / name / "1.ply", lambda leaf, name=name: folder / name / f"{leaf + 1}.ply")


def write_pottedmaize(folder):
    for seed, name in enumerate(["mc-v6-4k_250", "mc-r2-4k_250", "nk-v9-4k_250", "xy-v13-4k_250"]):
        each = plant(seed, ground=True)
        write_text(folder / f"{name}_r.txt", each.xyz, np.where(each.organ == GROUND, 5, each.leaf + 1))


def write_fieldmaize(folder):
    for seed, name in enumerate(["A679", "T8", "Other"]):
        write_organs(plant(seed), folder / f"{name}_Stalk.ply", lambda leaf, name=name: folder / f"{name}_L{leaf}.ply")


def planest_confidence(each):
    """As in the real scans, much of the stem has low confidence: here, its upper half."""
    return np.where((each.organ == STEM) & (each.xyz[:, 2] > 5), 5, 6)


def write_planest3d(folder, edition="binary", prefix="scalar_"):
    names = [
        f"{kind}_{n:02}" for kind, count in (("Pepper", 10), ("Rose", 10), ("Ribes", 14)) for n in range(1, count + 1)
    ]
    for seed, name in enumerate(names):
        each, place = plant(seed), folder / name.split("_")[0]
        normals = dict(zip(("nx", "ny", "nz"), np.tile(np.float32([0, 0.6, 0.8]), (len(each.xyz), 1)).T, strict=True))
        columns = (
            {axis: values.astype(np.float32) for axis, values in each.columns.items()} | natural_colour(each) | normals
        )
        labels = {
            "confidence": planest_confidence(each),
            "semanticLabel": each.organ + 1,
            "instanceLabel": each.leaf + 1,
        }
        if edition == "binary":
            write_ply(
                place / f"{name}.ply", columns | {prefix + key: v.astype(np.float32) for key, v in labels.items()}
            )
            continue
        properties = "".join(f"property {_PLY_TYPES[values.dtype.name]} {key}\n" for key, values in columns.items())
        header = f"ply\nformat ascii 1.0\nelement vertex {len(each.xyz)}\n{properties}end_header"
        write_text(place / f"{name}.ply", *columns.values(), header=header)
        for ending, values in zip(("Confidence", "SemanticLabels", "InstanceLabels"), labels.values(), strict=True):
            write_text(place / f"{name}_{ending}.txt", values)


def write_pheno4d(folder):
    for seed, (kind, number) in enumerate([("Maize", 1), ("Maize", 6), ("Tomato", 5), ("Tomato", 7)]):
        each, start = plant(seed, ground=True), f"{kind}{number:02}/{kind[0]}{number:02}"
        label = np.where(each.organ == GROUND, 0, each.leaf + 1)
        tip = [np.minimum(label, 1) * np.maximum(each.leaf, 1)] * (kind == "Maize")
        write_text(folder / f"{start}_0313_a.txt", each.xyz, label, *tip)
        write_text(folder / f"{start}_0314.txt", each.xyz)


def write_rosex(target, whole_too=False):
    """Eleven plants with their labels as colours, among X-ray stacks and masks. A `target` ending in .zip is packed."""
    if target.suffix == ".zip":
        with tempfile.TemporaryDirectory() as folder:
            write_rosex(Path(folder), whole_too)
            shutil.make_archive(str(target.with_suffix("")), "zip", folder)
        return target
    root = target / "ROSE-X"
    write(root / "README.txt", b"ROSE-X stand-in.\nEleven plants, 3 organs.\n")
    for seed in range(11):
        each, name = plant(seed, flower=True), f"S{268650 + 10 * seed}"
        write_ply(root / "clouds" / f"{name}_surface.ply", each.columns | colour_columns(ROSEX_COLOURS[each.organ]))
        if whole_too:
            whole = {axis: np.r_[values, values + 0.125] for axis, values in each.columns.items()}
            write_ply(
                root / "clouds" / f"{name}_whole.ply", whole | colour_columns(ROSEX_COLOURS[np.tile(each.organ, 2)])
            )
        write(root / "xray" / name / "slice_0001.tif", b"II*\0" + bytes(100))
        np.save(root / "xray" / name / "mask.npy", np.zeros((5, 6, 7), np.uint8))
    return target


def write_sorghum(folder):
    """Headerless `x y z r g b label`, in folders that give the split."""
    for seed in range(10):
        each = plant(seed, flower=True)
        path = folder / ("test" if seed in (2, 5) else "train") / f"plant_{seed}.txt"
        write_text(path, each.xyz, *natural_colour(each).values(), each.organ)


def write_cherry(folder):
    """Labels in side files."""
    for seed in range(16):
        each = plant(seed, ground=True)
        write_ply(folder / "clouds" / f"tree{seed + 1}.ply", each.columns | natural_colour(each))
        write_text(folder / "labels" / f"tree{seed + 1}.labels", each.organ)


def write_wheat(folder):
    """Labels in a field, beside the intensity."""
    for seed in range(3):
        each = plant(seed, flower=True)
        intensity = np.random.default_rng(seed).random(len(each.xyz), np.float32)
        write_ply(
            folder / f"plot_{'ABC'[seed]}.ply",
            each.columns | {"intensity": intensity, "scalar_Class": each.organ * 1.0},
        )


# For each dataset or family: its writer, and the labels that a user would give.
STANDINS = {
    "conn": (write_conn, None),
    "soybean": (write_soybean, None),
    "maize": (write_maize, None),
    "pottedmaize": (write_pottedmaize, None),
    "fieldmaize": (write_fieldmaize, None),
    "planest3d": (write_planest3d, None),
    "pheno4d": (write_pheno4d, None),
    "rosex": (write_rosex, ROSEX_LABELS),
    "sorghum": (write_sorghum, "0=stem,1=leaf,2=panicle"),
    "cherry": (write_cherry, "0=trunk,1=branch,3=ground"),
    "wheat": (write_wheat, "0=stem,1=leaf,2=ear"),
}
