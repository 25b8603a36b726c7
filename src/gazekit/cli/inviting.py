"""The command that makes links for participants."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from gazekit.cli.console import next_step, out
from gazekit.cli.options import DEFAULT_STUDY, PublicUrlOption, StudyOption
from gazekit.errors import GazekitError
from gazekit.wording import counted, joined, listed

if TYPE_CHECKING:
    from gazekit.collector.links.link import Link

app = typer.Typer()
_WHOM = {"names", "participant", "count", "is_open"}
_TERMS = {"completion_url", "devices", "days", "protocol", "expires", "minutes", "megabytes"}


@app.command()
def invite(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="PARTICIPANT", help="Who gets a link.")] = None,
    participant: Annotated[str | None, typer.Option(metavar="p,q", help="The same as naming them.")] = None,
    count: Annotated[int, typer.Option(min=0, max=10_000, help="So many more, named p01, p02 and so on.")] = 0,
    is_open: Annotated[bool, typer.Option("--open", help="One link for Prolific or SONA.")] = False,
    places: Annotated[
        int | None, typer.Option(min=1, help="How many may record through the open link. At first: 200.")
    ] = None,
    completion_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where they go when all is done. {id} in it becomes their id.")
    ] = None,
    devices: Annotated[str | None, typer.Option(metavar="phone,laptop", help="At first: any one.")] = None,
    days: Annotated[int | None, typer.Option(help="On how many days each device is asked for. At first: 1.")] = None,
    protocol: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="At first: that of gazekit serve.")] = None,
    expires: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, max=3650, help="From now. At first: 30.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Each participant's quota of recording. At first: 120.")] = None,
    megabytes: Annotated[float | None, typer.Option(help="Each participant's quota of disk. At first: 2000.")] = None,
    public_url: PublicUrlOption = None,
    folder: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="For links.html, with QR codes, and links.csv.")
    ] = None,
    revoke: Annotated[str | None, typer.Option(metavar="p,q|open", help="Ends these links at once.")] = None,
    find: Annotated[
        str | None, typer.Option(metavar="ID", help="Prints the pseudonym of a Prolific or SONA id.")
    ] = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Make personal links, with which participants record from anywhere. With no one named, list the links.

    Whoever has a link already keeps it, with every term that you don't name.
    """
    from gazekit.collector.links import sheets
    from gazekit.collector.links.store import LOCAL_ADDRESS, LinkStore
    from gazekit.recording.stimuli import protocol_for
    from gazekit.recording.study import Study
    from gazekit.workflows import invite as workflow

    _refuse_ignored(context)
    opened = Study(study)
    store, given_address = LinkStore(opened), public_url and workflow.checked_address(public_url)
    if find is not None:
        out.print(workflow.pseudonym_of(opened, find))
        return
    if revoke is not None:
        workflow.revoke(opened, listed(revoke))
        out.print(f"Revoked: {', '.join(listed(revoke))}. What was recorded is kept; gazekit forget removes it.")
        return
    participants = listed(",".join([*(names or []), participant or ""]))
    if participants or count or is_open:
        terms = {
            "expires": ("expires_utc", datetime.now(UTC) + timedelta(expires or 0)),
            "minutes": ("minutes", minutes),
            "megabytes": ("megabytes", megabytes),
            "devices": ("devices", list(dict.fromkeys(listed((devices or "").lower())))),
            "days": ("days", days),
            "protocol": ("protocol", protocol_for(opened, protocol) if protocol else None),
            "completion_url": ("completion_url", completion_url or None),
        }
        named = dict(term for option, term in terms.items() if context.params[option] is not None)
        links = workflow.invite(opened, participants, named, more=count, is_open=is_open, places=places)
    elif not (links := [link for link in store.all() if link.may_withdraw and not link.is_withdrawn]):
        raise GazekitError("The study has no links yet. Name participants, or pass --count 20 or --open.")
    if given_address:
        store.remember_address(given_address)
    _print_links(links, store.address)
    sheets.write_sheets(store, links, folder := folder or sheets.usual_folder(store))
    out.print(f"For a mail merge, and with QR codes to print: links.csv and links.html in {folder}")
    out.print("Each link is a password: send it to its owner alone.")
    if is_open:
        out.print("Prolific adds the id by itself. For SONA, add ?id=%SURVEY_CODE% to the open link.")
    if is_local := urlsplit(store.address).hostname in ("127.0.0.1", "localhost", "::1"):
        out.print("These links work only on this computer. For others, pass --public-url.")
    if given_address:
        next_step("serve", study, "--public-url", given_address)
    else:
        port = urlsplit(store.address).port if store.address != LOCAL_ADDRESS and is_local else None
        next_step("serve", study, *(["--port", str(port)] if port else []))


def _print_links(links: "list[Link]", address: str) -> None:
    """Links with the same terms stand together, above those."""
    from gazekit.collector.links.sheets import OPEN, url_of

    by_terms: dict[str, list[Link]] = {}
    for link in links:
        by_terms.setdefault(_terms_in_words(link), []).append(link)
    for terms, alike in by_terms.items():
        for link in alike:
            out.print(f"{link.participant or OPEN}  {url_of(link, address)}  {_remark(link)}".rstrip())
        out.print(f"  Terms: {terms}" if len(alike) == 1 else f"  Terms of these {len(alike):,} links: {terms}")


def _terms_in_words(link: "Link") -> str:
    terms = link.terms
    parts = [counted(link.places, "place")] if link.places else []
    parts += [
        f"protocol {terms.protocol.name}" if terms.protocol else "the protocol of gazekit serve",
        f"on a {joined(terms.devices, 'and a')}" if terms.devices else "on any one device",
        counted(terms.days, "day"),
        f"up to {counted(terms.minutes, 'minute')} and {terms.megabytes:,g} MB",
        f"until {terms.expires_utc:%Y-%m-%d %H:%M} UTC",
        f"completion address {terms.completion_url}" if terms.completion_url else "no completion address",
    ]
    return "; ".join(parts)


def _refuse_ignored(context: Any) -> None:
    """Whoever passes an option must not be left to think that it took effect."""
    given = {name for name in context.params if context.get_parameter_source(name).name == "COMMANDLINE"}
    if given & {"revoke", "find"} and given & _WHOM:
        context.fail("--revoke and --find make no links. To revoke several, write: --revoke p01,p02")
    if "places" in given and "is_open" not in given:
        context.fail("--places is for the open link. Add --open.")
    if given & _TERMS and not given & _WHOM:
        context.fail("These terms are for nobody. Name participants, or pass --count 20 or --open.")


def _remark(link: "Link") -> str:
    if link.is_revoked:
        return "(revoked)"
    return "(expired; to renew it, pass --expires)" if link.is_expired else ""
