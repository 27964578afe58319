"""How accurate and how fast the traits are.

    PHYTOSEG_DATA=../shared/data python -m benchmarks.traits [generated] [up] [agreement] [speed] [--model NAME]

`generated` needs no data and no model. `up` uses the published labels, and also a model's if one is named.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import models
from benchmarks.timing import best_seconds, report
from hub.traits import measure, parse_up
from hub.traits.labels import organ_labels
from loaders import Scan, generate_plant, load_dataset
from loaders.generator import KINDS, GeneratedPlant
from loaders.organs import STEM
from models.base import Model

PLANTS_AT = {5_000: 120, 20_000: 60, 200_000: 24, 1_000_000: 12}
UPRIGHT = ("conn", "soybean", "pottedmaize", "fieldmaize")
COMPARED = ("leaf_area", "height", "canopy_width", "hull_volume", "stem_length", "stem_diameter")


def leaf_errors(plant: GeneratedPlant, leaves: pd.DataFrame) -> pd.DataFrame:
    """Absolute errors of each true leaf: percent for sizes, degrees for angles. A leaf not measured errs infinitely."""
    truth = pd.DataFrame(plant.leaves).set_index("leaf")
    found = leaves.set_index("leaf").reindex(truth.index)
    errors = 100 * (found[["area", "length", "width"]] / truth[["area", "length", "width"]] - 1)
    errors["inclination"] = found.inclination - truth.inclination
    errors["azimuth"] = (found.azimuth - truth.azimuth + 180) % 360 - 180
    errors["attachment"] = 100 * (found.attachment_height - truth.attachment_height) / plant.height
    return errors.abs().fillna(np.inf)


def generated() -> None:
    """Half the plants are potted and half scanned on both sides; noise is 0.5% or 1.5% of the median leaf's width."""
    leaves, plants = [], []
    for points, count in PLANTS_AT.items():
        for seed in range(count):
            kind, both_sides = list(KINDS)[seed % 3], seed % 2 == 1
            options = {"noise": (0.005, 0.015)[seed // 2 % 2], "thickness": 0.02 * both_sides}
            plant = generate_plant(kind, seed=seed, points=points, pot=seed // 4 % 2 == 1, **options)
            traits = measure(plant.scan)
            keys = {"points": points, "kind": kind, "sides": 1 + both_sides}
            errors = leaf_errors(plant, traits.leaves)
            whole = {
                name: 100 * abs(traits.plants[name][0] / getattr(plant, name) - 1)
                for name in ("height", "stem_length", "stem_diameter")
            }
            leaves.append(errors.assign(**keys))
            plants.append({**errors.median(), **whole, **keys})
    by_plant, by_leaf = pd.DataFrame(plants), pd.concat(leaves)
    _show("Median error of the median plant", _medians(by_plant, ["points"]))
    _show("The same, by sides scanned", _medians(by_plant, ["sides"]))
    _show("The same, by kind", _medians(by_plant, ["kind", "points"]))
    _show("Median error over all leaves, which weighs a rose far more than a cereal", _medians(by_leaf, ["points"]))


def up(split: str, model: Model | None) -> None:
    rng, rows = np.random.default_rng(0), []
    for name in UPRIGHT:
        for scan in load_dataset(name).split(split):
            turn = Rotation.random(rng=rng).as_matrix()
            turned = replace(scan, xyz=scan.xyz @ turn.T, normals=None, up=None)
            traits = measure(turned, model and model.predict(turned))
            truth = parse_up(scan.up or "z")
            within = _degrees(traits.up, turn @ truth) <= 15
            flagged = "unclear up" in traits.plants["flags"][0]
            leans = lean(scan, truth) > 15
            rows.append((name, within, np.nan if leans else within, leans, flagged, np.nan if within else flagged))
    columns = ["within 15", "within 15 if not leaning", "leaning", "flagged", "flagged if wrong"]
    table = pd.DataFrame(rows, columns=["dataset", *columns]).astype(dict.fromkeys(columns, float))
    groups = pd.concat([table, table.assign(dataset="all")]).groupby("dataset", sort=False)
    summary = (100 * groups.mean()).assign(scans=groups.size())
    _show(
        f"Up after a random rotation, percent of scans, {split} split, {'predicted' if model else 'published'} labels",
        summary,
    )


def agreement(split: str, model: Model) -> None:
    rows = {}
    for name in (*UPRIGHT, "maize"):
        scans = list(load_dataset(name).split(split))
        if not scans:
            continue
        published = _whole(measure(scan).plants for scan in scans)
        predicted = _whole(measure(scan, model.predict(scan)).plants for scan in scans)
        error = predicted - published
        r2 = 1 - (error**2).sum(skipna=False) / ((published - published.mean()) ** 2).sum()
        rows[name] = {
            "scans": len(scans),
            **{f"R2 {trait}": r2[trait] for trait in COMPARED},
            "area error %": 100 * (error.leaf_area / published.leaf_area).abs().median(),
            "leaf count error": error.leaf_count.abs().mean(),
        }
    _show(f"Traits from predicted labels against those from published ones, {split} split", pd.DataFrame(rows).T, 3)


def speed(model: Model) -> None:
    cases = {
        "60 conn scans": list(load_dataset("conn").split("train"))[::5][:60],
        "the largest fieldmaize scan": [max(load_dataset("fieldmaize").split("all"), key=len)],
        "a generated rose of 1 M points": [generate_plant("rose", points=1_000_000, age=0.8, pot=True).scan],
    }
    for name, scans in cases.items():
        _time(name, [replace(scan, up=None) for scan in scans], model)


def _degrees(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)))


def lean(scan: Scan, up: np.ndarray) -> float:
    """Degrees between the true up and the line from the stem's lowest point to its centre."""
    stem = scan.xyz[organ_labels(scan, None, None).organs == STEM]
    return _degrees(stem.mean(axis=0) - stem[(stem @ up).argmin()], up)


def _time(name: str, scans: list[Scan], model: Model) -> None:
    predictions = [model.predict(scan) for scan in scans]
    traits = best_seconds(lambda: list(map(measure, scans, predictions)))
    report(f"Traits of {name}", traits, "segmentation", best_seconds(lambda: list(map(model.predict, scans))))


def _whole(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """A row for each scan: its plant with the most leaf area, so that a false split counts as an error."""
    rows = [table.nlargest(1, "leaf_area") for table in tables]
    return pd.concat(rows, ignore_index=True)[[*COMPARED, "leaf_count"]].fillna(0)


def _medians(errors: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return errors.drop(columns=list({"points", "kind", "sides"} - set(by))).groupby(by).median()


def _show(title: str, table: pd.DataFrame, digits: int = 1) -> None:
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["generated", "up", "agreement", "speed"])
    parser.add_argument("--model", help="the default model, if left out")
    parser.add_argument("--weights")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()

    def model() -> Model:
        return models.load(options.model, weights=options.weights)

    parts = {
        "generated": generated,
        "up": lambda: up(options.split, model() if options.model else None),
        "agreement": lambda: agreement(options.split, model()),
        "speed": lambda: speed(model()),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"{unknown.pop()} is none of {', '.join(parts)}")
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
