"""The page that a person sees in place of a link that does not work: why that is, and what they can do."""

from pathlib import Path

from aiohttp import web

from gazekit.collector.links.link import REVOKED, WITHDRAWN
from gazekit.collector.links.store import FULL, NO_LONGER_OPEN
from gazekit.reports.templates import template

CARD_FILES = ("page/closed.js", "page/clearing.js", "page/link.js", "page/storage.js")
"""Its script deletes what the browser keeps for a closed link. These files are all that is served without a token."""
_RETURN = "If you came from Prolific or SONA, go back there and return the study."
_ADVICE = {
    WITHDRAWN: "Your recordings are deleted, and this link no longer works. You can close this page.",
    REVOKED: "If you still want to take part, or want your recordings deleted, write to the researcher.",
    FULL: _RETURN,
    NO_LONGER_OPEN: f"It takes no more participants. {_RETURN}",
}
_STYLE_SHEET = Path(__file__).with_name("page") / "style.css"


def as_card(response: web.Response, has_script: bool) -> None:
    """Turns a refusal in plain text into a page. Its first sentence is the title."""
    refusal = response.text or ""
    title, _, rest = refusal.partition(". ")
    response.text = template("gazekit.collector.web", "closed.html").render(
        title=title.rstrip("."),
        text=f"{rest} {_ADVICE.get(refusal, '')}".strip(),
        style=_STYLE_SHEET.read_text("utf-8"),
        has_script=has_script,
    )
    response.content_type = "text/html"
    response.headers["Content-Security-Policy"] += "; style-src 'unsafe-inline'"
