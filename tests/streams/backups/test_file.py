from io import BytesIO

import pytest

from processors.errors import UserError
from sinks.store.interface import FORMAT_VERSION, Progress
from streams.backups.file import MAGIC, BackupWriter, End, Header, Page, PartitionStart, read_blocks

BLOCKS = [
    Header(1_777_807_860_112, 1, 1),
    PartitionStart("job", 0, Progress(7, 1, {"A": 2}, 2**40, "topic-id"), [b"entry"], None),
    Page("table", {b"": b"", b"\xff\x1f": b"\0value"}),
    Page("table", {b"other": b"value"}),
]
# Written by the first release. It must open for ever.
VERSION_1 = bytes.fromhex(
    "737461797363616e206261636b75700a0000000100000049675f605328b52ffd204001020084a474797065a66865"
    "61646572aa637265617465645f6d73cf0000019ded9b2190ac73746f72655f666f726d617401af70617274697469"
    "6f6e5f636f756e740100000088d520bf3428b52ffd208afd030002481d23a0451da3bfa26c6cd10ba166e39a4b91"
    "295199b2966c88dd494ad27ff857ff5e1076cb13b7b217c6a77f5300d070983de4e894e054357dfc5152520a7827"
    "577dfab270245070281cfa668b8a37ea57f9215a1e9a649058dae971e19e6de07e51ea640ddcc898811833d0b2be"
    "7eaf07c9f7fc831102002c735d00cc00000039b8e4ca8c28b52ffd203081010083a474797065a470616765a57461"
    "626c65a57461626c65a77265636f72647382c400c400c402ff1fc4060076616c7565000000373ff78f6728b52ffd"
    "202e71010083a474797065a470616765a57461626c65a57461626c65a77265636f72647381c4056f74686572c405"
    "76616c756500000013c34fccb428b52ffd200a51000081a474797065a3656e64"
)


def written(blocks):
    writer = BackupWriter(file := BytesIO())
    ends = [writer.write(block) or writer.size for block in [*blocks, End()]]
    return file.getvalue(), ends


def read(content):
    return list(read_blocks(BytesIO(content), "state.backup"))


def test_what_is_written_now_and_what_version_1_wrote_read_the_same():
    assert read(written(BLOCKS)[0]) == read(VERSION_1) == BLOCKS


def test_any_changed_byte_and_any_cut_is_refused():
    content, _ = written(BLOCKS)
    for place in range(len(content)):
        changed = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for spoilt in (changed, content[:place]):
            with pytest.raises(UserError, match=r"state\.backup"):
                read(spoilt)


def test_lost_block_and_appended_file_are_refused():
    content, ends = written(BLOCKS)
    with pytest.raises(UserError, match=f"damaged or cut short after byte {ends[1]}"):
        read(content[: ends[1]] + content[ends[2] :])
    with pytest.raises(UserError, match="other bytes after its end"):
        read(content + content)


def test_newer_file_or_store_format_asks_for_an_upgrade():
    for content in (MAGIC + b"\0\0\0\2", written([Header(0, FORMAT_VERSION + 1, 1)])[0]):
        with pytest.raises(UserError, match="newer stayscan"):
            read(content)
