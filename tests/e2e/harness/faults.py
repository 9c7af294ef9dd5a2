"""What can go wrong between the program and the API server. Each function but relay returns a fault.

`after` is a number of bytes from the server or, for a TcpProxy, a function that says when.
"""

import json
import time

JSON = {"Content-Type": "application/json"}
HTML = {"Content-Type": "text/html"}


def relay(link):
    """No fault."""
    _send_all(link, link.forward())


def _send_all(link, pieces):
    for piece in pieces:
        link.send(piece)
    link.end()


def _interrupt(link, after, action):
    for piece in link.forward() if after else [b""]:
        if callable(after):
            due = after()
            link.send(b"" if due else piece)
        else:
            due = len(piece) >= after
            link.send(piece[:after])
            after -= len(piece)
        if due:
            link.strike()
            return action()
    link.end()


def reset(after=0):
    return lambda link: _interrupt(link, after, link.reset)


def cut(after=0):
    """The connection is closed in good order, but too soon."""
    return lambda link: _interrupt(link, after, link.cut)


def freeze(after=0):
    return lambda link: _interrupt(link, after, link.freeze)


def drip(size, interval, seconds=float("inf")):
    """So many bytes at a time, for so many seconds."""
    def pieces(link):
        for piece in link.forward():
            while piece and time.monotonic() < link.began_at + seconds:
                link.strike()
                yield piece[:size]
                piece = piece[size:]
                time.sleep(interval)
            yield piece

    return lambda link: _send_all(link, pieces(link))


# The rest need an HttpProxy.

def truncate(after):
    """As far as HTTP can tell, the body is whole."""
    return lambda link: _interrupt(link, after, link.end)


def _answer(request, code, headers, pieces):
    request.strike()
    request.begin(code, headers)
    _send_all(request, pieces)


def answer(code, headers, *pieces):
    return lambda request: _answer(request, code, headers, pieces)


def endless(code, start, filler):
    def pieces():
        yield start
        while True:
            yield filler * (2**18 // len(filler))

    return lambda request: _answer(request, code, JSON, pieces())


def _status(code, **details):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": f"injected {code}",
            "code": code, "details": details}


def refusal(code, retry_after=None):
    """As the API server itself would say it."""
    headers = JSON | ({"Retry-After": retry_after} if retry_after else {})
    return lambda request: _answer(request, code, headers, [json.dumps(_status(code)).encode()])


def html_page(code):
    """As a load balancer or a captive portal would say it."""
    return lambda request: _answer(request, code, HTML, [b"<html><body><h1>Sorry</h1></body></html>\n"])


def silence():
    """A watch that is accepted, and then neither says anything nor ends."""
    def fault(request):
        request.strike()
        request.begin(200, JSON)
        request.freeze()

    return fault


def error_event(code, **details):
    event = json.dumps({"type": "ERROR", "object": _status(code, **details)})
    return lambda request: _answer(request, 200, JSON, [f"{event}\n".encode()])
