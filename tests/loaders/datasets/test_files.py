import io
import shutil
import tarfile
import zipfile

import pytest

from loaders import PhytosegError, load_dataset
from loaders.datasets import files
from tests.support import standins


def names_in(source, folder=""):
    return [str(file.name) for file in files.list_files(source, folder)]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_gives_what_its_folder_gives(kind, tmp_path):
    standins.write_maize(tmp_path / "plants")
    archive = shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path / "plants")
    loose, packed = (load_dataset("maize", data_dir=source).split("all") for source in (tmp_path / "plants", archive))
    assert (packed.ids, packed.fingerprint) == (loose.ids, loose.fingerprint)


def test_only_files_that_may_be_scans_are_unpacked(tmp_path, home):
    members = ["p10.ply", "P2.PLY", "stack.tif", "._p10.ply", "__MACOSX/p10.ply", "sub\\p3.txt"]
    assert names_in(write_zip(tmp_path / "a.zip", dict.fromkeys(members, "1"))) == ["P2.PLY", "p10.ply", "sub/p3.txt"]
    assert not list(home.rglob("*.tif"))


def test_archives_in_a_folder_are_opened_but_not_counted_twice(tmp_path):
    inner = write_zip(io.BytesIO(), {"c.ply": "333"}).getvalue()
    write_zip(tmp_path / "Rose.zip", {"a.ply": "1", "b.ply": "22", "more.zip": inner})
    (tmp_path / "a.ply").write_text("1")
    assert names_in(tmp_path) == ["a.ply", "Rose/b.ply", "Rose/more/c.ply"]


def test_a_repository_is_narrowed_to_the_datasets_folder(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"repo/data/a.ply": "1", "repo/metadata/a.ply": "2"})
    assert names_in(archive, "data") == ["repo/data/a.ply"]


def test_a_changed_archive_is_unpacked_again(tmp_path, home):
    assert names_in(write_zip(tmp_path / "a.zip", {"a.ply": "1"})) == ["a.ply"]
    assert names_in(write_zip(tmp_path / "a.zip", {"other.ply": "1"})) == ["other.ply"]
    assert not list(home.rglob("a.ply"))


@pytest.mark.parametrize("name", ["../out.ply", "a/../../out.ply", "..\\out.ply", "C:out.ply", "{folder}/out.ply"])
def test_nothing_is_written_outside_the_archives_folder(name, tmp_path, home):
    archive = write_zip(tmp_path / "a.zip", {"fine.ply": "1", name.format(folder=tmp_path): "1"})
    with pytest.raises(PhytosegError, match="outside its own folder"):
        files.list_files(archive)
    assert not [*tmp_path.rglob("*.ply"), *home.rglob("*.ply")]


def test_links_in_an_archive_are_left_out(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "elsewhere")
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/a.ply"), io.BytesIO())
    assert names_in(tmp_path / "a.tar") == ["link/a.ply"]
    assert not list((tmp_path / "elsewhere").iterdir())


def test_an_archive_past_the_limit_is_refused_before_anything_is_written(tmp_path, home):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.ply", "1")
        archive.infolist()[0].file_size = 3 * 10**9
    header = tarfile.TarInfo("a.ply")
    header.size = 3 * 10**9
    (tmp_path / "a.tar").write_bytes(header.tobuf())
    for name in ("a.zip", "a.tar"):
        with pytest.raises(PhytosegError, match="more than 1 GB"):
            files.list_files(tmp_path / name)
    assert not list(home.rglob("*.ply"))


@pytest.mark.parametrize("kind", ["zip", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_a_damaged_archive_is_named(kind, damage, tmp_path, home):
    standins.write_conn(tmp_path / "plants")
    archive = tmp_path / shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path / "plants")
    whole = archive.read_bytes()
    half = len(whole) // 2
    archive.write_bytes(whole[:half] if damage == "cut" else whole[:half] + b"\x55" + whole[half + 1 :])
    with pytest.raises(PhytosegError, match="Could not unpack"):
        files.list_files(archive)
    assert not list(home.rglob("*.txt"))
