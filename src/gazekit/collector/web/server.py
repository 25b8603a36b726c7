"""The HTTP side. Every path starts with the pairing token, and no route returns anything that was recorded."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from gazekit.collector.web.devices import UndescribedError, add_device
from gazekit.collector.web.host import Host, UnknownVisitError
from gazekit.collector.web.messages import MAX_BODY_BYTES, MAX_JSON_BYTES, NewDevice, Opening, Sync
from gazekit.collector.web.visits import RecordingVisit
from gazekit.errors import GazekitError
from gazekit.recording.live.writer import WriteError
from gazekit.recording.tombstones import ForgottenError
from gazekit.storage import Settings, explain

_log = logging.getLogger(__name__)
_PAGE = Path(__file__).with_name("page")
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
Message = TypeVar("Message", bound=Settings)


class Server:
    def __init__(self, host: Host, token: str) -> None:
        self._host, self._token = host, token
        self._files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _CONTENT_TYPES}
        self.reached = False
        """Whether any paired page has come through."""
        self.app = web.Application(middlewares=[self._guard], client_max_size=MAX_BODY_BYTES)
        self.app.add_routes(
            [
                web.get("/{token}/", self._file),
                web.get("/{token}/page/{name}", self._file),
                web.get("/{token}/greeting", self._greeting),
                web.post("/{token}/devices", self._add_device),
                web.post("/{token}/record", self._record),
                web.post("/{token}/watch", self._watch),
                web.post("/{token}/visits/{visit}/sync", self._sync),
                web.post("/{token}/visits/{visit}/frames", self._frames),
                web.post("/{token}/visits/{visit}/end", self._end),
            ]
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not secrets.compare_digest(request.raw_path.split("/")[1].encode(errors="replace"), self._token.encode()):
            return _error(403, "This device is not paired. Scan the QR code that gazekit serve shows.")
        self.reached = True
        try:
            response = await handler(request)
        except (UnknownVisitError, ForgottenError) as error:
            await asyncio.to_thread(self._host.drop, request.match_info.get("visit", ""))
            return _error(410, str(error))
        except UndescribedError as error:
            return _error(409, str(error))
        except (WriteError, OSError) as error:  # the page keeps what it has, and the session is reopened for it
            _log.warning("%s", error)
            await asyncio.to_thread(self._host.drop, request.match_info.get("visit", ""))
            return _error(507, "The host can't store the recording. Is its disk full?")
        except (GazekitError, ValidationError) as error:
            return _error(400, explain(error))
        response.headers.update(_HEADERS)
        return response

    async def _file(self, request: web.Request) -> web.Response:
        path = self._files.get(request.match_info.get("name", "index.html"))
        if path is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_CONTENT_TYPES[path.suffix], charset="utf-8")

    async def _greeting(self, _request: web.Request) -> web.Response:
        return await _answer(self._host.greeting)

    async def _add_device(self, request: web.Request) -> web.Response:
        name = add_device(self._host.study, self._host.participant, await _read(request, NewDevice))
        _log.info("New device: %s", name)
        return web.json_response(name)

    async def _record(self, request: web.Request) -> web.Response:
        return await _answer(self._host.record, await _read(request, Opening))

    async def _watch(self, request: web.Request) -> web.Response:
        return await _answer(self._host.watch, await _read(request, Opening))

    async def _sync(self, request: web.Request) -> web.Response:
        """Runs on the loop itself, so one visit's reports never overtake each other."""
        sync = await _read(request, Sync)
        visit = await asyncio.to_thread(self._host.visit, request.match_info["visit"])
        if not isinstance(visit, RecordingVisit):
            raise web.HTTPNotFound
        return web.json_response(visit.sync(sync))

    async def _frames(self, request: web.Request) -> web.Response:
        body = await _body(request, MAX_BODY_BYTES)
        return await _answer(lambda: self._host.visit(request.match_info["visit"]).take_frames(body))

    async def _end(self, request: web.Request) -> web.Response:
        return await _answer(self._host.end, request.match_info["visit"])


async def _answer(work: Callable[..., Any], *arguments: Any) -> web.Response:
    return web.json_response(await asyncio.to_thread(work, *arguments))


async def _read(request: web.Request, model: type[Message]) -> Message:
    return model.model_validate_json(await _body(request, MAX_JSON_BYTES))


async def _body(request: web.Request, limit_bytes: int) -> bytes:
    if request.content_length is None:
        raise web.HTTPLengthRequired
    if request.content_length > limit_bytes:
        raise web.HTTPRequestEntityTooLarge(limit_bytes, request.content_length)
    try:
        return await request.read()
    except ConnectionError as error:
        raise web.HTTPBadRequest from error


def _error(status: int, text: str) -> web.Response:
    return web.Response(status=status, text=text, headers=_HEADERS)
