"""This computer's addresses, and its certificate."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gazekit.collector.state import private_folder
from gazekit.errors import GazekitError
from gazekit.storage import write_whole

_CERTIFICATE_LIFE = timedelta(days=390)
"""Apple's systems refuse much longer ones."""
_VIRTUAL_ADAPTERS = ("docker", "br-", "veth", "virbr", "vboxnet", "vmnet", "vethernet", "utun", "tun")


def lan_addresses() -> list[str]:
    """This computer's IPv4 addresses, the likeliest for a phone to reach first."""
    adapters = sorted(
        ifaddr.get_adapters(), key=lambda adapter: adapter.nice_name.lower().startswith(_VIRTUAL_ADAPTERS)
    )
    addresses = (ipaddress.ip_address(ip.ip) for adapter in adapters for ip in adapter.ips if isinstance(ip.ip, str))
    return [str(address) for address in addresses if not address.is_loopback and not address.is_link_local]


def tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    """With the user's certificate, or else a self-signed one."""
    context, certificate = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), certificate or _own_certificate()
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise GazekitError(
            f"{certificate} and {key or 'the key in it'} can't be used ({error.strerror}). Pass a PEM certificate with "
            "--cert and its unencrypted key with --key, or leave both out."
        ) from error
    return context


def _own_certificate() -> Path:
    """Kept while it lasts, since each new one brings the browser's warning back."""
    path, now = private_folder() / "certificate.pem", datetime.now(UTC)
    expires = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc if path.exists() else now
    if expires > now + timedelta(days=7):
        return path
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.OID_COMMON_NAME, "gazekit")])
    hosts = [x509.IPAddress(ipaddress.ip_address(address)) for address in ["127.0.0.1", *lan_addresses()]]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _CERTIFICATE_LIFE)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), *hosts]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_whole(path, certificate.public_bytes(pem) + private)
    return path
