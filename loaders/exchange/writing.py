"""Exports a dataset, one scan in memory at a time, and pushes it."""

import json
import tempfile
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loaders.datasets import Dataset, Split
from loaders.datasets.declaration import SPLITS
from loaders.errors import PhytosegError
from loaders.exchange.layout import MANIFEST_FILE, SHARD_PATTERN, Manifest, Place, arrays_of, to_row
from loaders.huggingface import Pushed, Repository, upload
from loaders.progress import Progress, no_progress
from loaders.storage import atomic_path, cache_home
from loaders.text import markdown_table, markdown_text

SHARD_POINTS = 10_000_000
HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}


def export_dataset(
    dataset: Dataset, folder: Path, *, arrays: bool = True, parquet: bool = True, progress: Progress = no_progress
) -> None:
    """Write a new folder, which appears only once it is whole.

    Args:
        arrays: Write `SPLIT/<scan id>.npz` and `classes.txt`.
        parquet: Write a Hugging Face dataset: `data/*.parquet`, its card and its manifest.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PhytosegError(f"{folder} exists and is not an empty folder. Choose another, or delete it first.")
    if folder.resolve() == Path.cwd():
        raise PhytosegError("An export cannot replace the current folder. Name a new folder in it.")
    writers = [_write_arrays] * arrays + [_write_parquet] * parquet
    with atomic_path(folder.resolve()) as partial:
        partial.mkdir()
        for done, _ in enumerate(chain.from_iterable(write(dataset, partial) for write in writers), 1):
            progress(done, len(dataset.entries) * len(writers))
        (partial / "README.md").write_text(_card(dataset, arrays, parquet), encoding="utf-8")
        if folder.exists():  # Windows cannot rename onto an empty folder.
            folder.rmdir()


def push_dataset(dataset: Dataset, target: str, *, public: bool = False, progress: Progress = no_progress) -> Pushed:
    """Upload a dataset in one commit. It may be public only if its own licence is known to allow that."""
    repository, card = Repository.parse("dataset", target), dataset.card
    if public and (card.private or not card.shareable):
        cause = "is private" if card.private else f"has no licence that is known to allow a copy ({card.licence})"
        raise PhytosegError(f"{dataset.name} {cause}, so it cannot be made public. Leave out --public.")
    # Not the system's temporary folder, which is often small or in memory.
    cache_home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="push-", dir=cache_home()) as scratch:
        folder = Path(scratch) / "dataset"
        export_dataset(dataset, folder, arrays=False, progress=progress)
        files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
        return upload(repository, files, public=public, stale=SHARD_PATTERN)


def _write_arrays(dataset: Dataset, folder: Path) -> Iterator[None]:
    """Yields after each scan."""
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in dataset.classes), encoding="utf-8")
    for split in SPLITS:
        (folder / split).mkdir()
        for scan in dataset.split(split):
            arrays: dict[str, Any] = {"plant": scan.plant, **arrays_of(scan)}
            np.savez(folder / split / f"{scan.id}.npz", **arrays)
            yield


def _write_parquet(dataset: Dataset, folder: Path) -> Iterator[None]:
    """Yields after each scan."""
    (folder / "data").mkdir()
    schema, places = _schema(dataset), []
    for file, scans in _shards(dataset):
        with pq.ParquetWriter(folder / file, schema, compression="zstd") as writer:
            for row_group, (entry, scan) in enumerate(zip(scans.entries, scans, strict=True)):
                writer.write_table(_conform(to_row(scan), schema))
                places.append(Place(id=entry.id, plant=entry.plant, split=entry.split, file=file, row_group=row_group))
                yield
    manifest = Manifest.model_validate({"card": dataset.card, "classes": dataset.class_organs, "scans": places})
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def _shards(dataset: Dataset) -> Iterator[tuple[str, Split]]:
    """Each file's name and scans: whole scans, about `SHARD_POINTS` points in all."""
    for split in SPLITS:
        scans, start = dataset.split(split), 0
        points_before = np.cumsum([0, *scans.points])[:-1]
        for number, (_, members) in enumerate(groupby(points_before // SHARD_POINTS)):
            stop = start + len(list(members))
            yield f"data/{split}-{number:05}.parquet", scans[start:stop]
            start = stop


def _schema(dataset: Dataset) -> pa.Schema:
    """Columns that hold every scan, though some may lack colour. `datasets` reads the class names from it."""
    from datasets import ClassLabel, Features, List

    try:
        schemas = [to_row(scan).schema for scan in dataset.split("all")]
        features = Features.from_arrow_schema(pa.unify_schemas(schemas, promote_options="permissive"))
    except pa.ArrowException as error:
        raise PhytosegError(
            f"The scans of {dataset.name} have fields that do not fit one table ({error}). Export with --only arrays."
        ) from error
    features["labels"] = List(ClassLabel(names=list(dataset.classes)))
    return features.arrow_schema


def _conform(row: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [row[field.name] if field.name in row.column_names else pa.nulls(1, field.type) for field in schema]
    return pa.table(columns, names=schema.names).cast(schema)


def _card(dataset: Dataset, arrays: bool, parquet: bool) -> str:
    card = dataset.card
    splits = {name: dataset.split(name) for name in SPLITS if dataset.split(name)}
    files = [{"split": HUB_SPLITS[name], "path": f"data/{name}-*.parquet"} for name in splits]
    header = {
        "pretty_name": dataset.name,
        "tags": ["phytoseg", "3d", "point-cloud", "plant-phenotyping", *["synthetic"] * card.generated],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    # JSON values are YAML too.
    front_matter = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in header.items())
    facts = {"Species": card.species, "Sensor": card.sensor, "Licence": card.licence, "Credit": card.citation}
    classes = [[label, name, ", ".join(organs)] for label, (name, organs) in enumerate(dataset.class_organs.items())]
    sizes = [
        [name, len(set(scans.plants)), len(scans), *(f"{count:,}" for count in scans.class_points.values())]
        for name, scans in splits.items()
    ]
    parts = [
        f"---\n{front_matter}---" * parquet,
        f"# {markdown_text(dataset.name)}",
        f"3D scans of {'generated ' * card.generated}plants with an organ label for each point, exported by phytoseg.",
        "**Private:** share these scans only with those who may have them." * card.private,
        "**For evaluation only:** do not train on these scans." * card.evaluation_only,
        "\n".join(f"- **{key}:** {markdown_text(text)}" for key, text in (facts | {"Split": card.split}).items()),
        markdown_table(["Label", "Class", "Organs"], classes),
        markdown_table(["Split", "Plants", "Scans", *(f"Points of {name}" for name in dataset.classes)], sizes),
        "`xyz` is N x 3 float64. `labels` has a class per point, or -1 for none. "
        "`instances`, where known, numbers the leaves from 1 and is 0 elsewhere.",
        "`SPLIT/<scan id>.npz` holds one scan's arrays, and `classes.txt` the classes in label order." * arrays,
        "`datasets.load_dataset` gives one row per scan. Its numpy format rounds coordinates to float32, unless it is "
        'asked for as `.select_columns("xyz").with_format("numpy", dtype=numpy.float64)`.' * parquet,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
