import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.wire.hex_lines import read_hex_lines
from tests.processors.wire.samples import report

FRAME = report()


def read(text):
    values, lines, _ = read_hex_lines(text.encode())
    return list(zip(lines.tolist(), values, strict=True))


@pytest.mark.parametrize(
    "line",
    [
        FRAME.hex(),
        FRAME.hex().upper() + "\r",
        f"\t{FRAME.hex(' ')} ",
        f'"{FRAME.hex("-")}",',
        "0x" + FRAME.hex(),
        ", ".join(f"0x{byte:02X}" for byte in FRAME),
    ],
)
def test_any_usual_spelling_gives_the_frame(line):
    assert read(line) == [(0, FRAME)]


def test_lines_keep_their_numbers_past_comments_joined_frames_and_prose():
    text = f"# bench run\n\n{FRAME.hex() * 2}\nlink lost\n{FRAME.hex()[:-1]}\n"
    assert read(text) == [(2, FRAME), (2, FRAME), (3, b"link lost"), (4, FRAME[:-1])]


@given(st.binary(min_size=1, max_size=24), st.sampled_from("/@G`g"), st.integers(0, 47))
def test_one_character_next_to_the_digits_spoils_a_line(data, character, at):
    digits, at = data.hex() * 4, at % len(data)
    spoiled = digits[:at] + character + digits[at + 1 :]
    assert read(f"{data.hex()}\n{spoiled}") == [(0, data), (1, spoiled.encode())]
