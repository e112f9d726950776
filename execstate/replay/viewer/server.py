"""The viewer's server. It listens on loopback only, and serves only the page and the run's data."""

import os
import re
import sys
import webbrowser
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from execstate.audit import Metric
from execstate.audit.text import printable
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError, naming_file
from execstate.core.progress import say
from execstate.core.store import Json
from execstate.replay.episode import load_replay
from execstate.replay.pictures import kept_jpeg, rendered_jpeg
from execstate.replay.source import EVERYTHING, PathLike, ReplaySource, Selection
from execstate.replay.viewer import ASSETS
from execstate.replay.viewer.index import read_index, version_of
from execstate.replay.viewer.overview import list_link
from execstate.replay.viewer.payloads import episode_payload, script
from execstate.runs.folder.reference import find_run

# Any port will do, since an SSH tunnel may change it.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_EPISODE = re.compile(r"data/(\w+)\.js")
_FRAME = re.compile(r"frames/([\w~-]+)\.jpg\?(\w+)")
_Jpeg = bytes | None
_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "jpg": "image/jpeg",
}


def serve(
    run: PathLike,
    selection: Selection = EVERYTHING,
    *,
    port: int = 0,
    browser: bool = True,
    metrics: Sequence[Metric] = (),
) -> None:
    """Serve the viewer until interrupted. It starts on the list of ``selection``, if any.

    ``metrics`` are further rows of the table, as `execstate.audit.load_metric` gives them.
    """
    app = _WebApp(find_run(run), metrics)
    # A source that cannot be audited is refused here, not in the page.
    start = _start_page(app.current().source, app.current().index, selection)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, app))
    except OSError as error:
        raise UserError(f"cannot serve on port {port}: {error.strerror}") from error
    with server, suppress(KeyboardInterrupt):
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/{start}"
            print(address, flush=True)
            say("The viewer is at that address. Ctrl-C stops it.")
            if browser and _has_screen():
                Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            app.render_forever()
        finally:
            server.shutdown()


def _start_page(source: ReplaySource, index: Json, selection: Selection) -> str:
    if source.is_empty or not selection.given():
        return ""
    chosen = {episode.key for episode in source.select(selection)}
    rows = [row for row in index["episodes"] if row["key"] in chosen]
    filters = {"cell": "cells", "seed": "seeds", "arm": "arms" if source.is_fork else "group"}
    query = {filters.get(f, f): sorted({row[f] for row in rows}) for f in selection.given()}
    return list_link(**query)


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}
    )


class _SourceVersion:
    """A source and its cached data. It is replaced when any file of the source changes."""

    def __init__(self, path: Path, version: str, metrics: Sequence[Metric]) -> None:
        self.version = version
        self._metrics = metrics
        self.source = ReplaySource(path)
        # Each frame is a request. Loading its episode again would add 25 ms to its 6 ms (`hard`).
        self.replay = lru_cache(maxsize=4)(partial(load_replay, self.source))

    @cached_property
    def index(self) -> Json:
        source = self.source
        if source.run is None:
            source.select()  # This refuses records that name files outside their folder.
        may_grow = source.is_empty or bool(source.run and find_unfinished([source.path]))
        index = read_index(source, self._metrics)
        return index | {"name": source.path.resolve().name, "mayGrow": may_grow}


class _WebApp:
    def __init__(self, path: Path, metrics: Sequence[Metric] = ()) -> None:
        self._path, self._metrics = path, metrics
        self._latest = _SourceVersion(path, "", metrics)
        self._assets = {path.name: path for path in ASSETS.iterdir()}
        self._render_queue: SimpleQueue[tuple[Callable[[], _Jpeg], Future[_Jpeg]]] = SimpleQueue()

    def current(self) -> _SourceVersion:
        with naming_file(self._path):
            version = version_of(self._path)
        if version != self._latest.version:
            self._latest = _SourceVersion(self._path, version, self._metrics)
        return self._latest

    def get(self, path: str) -> bytes | None:
        if path in self._assets:
            return self._assets[path].read_bytes()
        if match := _EPISODE.fullmatch(path):
            return self._data(match[1])
        if match := _FRAME.fullmatch(path):
            return self._frame(*match.groups())
        return None

    def render_forever(self) -> None:
        """OpenGL belongs to one thread, which on macOS must be the main one."""
        while True:
            with suppress(Empty):  # Without a timeout, Windows would not deliver Ctrl-C.
                render, result = self._render_queue.get(timeout=0.5)
                try:
                    result.set_result(render())
                except Exception as error:
                    result.set_exception(error)

    def _data(self, key: str) -> bytes | None:
        """Each piece says which version of the source it is from, so the page can tell a change."""
        try:
            now = self.current()
            if key == "index":
                data = now.index
            elif key == "version":
                data = {}
            elif now.source.has(key):
                data = episode_payload(now.source, key, now.replay(key))
            else:
                return None
        except UserError as error:
            return script(key, {"fault": str(error)})
        return script(key, data | {"version": now.version})

    def _frame(self, name: str, key: str) -> bytes | None:
        now = self._latest  # The request for the episode has just brought it up to date.
        run = now.source.run
        if not now.source.has(key):
            return None
        replay = now.replay(key)
        if kept := kept_jpeg(now.source, replay, name):
            return kept
        shot = replay.shots.get(name)
        if run is None or shot is None or replay.house is None:
            return None
        result: Future[_Jpeg] = Future()
        self._render_queue.put((partial(rendered_jpeg, run, replay.house, shot), result))
        return result.result()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, app: _WebApp, *arguments: object) -> None:
        self._app = app
        with suppress(ConnectionError):  # The page has moved on to another turn.
            super().__init__(*arguments)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        if not _LOCAL_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Use the address 127.0.0.1 or localhost")
            return
        path = self.path.removeprefix("/") or "index.html"
        try:
            body = self._app.get(path)
        except UserError as error:
            _say_once(printable(str(error)))
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        if body is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        kind = path.partition("?")[0].rpartition(".")[2]
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _TYPES[kind])
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=3600" if kind == "jpg" else "no-store")
        # The data are scripts, which any other site could otherwise load.
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


_say_once = lru_cache(say)  # Every frame of a page may fail with the same message.
