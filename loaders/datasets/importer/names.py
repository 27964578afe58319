"""What the names of files say: which plant a scan shows, and which files are of one kind."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from loaders.datasets.declaration import SplitName
from loaders.errors import PhytosegError

SPLIT_WORDS: dict[str, SplitName] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Words that tell the files of one scan apart, and never two plants.
_ROLE_WORDS = (
    "points? clouds? pointclouds? pcs? scans? data ply pcd xyz txt las labels? labell?ed gt annotat(ed|ions?) truth "
    "(semantic|instance)(labels?)? confidence seg(ment(ed|ation))? raw clean(ed)? filtered final full whole all "
    "surface volume dense sparse (down|sub)sampled colou?r(ed)? rgb (with|without|no)[_-]?pot copy"
)
_ROLE = re.compile(rf"(?<![a-z])({_ROLE_WORDS.replace(' ', '|')})(?![a-z])", re.IGNORECASE)
_TIME = re.compile(
    r"""(?<![a-z]) (week|wk|day|da[gpst]|tp|time(point)?|month|stage|visit|date) [ _-]? \d{1,3} (?!\d)
      | (?<![a-z\d]) \d{1,3} [ _-]? (weeks|days|dpi | (week|day|da[gpst]) (?![ _-]?\d)) (?![a-z])
      | (?<!\d) (20\d\d [-_.]? [01]\d [-_.]? [0-3]\d | [0-3]\d [-_.] [0-3]\d [-_.] 20\d\d)
            ([t _-] [0-2]\d [-_.h]? [0-5]\d ([-_.m]? [0-5]\d)?)? (?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
# Alone, `T8` or `scan2` may well be the plant. After a plant's name they are a time or a view.
_LATER_TIME = re.compile(
    r"""(?<=[\d _.-]) [dtw] \d+ (?![a-z\d])
      | (?<=\d) [ _.-] ((scan|view|side|pass) [ _-]? \d+ | (\d\d)? (0\d|1[012]) -? [0-3]\d (?!\d))""",
    re.IGNORECASE | re.VERBOSE,
)
_UP_TO_PLANT = re.compile(r".*?(?<![a-z])(plant|pl|p|pot|tree)[ _-]?\d+([a-z](?![a-z\d]))?", re.IGNORECASE)


def same_key(name: str) -> tuple[str | int, ...]:
    """Equal for `P07`, `p7` and `P_07`."""
    return tuple(int(token) if token.isdecimal() else token for token in re.findall(r"\d+|[^\W\d_]+", name.lower()))


def scan_key(name: str) -> tuple[str | int, ...]:
    """Equal for the files of one scan, such as `clouds/P07.ply` and `labels/P07_gt.txt`, given without extension."""
    return same_key(_ROLE.sub("", name))


def plant_of(name: PurePosixPath, pattern: str | None = None) -> str:
    """The plant of a scan, from its path without extension. It depends on no other file, so it never changes.

    Args:
        pattern: A regular expression to search the path for. Its first group, or the whole match, is the plant.
    """
    if pattern is not None:
        match = re.search(pattern, name.name) or re.search(pattern, str(name))
        if not match or not (plant := match[min(1, len(match.groups()))]):
            raise PhytosegError(f"The plant pattern {pattern!r} does not match {name}. Give another --plant.")
        return plant
    parts = [_LATER_TIME.sub("", tidy(_TIME.sub("", part))) for part in reversed(name.parts)]
    if numbered := next(filter(None, map(_UP_TO_PLANT.match, parts)), None):
        return tidy(numbered[0])
    own, *folders = (tidy(_ROLE.sub("", part)) for part in parts)
    folders = [folder for folder in folders if folder and folder.lower() not in SPLIT_WORDS]
    if folders and (not own or (re.search(r"\d", folders[0]) and not re.search(r"[^\W\d_].*\d", own))):
        return folders[0]
    return own or name.name


def split_in(name: PurePosixPath) -> SplitName | None:
    """The split that a folder such as `test` or `Training_set` names."""
    for folder in reversed(name.parts[:-1]):
        if len(splits := {SPLIT_WORDS[word] for word in map(str, same_key(folder)) if word in SPLIT_WORDS}) == 1:
            return splits.pop()
    return None


def matches(pattern: str, name: PurePosixPath) -> bool:
    """Whether the end of a path, or all of it after `./`, fits a pattern. `*` is any text and `#` any number."""
    pattern = pattern.replace("\\", "/")
    wildcards = {"*": "[^/]*", "?": "[^/]", "#": r"\d+"}
    expression = "".join(wildcards.get(letter, re.escape(letter)) for letter in pattern.removeprefix("./"))
    return bool(re.fullmatch(("" if pattern.startswith("./") else "(.*/)?") + expression, str(name), re.IGNORECASE))


def shape_of(name: PurePosixPath) -> str:
    """A pattern for the files that differ from this one only in numbers and in the split's folder."""
    folders = ["*" if split_in(PurePosixPath(folder, "_")) else folder for folder in name.parts[:-1]]
    return re.sub(r"\d+", "#", "/".join([*folders, name.stem])).lower() + name.suffix.lower()


def kinds_of(names: Sequence[PurePosixPath]) -> dict[str, list[PurePosixPath]]:
    """Sort files into kinds such as `rose#_surface.ply`, each under the shortest pattern that picks just it."""
    shapes: list[Callable[[PurePosixPath], str]] = [
        shape_of,
        lambda name: re.sub(r"[^/]*([ _-][^/ _-]+)$|[^/]*(\.\w+)$", r"*\1\2", shape_of(name), count=1),
        lambda name: re.sub(r"[^/]*(\.\w+)$", r"*\1", shape_of(name), count=1),
    ]
    for shape in shapes:
        kinds = defaultdict(list)
        for name in names:
            kinds[shape(name)].append(name)
        if 2 * len(kinds) <= len(names):
            break
    return {_shortest(pattern, members, names): members for pattern, members in kinds.items()}


def _shortest(pattern: str, members: list[PurePosixPath], names: Sequence[PurePosixPath]) -> str:
    parts = pattern.split("/")
    tails = ("/".join(parts[-count:]) for count in range(1, len(parts) + 1))
    return next((tail for tail in tails if sum(matches(tail, n) for n in names) == len(members)), f"./{pattern}")


def tidy(text: str) -> str:
    """A name without the separators that cutting a word out of it left over."""
    return re.sub(r"([ _.-])[ _.-]+", r"\1", text).strip(" _.-")
