"""Which files make up each scan: one cloud and its side files of labels, or a file per organ."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from loaders.datasets.declaration import SourceFile
from loaders.datasets.importer.label_map import ORGAN_OF_WORD
from loaders.datasets.importer.names import same_key, scan_key, tidy

_NUMBER = r"(?P<number>[ _./-]?\d+(?![a-z\d]))?"
_ORGAN = re.compile(rf"(?<![a-z])(?P<word>{'|'.join(ORGAN_OF_WORD)}|(?<=[_/])l(?=\d+$))(?![a-z]){_NUMBER}", re.I)
_LAST_WORD = re.compile(rf"(?<![a-z])(?P<word>[a-z]+){_NUMBER}$", re.I)


@dataclass
class Cloud:
    """The files of one scan.

    Attributes:
        name: The scan's path, without extension or organ.
        files: The file with its points, or one for each organ.
        organs: For a file per organ, what each file's name calls its organ.
        sides: Files with one value per point, by a name that is the same for every scan, such as `side:labels.txt`.
    """

    name: PurePosixPath
    files: list[SourceFile]
    organs: list[str] = field(default_factory=list)
    sides: dict[str, SourceFile] = field(default_factory=dict)

    @property
    def all_files(self) -> tuple[SourceFile, ...]:
        return (*self.files, *self.sides.values())


def with_sides(files: list[SourceFile], sides: list[SourceFile]) -> list[Cloud]:
    """A cloud for each file, with the side files that are named after it."""
    clouds = [Cloud(_bare(file), [file]) for file in files]
    by_key = defaultdict(list)
    for cloud in clouds:
        by_key[scan_key(cloud.name.name)].append(cloud)
    for side in sides:
        key = scan_key(side.name.stem)
        while key and key not in by_key and isinstance(key[-1], str):
            key = key[:-1]
        role = Counter(same_key(side.name.stem)) - Counter(key)
        name = f"side:{'_'.join(map(str, role.elements()))}{side.name.suffix.lower()}"
        folder = scan_key(str(side.name.parent))
        namesakes = by_key.get(key, [])
        beside = [cloud for cloud in namesakes if scan_key(str(cloud.name.parent)) == folder]
        for cloud in beside or (namesakes if len(namesakes) == 1 else []):
            # Folders such as `semantic` and `instance` may hold files of the same name.
            cloud.sides[f"side:{side.name.parent.name}/{name[5:]}" if name in cloud.sides else name] = side
    return clouds


def named_by_organ(files: list[SourceFile]) -> bool:
    """Whether most files are named after an organ, and not all after the same."""
    words = [_word(match) for file in files if (match := _organ_in(file))]
    return 2 * len(words) > len(files) and len(set(words)) > 1


def numbered_in_folders(files: list[SourceFile]) -> bool:
    """Whether most files are `1.ply`, `2.ply` and so on, in several folders."""
    numbers = [file.name.stem for file in files if file.name.stem.isdecimal()]
    return 2 * len(numbers) > len(files) and len(set(numbers)) < len(numbers)


def by_organ(files: list[SourceFile]) -> list[Cloud]:
    """A cloud for each set of files that differ only in the organ, or else for each folder."""
    clouds: dict[tuple[str | int, ...], Cloud] = {}

    def add(name: PurePosixPath, file: SourceFile, organ: str) -> None:
        cloud = clouds.setdefault((file.name.suffix.lower(), *same_key(str(name))), Cloud(name, []))
        cloud.files.append(file)
        cloud.organs.append(organ)

    if not named_by_organ(files):
        for file in files:
            add(file.name.parent if file.name.parent.name else PurePosixPath("scan"), file, file.name.stem.lower())
        return list(clouds.values())

    found = [(file, match) for file in files if (match := _organ_in(file))]
    # In `stem_1`, `leaf_1`, `stem_2`, `leaf_2` and nothing else, the number is the plant's.
    stems = sum(ORGAN_OF_WORD[_word(match)] == "stem" for _, match in found)
    keep_number = stems > 1 and len({_without(match, False) for _, match in found}) == 1
    for file, match in found:
        add(_without(match, keep_number), file, _word(match))
    # A file beside them with a word that is no known organ is still a part, unless the word means the whole.
    for file in files:
        if not _organ_in(file) and (match := _LAST_WORD.search(str(_bare(file)))) and scan_key(match["word"]):
            name = _without(match, keep_number)
            if (file.name.suffix.lower(), *same_key(str(name))) in clouds:
                add(name, file, _word(match))
    return list(clouds.values())


def _bare(file: SourceFile) -> PurePosixPath:
    return file.name.with_suffix("")


def _organ_in(file: SourceFile) -> re.Match[str] | None:
    """The last organ in a file's name or, failing that, in its folder's."""
    name = _bare(file)
    start = len(str(name)) - len("/".join(name.parts[-2:]))
    return next(reversed(list(_ORGAN.finditer(str(name), start))), None)


def _word(match: re.Match[str]) -> str:
    return "leaf" if match["word"].lower() == "l" else match["word"].lower()


def _without(match: re.Match[str], keep_number: bool) -> PurePosixPath:
    rest = match.string[: match.start()] + match.string[match.end("word") if keep_number else match.end() :]
    parts = [tidy(part) for part in rest.split("/")]
    return PurePosixPath(*filter(None, parts)) if any(parts) else PurePosixPath("scan")
