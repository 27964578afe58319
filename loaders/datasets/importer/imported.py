"""The declaration of a dataset that the importer reads."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from loaders.datasets.cache import digest
from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, SplitName
from loaders.datasets.files import natural_key
from loaders.datasets.importer.clouds import Cloud
from loaders.datasets.importer.description import Description, description_path, read_description, save_description
from loaders.datasets.importer.label_map import LabelMap
from loaders.datasets.importer.names import plant_of, same_key
from loaders.datasets.importer.planning import Plan
from loaders.datasets.importer.reading import leaf_source, read_labelled
from loaders.datasets.importer.splitting import TEST_SHARE, complete_split, own_split
from loaders.datasets.user import current_user, some_of
from loaders.errors import PhytosegError, unknown_name

OPEN_LICENCES = ("CC0", "CC0 1.0", "CC BY 4.0", "CC BY-SA 4.0", "CC BY-NC 4.0", "ODbL", "PDDL", "MIT")
OPTIONS = (
    "files",
    "labels_from",
    "labels",
    "leaves_from",
    "plant",
    "up",
    "units",
    "species",
    "sensor",
    "licence",
    "citation",
)
MOST_LISTED = 40


def not_settled(files: list[SourceFile]) -> Iterable[Item]:
    """The `find` of an imported dataset until `settle` has looked at its files."""
    return ()


@dataclass(frozen=True)
class Imported(Declaration):
    """A dataset that the importer reads.

    Attributes:
        test_scans: How many of a published dataset's `scans` its paper tests on. None for a lab's own.
        pending: The description that `phytoseg data import` wants, in place of the saved one.
        afresh: The saved description is to be forgotten.
        test: Plants that the user wants for testing, in place of the present ones.
        val: The same for validation.
    """

    test_scans: int | None = None
    pending: Description | None = None
    afresh: bool = False
    test: Sequence[str] | None = None
    val: Sequence[str] | None = None

    @classmethod
    def of_lab(cls, name: str) -> "Imported":
        """A lab's own dataset, which has only its description."""
        return cls(
            name, Card("", "", "", "", "", private=True), {}, not_settled, Provider("wherever your lab keeps them")
        )

    def remembered(self) -> "Imported":
        return self._described(read_description(self.name))

    def settle(self, source: Path | None, files: list[SourceFile], labels: str | None) -> Declaration:
        saved = Description() if self.afresh else read_description(self.name)
        plan = self._agree((self.pending or saved).changed(labels=labels, source=str(source)), saved, files)
        clouds = [scan.cloud for scan in plan.scans]
        used = {file for cloud in clouds for file in cloud.all_files}
        others = [file for file in files if file not in used]
        ids = _ids(clouds)
        plants = self._plants(clouds, ids, plan.description)
        if self.pending and not self.test_scans:
            _check_same_dataset(self.name, saved, source, plants)
        description = plan.description.changed(split=self._split(clouds, plants, others, plan.description.split))
        if self.test_scans is None and self.pending is None:
            description = description.changed(source=saved.source)
        if self.pending or description != saved:
            save_description(self.name, description)
            current_user.get().tell(_report(self.name, description, ids, plants, others))
        elif plan.unlabelled:
            left_out = some_of([str(file.name) for file in plan.unlabelled])
            current_user.get().tell(f"{self.name} leaves out clouds without {description.labels_from!r}: {left_out}")

        assert description.labels and description.labels_from
        label_map = LabelMap.parse(description.labels, self.classes if self.test_scans else None)
        leaves_from = leaf_source(plan.scans, description.labels_from, label_map, description.leaves_from)
        read = partial(read_labelled, source=description.labels_from, labels=label_map, leaves_from=leaves_from)
        recipe = digest(description.labels_from, sorted(label_map.rules.items(), key=str), leaves_from)
        items = [
            Item(scan_id, plant, description.split[plant], partial(read, cloud), cloud.all_files, recipe)
            for cloud, scan_id, plant in zip(clouds, ids, plants, strict=True)
        ]
        settled = replace(self._described(description), find=lambda _: items)
        if self.test_scans and description.split != replace(self, test=None, val=None)._split(
            clouds, plants, others, {}
        ):
            return replace(settled, card=replace(self.card, split="by plant, as chosen on this machine"))
        return settled

    def _described(self, description: Description) -> "Imported":
        assert self.provider is not None
        card, classes = self.card, self.classes
        if self.test_scans is None:
            shareable = same_key(description.licence) in map(same_key, OPEN_LICENCES)
            facts = (description.species, description.sensor, description.licence, description.citation)
            card = Card(*facts, "by plant", private=description.private, shareable=shareable)
            classes = LabelMap.parse(description.labels).classes if description.labels else {}
        return replace(
            self,
            card=card,
            classes=classes,
            provider=replace(self.provider, kept_at=description.source),
            up=description.up or self.up,
            units=description.units or self.units,
            version=digest(description.model_dump_json()),
        )

    def _agree(self, wanted: Description, saved: Description, files: list[SourceFile]) -> Plan:
        """Ask until nothing is open."""
        while True:
            try:
                plan = Plan(self.name, wanted, self.classes if self.test_scans else None, self.scans).work_out(files)
            except PhytosegError as error:
                if saved.source in (None, wanted.source):
                    raise
                remark = f"To forget the answers given for {saved.source}, use `phytoseg data import` with --force."
                raise PhytosegError(f"{error} {remark}") from error
            if not plan.questions:
                return plan
            answer = current_user.get().ask(plan.questions, self._command(plan.description, saved))
            wanted = wanted.changed(**{plan.questions[0].key: answer})

    def _command(self, proposed: Description, saved: Description) -> str:
        options = {key: getattr(proposed, key) for key in OPTIONS if getattr(proposed, key) != getattr(saved, key)}
        options |= {key: ",".join(plants) for key, plants in (("test", self.test), ("val", self.val)) if plants}
        words = [
            "phytoseg",
            "data",
            "import",
            _quoted(str(proposed.source)),
            "--name",
            self.name,
            *["--force"] * self.afresh,
        ]
        return " ".join(words + [f"--{key.replace('_', '-')} {_quoted(value)}" for key, value in options.items()])

    def _plants(self, clouds: list[Cloud], ids: list[str], description: Description) -> list[str]:
        if description.plant is None and self.scans and len(clouds) <= self.scans:
            return ids
        spelling = {same_key(plant): plant for plant in description.split}
        plants = (plant_of(cloud.name, description.plant) for cloud in clouds)
        return [spelling.setdefault(same_key(plant), plant) for plant in plants]

    def _split(
        self, clouds: list[Cloud], plants: list[str], others: list[SourceFile], known: dict[str, SplitName]
    ) -> dict[str, SplitName]:
        own = own_split([(cloud.name, plant) for cloud, plant in zip(clouds, plants, strict=True)], others)

        def complete(plants: Iterable[str], known: dict[str, SplitName], tested: bool = False) -> dict[str, SplitName]:
            if self.scans and self.test_scans:
                order, share = sorted(set(plants), key=natural_key, reverse=True), self.test_scans / self.scans
            else:
                order, share = sorted(set(plants), key=digest), TEST_SHARE
            # Where the files' own split has no validation plants, they come from its training plants.
            given = {p: own[p] for p in order if p in own and (own[p] != "train" or "val" in own.values())}
            return complete_split(order, given | known, 0 if own or tested else share)

        # A published split must not depend on which files came first, unless the user has made it their own.
        if self.test_scans and known.keys() != set(plants) and known == complete(known, {}):
            known = {}
        for name, chosen in (("test", self.test), ("val", self.val)):
            if chosen is not None:
                before = known or {plant: "train" for plant in own if own[plant] == name}
                known = {plant: "train" if split == name else split for plant, split in before.items()}
                known |= dict.fromkeys(_named(chosen, plants), name)  # type: ignore[arg-type]
        split = complete(plants, known, tested=self.test is not None)
        return {plant: split[plant] for plant in sorted(split, key=natural_key)}


def _check_same_dataset(name: str, saved: Description, source: Path | None, plants: list[str]) -> None:
    """Another folder with none of the same plants must not inherit a dataset's name and the meaning of its labels."""
    if saved.split and str(source) != saved.source and saved.split.keys().isdisjoint(plants):
        raise PhytosegError(
            f"The dataset {name} has other plants, from {saved.source}. Add the new scans to that folder, "
            "choose another --name, or give --force to replace it."
        )


def _named(chosen: Sequence[str], plants: list[str]) -> list[str]:
    by_key = {same_key(plant): plant for plant in plants}
    for plant in chosen:
        if same_key(plant) not in by_key:
            raise unknown_name("plant", plant, by_key.values())
    return [by_key[same_key(plant)] for plant in chosen]


def _ids(clouds: list[Cloud]) -> list[str]:
    """Each scan's name, with as many of its folders as it takes to tell all scans apart."""
    parts = [cloud.name.parts for cloud in clouds]
    for depth in range(1, max(map(len, parts)) + 1):
        ids = ["_".join(path[-depth:]) for path in parts]
        if len({scan_id.lower() for scan_id in ids}) == len(ids):
            return ids
    twice = Counter(scan_id.lower() for scan_id in ids).most_common(1)[0][0]
    first, second, *_ = (cloud.files[0].name for cloud, i in zip(clouds, ids, strict=True) if i.lower() == twice)
    raise PhytosegError(f"{first} and {second} are the same scan. Choose one kind of file, as in --files '*.ply'.")


def _report(name: str, description: Description, ids: list[str], plants: list[str], others: list[SourceFile]) -> str:
    scans = defaultdict(list)
    for scan_id, plant in zip(ids, plants, strict=True):
        scans[plant].append(scan_id)
    lines = [
        f"{name} takes its labels from {description.labels_from!r}: {description.labels}",
        f"Its scans ({len(ids):,}) are grouped into these plants ({len(scans):,}):",
    ]
    lines += [f"  {plant} ({description.split[plant]}): {some_of(own)}" for plant, own in scans.items()][:MOST_LISTED]
    if len(scans) > MOST_LISTED:
        lines.append(f"  and {len(scans) - MOST_LISTED:,} more plants")
    if others:
        lines.append(
            f"Passed over, as no labelled scans of this dataset: {some_of([str(file.name) for file in others])}"
        )
    lines.append(f"To change the plants, labels or split, use `phytoseg data import` or edit {description_path(name)}")
    return "\n".join(lines)


def _quoted(word: str) -> str:
    return f'"{word}"' if os.name == "nt" else shlex.quote(word)
