"""Just enough of a Kubernetes client, for the loopback control plane."""

import json
import ssl
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from dev import DevError

Json = dict[str, Any]
CONNECTION_ERRORS = (OSError, HTTPException)


class Api:
    """Acts as the administrator, over one kept connection. Each thread needs an Api of its own."""

    def __init__(self, port: int, authority: Path) -> None:
        self._port = port
        self._trust = ssl.create_default_context(cafile=authority)
        self._connection = self._connect(timeout=120)

    def send(self, method: str, path: str, body: Json | None = None, media: str = "json") -> tuple[int, Json]:
        content = None if body is None else json.dumps(body).encode()
        try:
            self._connection.request(method, path, content, _headers(media))
            reply = self._connection.getresponse()
            text = reply.read().decode(errors="replace")
        except CONNECTION_ERRORS:
            self._connection.close()
            raise
        return reply.status, json.loads(text) if text.startswith("{") else {"message": text}

    def get(self, path: str) -> Json:
        status, reply = self.send("GET", path)
        if status != 200:
            raise DevError(f"GET {path} gave {status}: {reply.get('message')}")
        return reply

    def watch(self, path: str) -> Iterator[Json]:
        with closing(self._connect(timeout=None)) as connection:
            connection.request("GET", path, headers=_headers("json"))
            for line in connection.getresponse():
                yield json.loads(line)

    def _connect(self, timeout: float | None) -> HTTPSConnection:
        return HTTPSConnection("127.0.0.1", self._port, timeout=timeout, context=self._trust)


def _headers(media: str) -> dict[str, str]:
    return {"Authorization": "Bearer admin", "Accept": "application/json", "Content-Type": f"application/{media}"}
