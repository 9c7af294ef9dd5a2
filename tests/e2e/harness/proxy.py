"""Proxies on loopback that stand between the program and a real API server, and inject faults.

A fault is a function of a Link; faults.py has them. HttpProxy ends TLS and speaks HTTP/1.1, so each request
is a link. TcpProxy passes TLS through, so the program speaks HTTP/2 with the server, and each connection is
a link.
"""

import contextlib
import http.client
import select
import socket
import ssl
import struct
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import faults

READ_SIZE = 65536
HOP_HEADERS = {"connection", "content-length", "transfer-encoding"}


class Link:
    """What a fault can do to the program's connection. Times are on the monotonic clock."""

    def __init__(self, kind, client):
        self.kind = kind
        self.began_at = self.active_at = time.monotonic()
        self.struck_at = None
        self.fault = faults.relay
        self._client = client

    def __repr__(self):
        return f"{self.kind}: {self.fault.__qualname__.partition('.')[0]}"

    def strike(self):
        self.struck_at = time.monotonic()

    def send(self, data):
        self._client.sendall(data)
        self.active_at = time.monotonic()

    def end(self):
        self.cut()

    def cut(self):
        raise ConnectionAbortedError

    def reset(self):
        self._client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.cut()

    def freeze(self):
        """Says nothing more, until the program hangs up."""
        while self._client.recv(READ_SIZE):
            pass
        self.cut()


class Connection(Link):
    def __init__(self, client, server):
        super().__init__("connection", client)
        self._server = server

    def forward(self):
        """Passes the program's bytes on and yields the server's: none, every so often, while it is idle."""
        while True:
            ready, _, _ = select.select([self._client, self._server], [], [], 0.1)
            received = {side: side.recv(READ_SIZE) for side in ready}
            if not all(received.values()):
                return
            self._server.sendall(received.get(self._client, b""))
            yield received.get(self._server, b"")


class Request(Link):
    """Its kind is list, page (of a list, after the first), watch or other."""

    def __init__(self, client, stream, server):
        words = stream.readline().decode().split()
        if not words:
            self.cut()
        self._method, target = words[0], urlsplit(words[1])
        self.path, self.query = target.path, dict(parse_qsl(target.query))
        self.headers = http.client.parse_headers(stream)
        self.status = None
        self._body = stream.read(int(self.headers.get("Content-Length", 0))) or None
        self._server = server
        kinds = {"watch": "watch", "continue": "page", "limit": "list"}
        super().__init__(next((kinds[key] for key in kinds if key in self.query), "other"), client)

    def forward_unanswered(self):
        """Asks the server, and returns its answer without passing any of it on."""
        self._server.request(self._method, f"{self.path}?{urlencode(self.query)}", self._body, self.headers)
        return self._server.getresponse()

    def forward(self):
        """Asks the server, sends the head of its answer, and returns the pieces of the body."""
        answer = self.forward_unanswered()
        self.begin(answer.status, {name: value for name, value in answer.getheaders()
                                   if name.lower() not in HOP_HEADERS})
        return iter(lambda: answer.read1(READ_SIZE), b"")

    def begin(self, status, headers):
        self.status = status
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        super().send(f"HTTP/1.1 {status} \r\n{fields}Transfer-Encoding: chunked\r\n\r\n".encode())

    def send(self, data):
        if data:
            super().send(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self):
        super().send(b"0\r\n\r\n")


class Proxy:
    def __init__(self, server):
        self.links = []
        self.choose = self._next_injected  # or any function from a link to its fault
        self._server = urlsplit(server.url)
        self._injected = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)

    def inject(self, kind, fault, times=1):
        """The next links of this kind meet the fault."""
        self._injected.append((kind, iter([fault] * times)))

    def inject_always(self, kind, fault):
        self._injected.append((kind, iter(lambda: fault, None)))

    def seen(self, kind):
        return [link for link in self.links if link.kind == kind]

    def struck(self):
        return [link for link in self.links if link.struck_at]

    def _next_injected(self, link):
        waiting = (next(queue, None) for kind, queue in self._injected if kind == link.kind)
        return next(filter(None, waiting), faults.relay)

    def _accept(self):
        with self._listener, contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                threading.Thread(target=self._serve_until_closed, args=[client], daemon=True).start()

    def _serve_until_closed(self, client):
        with client, contextlib.suppress(OSError, http.client.HTTPException):
            self._serve(client)

    def _run(self, link):
        link.fault = self.choose(link)
        self.links.append(link)
        link.fault(link)


class TcpProxy(Proxy):
    def _serve(self, client):
        with socket.create_connection((self._server.hostname, self._server.port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._run(Connection(client, server))


class HttpProxy(Proxy):
    """It has no credentials of its own: the program needs a token."""

    def __init__(self, server, page_size=None):
        """With a page size, the server pages even a short list."""
        super().__init__(server)
        self._page_size = page_size
        self._as_client = ssl.create_default_context(cafile=server.pki / "ca.crt")
        self._as_server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._as_server.load_cert_chain(server.pki / "server.crt", server.pki / "server.key")

    def _serve(self, plain):
        with self._as_server.wrap_socket(plain, server_side=True) as client, client.makefile("rb") as stream:
            while True:
                server = http.client.HTTPSConnection(self._server.netloc, context=self._as_client)
                with contextlib.closing(server):
                    request = Request(client, stream, server)
                    if self._page_size and "limit" in request.query:
                        request.query["limit"] = self._page_size
                    self._run(request)
