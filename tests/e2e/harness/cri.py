"""A stand-in container runtime, for the faults that a real one will not produce on demand.

    with StandInRuntime("hangs") as runtime:
        result = guard.with_runtime(runtime).run("check", ...)
        assert FAULTS["hangs"].complaint in result.stderr

It speaks just enough HTTP/2 to answer the one request of each connection, and answers all alike.
"""

import contextlib
import socketserver
import struct
import tempfile
import threading
import time
from collections import namedtuple

DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, ACK, END_HEADERS = 1, 1, 4
PREFACE_SIZE, FRAME_SIZE = 24, 16384


def _frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _headers(flags, fields):
    """Each field is a literal, which needs neither HPACK's tables nor its Huffman code."""
    block = "".join(f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in fields.items())
    return _frame(HEADERS, END_HEADERS | flags, 1, block.encode())


def _message(protobuf):
    return struct.pack(">BI", 0, len(protobuf)) + protobuf


def _answer(body=b"", status="0", reason=""):
    trailers = {"grpc-status": status, "grpc-message": reason} if status else {"x-other": "1"}
    pieces = [_frame(DATA, 0, 1, body[at:at + FRAME_SIZE]) for at in range(0, len(body), FRAME_SIZE)]
    return b"".join([_frame(SETTINGS, 0, 0), _frame(SETTINGS, ACK, 0),
                     _headers(0, {":status": "200", "content-type": "application/grpc"}),
                     *pieces, _headers(END_STREAM, trailers)])


# `answer` gives the bytes to send, or None to hang up. `complaint` is what the program should say of it.
Fault = namedtuple("Fault", "answer complaint")
FAULTS = {
    "absent": Fault(None, "No such file or directory"),
    "stopped": Fault(None, "Connection refused"),
    "denies": Fault(lambda: _answer(status="7", reason="not%20you"), "gRPC status 7: not you"),
    "no-cri": Fault(lambda: _answer(status="12", reason="unknown service"), "unknown service"),
    "hangs": Fault(lambda: b"", "timed out"),
    "hangs-up": Fault(lambda: None, "it hung up"),
    "http-1": Fault(lambda: b"HTTP/1.1 404 Not Found\r\n\r\n" + b"page not found" * 2000, "not speak gRPC"),
    "no-status": Fault(lambda: _answer(_message(b""), status=None), "is not gRPC"),
    "no-message": Fault(lambda: _answer(), "holds no message"),
    "cut-short": Fault(lambda: _answer(_message(b"\n\0" * 9)[:-2]), "not one whole"),
    "garbage": Fault(lambda: _answer(_message(b"\xff" * 40)), "cannot be decoded"),
    "other-message": Fault(lambda: _answer(_message(b"\x12\x02hi")), "is not a list"),
    "nameless": Fault(lambda: _answer(_message(b"\n\0")), "no id or no metadata"),
    "too-large": Fault(lambda: _answer(_message(bytes(17 << 20))), "larger than 16 MiB"),
}
NO_PODS = Fault(lambda: _answer(_message(b"")), None)


class _Connection(socketserver.StreamRequestHandler):
    def _read_request(self):
        self.rfile.read(PREFACE_SIZE)
        while header := self.rfile.read(9):
            self.rfile.read(int.from_bytes(header[:3], "big"))
            if header[3] in (DATA, HEADERS) and header[4] & END_STREAM:
                return True
        return False

    def handle(self):
        with contextlib.suppress(ConnectionError):
            if not self._read_request():
                return
            runtime = self.server.runtime
            runtime.calls += 1
            answer = (FAULTS[runtime.fault] if runtime.fault else NO_PODS).answer()
            if answer is not None:
                self._send(answer, runtime.pause)
                self.rfile.read()

    def _send(self, answer, pause):
        while pause and answer:
            size = 9 + int.from_bytes(answer[:3], "big")
            self.wfile.write(answer[:size])
            answer = answer[size:]
            time.sleep(pause)
        self.wfile.write(answer)


class StandInRuntime:
    def __init__(self, fault=None, pause=0):
        """With no fault, it has no pods. `fault` may be changed meanwhile, among those that answer.

        `pause` is the seconds between the frames of an answer.
        """
        self.fault, self.pause = fault, pause
        self.calls = 0

    def __enter__(self):
        self._stack = contextlib.ExitStack()
        directory = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="guard-cri-"))
        self.socket = f"{directory}/cri.sock"
        self.runtime_endpoint = f"unix://{self.socket}"
        if self.fault == "absent":
            return self
        server = self._stack.enter_context(socketserver.ThreadingUnixStreamServer(self.socket, _Connection))
        server.runtime, server.daemon_threads = self, True
        if self.fault == "stopped":
            server.server_close()
            return self
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        self._stack.callback(server.shutdown)
        return self

    def __exit__(self, *exception):
        self._stack.close()
