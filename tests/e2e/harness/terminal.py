"""A pseudo-terminal to give a program as its output or input."""

import contextlib
import os
import pty
import termios


class Terminal:
    def __init__(self, columns=200):
        self._master, self.fd = pty.openpty()
        self._received = b""
        os.set_blocking(self._master, False)
        termios.tcsetwinsize(self.fd, (24, columns))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self._master)
        os.close(self.fd)

    def type(self, text):
        os.write(self._master, text.encode())

    @property
    def text(self):
        """All that was written so far, with its escape sequences."""
        with contextlib.suppress(BlockingIOError):
            while True:
                self._received += os.read(self._master, 65536)
        return self._received.decode(errors="replace").replace("\r\n", "\n")
