"""Commands that record participants."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazekit.choices import Toolkit
from gazekit.cli import questions
from gazekit.cli.console import next_step, out
from gazekit.cli.options import (
    DEFAULT_STUDY,
    CameraOption,
    ConsentOption,
    DeviceOption,
    DiagonalOption,
    KindOption,
    ModelsOption,
    MonitorOption,
    NewOption,
    ParticipantOption,
    PublicUrlOption,
    StudyOption,
    use_models,
)
from gazekit.wording import counted, joined

if TYPE_CHECKING:
    from gazekit.recording.live.session import Recorded

app = typer.Typer()

FaceCheckOption = Annotated[
    bool, typer.Option(help="Pause while the participant's eyes can't be seen, or the picture is frozen.")
]
_PROTOCOLS = "explicit, one-point, validation, implicit, paper"


@app.command()
def collect(
    participant: ParticipantOption = None,
    device: DeviceOption = None,
    protocol: Annotated[
        str, typer.Option(metavar="NAME|FILE", help=f"{_PROTOCOLS}, background, or a TOML file.")
    ] = "explicit",
    ui: Annotated[Toolkit, typer.Option(help="kivy suits touch screens.")] = "pygame",
    camera: CameraOption = "0",
    consent: ConsentOption = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on where the last session stopped.")] = False,
    monitor: MonitorOption = None,
    kind: KindOption = None,
    diagonal: DiagonalOption = None,
    new: NewOption = False,
    face_check: FaceCheckOption = True,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Record a participant at this computer."""
    from gazekit.protocols.protocol import BACKGROUND
    from gazekit.recording.stimuli import protocol_for
    from gazekit.recording.study import Study
    from gazekit.workflows import collect as workflow

    use_models(models)
    opened, background = Study(study), protocol == BACKGROUND
    plan = protocol if background else protocol_for(opened, protocol)
    participant, device = (
        questions.participant_name(opened, participant, new),
        questions.device_name(opened, device, new),
    )
    options = workflow.Options(plan, ui, camera, monitor, kind, diagonal, face_check, resume)
    if not consent:
        workflow.require_hardware(options)
    agreed = questions.ask_consent(opened, participant, consent, background)
    recorded = workflow.collect(opened, participant, device, agreed, options)
    if recorded is None:
        out.print("Nothing was recorded.")
        return
    print_recorded(recorded)
    if recorded.completed:
        next_step("build-dataset" if recorded.samples else "export", study)  # trials and checks make no samples
    else:
        next_step("collect --resume", study, "--participant", participant, "--device", device)


@app.command()
def serve(
    participant: ParticipantOption = None,
    device: Annotated[str | None, typer.Option(help="Default: each page asks which device it is.")] = None,
    protocol: Annotated[str, typer.Option(metavar="NAME|FILE", help=f"{_PROTOCOLS}, or a TOML file.")] = "explicit",
    lan: Annotated[bool, typer.Option("--lan", help="Let other devices on the network connect, over HTTPS.")] = False,
    public_url: PublicUrlOption = None,
    origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may use webgazer.js. May be repeated.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own certificate, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Unpair all devices, and move your live page.")
    ] = False,
    consent: ConsentOption = False,
    new: NewOption = False,
    face_check: FaceCheckOption = True,
    models: ModelsOption = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Record in browsers: a paired phone, tablet or TV, and everybody who has a link from gazekit invite."""
    from gazekit.collector.links.store import LinkStore
    from gazekit.collector.web.guest import Guest
    from gazekit.recording.stimuli import protocol_for
    from gazekit.recording.study import Study
    from gazekit.workflows import serve as workflow

    use_models(models)
    opened, paired = Study(study), None
    plan = protocol_for(opened, protocol)
    links = [link for link in LinkStore(opened).all() if not (link.is_revoked or link.is_expired)]
    if participant or device or consent or not (LinkStore(opened).all() or public_url):
        name = questions.participant_name(opened, participant, new)
        paired = Guest(name, plan, None, device and questions.device_name(opened, device, new), consent)

    def announce(addresses: workflow.Addresses) -> None:
        whom = [paired.participant] if paired else []
        whom += [counted(len(links), "link")] if links or not paired else []
        plans = [plan] * bool(paired or not links) + [link.terms.protocol or plan for link in links]
        protocols = joined(list(dict.fromkeys(each.name for each in plans)), "or")
        out.print(f"Recording {joined(whom, 'and')} with the protocol {protocols}. Ctrl+C stops the server.")
        if paired:
            _print_pairing(addresses.pairing, lan or bool(public_url), self_signed=lan and not (cert or public_url))
        out.print(f"Your live page, which is not for participants: {addresses.researcher}")
        if origin:
            link = addresses.pairing[0] if paired else "LINK/"
            out.print(f'In your pages, in place of WebGazer: <script src="{link}webgazer.js"></script>')
        if public_url:
            out.print(f"The proxy must pass requests to {addresses.local}")
        elif not lan:
            out.print("Only this computer can connect. For a phone or TV, add --lan or --public-url.")

    host = workflow.host_for(opened, plan, paired, face_check, print_recorded)
    workflow.serve(
        host,
        announce,
        port=port,
        lan=lan,
        certificate=cert,
        key=key,
        new_token=new_token,
        public_url=public_url,
        origins=origin or (),
    )
    next_step("build-dataset", study)


def _print_pairing(urls: list[str], lan: bool, self_signed: bool) -> None:
    import segno

    if lan:
        code = io.StringIO()
        segno.make_qr(urls[0]).terminal(code, compact=True, border=2)
        if out.encoding.startswith("utf"):
            out.print(code.getvalue().rstrip("\n"), style="bright_white on black")
    out.print(f"{'Scan the code, or open' if lan else 'Open'} {urls[0]}")
    for url in urls[1:]:
        out.print(f"On another of this computer's networks: {url}")
    if self_signed:
        out.print(
            "The browser will warn that the connection is not private. A page gets the camera only over HTTPS, so "
            "this computer has made its own certificate, which no authority has signed. Choose Advanced or Show "
            "Details, then go on to the site.",
            soft_wrap=False,
        )


def print_recorded(recorded: "Recorded") -> None:
    out.print(f"Recorded {counted(recorded.samples, 'sample')} in {recorded.folder}")
    share = recorded.dropped_frames / max(1, recorded.frames + recorded.dropped_frames)
    out.print(f"Frames: {recorded.frames:,} stored, {recorded.dropped_frames:,} dropped ({share:.1%}).")
    if recorded.rejected:
        reasons = ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in recorded.rejected.most_common())
        out.print(f"Not counted: {reasons}.")
