"""Downloads from and uploads to the Hugging Face Hub, for weights and datasets alike.

The client retries a refused connection for 23 s, so each job starts with one request that has a deadline.
"""

import hashlib
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from loaders.errors import PhytosegError
from loaders.storage import cache_home, write_text

SCHEME = "hf://"
DEADLINE_SECONDS = 3.0

_NAME = r"\w(?:[\w.-]{0,94}\w)?"
_ADDRESS = re.compile(rf"{SCHEME}(?:datasets/)?({_NAME}/{_NAME})/?(?:@([\w./+-]+))?", re.ASCII)

Answer = TypeVar("Answer")


class HubUnreachableError(PhytosegError):
    """There is no network, or the Hub is down."""


@dataclass(frozen=True)
class Repository:
    """A repository on the Hub, at a branch, tag or commit (None: the main branch)."""

    kind: Literal["model", "dataset"]
    id: str
    revision: str | None = None

    @classmethod
    def parse(cls, kind: Literal["model", "dataset"], address: str) -> "Repository":
        """Read `hf://OWNER/REPO[@REVISION]`."""
        match = _ADDRESS.fullmatch(address.strip())
        if not match or ".." in address or "--" in match[1] or match[1].endswith(".git"):
            raise PhytosegError(f"{address!r} is no Hub address. Write hf://OWNER/REPO or hf://OWNER/REPO@REVISION.")
        return cls(kind, match[1], match[2])

    def __str__(self) -> str:
        return f"{SCHEME}{self.id}" + (f"@{self.revision}" if self.revision else "")


@dataclass(frozen=True)
class Pushed:
    """The commit that a push made, and whether its repository is private."""

    repository: Repository
    private: bool


def download(
    repository: Repository, first: str, others: Callable[[Path], Iterable[str]], *, force: bool = False
) -> tuple[Path, Repository]:
    """Fetch the file `first`, then those that `others` names given the folder. No other file is fetched.

    Returns:
        The folder in the cache, and the repository at its commit. Without a network, that is the commit which this
        revision had at its last complete download.
    """
    cached = None if force else cached_copy(repository)
    if cached and repository == cached[1]:
        return cached

    import huggingface_hub as client

    url = client.hf_hub_url(repository.id, first, repo_type=repository.kind, revision=repository.revision)
    try:
        with _explained(repository):
            found = _promptly(lambda: client.get_hf_file_metadata(url))
            pinned = replace(repository, revision=found.commit_hash)
            if not pinned.revision:  # Such as the login page of a hotel's network.
                raise ConnectionError("the answer is not from a Hub")

            def fetch(name: str) -> Path:
                where: dict[str, Any] = {"repo_type": pinned.kind, "revision": pinned.revision, "cache_dir": _cache()}
                return Path(client.hf_hub_download(pinned.id, name, force_download=force, **where))

            folder = fetch(first).parent
            for name in others(folder):
                fetch(name)
    except HubUnreachableError:
        if not cached:
            raise
        logging.getLogger("phytoseg").warning("The Hub cannot be reached. Using the cached %s.", cached[1])
        return cached
    if (folder, pinned) != cached:
        for known_as in {repository, pinned}:
            write_text(_receipt(known_as), folder.relative_to(_cache().resolve()).as_posix())
    return folder, pinned


def cached_copy(repository: Repository) -> tuple[Path, Repository] | None:
    """What `download` last returned for this revision, if it is still in the cache."""
    receipt = _receipt(repository)
    folder = _cache().resolve() / receipt.read_text(encoding="utf-8") if receipt.exists() else None
    return (folder, replace(repository, revision=folder.name)) if folder and folder.is_dir() else None


def upload(repository: Repository, files: Mapping[str, Path | bytes], *, public: bool, stale: str = "") -> Pushed:
    """Commit the files all at once, creating the repository if need be. Its visibility is never changed.

    Args:
        files: By their path in the repository.
        public: Allows a public repository. A new one is private without it.
        stale: A regular expression for paths to delete unless they are among the files.
    """
    import huggingface_hub as client

    if repository.revision:
        raise PhytosegError(f"A push goes to the main branch. Leave @{repository.revision} out of {repository}.")
    api = client.HfApi()
    with _explained(repository, pushing=True):
        if not _promptly(lambda: api.repo_exists(repository.id, repo_type=repository.kind)):
            api.create_repo(repository.id, repo_type=repository.kind, private=not public, exist_ok=True)
        found: Any = api.repo_info(repository.id, repo_type=repository.kind)
        if not found.private and not public:
            raise PhytosegError(
                f"{repository} is public, so nothing was pushed. Add --public to publish, or name a new repository."
            )
        old = {file.rfilename for file in found.siblings or ()} - files.keys()
        operations: list[Any] = [
            *(client.CommitOperationAdd(name, content) for name, content in files.items()),
            *(client.CommitOperationDelete(name) for name in sorted(old) if re.fullmatch(stale, name)),
        ]
        commit = api.create_commit(
            repository.id, operations, commit_message="Upload with phytoseg", repo_type=repository.kind
        )
    return Pushed(replace(repository, revision=commit.oid), bool(found.private))


def _cache() -> Path:
    return cache_home() / "huggingface"


def _receipt(repository: Repository) -> Path:
    """Written after the last file. The client's own `refs` move before the first, so a kill would break offline use."""
    key = f"{repository.kind} {repository.id} {repository.revision or 'main'}"
    return _cache() / "complete" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _promptly(request: Callable[[], Answer]) -> Answer:
    """Make a request with one deadline for all of it. The client's time-outs are per address, and skip name look-up."""
    answer: Future[Answer] = Future()

    def ask() -> None:
        try:
            answer.set_result(request())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(float(os.environ.get("PHYTOSEG_HUB_TIMEOUT", DEADLINE_SECONDS)))


@contextmanager
def _explained(repository: Repository, *, pushing: bool = False) -> Iterator[None]:
    """Turn the client's errors into a cause and a remedy."""
    from huggingface_hub import errors

    unreachable = f"Could not reach the Hugging Face Hub for {repository} ({{}}). Check the network and try again."
    try:
        yield
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status == 429 or status >= 500:
            raise HubUnreachableError(unreachable.format(f"it answered {status}")) from error
        raise PhytosegError(_refusal(repository, error, status, pushing)) from error
    except TimeoutError as error:
        hint = " On a slow one, set PHYTOSEG_HUB_TIMEOUT to more seconds."
        raise HubUnreachableError(unreachable.format("no answer in time") + hint) from error
    except (errors.HTTPError, ConnectionError, errors.LocalEntryNotFoundError) as error:
        cause = "HF_HUB_OFFLINE is set" if isinstance(error, errors.OfflineModeIsEnabled) else str(error)
        raise HubUnreachableError(unreachable.format(cause.partition("\n")[0].rstrip("."))) from error
    except (OSError, RuntimeError) as error:  # A full disk, a cut-off file, or a failed transfer of a large one.
        raise PhytosegError(f"The transfer of {repository} failed: {error} Run the command again.") from error


def _refusal(repository: Repository, error: Exception, status: int, pushing: bool) -> str:
    from huggingface_hub import errors

    log_in = "log in with `hf auth login`"
    if pushing and status in (401, 403, 404):
        return f"You may not write to {repository}. Check the owner's name, and {log_in} and a token that can write."
    if isinstance(error, errors.GatedRepoError):
        return f"{repository} is gated. Ask for access on its page on the Hub, then {log_in}."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repository.id} has no revision {repository.revision or 'main'!r}. Give a branch, tag or commit of it."
    if isinstance(error, errors.EntryNotFoundError):
        missing = error.response.url.path.rpartition("/")[2]  # type: ignore[attr-defined]
        maker = "zoo push" if repository.kind == "model" else "data push"
        return f"{repository} has no {missing}. Name a repository that `phytoseg {maker}` wrote."
    if status in (401, 403, 404):
        return f"There is no {repository.kind} at {repository}, or it is private. Check the name, or {log_in}."
    reason = getattr(error, "server_message", None) or f"status {status}"
    return f"The Hub refused {repository}: {reason}"
