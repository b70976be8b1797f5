"""A server's side of TLS."""

import ssl
from pathlib import Path

from processors.errors import UserError


def server_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """Unlike the default context, this trusts none of the system's authorities."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # An empty password fails on an encrypted key, where none would prompt for one.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        wanted = "PEM is needed, with a matching key that has no passphrase"
        cause = wanted if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(
            f"The certificate {certificate} or its key cannot be used: {cause}."
        ) from None
    return context
