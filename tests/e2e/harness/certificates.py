"""A certificate authority for one run."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .util import Server, free_port

LOOPBACK = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]


@dataclass(frozen=True)
class Pair:
    """PEM files: a certificate, its key, and the authority that signed it."""

    cert: Path
    key: Path
    ca: Path


class Certificates:
    """`ca` is a file; `good`, `wrong_name`, `expired` and `client` are Pairs that it signed.

    `good` and `expired` name localhost and 127.0.0.1. `other_ca` signed none of them.
    """

    def __init__(self, directory):
        self._directory, self._keys = directory, {}
        self.ca = self._issue("ca").cert
        self.other_ca = self._issue("other-ca").cert
        self.good = self._issue("good", LOOPBACK)
        self.wrong_name = self._issue("wrong-name", [x509.DNSName("wrong.invalid")])
        self.expired = self._issue("expired", LOOPBACK, days_left=-1)
        self.client = self._issue("client", [x509.DNSName("gateway.invalid")])

    def _issue(self, name, hosts=None, days_left=30):
        """Without `hosts`, makes an authority."""
        key = self._keys[name] = ec.generate_private_key(ec.SECP256R1())
        issuer = "ca" if hosts else name
        now = datetime.datetime.now(datetime.UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=30))
            .not_valid_after(now + datetime.timedelta(days=days_left))
            .add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
        )
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        files = (f"{name}.crt", f"{name}.key", f"{issuer}.crt")
        pair = Pair(*(self._directory / file for file in files))
        pem = serialization.Encoding.PEM
        pair.cert.write_bytes(builder.sign(self._keys[issuer], hashes.SHA256()).public_bytes(pem))
        pair.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return pair


def tls_proxy(directory, address, pair, options=""):
    """A stunnel in front of `address`, not started yet."""
    port = free_port()
    config = directory / f"stunnel-{port}.conf"
    config.write_text(
        f"foreground = yes\nsyslog = no\n[thrift]\naccept = 127.0.0.1:{port}\n"
        f"connect = {address}\ncert = {pair.cert}\nkey = {pair.key}\n{options}\n"
    )
    return Server(["stunnel4", config], port, directory / f"stunnel-{port}.log")
