"""A file server on the loopback interface that can be told to misbehave."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers.get("Range")))
        fault = server.faults.pop(0) if server.faults else None
        if fault == "hang up":
            return
        path = server.folder / unquote(self.path).lstrip("/")
        if isinstance(fault, int) or not path.is_file():
            self.send_error(fault or 404)
            return
        body = path.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("ETag", '"1"')
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.end_headers()
        self.wfile.write(body[start : (start + len(body)) // 2 if fault else None])
        if fault == "stall":
            server.stalled.set()
            server.closing.wait(30)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(folder, faults=(), ranges=True):
    """Serve `folder` at `.url`, which suits PHYTOSEG_MIRROR. `.requests` lists each path and its Range header.

    `faults` says what goes wrong with the first requests: an HTTP status, "hang up", "cut" (half the body) or "stall"
    (half the body, then silence; `.stalled` is set).
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.ranges, server.requests = folder, list(faults), ranges, []
        server.stalled, server.closing = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
