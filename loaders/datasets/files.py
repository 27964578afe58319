"""The files in a folder or an archive, and in the archives inside those."""

import lzma
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from loaders.datasets.cache import digest, exclusive, remove
from loaders.datasets.declaration import SourceFile
from loaders.datasets.user import current_user
from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES
from loaders.storage import atomic_path, cache_home

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
LABEL_SUFFIXES = (".labels", ".label", ".seg")
MAX_UNPACKED_BYTES = 100 * 10**9
MAX_EXPANSION = 100  # for what unpacks to over a gigabyte; scans compress about five-fold
MAX_MEMBERS = 500_000
MAX_NESTING = 3
# RuntimeError is what zipfile raises for a password or an unknown compression.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


def natural_key(name: object) -> list[str | int]:
    """Sorts `plant2` before `Plant10`."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", str(name).lower()))]


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def list_files(source: Path, folder: str = "") -> list[SourceFile]:
    """The files under `source` that may hold points or labels, in natural order. Archives are unpacked to the cache.

    If `source` has the sub-folder `folder`, at any depth, only the files in that one are listed.
    """
    if source.is_dir():
        files = _walk(source, PurePosixPath(), folder, nesting=0)
    elif zipfile.is_zipfile(source) or is_archive(source.name):
        files = _walk(unpack(source, folder), PurePosixPath(), folder, nesting=1)
    else:
        raise PhytosegError(f"{source} is neither a folder nor a zip or tar archive. Unpack it, and give the folder.")
    return sorted(files, key=lambda file: (natural_key(file.name), file.name))


def _wanted(name: PurePosixPath) -> bool:
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
    return not hidden and (name.suffix.lower() in (*READ_SUFFIXES, *LABEL_SUFFIXES) or is_archive(name.name))


def _inside(names: list[PurePosixPath], folder: str) -> set[PurePosixPath]:
    return {name for name in names if folder and f"/{folder}/" in f"/{name}"} or set(names)


def _walk(root: Path, prefix: PurePosixPath, folder: str, nesting: int) -> list[SourceFile]:
    names: list[PurePosixPath] = []
    visited = set()
    for parent, children, file_names in os.walk(root, followlinks=True, onerror=_refuse_unreadable):
        # A link back to a parent would never end.
        if (real := os.path.realpath(parent)) in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        below = PurePosixPath(Path(parent).relative_to(root).as_posix())
        names += filter(_wanted, (below / name for name in file_names))
    found = [SourceFile(prefix / name, root / name) for name in _inside(names, folder)]
    files = [file for file in found if not is_archive(file.name.name)]
    archives = [file for file in found if is_archive(file.name.name)]
    if archives and nesting < MAX_NESTING:
        # People often keep an archive beside what they unpacked from it.
        loose = {(file.name.name, file.path.stat().st_size) for file in files}
        for archive in archives:
            name = archive.name.with_name(archive.name.stem.removesuffix(".tar"))
            members = _walk(unpack(archive.path, folder), name, folder, nesting + 1)
            files += [file for file in members if (file.name.name, file.path.stat().st_size) not in loose]
    return files


def _refuse_unreadable(error: OSError) -> None:
    raise PhytosegError(f"Could not read the folder {error.filename}: {error.strerror}.")


def unpack(archive: Path, folder: str = "") -> Path:
    """The cache folder with the archive's wanted files. Links are left out, and nothing is written elsewhere."""
    status = archive.stat()
    home = _unpacked_home(archive, folder)
    target = home / digest(status.st_size, status.st_mtime_ns)
    if target.is_dir():
        return target
    with exclusive(home):
        if not target.is_dir():
            for outdated in home.glob("[!.]*"):
                remove(outdated)
            try:
                _unpack_to(target, archive, folder)
            except _DAMAGE as error:
                cause = str(error).splitlines()[0].rstrip(":")
                raise PhytosegError(
                    f"Could not unpack {archive}: {cause}. Get it again, or unpack it yourself and give the folder."
                ) from error
    return target


def discard_unpacked(archive: Path, folder: str) -> None:
    """Delete what `unpack` made of an archive."""
    remove(_unpacked_home(archive, folder))


def _unpacked_home(archive: Path, folder: str) -> Path:
    return cache_home() / "unpacked" / digest(archive.resolve(), folder)


def _unpack_to(target: Path, archive: Path, folder: str) -> None:
    is_zip = archive.suffix.lower() == ".zip" or (zipfile.is_zipfile(archive) and not is_archive(archive.name))
    with zipfile.ZipFile(archive) if is_zip else tarfile.open(archive) as opened:
        members, total = {}, 0
        limit = min(MAX_UNPACKED_BYTES, max(10**9, MAX_EXPANSION * archive.stat().st_size))
        for count, (text, size, opener) in enumerate(_members(opened), start=1):
            name = _safe_name(text, archive)
            # A tar's unwanted members are decompressed too, on the way past them.
            total += size if _wanted(name) or not is_zip else 0
            if total > limit or count > MAX_MEMBERS:
                raise PhytosegError(
                    f"{archive} unpacks to more than {limit / 1e9:,.0f} GB or {MAX_MEMBERS:,} files, the limit for an "
                    "archive of its size. If you trust it, unpack it yourself and give the folder."
                )
            if _wanted(name):
                members[name] = opener
        kept = _inside(list(members), folder)
        with (
            atomic_path(target) as partial_folder,
            current_user.get().progress(f"Unpacking {archive.name}") as progress,
        ):
            partial_folder.mkdir()
            for done, name in enumerate(filter(kept.__contains__, members), start=1):
                (partial_folder / name).parent.mkdir(parents=True, exist_ok=True)
                with members[name]() as packed, (partial_folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                progress(done, len(kept))


def _members(archive: zipfile.ZipFile | tarfile.TarFile) -> Iterator[tuple[str, int, Callable[[], IO[bytes]]]]:
    """The name, size and opener of each plain file. Neither library reads past the size that a member declares."""
    if isinstance(archive, zipfile.ZipFile):
        for entry in archive.infolist():
            if not entry.is_dir():
                yield entry.filename, entry.file_size, partial(archive.open, entry)
    else:
        for member in archive:
            if member.isfile():
                yield member.name, member.size, partial(archive.extractfile, member)  # type: ignore[misc]
        # The checksum of a compressed tar is checked only on reading past its last member.
        archive.fileobj.read(2**20)


def _safe_name(text: str, archive: Path) -> PurePosixPath:
    # Windows' rules are the stricter ones: they know drives and both slashes.
    name = PureWindowsPath(text)
    if name.anchor or ".." in name.parts or any(PureWindowsPath(part).drive for part in name.parts):
        raise PhytosegError(f"{archive} would write outside its own folder ({text!r}), so it was not unpacked.")
    return PurePosixPath(*name.parts)
