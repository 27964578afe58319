"""What `phytoseg data list` and `data show` print."""

import numpy as np
from rich.table import Table

from hub.console import output
from loaders.datasets import Dataset, Declaration, dataset_names, declaration_of, status, stored_dataset
from loaders.datasets.declaration import SPLITS
from loaders.datasets.user import some_of
from loaders.errors import PhytosegError
from loaders.scan import Scan

MOST_VALUES = 12


def print_datasets() -> None:
    """One row for each dataset. Counts and class balance are those of the converted copy."""
    table = _table(["dataset", "status", "scans", "points", "classes"], numbers=(2, 3))
    faults = []
    for name in dataset_names():
        try:
            declaration = declaration_of(name)
            dataset = stored_dataset(declaration)
        except PhytosegError as error:
            table.add_row(name, "faulty")
            faults.append(str(error))
            continue
        if dataset:
            scans = dataset.split("all")
            shares = _shares(scans.class_points, sum(scans.points))
            counts = [f"{len(scans):,}", f"{sum(scans.points):,}", shares]
        else:
            counts = [f"{declaration.scans or ''}", "", ", ".join(declaration.classes)]
        table.add_row(name, status(declaration), *counts)
    output.print(table)
    for fault in faults:
        output.print(fault, soft_wrap=True)


def print_card(declaration: Declaration, dataset: Dataset | None) -> None:
    """A dataset's card and, if it has been converted, what each split holds."""
    card, classes = (dataset.card, dataset.class_organs) if dataset else (declaration.card, declaration.classes)
    marks = {"generated": card.generated, "private": card.private, "evaluation only": card.evaluation_only}
    _print_facts(
        dataset=", ".join([declaration.name, *(mark for mark, applies in marks.items() if applies)]),
        status="ready" if dataset else status(declaration),
        species=card.species,
        sensor=card.sensor,
        classes=", ".join(
            name if organs == (name,) else f"{name} ({', '.join(organs)})" for name, organs in classes.items()
        ),
        split=card.split,
        licence=card.licence,
        citation=card.citation,
        files=(provider.kept_at or provider.where) if (provider := declaration.provider) else None,
    )
    if dataset:
        output.print()
        print_splits(dataset)


def print_splits(dataset: Dataset) -> None:
    """The plants, scans, points and class balance of each split."""
    table = _table(
        ["split", "plants", "scans", "points", *dataset.classes], numbers=tuple(range(1, 4 + len(dataset.classes)))
    )
    for name in (*SPLITS, "all"):
        scans = dataset.split(name)
        total = sum(scans.points)
        cells = [f"{count:,}" for count in (len(set(scans.plants)), len(scans), total)]
        table.add_row(name, *cells, *(f"{n:,} ({n / total:.1%})" if total else "" for n in scans.class_points.values()))
    output.print(table)
    test = dataset.split("test")
    output.print(f"Test plants: {some_of(list(dict.fromkeys(test.plants)), 12) or 'none'}", soft_wrap=True)
    output.print(f"Test fingerprint: {test.fingerprint}")


def print_scan(scan: Scan) -> None:
    """What a lone file holds."""
    points = scan.xyz[scan.finite()]
    missing = f", {len(scan) - len(points):,} of them without coordinates" if len(points) < len(scan) else ""
    ranges = {axis: f"{values.min():.10g} to {values.max():.10g}" for axis, values in zip("xyz", points.T, strict=True)}
    present = {"colour": scan.rgb, "normals": scan.normals, "intensity": scan.intensity}
    _print_facts(
        scan=scan.id,
        points=f"{len(scan):,}{missing}",
        **ranges,
        units=scan.units,
        up=scan.up,
        crs=scan.crs and scan.crs[:100],
        has=", ".join(name for name, values in present.items() if values is not None),
        labels=None if scan.labels is None else _label_shares(scan, scan.labels),
        instances=None if scan.instances is None else f"{np.count_nonzero(np.unique(scan.instances) > 0):,}",
        fields=", ".join(scan.fields),
    )


def _label_shares(scan: Scan, labels: np.ndarray) -> str:
    names = dict(enumerate(scan.classes or ())) or scan.origin.label_organs
    values, counts = np.unique(labels, return_counts=True)
    named = (f"{value} ({names[value]})" if value in names else str(value) for value in values.tolist())
    return some_of([f"{name}: {count / len(scan):.1%}" for name, count in zip(named, counts, strict=True)], MOST_VALUES)


def _shares(class_points: dict[str, int], total: int) -> str:
    return ", ".join(f"{name} {count / max(total, 1):.0%}" for name, count in class_points.items())


def _table(headers: list[str], numbers: tuple[int, ...]) -> Table:
    table = Table(box=None, pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index in numbers else "left", overflow="fold", no_wrap=index < 4)
    return table


def _print_facts(**facts: str | None) -> None:
    for name, fact in facts.items():
        if fact:
            output.print(f"{name:<10}{fact}", soft_wrap=True)
