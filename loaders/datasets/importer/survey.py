"""A first look at every cloud: its points, and the values of each possible source of labels. It is cached."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, TypeAdapter

from loaders.datasets.cache import digest
from loaders.datasets.files import natural_key
from loaders.datasets.importer.clouds import Cloud
from loaders.datasets.importer.values import read_cloud
from loaders.datasets.user import current_user
from loaders.errors import PhytosegError
from loaders.storage import cache_home, write_text

VERSION = 1


class Tally(BaseModel):
    """The values of one source of labels.

    Attributes:
        points: How many points have each value.
        heights: For each value, the sum of its points' z, scaled from 0 to 1 within their scan.
    """

    points: dict[str, int] = {}
    heights: dict[str, float] = {}
    role: str | None = None
    column: int | None = None


class Look(BaseModel):
    """What a cloud's files hold, or why they cannot be read."""

    points: int = 0
    sources: dict[str, Tally] = {}
    problem: str | None = None


@dataclass(frozen=True)
class Surveyed:
    """A cloud and what it holds."""

    cloud: Cloud
    look: Look


_CACHE = TypeAdapter(dict[str, Look])


def survey(name: str, clouds: list[Cloud]) -> list[Surveyed]:
    """Look at the clouds of the dataset `name`, one at a time, reading only those that are new or changed."""
    path = cache_home() / "surveys" / f"{name}.v{VERSION}.json"
    try:
        looks = _CACHE.validate_json(path.read_bytes())
    except (OSError, ValueError):
        looks = {}
    keys = [digest(*cloud.organs, *(file.stamp() for file in cloud.all_files)) for cloud in clouds]
    # A file that could not be read is tried again, since the cause may have been a permission or a missing extra.
    new = {key: cloud for key, cloud in zip(keys, clouds, strict=True) if key not in looks or looks[key].problem}
    if new:
        with current_user.get().progress(f"Looking through {name}") as progress:
            for done, (key, cloud) in enumerate(new.items(), start=1):
                looks[key] = _look_at(cloud)
                progress(done, len(new))
        if not all(looks[key].problem for key in new):
            write_text(path, _CACHE.dump_json({key: looks[key] for key in keys}).decode())
    return [Surveyed(cloud, looks[key]) for key, cloud in zip(keys, clouds, strict=True)]


def pooled(surveyed: Iterable[Surveyed], source: str) -> Tally:
    """The tally of one source over several clouds, with its values in natural order."""
    tallies = [each.look.sources[source] for each in surveyed if source in each.look.sources]
    points: dict[str, int] = defaultdict(int)
    heights: dict[str, float] = defaultdict(float)
    for tally in tallies:
        for value, count in tally.points.items():
            points[value] += count
            heights[value] += tally.heights[value]
    ordered = {value: points[value] for value in sorted(points, key=natural_key)}
    return Tally(points=ordered, heights=heights, role=tallies[0].role, column=tallies[0].column)


def _look_at(cloud: Cloud) -> Look:
    try:
        scan, sources = read_cloud(cloud)
    except PhytosegError as error:
        return Look(problem=str(error))
    z = scan.xyz[scan.finite(), 2]
    height = np.nan_to_num((scan.xyz[:, 2] - z.min()) / (np.ptp(z) or 1), posinf=0, neginf=0)
    look = Look(points=len(scan))
    for name, values in sources.items():
        tally = look.sources[name] = Tally(role=values.role, column=values.column)
        counts, sums = (np.bincount(values.codes, weights, len(values.names)) for weights in (None, height))
        for value, count, total in zip(values.names, counts.tolist(), sums.tolist(), strict=True):
            tally.points[value] = tally.points.get(value, 0) + count
            tally.heights[value] = tally.heights.get(value, 0) + total
    return look
