"""A file server with faults on demand, and a SOCKS proxy in front of it, both on loopback."""

import select
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _File(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server, moved = self.server, self.path == "/moved"
        server.agents.append(self.headers["User-Agent"])
        status = 302 if moved else server.statuses.pop(0) if server.statuses else 200
        self.send_response(status)
        headers = {"Location": "/file"} if moved else {"Retry-After": server.retry_after, **server.headers}
        for name, value in {**headers, "Content-Length": len(server.body) * (status == 200)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return status == 200

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(self.server.body[:-10] if self.server.cuts > 0 else self.server.body)
            self.server.cuts -= 1

    def log_message(self, *_):
        pass


class _Socks(BaseRequestHandler):
    def handle(self):
        """Whatever address is asked for, it connects to its own file server."""
        self.server.connections += 1
        self.request.recv(257)
        self.request.sendall(b"\x05\x00")
        self.request.recv(262)
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as upstream:
            other = {self.request: upstream, upstream: self.request}
            while block := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(block)


@contextmanager
def _serving(kind, handler, scheme, **attributes):
    with kind(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, url=f"{scheme}://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def file_server(body):
    """Answers with each of `statuses` first, and breaks off the first `cuts` transfers."""
    faults = {"statuses": [], "cuts": 0, "retry_after": "0"}
    return _serving(ThreadingHTTPServer, _File, "http", body=body, headers={}, agents=[], **faults)


def socks_proxy(server):
    return _serving(ThreadingTCPServer, _Socks, "socks5", target=server.server_address, connections=0)
