"""HOST:PORT, as every listener takes it."""

from ipaddress import ip_address
from typing import NamedTuple

from processors.errors import UserError

LOOPBACK = "127.0.0.1"
PORT_MAX = 65535


class Address(NamedTuple):
    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        """Names are not looked up: any but localhost may lead off this machine."""
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, option: str = "The address") -> Address:
    """A port with no host is on loopback. `option` names the flag or setting in the error."""
    host, _, port = text.strip().rpartition(":")
    bracketed = host.startswith("[") and host.endswith("]")
    port_is_valid = port.isdecimal() and len(port) <= 5 and int(port) <= PORT_MAX
    if not port_is_valid or (":" in host and not bracketed) or "/" in host:
        raise UserError(
            f"{option} must be HOST:PORT, such as {LOOPBACK}:8080 or [::1]:8080, not {text!r}."
        )
    return Address((host[1:-1] if bracketed else host) or LOOPBACK, int(port))
