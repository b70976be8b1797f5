import pytest

from processors.errors import UserError
from streams.address import Address
from streams.gateway.guards import read_vins, require_guard, tls_context
from streams.gateway.settings import GatewaySettings

EVERYWHERE = Address("0.0.0.0", 7325)
PLATFORMS = {"platforms": {"maker": "secret"}}


@pytest.mark.parametrize(
    "guard",
    [PLATFORMS, {"vin_file": "vins"}, {"certificate_file": "pem"}, {"trusted_network": True}],
)
def test_off_loopback_takes_a_guard(guard):
    require_guard(GatewaySettings(**guard), EVERYWHERE)
    with pytest.raises(UserError, match="Anyone who reaches"):
        require_guard(GatewaySettings(), EVERYWHERE)


def test_passwords_that_terminals_may_skip_are_no_guard():
    with pytest.raises(UserError):
        require_guard(GatewaySettings(**PLATFORMS, allow_terminals=True), EVERYWHERE)


@pytest.mark.parametrize("password", ["", "x" * 21, "密码", "padded "])
def test_a_password_that_no_frame_can_carry_is_refused(password):
    with pytest.raises(ValueError, match="1 to 20"):
        GatewaySettings(platforms={"maker": password})


@pytest.mark.parametrize(
    "content",
    [
        b"A1\nB2",
        "# depot 3\r\n A1 \r\n\r\nB2  # new\r\n".encode("utf-16"),
        "车牌,车架号\n桂B1,A1\n桂B2,B2\n".encode("gbk"),
        b"\xef\xbb\xbfvin\nA1\nB2\n",
    ],
)
def test_a_vin_list_may_be_lines_or_a_table(tmp_path, content):
    (tmp_path / "vins").write_bytes(content)
    assert read_vins(tmp_path / "vins") == {b"A1", b"B2"}


@pytest.mark.parametrize(
    ("content", "cause"), [("# none\n", "lists no VIN"), ("A1\n" + "B" * 18, "Entry 2 of")]
)
def test_a_useless_vin_list_is_refused(tmp_path, content, cause):
    (tmp_path / "vins").write_text(content)
    with pytest.raises(UserError, match=cause):
        read_vins(tmp_path / "vins")


def test_a_missing_certificate_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.pem"):
        tls_context(GatewaySettings(certificate_file=tmp_path / "absent.pem"))
