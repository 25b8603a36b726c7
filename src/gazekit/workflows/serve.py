"""Serves the recording page until it is interrupted."""

import asyncio
import logging
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from gazekit.collector.web.host import Host, OpenTracker
from gazekit.collector.web.pairing import lan_addresses, pairing_token, tls_context
from gazekit.collector.web.server import Server
from gazekit.collector.web.visits import PageTracker
from gazekit.errors import GazekitError
from gazekit.face.landmarkers import open_landmarker
from gazekit.recording.devices.device import Device
from gazekit.recording.session import Session
from gazekit.recording.study import Study

PATIENCE_S = 60
_log = logging.getLogger(__name__)


def serve(
    host: Host,
    on_ready: Callable[[list[str]], None],
    *,
    port: int,
    lan: bool = False,
    certificate: Path | None = None,
    key: Path | None = None,
    new_token: bool = False,
) -> None:
    """`on_ready` gets the pairing URLs, the likeliest first. Port 0 takes any free one."""
    if key and not certificate:
        raise GazekitError("--key needs --cert.")
    addresses = lan_addresses() if lan else ["127.0.0.1"]
    if not addresses:
        raise GazekitError("This computer is on no network. Join the other device's Wi-Fi or hotspot, and try again.")
    tls = tls_context(certificate, key) if lan or certificate else None
    host.greeting()  # whatever is wrong with the study's files or the face models shows here, not on a phone
    if host.face_check:
        open_landmarker()
    token = pairing_token(host.study, new_token)

    def announce(port: int) -> None:
        on_ready([f"{'https' if tls else 'http'}://{address}:{port}/{token}/" for address in addresses])

    try:
        with suppress(KeyboardInterrupt, web.GracefulExit):
            asyncio.run(_run(Server(host, token), lan, port, tls, announce))
    finally:
        host.close()


def trackers(study: Study) -> OpenTracker:
    """Loads the model's libraries only once a page asks to see its gaze."""

    def open_tracker(participant: str, device_name: str, device: Device, dots: Session | None) -> PageTracker | None:
        from gazekit.workflows.track import tracker_for_page

        return tracker_for_page(study, participant, device_name, device, dots)

    return open_tracker


async def _run(
    server: Server, lan: bool, port: int, tls: ssl.SSLContext | None, announce: Callable[[int], None]
) -> None:
    on_main_thread = threading.current_thread() is threading.main_thread()
    runner = web.AppRunner(server.app, handle_signals=on_main_thread, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "0.0.0.0" if lan else "127.0.0.1", port, ssl_context=tls).start()
        except OSError as error:
            raise GazekitError(f"Port {port} can't be used ({error.strerror}). Pass another with --port.") from error
        announce(port := runner.addresses[0][1])
        await asyncio.sleep(PATIENCE_S)
        if lan and not server.reached:
            _log.warning(
                "Nothing has connected yet. Campus and guest Wi-Fi often keep devices apart: join both to a phone's "
                "hotspot and start again, or allow incoming TCP port %d in this computer's firewall.",
                port,
            )
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
