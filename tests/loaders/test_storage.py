import os

from loaders.storage import write_text


def test_only_what_a_killed_writer_left_long_ago_is_cleared(tmp_path):
    for name in (".0123456789ab.partial", ".ba9876543210.partial", ".notes.partial"):
        (tmp_path / name).touch()
    for name in (".0123456789ab.partial", ".notes.partial"):
        os.utime(tmp_path / name, (0, 0))
    write_text(tmp_path / "new.txt", "text")
    assert {path.name for path in tmp_path.iterdir()} == {".ba9876543210.partial", ".notes.partial", "new.txt"}
