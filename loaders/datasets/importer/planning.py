"""Working out how to read a folder of unknown layout, and what has to be asked about it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from loaders.datasets.declaration import SourceFile
from loaders.datasets.importer import clouds, names
from loaders.datasets.importer.description import Description
from loaders.datasets.importer.label_map import LabelMap
from loaders.datasets.importer.proposals import certain_labels, propose_labels
from loaders.datasets.importer.survey import Surveyed, Tally, pooled, survey
from loaders.datasets.importer.values import COLOUR, FILES, is_side_file, read_cloud
from loaders.datasets.user import Question, some_of
from loaders.errors import PhytosegError, unknown_name
from loaders.formats import READ_SUFFIXES
from loaders.formats.table import key_of
from loaders.organs import ClassOrgans
from loaders.scan import Scan

# Notes and tables have these extensions too, so such a file need not be a scan.
COMMON_SUFFIXES = (".txt", ".csv", ".tsv", ".npy", ".npz", ".parquet")
FEWEST_POINTS = 20
MOST_SHOWN = 12


@dataclass
class Plan:
    """How to read a dataset.

    Attributes:
        description: The user's, with what is certain filled in, and a proposal for each of the `questions`.
        classes: Those of a published dataset; None for a lab's own.
        expected: The number of scans that its paper gives.
        scans: The clouds that are the dataset.
        unlabelled: The clouds that would be, if they had labels.
    """

    name: str
    description: Description
    classes: ClassOrgans | None
    expected: int | None
    scans: list[Surveyed] = field(default_factory=list)
    unlabelled: list[SourceFile] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def work_out(self, files: list[SourceFile]) -> "Plan":
        """Choose the files, the source of labels and their meaning, in that order."""
        self._find_clouds(files)
        self._choose_kind()
        source = self._choose_source()
        self.unlabelled = [_file(scan) for scan in self.scans if source not in scan.look.sources]
        self.scans = [scan for scan in self.scans if source in scan.look.sources]
        self._choose_meaning(source)
        return self

    def _find_clouds(self, files: list[SourceFile]) -> None:
        pattern, source = self.description.files, self.description.labels_from
        sides = {file for file in files if is_side_file(file.path)}
        points = [file for file in files if file not in sides and file.name.suffix.lower() in READ_SUFFIXES]
        points = self._matching(pattern, points) if pattern else points
        suffixes = Counter(file.name.suffix.lower() for file in points)
        likely = [
            file for file in points if not _is_common(file) or 4 * suffixes[file.name.suffix.lower()] > len(points)
        ]
        if source == FILES or (source is None and clouds.named_by_organ(likely)):
            surveyed = survey(self.name, clouds.by_organ(likely))
        else:
            surveyed = survey(self.name, clouds.with_sides(points, [file for file in files if file in sides]))
            labelled = sum(any(len(tally.points) > 1 for tally in scan.look.sources.values()) for scan in surveyed)
            if source is None and clouds.numbered_in_folders(likely) and 2 * labelled < len(surveyed):
                surveyed = survey(self.name, clouds.by_organ(likely))

        self.scans = [scan for scan in surveyed if scan.look.points >= FEWEST_POINTS]
        shapes = {names.shape_of(_file(scan).name) for scan in self.scans}
        for scan in surveyed:
            file = _file(scan)
            if scan.look.problem and (not _is_common(file) or scan.cloud.sides or names.shape_of(file.name) in shapes):
                raise PhytosegError(f"{scan.look.problem} To import without that file, move it or give --files.")
        if not self.scans:
            cause = next((f" {scan.look.problem}" for scan in surveyed if scan.look.problem), "")
            raise PhytosegError(
                f"Found no point clouds in {self.description.source}. Archives other than zip and tar must be "
                f"unpacked first.{cause}"
            )

    def _matching(self, pattern: str, files: list[SourceFile]) -> list[SourceFile]:
        if matching := [file for file in files if names.matches(pattern, file.name)]:
            return matching
        raise PhytosegError(
            f"No file in {self.description.source} matches {pattern!r}. "
            f"Give another pattern, or '*' for all, as --files to `phytoseg data import --name {self.name}`."
        )

    def _choose_kind(self) -> None:
        """Where a plant has several clouds, such as with and without its pot, keep one kind."""
        if self.description.files or self.scans[0].cloud.organs or not self._has_several_per_plant(self.scans):
            return
        by_name = {_file(scan).name: scan for scan in self.scans}
        kinds = {key: [by_name[name] for name in kind] for key, kind in names.kinds_of(list(by_name)).items()}
        sources = {key: _sources(scans) for key, scans in kinds.items()}
        possible = [key for key in kinds if self._fitting(sources[key])] or [key for key in kinds if sources[key]]
        self.scans = [scan for key in possible for scan in kinds[key]] or self.scans
        if len(possible) < 2 or not self._has_several_per_plant(self.scans):
            if len(possible) == 1 < len(kinds):
                self.description = self.description.changed(files=possible[0])
            return

        def preference(key: str) -> tuple[int, int]:
            miss = abs(len(kinds[key]) - self.expected) if self.expected else -len(kinds[key])
            return miss, sum(scan.look.points for scan in kinds[key])

        ranked = sorted(possible, key=preference)[:MOST_SHOWN]
        self.scans = kinds[ranked[0]]
        counts = {key: (len(kinds[key]), sum(scan.look.points for scan in kinds[key])) for key in ranked}
        self._ask(
            "files",
            f"Plants of {self.name} have several clouds each. Which files are the dataset ('*' for all)?",
            {key: f"{files:,} files, {points:,} points" for key, (files, points) in counts.items()},
            ranked[0],
            {key: (kinds[key], next(iter(sources[key]))) for key in ranked},
            partial(self._matching, files=[_file(scan) for scan in by_name.values()]),
        )

    def _has_several_per_plant(self, scans: list[Surveyed]) -> bool:
        keys = {names.scan_key(str(scan.cloud.name)) for scan in scans}
        if self.expected is None or len(keys) < len(scans):
            return len(keys) < len(scans)
        numbers = {tuple(re.findall(r"\d+", str(scan.cloud.name))) for scan in scans}
        return len(scans) > self.expected or (len(numbers) < len(scans) != self.expected)

    def _choose_source(self) -> str:
        if self.description.labels_from:
            source = resolve_source(self.description.labels_from, self.scans)
        elif not (sources := _sources(self.scans)):
            raise PhytosegError(
                f"Found {len(self.scans):,} clouds in {self.description.source}, but no labels in their fields, "
                "columns, colours or side files. If each file is one organ, give --labels-from files."
            )
        else:
            sources = self._fitting(sources) or sources
            source = next(iter(sources))
            if len(sources) > 1 and [tally.role for tally in sources.values()].count("labels") != 1:
                self._ask(
                    "labels_from",
                    f"The files of {self.name} have several sets of values. Which one holds the organs?",
                    {name: some_of(list(tally.points)) for name, tally in sources.items()},
                    source,
                    {name: (self.scans, name) for name in sources},
                    partial(resolve_source, scans=self.scans),
                )
        self.description = self.description.changed(labels_from=source)
        return source

    def _choose_meaning(self, source: str) -> None:
        tally = pooled(self.scans, source)
        labels = self.description.labels or certain_labels(tally, self.classes)
        unknown = LabelMap.parse(labels, self.classes).unknown(tally.points) if labels else []
        if labels and not unknown:
            self.description = self.description.changed(labels=labels)
            return
        total = sum(tally.points.values())
        shown = {*sorted(tally.points, key=tally.points.__getitem__)[-2 * MOST_SHOWN :], *unknown[:MOST_SHOWN]}
        facts = {
            value or "(empty)": f"{count / total:6.1%} of points, mean z at {tally.heights[value] / count:.0%} of range"
            for value, count in tally.points.items()
            if value in shown
        }
        doubt = f"The labels {labels} leave out {some_of(unknown)}. " if labels else ""
        choices = ", ".join(self.classes) if self.classes else "stem, leaf, flower, fruit, background"
        self._ask(
            "labels",
            f"{doubt}What does each value of {source!r} mean in {self.name} ({choices} or none)?",
            facts,
            propose_labels(tally, self.classes, labels),
            {source: (self.scans, source)},
            partial(LabelMap.parse, classes=self.classes),
        )

    def _fitting(self, sources: dict[str, Tally]) -> dict[str, Tally]:
        """The sources whose values the given labels explain."""
        if not self.description.labels:
            return {}
        labels = LabelMap.parse(self.description.labels, self.classes)
        return {
            name: tally
            for name, tally in sources.items()
            if not labels.unknown(tally.points) and labels.rules.keys() & tally.points.keys()
        }

    def _ask(
        self,
        key: str,
        text: str,
        facts: dict[str, str],
        proposal: str,
        shown: dict[str, tuple[list[Surveyed], str]],
        check: Callable[[str], object],
    ) -> None:
        examples = {title: partial(_example, scans, source) for title, (scans, source) in shown.items()}
        self.questions.append(Question(key, text, facts, proposal, examples, check))
        self.description = self.description.changed(**{key: proposal})


def resolve_source(wanted: str, scans: list[Surveyed]) -> str:
    """The source of labels that a user names, in any spelling, or numbers as a column."""
    tallies = {name: tally for scan in scans for name, tally in scan.look.sources.items()}
    key = key_of(wanted)
    for name, tally in tallies.items():
        spellings = (key_of(name), key_of(name.removeprefix("side:")), f"{tally.column}", f"column{tally.column}")
        if key in spellings or (name == COLOUR and key in ("color", "colors", "colours", "rgb")):
            return name
    if not tallies:
        raise PhytosegError(f"The files have no labels in {wanted!r} or elsewhere. Labels are whole numbers or words.")
    raise unknown_name("source of labels", wanted, tallies)


def _sources(scans: list[Surveyed]) -> dict[str, Tally]:
    """What could be the labels of these clouds, likeliest first."""
    files = Counter(name for scan in scans for name in scan.look.sources)
    tallies = {name: pooled(scans, name) for name in files}
    varied = {name: tally for name, tally in tallies.items() if len(tally.points) > 1}
    # A field in a few files is taken for labels only if it is named so.
    kept = [name for name, tally in varied.items() if tally.role == "labels" or 2 * files[name] >= len(scans)]
    organs = [name for name in kept if varied[name].role != "instances"] or kept
    organs.sort(
        key=lambda name: (varied[name].role != "labels", -files[name], name == COLOUR, len(varied[name].points))
    )
    return {name: varied[name] for name in organs}


def _example(scans: list[Surveyed], source: str) -> Scan:
    """The cloud with most of the source's values, with those as its classes."""
    having = [scan for scan in scans if source in scan.look.sources]
    best = max(having, key=lambda scan: (len(scan.look.sources[source].points), -scan.look.points))
    scan, sources = read_cloud(best.cloud)
    return replace(scan, id=str(best.cloud.name), labels=sources[source].codes, classes=tuple(sources[source].names))


def _file(scan: Surveyed) -> SourceFile:
    return scan.cloud.files[0]


def _is_common(file: SourceFile) -> bool:
    return file.name.suffix.lower() in COMMON_SUFFIXES
