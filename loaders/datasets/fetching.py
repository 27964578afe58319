"""Downloading a dataset's archive. It gets its final name only when it is whole and has passed its checks."""

import hashlib
import os
import tarfile
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from loaders.datasets.cache import exclusive
from loaders.datasets.declaration import Declaration, Download, Item
from loaders.datasets.files import discard_unpacked, list_files
from loaders.datasets.user import current_user
from loaders.errors import PhytosegError
from loaders.progress import Progress
from loaders.storage import atomic_path, cache_home

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
TIMEOUT_SECONDS = (4, 60)  # to connect, and between two pieces of the answer
LARGE_BYTES = 100 * 10**6


class DownloadError(Exception):
    """One address did not give the archive."""


def checksum(items: Iterable[Item]) -> str:
    """SHA-256 of the scans' files, whatever archive or folders they came in."""
    files = sorted(_sha256(file.path) for item in items for file in item.files)
    return hashlib.sha256("".join(files).encode()).hexdigest()


def downloaded(declaration: Declaration) -> Path | None:
    """The dataset's archive in the cache, if it is there."""
    downloads = declaration.provider.downloads if declaration.provider else ()
    return next((path for path in map(_cached_path, downloads) if path.exists()), None)


def fetch(declaration: Declaration) -> Path:
    """Download the dataset's archive, unless it is in the cache, and return its path."""
    assert declaration.provider is not None
    if path := downloaded(declaration):
        return path
    failures = []
    for download in declaration.provider.downloads:
        path = _cached_path(download)
        try:
            with exclusive(path.parent):
                if not path.exists():
                    _download(declaration, download, path)
            return path
        except DownloadError as failure:
            failures.append(f"{_address(download)} {failure}")
    name, provider = declaration.name, declaration.provider
    if failures:
        cause = f"Could not download {name}: {'; '.join(failures)}"
    elif provider.kept_at:
        cause = f"The files of {name} are no longer in {provider.kept_at}"
    else:
        cause = f"{name} has no direct download"
    raise PhytosegError(
        f"{cause}. Get the files from {provider.where}, then give their folder or archive as --data-dir, "
        f"or put them in the sub-folder {provider.family or name!r} of a folder that PHYTOSEG_DATA names."
    )


def _cached_path(download: Download) -> Path:
    return cache_home() / "downloads" / Path(download.file_name).stem / download.file_name


def _address(download: Download) -> str:
    mirror = os.environ.get("PHYTOSEG_MIRROR")
    return f"{mirror.rstrip('/')}/{quote(download.file_name)}" if mirror else download.url


def _download(declaration: Declaration, download: Download, path: Path) -> None:
    user = current_user.get()
    with atomic_path(path) as partial:
        with partial.open("wb") as file, user.progress(f"Downloading {download.file_name}") as progress:
            _transfer(download, file, progress)
        _verify(declaration, download, partial)


def _verify(declaration: Declaration, download: Download, archive: Path) -> None:
    if not (zipfile.is_zipfile(archive) or tarfile.is_tarfile(archive)):
        raise DownloadError("gave something other than an archive")
    if download.reported_sha256 and (found := _sha256(archive)) != download.reported_sha256:
        current_user.get().tell(
            f"{download.file_name} has the SHA-256 {found}, not the {download.reported_sha256} that a third party "
            "reports. It is used all the same, since that report is unconfirmed."
        )
    if (provider := declaration.provider) and provider.checksum:
        try:
            if checksum(declaration.find(list_files(archive, provider.folder))) != provider.checksum:
                raise DownloadError("gave scans that do not match their checksum")
        finally:
            discard_unpacked(archive, provider.folder)


def _transfer(download: Download, file: BinaryIO, progress: Progress) -> None:
    """Write the download to `file`. After a break it goes on where it stopped, if the server allows."""
    import requests
    from urllib3.exceptions import MaxRetryError

    version = None
    for attempt in range(ATTEMPTS):
        time.sleep(FIRST_PAUSE_SECONDS * (2**attempt - 1))
        headers = {"Accept-Encoding": "identity"}
        if version:
            headers |= {"Range": f"bytes={file.tell()}-", "If-Range": version}
        try:
            with requests.get(_address(download), headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as answer:
                failure = f"answered {answer.status_code} {answer.reason}"
                if answer.status_code == 429 or answer.status_code >= 500:
                    continue
                if not answer.ok:
                    break
                if answer.status_code != 206:
                    file.seek(0)
                    file.truncate()
                version = answer.headers.get("ETag") or answer.headers.get("Last-Modified")
                length = answer.headers.get("Content-Length", "")
                size = file.tell() + int(length) if length.isdigit() else download.size
                if not file.tell():
                    _announce(download, size)
                for chunk in answer.iter_content(2**16):
                    file.write(chunk)
                    progress(file.tell(), max(size or 0, file.tell() + (size is None)))
                return
        except requests.RequestException as error:
            # No connection at the first try means no network or no valid address, which waiting does not mend.
            if attempt == 0 and (isinstance(error, ValueError) or isinstance(error.args[0], MaxRetryError)):
                raise DownloadError("could not be reached") from error
            failure = f"broke off {ATTEMPTS} times"
    raise DownloadError(failure)


def _announce(download: Download, size: int | None) -> None:
    amount = "size unknown" if size is None else f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
    notice = f"Downloading {_address(download)} ({amount}). {download.note}".strip()
    if size is None or size >= LARGE_BYTES:
        notice += " If you have the files already, stop with Ctrl-C and give them as --data-dir."
    current_user.get().tell(notice)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
