"""The HTTP side. Every path starts with a token, and no route returns anything that was recorded.

All addresses in answers are relative, and no header of a proxy is read, so any proxy may stand in front.
"""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import segno
from aiohttp import web
from pydantic import ValidationError

from gazekit.collector.links.store import ClosedError
from gazekit.collector.web.closed_card import CARD_FILES, as_card
from gazekit.collector.web.devices import UndescribedError, add_device
from gazekit.collector.web.embedding import Beginning, Embedding, Lesson
from gazekit.collector.web.exchange import is_navigation, is_token, json_answer, read_body, read_message, redirect
from gazekit.collector.web.guest import Guest
from gazekit.collector.web.host import EXPIRED, Host, UnknownVisitError, VisitOverError
from gazekit.collector.web.joining import join
from gazekit.collector.web.messages import (
    MAX_BODY_BYTES,
    Address,
    NewDevice,
    Opening,
    OutsideId,
    Sync,
)
from gazekit.collector.web.overview import overview
from gazekit.collector.web.visits import BusyError
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.live.writer import WriteError
from gazekit.recording.stimuli import picture_files
from gazekit.recording.tombstones import ForgottenError
from gazekit.storage import explain
from gazekit.video.muxer import UndecodableError

EMBEDDED_FILES = ("webgazer.js", "page/jpeg_worker.js")
UNKNOWN_LINK = "This link is not known here. Check that it is whole, scan its QR code again, or ask the researcher."
WITHDRAWAL_WAIT_S = 20
"""Forgetting may wait for a build. It goes on after this, and a proxy gets its answer in time."""
COMPRESSED_FROM_BYTES = 1500
THREADS_EACH = 3
"""For a link's participant: as many as their page's reports, snapshots and frames take. The rest are the others'."""

_log = logging.getLogger(__name__)
_PAGE = Path(__file__).with_name("page")
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES: dict[type, int] = {
    ClosedError: 403,
    UnknownVisitError: 404,
    UndescribedError: 409,
    UndecodableError: 415,
    BusyError: 503,
}
Route = Callable[[web.Request, Guest], Awaitable[web.Response]]


class Server:
    def __init__(
        self,
        host: Host,
        pairing_token: str,
        researchers_token: str,
        prefix: str = "",
        built_samples: Callable[[], Mapping[str, int]] = dict,
        embedding: Embedding | None = None,
    ) -> None:
        """`prefix` is the path of a proxy, which may pass it on or not."""
        self._host, self._pairing_token, self._researchers_token = host, pairing_token, researchers_token
        self._prefix, self._built_samples = prefix.rstrip("/") + "/", built_samples
        self._embedding = embedding
        self._files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _CONTENT_TYPES}
        self._threads_of: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(THREADS_EACH))
        self._forgetting = asyncio.Lock()
        self.reached = False
        """Whether any page has come through."""
        self._routes: dict[tuple[str, str], Route] = {
            ("GET", "greeting"): lambda _, guest: self._answer(guest, host.greeting, guest),
            ("POST", "devices"): self._add_device,
            ("POST", "record"): self._record,
            ("POST", "watch"): self._watch,
            ("POST", "qr-code"): self._qr_code,
        }
        self.app = web.Application(client_max_size=MAX_BODY_BYTES)
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request: web.Request) -> web.Response:
        token, *parts = request.path.removeprefix(self._prefix).removeprefix("/").split("/")
        try:
            response = await self._dispatch(request, token, parts)
        except (WriteError, OSError) as error:  # the page keeps what it has, and the session is reopened for it
            _log.warning("%s", error)
            response = web.Response(status=507, text="The host can't store the recording. Is its disk full?")
        except (VisitOverError, ForgottenError) as error:
            response = web.Response(status=410, text=str(error))
        except DamagedFileError as error:  # its path is for the researcher alone
            _log.warning("%s", error)
            response = web.Response(status=400, text="A file on the host is damaged. Tell the researcher.")
        except (GazekitError, ValidationError) as error:
            response = web.Response(status=_STATUSES.get(type(error), 400), text=explain(error))
        response.headers.update(_HEADERS)
        if response.status >= 400 or parts == ["withdraw"]:
            self._tell_of_closing(request, token, response)
        if (
            response.status >= 400
            and parts in ([], [""])
            and is_navigation(request)
            and response.content_type == "text/plain"
        ):
            as_card(response, has_script=bool(token and parts))
        if parts[:1] == ["embed"] and self._is_from_a_named_origin(request):
            response.headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
        is_text = response.content_type != "application/octet-stream"
        if is_text and isinstance(response.body, bytes) and len(response.body) > COMPRESSED_FROM_BYTES:
            response.enable_compression()
        return response

    async def _dispatch(self, request: web.Request, token: str, parts: list[str]) -> web.Response:
        is_researcher, link = is_token(token, self._researchers_token), self._host.links.find(token)
        guest = self._host.paired if is_token(token, self._pairing_token) else None
        is_known = is_researcher or guest or (link and not link.why_closed)
        why_closed = None if is_known else self._host.links.why_closed(token)
        if not parts and (is_known or why_closed):
            return redirect(f"{token}/?{request.rel_url.raw_query_string}".rstrip("?"))
        if "/".join(parts) in CARD_FILES:
            return self._file(parts[-1])
        if not is_known:
            if parts[:1] == ["visits"] and len(parts) > 1:
                raise await asyncio.to_thread(self._host.refusal, link, parts[1])
            raise ClosedError(why_closed or UNKNOWN_LINK)
        self.reached = True
        if parts[-1] == "is-open":
            return json_answer(True)
        if "/".join(parts) in EMBEDDED_FILES:
            return self._file(parts[-1])
        if parts[0] == "embed" and (whose := Guest(link.participant or "", self._host.plan, link) if link else guest):
            return await self._embedded(request, whose, parts[1:])
        if link and link.participant is None:
            return await join(request, self._host.links, link, parts)
        if request.method in ("GET", "HEAD") and (parts == [""] or parts[0] == "page"):
            response = self._file("/".join(parts[1:]) or ("overview.html" if is_researcher else "index.html"))
            response.set_status(403 if link and link.is_expired and parts == [""] else 200)  # it can still withdraw
            return response
        if is_researcher and parts == ["overview"]:
            return json_answer(await asyncio.to_thread(lambda: overview(self._host, self._built_samples())))
        if (guest := self._host.guest_of(link) if link else guest) is None:
            raise web.HTTPNotFound
        return await self._for_guest(request, guest, parts)

    async def _for_guest(self, request: web.Request, guest: Guest, parts: list[str]) -> web.Response:
        match request.method, parts:
            case "POST", ["withdraw"]:
                return await self._withdraw(guest)
            case "POST", ["visits", visit_id, action]:
                try:
                    return await self._for_visit(request, guest, visit_id, action)
                except (WriteError, OSError):
                    await asyncio.to_thread(self._host.close_files, visit_id)
                    raise
                except ForgottenError:
                    await asyncio.to_thread(self._host.roster.drop, visit_id)
                    raise
            case "POST", ["completion"]:  # also after the link has expired, since it is their pay
                return await self._answer(
                    guest, self._host.completion_address, guest, await read_message(request, OutsideId)
                )
            case "GET", ["stimuli", file] if file in picture_files(guest.plan):
                return await self._stimulus(self._host.study.stimuli / file)
            case method, [name] if (method, name) in self._routes:
                if guest.link and guest.link.is_expired and name != "greeting":
                    raise ClosedError(EXPIRED)
                return await self._routes[method, name](request, guest)
        raise web.HTTPNotFound

    async def _for_visit(self, request: web.Request, guest: Guest, visit_id: str, action: str) -> web.Response:
        host = self._host
        match action:
            case "sync":
                return await self._answer(guest, host.sync, guest, visit_id, await read_message(request, Sync))
            case "look":
                return await self._answer(guest, host.look, guest, visit_id, await read_body(request, MAX_BODY_BYTES))
            case "frames":
                body = await read_body(request, MAX_BODY_BYTES)
                unsent = re.fullmatch("[0-9]{1,15}", request.headers.get("Gazekit-Unsent", ""))
                about = "last-try" in request.query, unsent and int(unsent[0])
                return await self._answer(guest, host.take_frames, guest, visit_id, body, *about)
            case "end":
                return await self._answer(guest, host.end, guest, visit_id)
        raise web.HTTPNotFound

    async def _stimulus(self, path: Path) -> web.Response:
        if not path.is_file():
            _log.warning("The picture %s is missing. Invite or serve with its protocol again.", path)
            raise web.HTTPNotFound
        return web.Response(body=await asyncio.to_thread(path.read_bytes), content_type="application/octet-stream")

    async def _embedded(self, request: web.Request, guest: Guest, parts: list[str]) -> web.Response:
        if self._embedding is None or not self._is_from_a_named_origin(request):
            raise ClosedError("This page's origin is not named with gazekit serve --origin.")
        if guest.link and guest.link.is_expired:
            raise ClosedError(EXPIRED)
        match request.method, parts:
            case "POST", ["hello"]:
                return json_answer(None)
            case "POST", ["begin"]:
                return await self._answer(guest, self._embedding.begin, guest, await read_message(request, Beginning))
            case "POST", [visit_id, "frames"]:
                visit = self._embedding.visit(guest, visit_id)
                return await self._answer(guest, visit.take_frames, await read_body(request, MAX_BODY_BYTES))
            case "POST", [visit_id, "dots"]:
                return await self._answer(
                    guest, self._embedding.visit(guest, visit_id).teach, await read_message(request, Lesson)
                )
            case "POST", [visit_id, "end"]:
                self._embedding.visit(guest, visit_id)
                return await self._answer(guest, self._host.roster.drop, visit_id)
        raise web.HTTPNotFound

    def _tell_of_closing(self, request: web.Request, token: str, response: web.Response) -> None:
        """The header makes the page delete what the browser keeps for this link. A script can't reach its cookie."""
        with suppress(GazekitError):
            if self._host.links.why_closed(token):
                response.headers["Gazekit-Link"] = "closed"
                for name, value in request.cookies.items():
                    if self._host.links.why_closed(value):
                        response.del_cookie(name)

    def _is_from_a_named_origin(self, request: web.Request) -> bool:
        return self._embedding is not None and request.headers.get("Origin") in self._embedding.origins

    def _file(self, name: str) -> web.Response:
        if (path := self._files.get(name)) is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_CONTENT_TYPES[path.suffix], charset="utf-8")

    async def _add_device(self, request: web.Request, guest: Guest) -> web.Response:
        return await self._answer(guest, add_device, self._host.study, guest, await read_message(request, NewDevice))

    async def _record(self, request: web.Request, guest: Guest) -> web.Response:
        return await self._answer(guest, self._host.record, guest, await read_message(request, Opening))

    async def _watch(self, request: web.Request, guest: Guest) -> web.Response:
        return await self._answer(guest, self._host.watch, guest, await read_message(request, Opening))

    async def _qr_code(self, request: web.Request, guest: Guest) -> web.Response:
        return await self._answer(guest, _qr_code_of, await read_message(request, Address))

    async def _withdraw(self, guest: Guest) -> web.Response:
        """Answers whether all is gone by now."""
        await asyncio.to_thread(self._host.withdraw, guest)
        forgetting = asyncio.ensure_future(self._forget(guest.participant))
        done, _ = await asyncio.wait([forgetting], timeout=WITHDRAWAL_WAIT_S)
        return json_answer(bool(done and forgetting.result()))

    async def _forget(self, participant: str) -> bool:
        """One at a time, since all that wait for a build would otherwise hold a thread each."""
        async with self._forgetting:
            return await asyncio.to_thread(self._host.forget, participant)

    async def _answer(self, guest: Guest, work: Callable[..., Any], *arguments: Any) -> web.Response:
        async with self._threads_of[guest.participant] if guest.link and guest.participant else nullcontext():
            return json_answer(await asyncio.to_thread(work, *arguments))


def _qr_code_of(address: Address) -> str | None:
    with suppress(segno.DataOverflowError):
        return str(segno.make_qr(address.url).svg_data_uri())
    return None
