"""The command that makes links for participants."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gazekit.cli.console import next_step, out
from gazekit.cli.options import DEFAULT_STUDY, PublicUrlOption, StudyOption
from gazekit.errors import GazekitError
from gazekit.wording import listed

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
    places: Annotated[int, typer.Option(min=1, help="How many may join through the open link.")] = 200,
    completion_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where they go when all is done. {id} in it becomes their id.")
    ] = None,
    devices: Annotated[str | None, typer.Option(metavar="phone,laptop", help="Default: any one.")] = None,
    days: Annotated[int, typer.Option(help="On how many days each device is asked for.")] = 1,
    protocol: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Default: that of gazekit serve.")] = None,
    expires: Annotated[float, typer.Option(metavar="DAYS", min=0, max=3650, help="From now.")] = 30,
    minutes: Annotated[float, typer.Option(help="Each participant's quota of recording.")] = 120,
    megabytes: Annotated[float, typer.Option(help="Each participant's quota of disk.")] = 2000,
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
    """Make personal links, with which participants record from anywhere. With no one named, list the links."""
    from gazekit.collector.links.link import Terms
    from gazekit.collector.links.store import LinkStore
    from gazekit.recording.stimuli import protocol_for
    from gazekit.recording.study import Study
    from gazekit.storage import validated
    from gazekit.workflows import invite as workflow

    _refuse_ignored(context)
    opened = Study(study)
    store, given_address = LinkStore(opened), public_url and workflow.checked_address(public_url)
    if find is not None:
        if not store.of(pseudonym := store.pseudonym(find)):
            raise GazekitError("Nobody with that id has joined, or they have withdrawn.")
        out.print(pseudonym)
        return
    if revoke is not None:
        workflow.revoke(opened, listed(revoke))
        out.print(f"Revoked: {', '.join(listed(revoke))}. What was recorded is kept; gazekit forget removes it.")
        return
    participants = listed(",".join([*(names or []), participant or ""]))
    if participants or count or is_open:
        asked = {
            "expires_utc": datetime.now(UTC) + timedelta(expires),
            "minutes": minutes,
            "megabytes": megabytes,
            "devices": list(dict.fromkeys(listed((devices or "").lower()))),
            "days": days,
            "protocol": protocol and protocol_for(opened, protocol),
            "completion_url": completion_url,
        }
        if days > 1 and days > expires:
            raise GazekitError(f"Links that expire in {expires:g} days can't last for {days}. Pass a larger --expires.")
        terms = validated(Terms, asked, "invite")
        links = workflow.invite(opened, participants, terms, places if is_open else None, count)
    elif not (links := [link for link in store.all() if link.may_withdraw and not link.is_withdrawn]):
        raise GazekitError("The study has no links yet. Name participants, or pass --count 20 or --open.")
    if given_address:
        store.remember_address(given_address)
    address, folder = store.address or workflow.LOCAL_ADDRESS, folder or store.to_print
    for link in links:
        out.print(f"{link.participant or workflow.OPEN}  {workflow.url_of(link, address)}  {_remark(link)}".rstrip())
    workflow.write_sheets([link for link in links if not (link.is_revoked or link.is_expired)], address, folder)
    out.print(f"For a mail merge, and with QR codes to print: links.csv and links.html in {folder}")
    out.print("Each link is a password: send it to its owner alone.")
    if is_open:
        out.print("Prolific adds the id by itself. For SONA, add ?id=%SURVEY_CODE% to the open link.")
    if not store.address:
        out.print("These links work only on this computer. For others, pass --public-url.")
    next_step("serve", study, *(["--public-url", given_address] if given_address else []))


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
    return "(revoked)" if link.is_revoked else "(expired)" if link.is_expired else ""
