"""Leads somebody who comes from Prolific or SONA from the open link to a link of their own."""

import asyncio
from urllib.parse import quote

from aiohttp import web

from gazekit.collector.links.link import Link
from gazekit.collector.links.store import LinkStore
from gazekit.collector.web.exchange import is_token, redirect
from gazekit.errors import GazekitError

ID_PARAMETERS = ("prolific_pid", "survey_code", "sona_id", "id")
MAX_ID_LETTERS = 200


async def join(request: web.Request, links: LinkStore, open_link: Link, parts: list[str]) -> web.Response:
    """The id goes on in the fragment, which stays in the browser, for the completion address."""
    if parts != [""] or request.method != "GET":
        raise web.HTTPNotFound
    given = {key.lower(): value.strip() for key, value in request.query.items()}
    outside_id = next(filter(None, map(given.get, ID_PARAMETERS)), "")
    is_placeholder = outside_id.strip("{}").startswith("%") and outside_id.strip("{}").endswith("%")
    if not outside_id or is_placeholder or len(outside_id) > MAX_ID_LETTERS:
        raise GazekitError("This address has no id of yours. Open the study from Prolific or SONA, which adds it.")

    def remembers(link: Link) -> bool:
        return is_token(request.cookies.get(link.participant or "", ""), link.token)

    link = await asyncio.to_thread(links.join, open_link, outside_id, remembers)
    response = redirect(f"../{link.token}/#id={quote(outside_id, safe='', errors='replace')}")
    if link.may_withdraw:
        response.set_cookie(link.participant or "", link.token, max_age=400 * 86400, httponly=True, samesite="Lax")
    return response
