"""Another way to a lab's API server. It passes bytes untouched, and counts connections."""

import contextlib
import itertools
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class Relay(socketserver.ThreadingTCPServer):
    """A port forward or, with tunnel=True, an HTTP proxy that leads to this one server."""

    daemon_threads = True

    def __init__(self, url, host="127.0.0.1", tunnel=False):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), None)
        self.port = self.server_address[1]
        self.connections = []  # each one's CONNECT request, if we are a proxy
        self._target = urlsplit(url)
        self._tunnel = tunnel

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, address):
        self.connections.append(self._accept_tunnel(client) if self._tunnel else "")
        with socket.create_connection((self._target.hostname, self._target.port)) as server:
            peers = {client: server, server: client}
            with contextlib.suppress(ConnectionError):
                while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)

    @staticmethod
    def _accept_tunnel(client):
        with client.makefile() as lines:
            request = "".join(itertools.takewhile(str.strip, lines))
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return request
