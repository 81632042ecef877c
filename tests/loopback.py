"""A web server on 127.0.0.1 that answers as real ones do: with files, errors, cut transfers or silence.

with serve({"/a.wav": Reply(wav(3)), "/busy.wav": [Reply(status=429), Reply(wav(3))]}) as server:
    server.url("/a.wav")
"""

import io
import threading
import wave
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


@dataclass(frozen=True)
class Reply:
    body: bytes = b""
    status: int = 200
    content_type: str = "audio/wav"
    reason: str | None = None  # the status line's text, which yt-dlp quotes in its error
    location: str | None = None  # where a redirect leads
    cut: bool = False  # state the whole length, send half, and hang up
    stall: bool = False  # state the whole length, send half, and wait until the server stops
    etag: str | None = None
    ranges: bool = False  # answer a request for the bytes from some point on with those alone


def wav(seconds, hertz=440.0, rate=8000):
    """A sine tone as the bytes of a WAV file."""
    samples = 12000 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.headers.append(self.headers)
        reply = self.server.routes.get(self.path, Reply(status=404))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        status, body = reply.status, reply.body
        headers = {"Content-Type": reply.content_type, "Location": reply.location, "ETag": reply.etag}
        if reply.ranges and "Range" in self.headers:
            start, length = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0]), len(body)
            body = body[start:]
            status, span = (206, f"{start}-{length - 1}") if body else (416, "*")
            headers["Content-Range"] = f"bytes {span}/{length}"
        self.send_response(status, reply.reason)
        for name, value in headers.items():
            if value:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):  # yt-dlp's first request reads only the start
            self.wfile.write(body[: len(body) // 2] if reply.cut or reply.stall else body)
        if reply.stall:
            self.server.stopped.wait()

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`routes` maps a path, query included, to a Reply, or to a list of them given in turn, the last for ever.

    It may be changed while the server runs. Any other path is a 404. yt-dlp asks twice for each file that it gets.
    """

    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requests, self.headers, self.stopped = routes, [], [], threading.Event()

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}{path}"


@contextmanager
def serve(routes=None):
    with Server({} if routes is None else routes) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopped.set()
            server.shutdown()
