"""Results on disk: one JSON file each, in the package or in the user's data folder.

Writers share no file but the index, which is only a cache. So they need no lock, and a kill loses nothing stored.
"""

import json
import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from leaderboard.result import FORMAT_VERSION, Result
from leaderboard.row import Row
from loaders.errors import PhytosegError
from loaders.storage import atomic_path, cache_home, data_home, write_text

SHIPPED = Path(__file__).parent / "results"
MAX_RECORD_BYTES = 256 * 2**20

# By file: its size and time of change when it was read, and its row.
_INDEX = TypeAdapter(dict[str, tuple[tuple[int, int], Row]])
# The app reads the board at every click. The bytes are the key, so the answer is never stale.
_parse_index = lru_cache(maxsize=1)(_INDEX.validate_json)


@dataclass(frozen=True)
class Stored:
    """Everything on the board.

    Attributes:
        rows: The shipped results and the user's own.
        paths: Each row's file, by id. The user's repeat of a shipped result stands in for it.
        damaged: One message for each file that could not be read.
    """

    rows: list[Row]
    paths: dict[str, str]
    damaged: list[str]


def results_folder() -> Path:
    """Where the user's own results are."""
    return data_home() / "results"


def result_path(result: Result, folder: Path | None = None) -> Path:
    """The file that `save_result` writes."""
    words = re.findall(r"[a-z0-9]+", f"{result.benchmark.dataset} {result.method.name}".lower())
    return (folder or results_folder()) / f"{'-'.join(words)[:60]}-{result.id}.json"


def predictions_path(record: Path) -> Path:
    """The archive of predictions beside a record, with a member `<position>.npz` for each of its scans."""
    return record.with_suffix(".predictions.zip")


def save_result(result: Result, predictions: Sequence[bytes] = (), folder: Path | None = None) -> Path:
    """Put a result on the board, with each scan's packed prediction if given, and return its file."""
    path = result_path(result, folder)
    if predictions:
        with atomic_path(predictions_path(path)) as partial, zipfile.ZipFile(partial, "w") as archive:
            for position, packed in enumerate(predictions):
                archive.writestr(f"{position}.npz", packed)
    write_text(path, result.model_dump_json() + "\n")
    return path


def read_result(path: Path) -> Result:
    """Read and check one record."""
    try:
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise PhytosegError(f"{path} is not a result record: those have at most {MAX_RECORD_BYTES >> 20} MB.")
        return Result.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise PhytosegError(f"Could not read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format_version",) and isinstance(first["input"], int):
            raise PhytosegError(
                f"{path} has format version {first['input']!r}, and this phytoseg reads {FORMAT_VERSION}. "
                "Upgrade phytoseg."
            ) from error
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise _damaged(path, cause) from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from error


def read_stored(*, include_private: bool = True) -> Stored:
    """All rows. Only records that are new or have changed since the last call are parsed."""
    index_path = cache_home() / f"board-index-{FORMAT_VERSION}.json"
    known = {}
    with suppress(OSError, ValidationError):
        known = _parse_index(index_path.read_bytes())

    index, damaged = {}, []
    for folder in (SHIPPED, results_folder()):
        for entry in _records_in(folder):
            try:
                stamp = (entry.stat().st_size, entry.stat().st_mtime_ns)
                if entry.path in known and known[entry.path][0] == stamp:
                    index[entry.path] = known[entry.path]
                else:
                    index[entry.path] = (stamp, Row.of(read_result(Path(entry.path)), shipped=folder == SHIPPED))
            except FileNotFoundError:  # Removed since the folder was listed.
                continue
            except PhytosegError as error:
                damaged.append(str(error))
    if index != known:
        with suppress(PhytosegError):  # The board can still be read on a full or read-only disk.
            write_text(index_path, _INDEX.dump_json(index).decode())

    paths = {row.id: path for path, (_, row) in index.items() if include_private or not row.private}
    return Stored([index[path][1] for path in paths.values()], paths, damaged)


def find_result(result_id: str) -> Path:
    """The file of the result with this id."""
    paths = read_stored().paths
    if result_id not in paths:
        raise PhytosegError(f"There is no result with the id {result_id!r}. `phytoseg board show` lists the ids.")
    return Path(paths[result_id])


def load_result(result_id: str) -> Result:
    """The whole record behind a row."""
    return read_result(find_result(result_id))


def add_result(result: Result) -> bool:
    """Put a record from another machine on the board, and say whether it was new."""
    new = result.id not in read_stored().paths
    if new:
        save_result(result.model_copy(update={"run": result.run.model_copy(update={"elsewhere": True})}))
    return new


def remove_result(result_id: str) -> None:
    """Delete one of the user's own results and its predictions."""
    path = find_result(result_id)
    if path.parent == SHIPPED:
        raise PhytosegError(f"The result {result_id} comes with phytoseg. Only your own results can be removed.")
    path.unlink(missing_ok=True)
    predictions_path(path).unlink(missing_ok=True)


def _damaged(path: Path, cause: str) -> PhytosegError:
    return PhytosegError(f"{path} is damaged or no result record ({cause}). Delete it and run the evaluation again.")


def _records_in(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        records = [entry for entry in entries if entry.name.endswith(".json") and not entry.name.startswith(".")]
    return sorted(records, key=lambda entry: entry.name)
