"""Reads requests within their limits, and makes answers."""

import secrets
from typing import TypeVar

from aiohttp import web

from gazekit.collector.web.messages import MAX_JSON_BYTES, as_json
from gazekit.errors import GazekitError
from gazekit.storage import Settings

Message = TypeVar("Message", bound=Settings)


def is_token(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def is_navigation(request: web.Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "")


def redirect(relative_url: str) -> web.Response:
    return web.Response(status=303, headers={"Location": relative_url})


def json_answer(message: object) -> web.Response:
    return web.Response(text=as_json(message), content_type="application/json")


async def read_message(request: web.Request, model: type[Message]) -> Message:
    return model.model_validate_json(await read_body(request, MAX_JSON_BYTES))


async def read_body(request: web.Request, limit_bytes: int) -> bytes:
    """A proxy may send it in chunks, with no length ahead."""
    if (request.content_length or 0) > limit_bytes:
        raise web.HTTPRequestEntityTooLarge(limit_bytes, request.content_length or 0)
    try:
        return await request.clone(client_max_size=limit_bytes + 1).read()
    except (ConnectionError, web.RequestPayloadError) as error:
        raise GazekitError("The request's body is cut or garbled.") from error
