"""A throwaway certificate for loopback, which is its own authority."""

import subprocess

from tests.services.install import program
from tests.services.processes import LOOPBACK


def make_certificate(folder):
    """Returns the paths of the certificate and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-nodes", "-days", "2"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-subj", "/CN=stayscan-test", "-addext", f"subjectAltName=IP:{LOOPBACK}"),
            *("-keyout", key, "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    return certificate, key
