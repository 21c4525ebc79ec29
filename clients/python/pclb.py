"""Client for a pclb-rtc server. Arrays go in and come out as NumPy arrays. One client serves one thread."""

import contextlib
import itertools
import json
import os
import shutil
from collections import deque
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import ProxyHandler, Request, build_opener

import msgpack
import numpy as np
import websocket

CONNECT_TIMEOUT_S = 5
EVENTS_KEPT = 1000


class RpcError(Exception):
    """The server's refusal, with its JSON-RPC `code`."""

    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def _pack(value):
    if isinstance(value, np.generic):
        return value.item()
    array = np.ascontiguousarray(value, dtype="<f4")
    return {"dtype": "float32", "shape": array.shape, "data": array.tobytes()}


def _unpack(fields):
    if fields.keys() != {"dtype", "shape", "data"}:
        return fields
    return np.frombuffer(fields["data"], dtype="<f4").reshape(fields["shape"]).copy()


def _find_token(data):
    path = Path(data, "token")
    return os.environ.get("PCLB_TOKEN", "").strip() or (path.read_text().strip() if path.exists() else None)


class Client:
    """Without `token`, it is taken from PCLB_TOKEN or the data folder. With none, the client can only watch."""

    def __init__(self, url="http://127.0.0.1:8470", *, token=None, name="python", data="pclb-data", on_event=None):
        self.url = url.rstrip("/")
        #: The newest events, once `events.subscribe` has been called. They arrive while the client waits for anything.
        self.events = deque(maxlen=EVENTS_KEPT)
        self._on_event = on_event
        self._token = token or _find_token(data)
        self._name = name
        self._ids = itertools.count(1)
        self._newest = {}
        self._socket = websocket.create_connection(
            f"ws{self.url.removeprefix('http')}/ws", timeout=CONNECT_TIMEOUT_S, http_no_proxy=["*"]
        )
        self.call("auth", token=self._token, name=name)
        # A bootstrap takes minutes.
        self._socket.settimeout(None)
        if on_event:
            self.call("events.subscribe")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._socket.close()

    def call(self, method, /, **params):
        """One method of the protocol. Write `from_` for the parameter `from`."""
        if isinstance(params.get("value"), np.ndarray):
            params["value"] = params["value"].tolist()
        named = {key.removesuffix("_"): value for key, value in params.items()}
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": named}
        self._socket.send_binary(msgpack.packb(request, default=_pack))
        try:
            # Answers to calls that Ctrl-C interrupted are passed over.
            while (message := self._receive()).get("id", 0) not in (request["id"], None):
                pass
        except BaseException:
            # If the link has stalled, the server must not carry it out later.
            withdrawal = {"jsonrpc": "2.0", "method": "request.withdraw", "params": {"id": request["id"]}}
            with contextlib.suppress(OSError, websocket.WebSocketException):
                self._socket.send_binary(msgpack.packb(withdrawal))
            raise
        if "error" in message:
            raise RpcError(message["error"]["code"], message["error"]["message"])
        return message["result"]

    def read(self, name):
        """The newest array of a stream."""
        return self.call("stream.read", name=name)["array"]

    def stream(self, name, max_hz=10):
        """Yields `(frame, array)`. A slow reader skips frames, and is never more than two behind."""
        self.call("stream.subscribe", name=name, maxHz=max_hz)
        try:
            while True:
                while name not in self._newest:
                    self._receive()
                yield self._newest.pop(name)
        finally:
            if self._socket.connected:
                self.call("stream.unsubscribe", name=name)
            self._newest.pop(name, None)

    def episodes(self, frames=None):
        """Yields one episode of the closed loop after another, from now on, as a dictionary of arrays.

        They follow on without a gap, and `lost` counts the frames passed over for a reader that fell too far behind.
        """
        position, lost = None, 0
        while True:
            with self._request("episode", {"from": position, "frames": frames}) as response:
                answer = msgpack.unpackb(response.read(), object_hook=_unpack)
            position, lost = answer["next"], lost + answer["lost"]
            if episode := answer["episode"]:
                counts = {name: np.array(episode[name], dtype=np.int64) for name in ("frame", "streak")}
                yield {**episode, **counts, "lost": lost}
                lost = 0

    def offer(self, file, **options):
        """Uploads a trainer's policy, which goes live if it passes its check and trial. See `isLive` and `reason`."""
        return self.call("policy.offer", id=self.upload("policies", file, origin="trainer", **options)["id"])

    def upload(self, kind, path, **options):
        """Imports a file, or its bytes, as one of `policies` or `calibrations`, and returns its entry."""
        with self._request(kind, options, path if isinstance(path, bytes) else Path(path).read_bytes()) as response:
            return json.load(response)

    def download(self, kind, id, path, **options):
        """Exports one of `policies`, `calibrations` or `recordings`. If that fails, what was at `path` stays."""
        unfinished = Path(f"{path}.{os.getpid()}.part")
        try:
            with self._request(f"{kind}/{quote(id)}", options) as response, unfinished.open("wb") as file:
                shutil.copyfileobj(response, file)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def _request(self, route, options, body=None):
        query = urlencode({key.removesuffix("_"): value for key, value in options.items() if value is not None})
        headers = {"pclb-client": quote(self._name), "content-type": "application/octet-stream"}
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        try:
            # The token must not go to a proxy that the environment names.
            return build_opener(ProxyHandler({})).open(Request(f"{self.url}/api/{route}?{query}", body, headers))
        except HTTPError as error:
            answer = json.load(error)
            raise RpcError(answer.get("code"), answer["error"]) from None

    def _receive(self):
        packed = self._socket.recv()
        if not packed:
            raise ConnectionError("the server closed the connection")
        message = msgpack.unpackb(packed, object_hook=_unpack)
        params = message.get("params")
        if message.get("method") == "stream.data":
            self._newest[params["name"]] = (params["frame"], params["array"])
        elif message.get("method") == "event":
            self.events.append(params)
            if self._on_event:
                self._on_event(params)
        return message
