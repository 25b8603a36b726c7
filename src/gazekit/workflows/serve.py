"""Serves the recording page until it is interrupted."""

import asyncio
import ipaddress
import logging
import ssl
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gazekit.collector.consent import consent_text
from gazekit.collector.state import kept_secret, place_key
from gazekit.collector.web.embedding import Embedding, TeachableTracker, checked_origin
from gazekit.collector.web.guest import Guest
from gazekit.collector.web.host import Host
from gazekit.collector.web.network import lan_addresses, tls_context
from gazekit.collector.web.server import Server
from gazekit.collector.web.visits import PageTracker
from gazekit.errors import GazekitError
from gazekit.face.landmarkers import open_landmarker
from gazekit.parallel import one_thread
from gazekit.protocols.protocol import Protocol
from gazekit.recording.devices.device import Device
from gazekit.recording.live.session import LiveSession, Recorded
from gazekit.recording.session import Session
from gazekit.recording.study import Study, open_session
from gazekit.workflows.invite import checked_address
from gazekit.workflows.judging import judge_for

PATIENCE_S, SWEEP_PERIOD_S = 60, 5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    pairing: list[str]
    """The likeliest first. There are none where only links are served."""
    researcher: str
    local: str
    """Where a proxy must pass requests to."""


def host_for(
    study: Study, plan: Protocol, paired: Guest | None, face_check: bool, on_recorded: Callable[[Recorded], None]
) -> Host:
    """The libraries for models and datasets are loaded only once they are needed."""
    return Host(
        study,
        plan,
        paired,
        face_check,
        partial(_has_model, study),
        partial(_open_tracker, study),
        on_recorded,
        partial(_forget, study),
        partial(judge_for, study),
    )


def serve(
    host: Host,
    on_ready: Callable[[Addresses], None],
    *,
    port: int,
    lan: bool = False,
    certificate: Path | None = None,
    key: Path | None = None,
    new_token: bool = False,
    public_url: str | None = None,
    origins: Sequence[str] = (),
) -> None:
    """Port 0 takes any free one."""
    public_url = public_url and checked_address(public_url)
    embedding = Embedding(host, list(map(checked_origin, origins)), partial(_web_page_tracker, host.study))
    if key and not certificate:
        raise GazekitError("--key needs --cert.")
    addresses = lan_addresses() if lan else ["127.0.0.1"]
    if not addresses:
        raise GazekitError("This computer is on no network. Join the other device's Wi-Fi or hotspot, and try again.")
    tls = tls_context(certificate, key) if lan or certificate else None
    # Whatever is wrong with the study's files or the face models shows here, not on a phone.
    consent_text(host.study)
    if host.paired:
        host.greeting(host.paired)
    if host.face_check:
        open_landmarker()
    for participant in {link.participant for link in host.links.all() if link.is_withdrawn and link.participant}:
        host.forget(participant)  # the last server stopped before it had
    token, researchers = (
        kept_secret(purpose, place_key(host.study.root), new_token) for purpose in ("token", "researcher")
    )

    def announce(port: int) -> None:
        own = [f"{'https' if tls else 'http'}://{address}:{port}/" for address in addresses]
        roots = [public_url] if public_url else own
        address_before = host.links.address
        if public_url or (lan and not _is_public(host.links.address)):
            host.links.remember_address(roots[0])
        elif not lan:
            host.links.remember_local_address(own[0])
        if host.links.address != address_before and host.links.all():
            _log.warning(
                "The links now begin with %s. To print them with that address, run: gazekit invite", host.links.address
            )
        pairing = [f"{root}{token}/" for root in roots] if host.paired else []
        on_ready(Addresses(pairing, f"{roots[0]}{researchers}/", own[0]))

    server = Server(
        host,
        token,
        researchers,
        unquote(urlsplit(public_url or "").path),
        partial(_built_samples, host.study),
        embedding,
    )
    try:
        with suppress(KeyboardInterrupt, web.GracefulExit), one_thread():  # participants share the cores
            asyncio.run(_run(server, host, lan, port, tls, announce))
    finally:
        host.close()


def _is_public(address: str) -> bool:
    """Such a one stays the links' address. This computer's own on a network may be another tomorrow."""
    try:
        return not ipaddress.ip_address(urlsplit(address).hostname or "").is_private
    except ValueError:  # a name
        return True


def _has_model(study: Study, participant: str) -> bool:
    if not any(study.runs.glob("[!.]*")):
        return False
    from gazekit.runs.choice import choose_run

    return choose_run(study, participant) is not None


def _open_tracker(
    study: Study, participant: str, name: str, device: Device, dots: Session | None
) -> PageTracker | None:
    from gazekit.workflows.track import tracker_for_page

    return tracker_for_page(study, participant, name, device, dots)


def _web_page_tracker(study: Study, participant: str, name: str, device: Device) -> TeachableTracker:
    from gazekit.workflows.own_program.web_page import WebPageTracker

    return WebPageTracker(study, participant, name, device)


def _forget(study: Study, participant: str) -> bool:
    from gazekit.workflows.forget import forget

    try:
        forget(study, participant)
    except (GazekitError, OSError) as error:
        _log.warning("%s has withdrawn, and could not be forgotten (%s). Run: gazekit forget", participant, error)
        return False
    return True


def _built_samples(study: Study) -> Mapping[str, int]:
    from gazekit.dataset.manifest import MANIFEST_FILE

    with suppress(OSError, GazekitError):
        path = study.root / "dataset" / MANIFEST_FILE
        return _samples_in(study, path, path.stat().st_mtime_ns)
    return {}


@lru_cache(1)
def _samples_in(study: Study, path: Path, modified_ns: int) -> Mapping[str, int]:
    """Of the sessions that were whole when they were built. A build may have come in the middle of one."""
    from gazekit.dataset.keys import frames_key
    from gazekit.dataset.manifest import Manifest

    manifest, samples = Manifest.read(path), {}
    for built in manifest.sessions:
        with suppress(OSError, GazekitError):
            session = open_session(study.session_folder(built.participant, built.device_name, built.name))
            has_ended = not isinstance(session, LiveSession) or session.ending
            if has_ended and frames_key(session, manifest.settings) == built.keys.frames:
                samples[built.id] = built.samples
    return samples


async def _run(
    server: Server, host: Host, lan: bool, port: int, tls: ssl.SSLContext | None, announce: Callable[[int], None]
) -> None:
    on_main_thread = threading.current_thread() is threading.main_thread()
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    runner = web.AppRunner(server.app, handle_signals=on_main_thread, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "0.0.0.0" if lan else "127.0.0.1", port, ssl_context=tls).start()
        except OSError as error:
            raise GazekitError(f"Port {port} can't be used ({error.strerror}). Pass another with --port.") from error
        announce(port := runner.addresses[0][1])
        for waited_s in count(SWEEP_PERIOD_S, SWEEP_PERIOD_S):
            await asyncio.sleep(SWEEP_PERIOD_S)
            await asyncio.to_thread(host.roster.drop_idle)
            if waited_s == PATIENCE_S and lan and not server.reached:
                _log.warning(
                    "Nothing has connected yet. Campus and guest Wi-Fi often keep devices apart: join both to a "
                    "phone's hotspot and start again, or allow incoming TCP port %d in this computer's firewall.",
                    port,
                )
    finally:
        await runner.cleanup()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """What is no HTTP gets its 400. aiohttp would also print a traceback, with the request's token in it."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))
