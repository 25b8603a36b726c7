"""The files with which links are sent out: `links.csv` for a mail merge, and `links.html` with QR codes to print.

Researchers add to the table, as with a column of email addresses, so it is only ever changed row by row.
"""

import html
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import segno

from gazekit.collector.links.link import Link
from gazekit.collector.links.store import LinkStore
from gazekit.errors import GazekitError
from gazekit.own_files import is_edited, set_aside
from gazekit.recording.names import name_key
from gazekit.reports.templates import template
from gazekit.storage import OWNER_ONLY, file_sha256, write_whole
from gazekit.table_file import Row, edit_table, has_other_cells

TABLE_FILE, PAGE_FILE = "links.csv", "links.html"
OPEN = "open"
"""Stands for the open link where a participant is named."""
_CARD = re.compile(r'<img src="([^"]+)"[^>]*>\s*<p><code>([^<]+)</code>')
_log = logging.getLogger(__name__)


def usual_folder(store: LinkStore) -> Path:
    return store.folder / "to-print"


def url_of(link: Link, address: str) -> str:
    return f"{address}{link.token}/"


def write_sheets(store: LinkStore, links: Sequence[Link], folder: Path) -> None:
    """Adds these links to those that the folder has already, and brings all of them up to date."""
    with store.changing():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _update(store, folder, links)


def remove_from_sheets(store: LinkStore, participant: str) -> None:
    """For someone whose links are withdrawn. A folder that the researcher has named is theirs, and is only told of."""
    if not store.of(participant):
        return
    with store.changing():
        if (usual_folder(store) / TABLE_FILE).exists():
            try:
                _update(store, usual_folder(store), [], without=participant)
            except GazekitError as error:
                _log.warning("%s Remove the row of %s from it yourself.", error, participant)
        for table in (Path(folder, TABLE_FILE) for folder in _written_pages(store)):
            with suppress(OSError):
                if any(link.token.encode() in table.read_bytes() for link in store.of(participant)):
                    _log.warning(
                        "%s still lists %s, whose link no longer works. Remove them there.", table, participant
                    )


def _update(store: LinkStore, folder: Path, new: Sequence[Link], without: str = "") -> None:
    table, address, listed = folder / TABLE_FILE, store.address, list[Link]()
    current = {_key(link): link for link in reversed(store.all())}
    page_is_edited = is_edited(folder / PAGE_FILE, _written_pages(store).get(str(folder.resolve())), table)

    def with_link(row: Row, link: Link) -> Row:
        listed.append(link)
        return row | {"url": url_of(link, address), "expires_utc": f"{link.terms.expires_utc:%Y-%m-%d %H:%M}"}

    def up_to_date(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            name, token = name_key(row["participant"].strip()), row["url"].strip().rstrip("/").rpartition("/")[2]
            link, is_ours = current.get(name), bool(store.find(token) or store.why_closed(token))
            if link and token and not is_ours:
                raise GazekitError(
                    f"{table} has another study's link for {row['participant']}. Name another folder with --out."
                )
            if without and name == name_key(without):
                continue
            if link and _works(link):
                yield with_link(row, link)
            elif not is_ours:
                yield row
            elif has_other_cells(row):
                yield row | {"url": "", "expires_utc": ""}
        present = set(map(_key, listed))
        for link in (link for link in new if _works(link) and _key(link) not in present):
            yield with_link({"participant": link.participant or OPEN}, link)

    if not table.exists():
        write_whole(table, b"participant,url,expires_utc\n", is_secret=True)
    table.chmod(OWNER_ONLY)
    edit_table(table, ["participant", "url"], up_to_date, optional=["expires_utc"])
    if page_is_edited:
        set_aside(folder / PAGE_FILE)
    _write_page(store, folder, [link for link in listed if link.participant])


def _write_page(store: LinkStore, folder: Path, links: Sequence[Link]) -> None:
    address, drawn = store.address, _codes_on(folder / PAGE_FILE)
    urls = [url_of(link, address) for link in links]
    codes = [drawn.get(url) or segno.make_qr(url).svg_data_uri() for url in urls]
    cards = zip(links, urls, codes, strict=True)
    page = template("gazekit.collector.links", "sheet.html").render(cards=cards)
    write_whole(folder / PAGE_FILE, page.encode(), is_secret=True)
    written = _written_pages(store) | {str(folder.resolve()): file_sha256(folder / PAGE_FILE)}
    write_whole(store.folder / "sheets", json.dumps(written).encode())


def _codes_on(page: Path) -> dict[str, str]:
    """The QR codes of the page as it was last written, by URL. Drawing a thousand of them again takes seconds."""
    cards = _CARD.findall(page.read_text(encoding="utf-8")) if page.is_file() else []
    return {html.unescape(url): html.unescape(code) for code, url in cards}


def _written_pages(store: LinkStore) -> dict[str, str]:
    """By folder, the hash of the page that was last written there."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((store.folder / "sheets").read_bytes()))
    return {}


def _key(link: Link) -> str:
    return name_key(link.participant or OPEN)


def _works(link: Link) -> bool:
    return not (link.why_closed or link.is_expired)
