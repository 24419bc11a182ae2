"""A loopback web server that honours ranges, and can drop a connection midway."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.lstrip("/")
        if not path.is_file():
            return self.send_error(404)
        data = path.read_bytes()
        tag = f'"{hashlib.sha256(data).hexdigest()}"'
        start = int(self.headers["Range"][6:-1]) if server.ranges and self.headers["If-Range"] == tag else 0
        server.asked.append((path.name, start))
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", len(data) - start)
        self.end_headers()
        return self.wfile.write(data[start:][: server.most])

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.address = folder, f"http://127.0.0.1:{server.server_port}"
        server.asked, server.ranges, server.most = [], True, None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
