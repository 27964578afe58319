"""A loopback server that speaks as much of the Hugging Face Hub's protocol as the real client needs.

Binary files go through Git LFS. The Hub's other route for them, Xet, is turned off.
"""

import base64
import hashlib
import json
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_test"
OWNER = "lab"


@dataclass
class Repo:
    private: bool = False
    gated: bool = False
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)

    @property
    def files(self):
        return self.commits[self.refs["main"]]

    def commit(self, files):
        sha = hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[sha] = dict(files)
        self.refs["main"] = sha
        return sha


class FakeHub(ThreadingHTTPServer):
    """`repos` is by "models/OWNER/NAME" or "datasets/OWNER/NAME". Paths that end in `failing` answer 403."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.requests, self.failing = {}, {}, [], None

    def add(self, name, files, **settings):
        self.repos[name] = Repo(**settings)
        self.repos[name].commit(files)
        return self.repos[name]

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, content=b"", status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(f"{self.command} {path}")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if hub.failing and path.endswith(hub.failing):
            return self.answer(status=403)
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.startswith("/lfs/"):
            hub.large_files[path.removeprefix("/lfs/")] = self.body
            return self.answer()
        match = re.fullmatch(r"(?:/api)?(?:/(models|datasets))?/([^/]+/[^/]+?)(?:(?:\.git)?/([a-z]+)/(.+))?", path)
        self.name = match and f"{match[1] or 'models'}/{match[2]}"
        repo = hub.repos.get(self.name)
        if repo is None or (repo.private and not self.known):
            return self.answer(status=404 if self.known else 401, X_Error_Code="RepoNotFound")
        if self.command == "POST" and not (self.known and match[2].startswith(f"{OWNER}/")):
            return self.answer(status=403)
        actions = {"resolve": self.resolve, "preupload": self.preupload, "info": self.lfs_batch, "commit": self.commit}
        return actions.get(match[3], self.info)(repo, match[4])

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self, wanted):
        if not self.known or wanted["organization"] != OWNER:
            return self.answer({"error": "no rights"}, status=403 if self.known else 401)
        name = f"{wanted.get('type', 'model')}s/{OWNER}/{wanted['name']}"
        taken = name in self.server.repos
        if not taken:
            self.server.add(name, {}, private=wanted.get("private") or wanted.get("visibility") == "private")
        return self.answer({"url": f"{self.server.url}/{name.removeprefix('models/')}"}, status=409 if taken else 200)

    def info(self, repo, _):
        siblings = [{"rfilename": name} for name in repo.files]
        name = self.name.partition("/")[2]
        self.answer({"id": name, "sha": repo.refs["main"], "private": repo.private, "siblings": siblings})

    def resolve(self, repo, rest):
        revision, name = map(unquote, rest.split("/", 1))
        sha = repo.refs.get(revision, revision)
        if repo.gated:
            return self.answer(status=403 if self.known else 401, X_Error_Code="GatedRepo")
        if sha not in repo.commits:
            return self.answer(status=404, X_Error_Code="RevisionNotFound")
        if name not in repo.commits[sha]:
            return self.answer(status=404, X_Error_Code="EntryNotFound", X_Repo_Commit=sha)
        content = repo.commits[sha][name]
        return self.answer(content, X_Repo_Commit=sha, ETag=f'"{hashlib.sha256(content).hexdigest()}"')

    def preupload(self, repo, _):
        modes = [
            {"path": path, "uploadMode": "regular" if path.endswith((".md", ".json")) else "lfs", "shouldIgnore": False}
            for path in (file["path"] for file in json.loads(self.body)["files"])
        ]
        self.answer({"files": modes})

    def lfs_batch(self, repo, _):
        objects = [
            wanted | {"actions": {"upload": {"href": f"{self.server.url}/lfs/{wanted['oid']}"}}}
            for wanted in json.loads(self.body)["objects"]
        ]
        self.answer({"transfer": "basic", "objects": objects})

    def commit(self, repo, _):
        files = dict(repo.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        sha = repo.commit(files)
        self.answer(
            {"commitOid": sha, "commitUrl": f"{self.server.url}/{self.name.removeprefix('models/')}/commit/{sha}"}
        )


def point_client_at(url, monkeypatch, folder):
    """For subprocesses through the environment, and for this process in the constants that were read from it."""
    from huggingface_hub import constants

    switches = {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_OFFLINE": False}
    for name, value in switches.items():
        monkeypatch.setenv(name, str(int(value)))
        monkeypatch.setattr(constants, name, value)
    for name, value in {"HF_ENDPOINT": url, "HF_TOKEN": TOKEN, "HF_HOME": str(folder), "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PHYTOSEG_ZOO", raising=False)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")


@contextmanager
def running_hub(monkeypatch, folder):
    """A Hub that the client uses, logged in as OWNER."""
    hub = FakeHub()
    point_client_at(hub.url, monkeypatch, folder)
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield hub
    finally:
        hub.stop()


@contextmanager
def silent_hub(monkeypatch, folder):
    """A port that takes connections and never answers, like a network that drops packets."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        point_client_at(f"http://127.0.0.1:{listener.getsockname()[1]}", monkeypatch, folder)
        yield
