import pytest

from processors.errors import UserError
from streams.address import parse_address


@pytest.mark.parametrize(
    ("text", "written", "is_loopback"),
    [
        ("8080", "127.0.0.1:8080", True),
        (":8080", "127.0.0.1:8080", True),
        ("localhost:0", "localhost:0", True),
        ("[::1]:80", "[::1]:80", True),
        ("[::]:80", "[::]:80", False),
        ("0.0.0.0:80", "0.0.0.0:80", False),
        ("127.0.0.1.example.org:80", "127.0.0.1.example.org:80", False),
    ],
)
def test_address_is_read(text, written, is_loopback):
    address = parse_address(text)
    assert (str(address), address.is_loopback) == (written, is_loopback)


@pytest.mark.parametrize(
    "text", ["", "host", "host:", "host:65536", "::1", "http://host:80", "a:-1"]
)
def test_wrong_address_names_the_option(text):
    with pytest.raises(UserError, match="--listen must be HOST:PORT"):
        parse_address(text, "--listen")
