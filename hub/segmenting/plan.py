"""Which files a run reads, and the name of each one's output."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES, WRITE_SUFFIXES

STATE_FOLDER = ".phytoseg"
"""Holds what a run needs to go on after a kill, and so marks a folder as output."""

SEGMENTED = "_segmented"
TRAITS_FILE = "traits.csv"
NOT_SCANS = ("readme", "license", "licence", "licenses")


def leaves_path(traits: Path) -> Path:
    """Where the table of leaves goes, beside the table of plants."""
    return traits.with_suffix(".leaves.csv")


def encodable(text: str) -> str:
    """`text` with `%e9` and the like for the bytes of a file's name that are no UTF-8, as old archives leave them."""
    return text.encode(errors="backslashreplace").decode().replace("\\udc", "%")


def find_scans(sources: Sequence[Path], ignored: Collection[Path] = ()) -> dict[str, Path]:
    """The absolute path of each scan, by its name: its place in the one source, or under the sources' common folder.

    Args:
        ignored: Files and folders that the search of a folder passes over.
    """
    roots = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100, since links keep their own names.
    for root in roots:
        if not root.exists():
            raise PhytosegError(f"There is no file or folder {root}. Check its name.")
    try:
        base = roots[0] if len(roots) == 1 and roots[0].is_dir() else Path(os.path.commonpath(r.parent for r in roots))
    except ValueError as error:
        raise PhytosegError("The scans are on different drives. Segment one drive's at a time.") from error
    passed_over = {path.resolve() for path in ignored}
    files = (file for root in roots for file in (_search(root, passed_over) if root.is_dir() else [root]))
    scans = {encodable(file.relative_to(base).as_posix()): file for file in files}
    if not scans:
        raise PhytosegError(f"There are no scans in {sources[0]}. They must end in one of {', '.join(READ_SUFFIXES)}.")
    return dict(sorted(scans.items()))


def output_suffix(source: Path | PurePosixPath, wanted: str | None) -> str:
    """The wanted extension, or the input's own if we write that format, or else PLY's."""
    if wanted and source.suffix.lower() != wanted:
        return wanted
    return source.suffix if source.suffix.lower() in WRITE_SUFFIXES else ".ply"


def output_names(names: Collection[str], wanted: str | None, reserved: Collection[str] = ()) -> dict[str, str]:
    """A name of its own for each input's output, even on a disk that ignores case.

    Where `a.txt` and `a.xyz` would both give `a.ply`, they give `a.txt.ply` and `a.xyz.ply`.
    """
    plain = {name: str((path := PurePosixPath(name)).with_suffix(output_suffix(path, wanted))) for name in names}
    claims = Counter(name.casefold() for name in [*plain.values(), *reserved])
    taken, outputs = {name.casefold() for name in reserved}, {}
    for name in sorted(names, key=lambda name: (plain[name] != name, name)):
        suffix = PurePosixPath(plain[name]).suffix
        output = plain[name] if plain[name] == name or claims[plain[name].casefold()] == 1 else name + suffix
        while output.casefold() in taken:
            output += suffix
        taken.add(output.casefold())
        outputs[name] = output
    return outputs


def check_inputs_are_safe(inputs: Collection[Path], outputs: Collection[Path]) -> None:
    """Refuse, even with --force, to write to an input under any of its names, or twice to one file."""
    identities = {_identity(path) for path in inputs}
    written: set[object] = set()
    for output in outputs:
        if (identity := _identity(output)) in identities:
            raise PhytosegError(f"{output} is an input, and inputs are never overwritten. Choose another name.")
        if identity in written:
            raise PhytosegError(f"Two outputs would be written to {output}. Choose another name for one.")
        written.add(identity)


def _identity(path: Path) -> object:
    status = path.stat() if path.exists() else None
    return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()


def _search(folder: Path, ignored: set[Path]) -> Iterator[Path]:
    """The scans in and under a folder, without hidden files and without what earlier runs wrote there."""
    ignored.add(folder.resolve())  # A link back up would lead round in a circle.
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX")))
    stems = {entry.stem for entry in entries if entry.suffix.lower() in READ_SUFFIXES}
    for entry in entries:
        if entry.resolve() in ignored:
            continue
        if entry.is_dir():
            if not (entry / STATE_FOLDER).is_dir():
                yield from _search(entry, ignored)
        elif entry.suffix.lower() in READ_SUFFIXES and entry.stem.lower() not in NOT_SCANS:
            is_table = entry.name.endswith(".leaves.csv") or (entry.suffix == ".csv" and leaves_path(entry).exists())
            if not is_table and not (entry.stem.endswith(SEGMENTED) and entry.stem.removesuffix(SEGMENTED) in stems):
                yield entry
